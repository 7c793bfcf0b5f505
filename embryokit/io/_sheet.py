"""Label sheets: finding the table in a CSV or xlsx file."""

import csv
import io
import zipfile
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ._files import PathLike

_SEPARATORS = ("\t", ";", ",")


def read_labels(path: PathLike, columns: Iterable[str] = ()) -> pd.DataFrame:
    """Read a label sheet, with every cell as trimmed text.

    The file is xlsx, or UTF-8 text separated by commas, semicolons or tabs. Titles above the
    header and empty rows are left out. Identifiers stay as typed: ``0012`` is not ``12``, and
    ``NA`` is not missing.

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
    grids = _read_grids(Path(path).read_bytes(), path)
    for grid in grids:
        header = _find_header(grid, wanted)
        if header is not None:
            return _table_below(grid, header, wanted, path)
    header = _find_header(grids[0], {})
    if header is None or "\0" in "".join(grids[0].loc[header].dropna()):
        raise ValueError(f"{path} holds no table that can be read. Save it as xlsx or CSV UTF-8.")
    present = [name for name in grids[0].loc[header].dropna() if name]
    missing = [name for key, name in wanted.items() if key not in map(_key, present)]
    raise ValueError(
        f"{path} has no column {' or '.join(map(repr, missing))}. "
        f"Its columns are: {', '.join(present)}."
    )


def _read_grids(data: bytes, path: PathLike) -> list[pd.DataFrame]:
    """Each worksheet's cells as text. Cells past the end of a short CSV row are missing."""
    if zipfile.is_zipfile(io.BytesIO(data)):
        sheets = pd.read_excel(
            io.BytesIO(data), sheet_name=None, header=None, dtype=object, na_filter=False
        )
        return [_tidy(sheet) for sheet in sheets.values()]
    readings, fault = [], ""
    for separator in _SEPARATORS:
        try:
            readings.append(_tidy(_split(data, separator)))
        except (ValueError, csv.Error) as error:
            fault = str(error)
    if not readings:
        raise ValueError(f"{path} cannot be read as CSV or xlsx: {fault}")
    grid = max(readings, key=lambda grid: (_widths(grid) > 1).sum())
    if fault and not (_widths(grid) > 1).any():
        raise ValueError(f"{path} cannot be read as CSV: {fault}. Check its quotation marks.")
    return [grid]


def _split(data: bytes, separator: str) -> pd.DataFrame:
    # Naming the columns lets rows be longer than the first, which may be a title.
    width = 1 + max((line.count(separator.encode()) for line in data.splitlines()), default=0)
    return pd.read_csv(
        io.BytesIO(data),
        sep=separator,
        names=range(2 * width),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        encoding="utf-8-sig",
        encoding_errors="replace",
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
