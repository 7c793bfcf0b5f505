"""Label sheets: finding the table in a CSV or xlsx file."""

import csv
import io
import json
import zipfile
import zlib
from collections.abc import Iterable

import pandas as pd

from ._files import PathLike
from ._limits import MOST_SHEET_BYTES, MOST_SHEET_CELLS, TooLargeError, check_limit, read_at_most

UNDECODED = "\N{REPLACEMENT CHARACTER}"

_SEPARATORS = ("\t", ";", ",")


def read_labels(path: PathLike, columns: Iterable[str] = ()) -> pd.DataFrame:
    """Read a label sheet, with every cell as trimmed text.

    The file is xlsx, or UTF-8 or UTF-16 text separated by commas, semicolons or tabs. Titles
    above the header and empty rows are left out. Identifiers stay as typed: ``0012`` is not
    ``12``, and ``NA`` is not missing.

    Parameters
    ----------
    path : str or Path
    columns : iterable of str, optional
        Columns that must be there. They are matched whatever their letter case, renamed as
        given here, and tell which row, and which worksheet, holds the header.

    Returns
    -------
    DataFrame
        Indexed by the row numbers that a spreadsheet shows. An empty cell is ``""``.
    """
    wanted = {_key(name): name for name in columns}
    try:
        grids = _read_grids(read_at_most(path, MOST_SHEET_BYTES), path)
    except TooLargeError as error:
        raise ValueError(f"{path} is {error}. Copy the table to a new sheet.") from error
    for grid in grids:
        header = _find_header(grid, wanted)
        if header is not None:
            return _table_below(grid, header, wanted, path)
    header = _find_header(grids[0], {})
    if header is None or "\0" in "".join(grids[0].loc[header].dropna()):
        raise ValueError(f"{path} holds no table that can be read. Save it as xlsx or CSV UTF-8.")
    present = [name for name in grids[0].loc[header].dropna() if name]
    missing = [name for key, name in wanted.items() if key not in map(_key, present)]
    advice = " It is not UTF-8 text: save it as xlsx or CSV UTF-8."
    raise ValueError(
        f"{path} has no column {' or '.join(map(repr, missing))}. "
        f"Its columns are: {', '.join(present)}.{advice * (UNDECODED in ''.join(present))}"
    )


def _read_grids(data: bytes, path: PathLike) -> list[pd.DataFrame]:
    """Each worksheet's cells as text. Cells past the end of a short CSV row are missing."""
    if zipfile.is_zipfile(io.BytesIO(data)):
        try:
            return _read_workbook(data)
        except (LookupError, SyntaxError, OSError, zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(f"{path} is no xlsx file, or is damaged. Save it as xlsx.") from error
    text = data.decode(json.detect_encoding(data), errors="replace")
    lines = text.splitlines()
    # Naming the columns lets rows be longer than the first, which may be a title.
    widths = {s: 1 + max((line.count(s) for line in lines), default=0) for s in _SEPARATORS}
    check_limit(len(lines) * max(widths.values()), MOST_SHEET_CELLS, "cells")
    readings, fault = [], ""
    for separator, width in widths.items():
        try:
            readings.append(_tidy(_split(text, separator, width)))
        except (ValueError, csv.Error) as error:
            fault = str(error)
    if not readings:
        raise ValueError(f"{path} cannot be read as CSV or xlsx: {fault}")
    grid = max(readings, key=lambda grid: (_widths(grid) > 1).sum())
    if fault and not (_widths(grid) > 1).any():
        raise ValueError(f"{path} cannot be read as CSV: {fault}. Check its quotation marks.")
    return [grid]


def _read_workbook(data: bytes) -> list[pd.DataFrame]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    check_limit(unpacked, MOST_SHEET_BYTES, "bytes unpacked")
    with pd.ExcelFile(io.BytesIO(data), engine="openpyxl") as file:
        sizes = ((page.max_row or 0) * (page.max_column or 0) for page in file.book.worksheets)
        check_limit(sum(sizes), MOST_SHEET_CELLS, "cells")
        sheets = pd.read_excel(file, None, header=None, dtype=object, na_filter=False)
    return [_tidy(sheet) for sheet in sheets.values()]


def _split(text: str, separator: str, width: int) -> pd.DataFrame:
    return pd.read_csv(
        io.StringIO(text, newline=None),
        sep=separator,
        names=range(2 * width),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        engine="python",
        on_bad_lines="error",
    )


def _tidy(grid: pd.DataFrame) -> pd.DataFrame:
    grid = grid.map(lambda cell: " ".join(str(cell).split()), na_action="ignore").astype(object)
    return grid.set_axis(pd.RangeIndex(1, len(grid) + 1, name="row"))


def _widths(grid: pd.DataFrame) -> pd.Series:
    return (grid.notna() & (grid != "")).sum(axis=1)


def _find_header(grid: pd.DataFrame, wanted: dict[str, str]) -> int | None:
    """The first row that names the wanted columns and is about as full as the table's rows."""
    widths = _widths(grid)
    widths = widths[widths > 1]
    naming = widths[[wanted.keys() <= set(map(_key, row)) for row in grid.loc[widths.index].values]]
    if naming.empty:
        return None
    return int(naming.index[naming >= min(0.7 * widths.median(), naming.max())][0])


def _table_below(
    grid: pd.DataFrame, header: int, wanted: dict[str, str], path: PathLike
) -> pd.DataFrame:
    names, rows = grid.loc[header], grid.loc[header + 1 :]
    overflowing = rows.index[_widths(rows.loc[:, names.isna()]) > 0]
    if len(overflowing):
        raise ValueError(
            f"Row {overflowing[0]} of {path} has more cells than the header. "
            "Put quotation marks around a value that contains the separator."
        )
    keys = [_key(name) for name in names.dropna()]
    for key, name in wanted.items():
        if keys.count(key) > 1:
            raise ValueError(f"{path} has {keys.count(key)} columns called {name!r}. Rename one.")
    table = rows.loc[_widths(rows) > 0, names.notna()].fillna("")
    table = table[(table != names.dropna()).any(axis=1)]  # a header repeated on each page
    table = table.loc[:, (names.dropna() != "") | (table != "").any()]
    named: list[str] = []
    for position in table.columns:
        name = wanted.get(_key(names[position]), names[position])
        named.append(
            name if name and name not in named else f"{name} column {position + 1}".strip()
        )
    return table.set_axis(named, axis=1)


def _key(name: object) -> str:
    return " ".join(str(name).split()).casefold()
