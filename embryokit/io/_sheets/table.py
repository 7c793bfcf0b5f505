"""Label sheets: finding the table in a CSV or xlsx file."""

import statistics
from collections.abc import Iterable

import pandas as pd

from ..._typing import PathLike
from .cells import Grid, read_grids

UNDECODED = "\N{REPLACEMENT CHARACTER}"
# As a share of a usual row's cells. A header may leave a few columns unnamed; a title leaves most.
_MIN_HEADER_WIDTH = 0.7


def read_labels(path: PathLike, columns: Iterable[str] = ()) -> pd.DataFrame:
    """Read a label sheet, with every cell as trimmed text.

    The file is xlsx, or UTF-8 or UTF-16 text separated by commas, semicolons or tabs. Titles
    above the header and empty rows are left out. Identifiers stay as typed: ``0012`` is not
    ``12``, and ``NA`` is not missing. A workbook is read as Excel shows it: numbers in their
    format, a merged cell in each of its rows, and no hidden worksheet.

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
    return find_table(path, columns)[0]


def find_table(path: PathLike, columns: Iterable[str]) -> tuple[pd.DataFrame, list[str]]:
    """Return the table, and the worksheets that have its columns. It is from the first."""
    wanted = {" ".join(name.split()).casefold(): name for name in columns}
    grids = read_grids(path, wanted.keys())
    headers = {name: row for name, grid in grids.items() if (row := _find_header(grid, wanted))}
    for name, header in headers.items():
        return _table_below(grids[name], header, wanted, path), list(filter(None, headers))
    first_rows = (grid[row] for grid in grids.values() if (row := _find_header(grid, {})))
    present = list(filter(None, next(first_rows, ())))
    advice = "" if None in grids else " Hidden worksheets are not read."
    if not present or "\0" in "".join(present):
        advice = advice or " Save it as xlsx or CSV UTF-8."
        raise ValueError(f"{path} holds no table that can be read.{advice}")
    if UNDECODED in "".join(present):
        advice = " It is not UTF-8 text: save it as xlsx or CSV UTF-8."
    missing = [name for key, name in wanted.items() if key not in map(str.casefold, present)]
    raise ValueError(
        f"{path} has no column {' or '.join(map(repr, missing))}. "
        f"Its columns are: {', '.join(present)}.{advice}"
    )


def _find_header(grid: Grid, wanted: dict[str, str]) -> int | None:
    """Find the first row that names the wanted columns and is about as full as the table's rows."""
    widths = {row: n for row, cells in grid.items() if (n := len(cells) - cells.count("")) > 1}
    full = _MIN_HEADER_WIDTH * statistics.median(widths.values() or [0])
    naming = []
    for row, width in widths.items():
        if wanted.keys() <= set(map(str.casefold, grid[row])):
            if width >= full:
                return row
            naming.append(row)
    return max(naming, key=widths.__getitem__, default=None)


def _table_below(grid: Grid, header: int, wanted: dict[str, str], path: PathLike) -> pd.DataFrame:
    names = grid[header]
    keys = list(map(str.casefold, names))
    for key, name in wanted.items():
        if keys.count(key) > 1:
            raise ValueError(f"{path} has {keys.count(key)} columns called {name!r}. Rename one.")
    rows = {}
    for row, cells in grid.items():
        if row > header and len(cells) != len(names):
            if any(cells[len(names) :]):
                raise ValueError(
                    f"Row {row} of {path} has more cells than the header. "
                    "Put quotation marks around a value that contains the separator."
                )
            cells = (*cells, *[""] * len(names))[: len(names)]
        if row > header and cells != names:  # a header may be repeated on each page
            rows[row] = cells
    table: dict[str, list[str]] = {}
    for position, key in enumerate(keys):
        column = [cells[position] for cells in rows.values()]
        name = wanted.get(key, names[position])
        if name and name not in table:
            table[name] = column
        elif name or any(column):
            table[f"{name} column {position + 1}".strip()] = column
    return pd.DataFrame(table, pd.Index(rows, int, name="row"), dtype=object)
