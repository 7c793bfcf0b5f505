"""The cells of a CSV or xlsx file, as trimmed text."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Set

import webencodings
from python_calamine import CalamineError, load_workbook

from ..._typing import PathLike
from .._limits import MAX_SHEET_BYTES, MAX_SHEET_CELLS, TooLargeError, check_limit, read_at_most

#: The rows that are not empty, by the numbers that a spreadsheet shows.
Grid = dict[int, tuple[str, ...]]

_HEAD = 1 << 14
_QUOTED = re.compile(r'"[^"]*"')
_LAST_CELL = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')


def read_grids(path: PathLike, columns: Set[str]) -> Iterator[Grid]:
    """One grid for each worksheet, read when it is asked for. ``columns`` are in small letters."""
    try:
        data = read_at_most(path, MAX_SHEET_BYTES)
        if zipfile.is_zipfile(io.BytesIO(data)):
            yield from _read_workbook(data)
        else:
            yield _read_text(webencodings.decode(data, "utf-8")[0], columns)
    except TooLargeError as error:
        raise ValueError(f"{path} is {error}. Copy the table to a new sheet.") from error
    except csv.Error as error:
        raise ValueError(
            f"{path} cannot be read as CSV: {error}. Check its quotation marks, or save it as xlsx."
        ) from error
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} is no xlsx file, or is damaged. Save it as xlsx.") from error


def _read_text(text: str, columns: Set[str]) -> Grid:
    separator = _separator(text[:_HEAD], columns)
    lines = io.StringIO(text, newline=None).readlines()
    width = 1 + max((line.count(separator) for line in lines), default=0)
    check_limit(len(lines) * width, MAX_SHEET_CELLS, "cells")
    return _as_grid(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))


def _separator(head: str, columns: Set[str]) -> str:
    """The one that sets the columns' names apart, and then the one that most rows have."""
    lines, unquoted = head.casefold().splitlines(), _QUOTED.sub("", head).splitlines()
    headers = [line for line in lines if all(name in line for name in columns)]

    def fit(mark: str) -> tuple[bool, int]:
        rows = ({cell.strip(' "') for cell in line.split(mark)} for line in headers if mark in line)
        return any(columns <= row for row in rows), sum(mark in line for line in unquoted)

    # In a tie the comma comes last, since it is also in titles and decimals.
    return max("\t;,", key=fit)


def _read_workbook(data: bytes) -> Iterator[Grid]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        check_limit(sum(member.file_size for member in members), MAX_SHEET_BYTES, "bytes unpacked")
        heads = [archive.open(m).read(_HEAD) for m in members if "worksheets/" in m.filename]
    check_limit(sum(map(_stated_cells, heads)), MAX_SHEET_CELLS, "cells")
    with load_workbook(io.BytesIO(data)) as book:
        for name in book.sheet_names:
            rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
            yield _as_grid(map(_as_shown, row) for row in rows)


def _stated_cells(head: bytes) -> int:
    """The size that a worksheet states. The reader would take memory for all of it."""
    if not (last := _LAST_CELL.search(head)):
        return 0
    return int(last[2]) * sum((letter - 64) * 26**i for i, letter in enumerate(last[1][::-1]))


def _as_shown(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _as_grid(rows: Iterable[Iterable[str]]) -> Grid:
    trimmed = (tuple([" ".join(cell.split()) for cell in row]) for row in rows)
    return {number: cells for number, cells in enumerate(trimmed, start=1) if any(cells)}
