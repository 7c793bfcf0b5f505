"""Finding the column that names the images, and the image that each of its cells names."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import filterfalse

import pandas as pd

from .._files import IMAGE_SUFFIXES
from .cells import plain_number

#: For each row, the positions of the names that it may mean.
Matches = list[Sequence[int]]

_ABSOLUTE = re.compile(r"~?/|[a-z]+:/")
_DIGITS = re.compile(r"\d+")
_NAME_HEADER = re.compile(r"(?i)(image|img|photo|picture|file)s?[\W_]*(file)?[\W_]*(name|path|id)?")
_EMBRYO_HEADER = re.compile(
    r"(?i)(embryo|oocyte|sample|specimen)[\W_]*(name|id|no|number)?\W*|name|id"
)
_COUNT_HEADER = re.compile(r"(?i)\W*(no|nr|n|num|number|row|index|serial|s\W?no?|column \d+)?\W*")
# Such a folder says nothing about which embryos it holds.
_GENERAL_FOLDER = re.compile(r"(image|img|picture|photo|download|document|export)s?|data|desktop")


class NoMatchError(ValueError):
    """No row of the sheet names any of the images."""


class NameFinder:
    """Look up files or embryos by the end of their path, with or without the extension."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.paths = [_fold(os.path.abspath(n) if os.path.isfile(n) else n) for n in names]
        self.by_ending = cache(self._by_ending)

    def find(self, cells: pd.Series) -> Matches:
        """Return the positions of the names that each cell may mean."""
        paths = {cell: _fold(cell) for cell in cells.tolist()}
        found = {path: self._closest(path) for path in paths.values()}
        deepest: dict[str, int] = defaultdict(int)
        for n_folders, at in found.values():
            for folder in {os.path.dirname(self.paths[i]) for i in at}:
                deepest[folder] = max(deepest[folder], n_folders)
        fitting = {
            path: [i for i in at if _fits(path, self.paths[i], n_folders, deepest)]
            for path, (n_folders, at) in found.items()
        }
        return [fitting[paths[cell]] for cell in cells.tolist()]

    def _closest(self, path: str) -> tuple[int, Sequence[int]]:
        """Return how many last folders a path shares with any name, and the names that do."""
        best: tuple[int, Sequence[int]] = 0, ()
        for n_folders in range(path.count("/") + 1):
            names = self.by_ending(n_folders)
            found = [names[ending] for ending in _endings(path, n_folders) if ending in names]
            if not found:
                break
            best = n_folders, found[0]
        return best if best[1] or plain_number(path) == path else self._closest(plain_number(path))

    def _by_ending(self, n_folders: int) -> dict[str, list[int]]:
        names = defaultdict(list)
        for position, path in enumerate(self.paths):
            for ending in _endings(path, n_folders):
                names[ending].append(position)
        return names


def choose_id_column(table: pd.DataFrame, finder: NameFinder, sheet: str) -> tuple[str, Matches]:
    """Return the column that matches most names, unless another could be meant."""
    matches = {column: finder.find(table[column]) for column in table}
    counts = {column: len({at[0] for at in found if at}) for column, found in matches.items()}
    best = max(counts, key=lambda c: (counts[c], bool(_NAME_HEADER.fullmatch(c))), default=None)
    if best is None or counts[best] == 0:
        raise NoMatchError(
            f"No column of {sheet} holds the images' names, such as {finder.names[0]}. Leading "
            f"zeros and any folders must agree. Its other columns are: {', '.join(table)}."
        )
    matched = table[list(map(bool, matches[best]))]
    for rival in table.columns.drop(best):
        pairs = zip(matches[best], matches[rival], strict=True)
        is_close = 2 * counts[rival] > counts[best] and any(a and b and a != b for a, b in pairs)
        # Beside a column called image, patients and days match numbered files by chance.
        if _NAME_HEADER.fullmatch(best) and table[rival].str.fullmatch(r"[\d.,]*").all():
            is_close = is_close and any(h.fullmatch(rival) for h in (_NAME_HEADER, _EMBRYO_HEADER))
        if is_close or _may_be_row_numbers(matched[best], matched[rival]):
            raise ValueError(
                f"Columns {best!r} and {rival!r} of {sheet} both look like the images' names. "
                "Say which is the id column (--id)."
            )
    return best, matches[best]


def _may_be_row_numbers(column: pd.Series, rival: pd.Series) -> bool:
    """Check whether numbers may match by chance, and ``rival`` hold the names, spelled badly."""
    if _NAME_HEADER.fullmatch(column.name) or not column.str.fullmatch(r"\d+([.,]0+)?").all():
        return False
    own = [_DIGITS.findall(cell)[0].lstrip("0") for cell in column]
    other = ["".join(_DIGITS.findall(_fold(cell).split("/")[-1])).lstrip("0") for cell in rival]
    if own == other or 2 * rival.nunique() <= column.nunique():
        return False
    is_outranked = _COUNT_HEADER.fullmatch(column.name) and _EMBRYO_HEADER.fullmatch(rival.name)
    is_shuffled = len(set(other)) == len(set(own)) < 2 * len(set(own) & set(other))
    has_suffixes = rival.str.casefold().str.endswith(IMAGE_SUFFIXES).any()
    return bool(_NAME_HEADER.fullmatch(rival.name) or has_suffixes or is_outranked or is_shuffled)


def _fits(cell: str, path: str, n_shared: int, deepest: dict[str, int]) -> bool:
    """Check that the folders in a cell are the image's, though their root may have moved."""
    folders = [name.split("/")[: -n_shared - 1] for name in (cell, path)]
    if not all(folders):
        return True
    if not _ABSOLUTE.match(cell) or n_shared < deepest[os.path.dirname(path)]:
        return False
    if not (n_shared or any(_GENERAL_FOLDER.fullmatch(own[-1]) for own in folders)):
        return False
    # day5 and day6 lie side by side: neither is the other's new place.
    typed, found = (
        next(filterfalse(_GENERAL_FOLDER.fullmatch, reversed(own)), "") for own in folders
    )
    return typed == found or _DIGITS.sub("", typed) != _DIGITS.sub("", found)


def _fold(path: str) -> str:
    path = unicodedata.normalize("NFC", " ".join(path.split())).casefold().replace("\\", "/")
    return re.sub(r"^(\.\.?/)+|(?<=/)/+", "", path)


def _endings(path: str, n_folders: int) -> tuple[str, ...]:
    """Return the file's name below its last folders, with and without the extension."""
    ending = "/".join(path.rsplit("/", n_folders + 1)[-n_folders - 1 :])
    return (ending, ending.rpartition(".")[0]) if ending.endswith(IMAGE_SUFFIXES) else (ending,)
