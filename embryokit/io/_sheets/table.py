"""Label sheets: finding the table in a CSV or xlsx file."""

import statistics
from collections.abc import Iterable

import pandas as pd

from ..._typing import PathLike
from .cells import Grid, read_grids

UNDECODED = "\N{REPLACEMENT CHARACTER}"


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
    wanted = {" ".join(name.split()).casefold(): name for name in columns}
    present: list[str] = []
    for grid in read_grids(path, wanted.keys()):
        if header := _find_header(grid, wanted):
            return _table_below(grid, header, wanted, path)
        if not present and (header := _find_header(grid, {})):
            present = list(filter(None, grid[header]))
    if not present or "\0" in "".join(present):
        raise ValueError(f"{path} holds no table that can be read. Save it as xlsx or CSV UTF-8.")
    missing = [name for key, name in wanted.items() if key not in map(str.casefold, present)]
    advice = " It is not UTF-8 text: save it as xlsx or CSV UTF-8."
    raise ValueError(
        f"{path} has no column {' or '.join(map(repr, missing))}. "
        f"Its columns are: {', '.join(present)}.{advice * (UNDECODED in ''.join(present))}"
    )


def _find_header(grid: Grid, wanted: dict[str, str]) -> int | None:
    """The first row that names the wanted columns and is about as full as the table's rows."""
    widths = {row: n for row, cells in grid.items() if (n := len(cells) - cells.count("")) > 1}
    full = 0.7 * statistics.median(widths.values() or [0])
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
        column, name = (
            [cells[position] for cells in rows.values()],
            wanted.get(key, names[position]),
        )
        if name and name not in table:
            table[name] = column
        elif name or any(column):
            table[f"{name} column {position + 1}".strip()] = column
    return pd.DataFrame(table, pd.Index(rows, int, name="row"), dtype=object)
