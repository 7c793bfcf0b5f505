"""The cells of a CSV or xlsx file, as trimmed text."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Set
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from typing import Any

import pandas as pd
import webencodings

from ..._typing import PathLike
from .._limits import MAX_SHEET_BYTES, MAX_SHEET_CELLS, TooLargeError, check_limit, read_at_most

#: The rows that are not empty, by the numbers that a spreadsheet shows.
Grid = dict[int, tuple[str, ...]]

# Up to this many, empty cells cost less to read than finding where the values end.
_CELLS_READ_UNCHECKED = 500_000
_QUOTED = re.compile(r'"[^"]*"')
# In a number format: quoted text, an escaped character, a colour or padding, or any other.
_FORMAT_TOKEN = re.compile(r'"([^"]*)"|\\(.)|\[.*?\]|[_*].|(.)')


def read_grids(path: PathLike, columns: Set[str]) -> dict[str | None, Grid]:
    """Return each visible worksheet by name, or a CSV as None. ``columns`` are lower case."""
    try:
        data = read_at_most(path, MAX_SHEET_BYTES)
        if zipfile.is_zipfile(io.BytesIO(data)):
            sheets = _worksheets(data, path)
            sizes = [_used_size(sheet, data) for sheet in sheets]
            check_limit(sum(rows * width for rows, width in sizes), MAX_SHEET_CELLS, "cells")
            pairs = zip(sheets, sizes, strict=True)
            return {sheet.title: _as_grid(_shown_rows(sheet, *size)) for sheet, size in pairs}
        return {None: _read_csv(webencodings.decode(data, "utf-8")[0], columns)}
    except TooLargeError as error:
        raise ValueError(f"{path} is {error}. Copy the table to a new sheet.") from error
    except (csv.Error, pd.errors.ParserError) as error:
        raise ValueError(
            f"{path} cannot be read as CSV: {error}. Check its quotation marks, or save it as xlsx."
        ) from error


def plain_number(cell: str) -> str:
    """Turn ``1,234`` and ``1234.0`` into ``1234``, and leave other text as it is."""
    whole = re.fullmatch(r"([1-9]\d{0,2}([,.' ])\d{3}(?:\2\d{3})*|\d+)([.,]0+)?", cell)
    return re.sub(r"\D", "", whole[1]) if whole else cell


def _read_csv(text: str, columns: Set[str]) -> Grid:
    lines, unquoted = text.casefold().splitlines(), _QUOTED.sub("", text).splitlines()
    headers = [line for line in lines if all(name in line for name in columns)]

    def fit(mark: str) -> tuple[bool, int]:
        rows = ({cell.strip(' "') for cell in line.split(mark)} for line in headers if mark in line)
        return any(columns <= row for row in rows), sum(mark in line for line in unquoted)

    # The separator is the header's. In a tie the comma loses: it is also in titles and decimals.
    separator = max("\t;,", key=fit)
    width = 1 + max((line.count(separator) for line in lines + unquoted), default=0)
    check_limit(len(lines) * width, MAX_SHEET_CELLS, "cells")
    table = pd.read_csv(
        io.StringIO(text, newline=None),
        sep=separator,
        names=range(width),
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        engine="python",  # It refuses stray quotation marks, and pads short rows with None.
    )
    return _as_grid([cell for cell in row if cell is not None] for row in table.to_numpy().tolist())


def _worksheets(data: bytes, path: PathLike) -> list[Any]:
    from openpyxl import load_workbook  # slow to import

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        check_limit(size, MAX_SHEET_BYTES, "bytes unpacked")
        # It warns of parts that saving would lose, such as drop-down lists.
        with warnings.catch_warnings(action="ignore"):
            book = load_workbook(io.BytesIO(data), data_only=True, keep_links=False)
    except TooLargeError:
        raise
    except Exception as error:  # openpyxl has no error of its own for a damaged file
        raise ValueError(f"{path} is no xlsx file, or is damaged. Save it as xlsx.") from error
    return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]


def _used_size(sheet: Any, data: bytes) -> tuple[int, int]:
    """Count the rows and columns up to the last value. A format may reach a million rows on."""
    if sheet.max_row * sheet.max_column <= _CELLS_READ_UNCHECKED:
        return sheet.max_row, sheet.max_column
    from openpyxl import load_workbook

    n_rows = n_columns = 1
    with warnings.catch_warnings(action="ignore"):
        stream = load_workbook(io.BytesIO(data), read_only=True, data_only=True)[sheet.title]
        stream.reset_dimensions()
        for number, row in enumerate(stream.values, start=1):
            if filled := [i for i, value in enumerate(row, start=1) if value is not None]:
                n_rows, n_columns = number, max(n_columns, filled[-1])
    return n_rows, n_columns


def _shown_rows(sheet: Any, n_rows: int, n_columns: int) -> list[list[str]]:
    rows = [[_shown(cell) for cell in row] for row in sheet.iter_rows(1, n_rows, 1, n_columns)]
    # A merged cell holds for each of its rows, but one column: a wide title is no header.
    for merged in sheet.merged_cells.ranges:
        column = slice(merged.min_col - 1, merged.min_col)
        for row in rows[merged.min_row : merged.max_row]:
            row[column] = rows[merged.min_row - 1][column]
    return rows


def _shown(cell: Any) -> str:
    if isinstance(cell.value, datetime):
        return str(cell.value).removesuffix(" 00:00:00")
    if type(cell.value) in (int, float):
        return _format_number(cell.value, cell.number_format)
    return "" if cell.value is None else str(cell.value)


def _format_number(number: float, number_format: str) -> str:
    """Apply a format of digits and text, such as ``"E"00-00`` or ``0.0``, and ignore any other."""
    if number % 1 == 0:
        number_format = number_format.replace("General", "0")
    tokens = _FORMAT_TOKEN.findall(number_format.partition(";")[0])
    codes = "".join(code for *_, code in tokens if code not in " -()")
    if number < 0 or not (parts := re.fullmatch(r"#*(0+|#)(?:\.(0+))?", codes)):
        return str(number).removesuffix(".0")
    scaled = Decimal(str(number)).scaleb(len(parts[2] or "")).to_integral_value(ROUND_HALF_UP)
    digits = f"{scaled:f}".zfill(codes.count("0"))
    # Each placeholder takes one digit from the right, and the first takes all that are left.
    n_later = len(codes.replace(".", "")) - 1
    digits = digits.rjust(n_later + 1)
    fills = iter([digits[: len(digits) - n_later], *digits[len(digits) - n_later :]])
    return "".join(next(fills).strip() if t[2] in ("0", "#") else "".join(t) for t in tokens)


def _as_grid(rows: Iterable[Iterable[str]]) -> Grid:
    trimmed = (tuple([" ".join(cell.split()) for cell in row]) for row in rows)
    return {number: cells for number, cells in enumerate(trimmed, start=1) if any(cells)}
