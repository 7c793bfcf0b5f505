"""Joining a label sheet to the images that it describes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd

from ..._status import CONFLICTING, NO_ROW, OK
from ..._typing import PathLike
from ...grades import NOT_ASSESSABLE, compose_gardner, respell
from .._files import IMAGE_SUFFIXES
from .table import UNDECODED, read_labels

_SUMMARY = re.compile(r"(?i)\W*((sub|grand )?totals?|sum|mean|average|median|count|n)\b")
_NUMBER, _WORD = re.compile(r"\d+([.,]0+$)?"), re.compile(r"[^\W\d]+")
_WHOLE = re.compile(r"0*(\d+)([.,]0+)?")


@dataclass(frozen=True)
class MatchedLabels:
    """A label sheet, matched to images.

    Attributes
    ----------
    table : DataFrame
        One row per image, in their order: ``grade``, ``group``, and ``status``, which is
        ``"ok"`` or why the image has no usable label. Grades are integers if all are whole.
    orphans : dict of int to str
        The identifier in each row of the sheet that matches no image, by row number.
    readings : DataFrame
        The rows that match, indexed by the position of their ``image`` and by ``row``. It has
        each rater's column, or without raters the one column ``grade``.
    votes : DataFrame or None
        One row per image and one column per rater. Of repeated grades, the first.
    """

    table: pd.DataFrame
    orphans: dict[int, str]
    readings: pd.DataFrame
    has_raters: bool = field(default=False, repr=False)

    @property
    def votes(self) -> pd.DataFrame | None:
        if not self.has_raters:
            return None
        return self.readings.groupby(level="image").first().reindex(self.table.index)


def match_labels(
    images: Sequence[PathLike],
    sheet: PathLike,
    target: str | Sequence[str],
    *,
    id: str | None = None,
    group: str | None = None,
    raters: Sequence[str] = (),
) -> MatchedLabels:
    """Find each image's grade, and its patient, in a label sheet.

    Parameters
    ----------
    images : sequence of paths or names
    sheet : str or Path
        See :func:`read_labels`.
    target : str or sequence of str
        The column of grades, or the three columns of Gardner grades: expansion, ICM and TE.
    id : str, optional
        The column of file names, with or without extension and folders. By default, the
        column that matches the images.
    group : str, optional
        The column of patients, or of whatever else must stay in one fold.
    raters : sequence of str, optional
        The column of each rater's own grades. Cells may be empty.
    """
    targets = [target] if isinstance(target, str) else list(target)
    if len(targets) not in (1, 3):
        raise ValueError(
            "The target is one column, or three for Gardner grades (expansion, ICM and TE); "
            f"got {', '.join(targets)}."
        )
    raters = list(dict.fromkeys([raters] if isinstance(raters, str) else raters))
    used = [name for name in (*targets, id, group, *raters) if name is not None]
    table = read_labels(sheet, used)
    if table.empty:
        raise ValueError(f"{sheet} has no rows below its header.")
    finder = _ImageFinder(images)
    if id is None:
        id, matches = _choose_id_column(table.drop(columns=[*targets, *raters]), finder, sheet)
    else:
        matches = finder.find(table[id])

    image_of = {}
    for row, found in zip(table.index.tolist(), matches, strict=True):
        if len(found) > 1:
            raise ValueError(
                f"Row {row} of {sheet}: {table[id][row]!r} matches both {images[found[0]]} and "
                f"{images[found[1]]}. Add the folder or the extension."
            )
        if found:
            image_of[row] = found[0]
    is_matched = np.array(list(map(bool, matches)))
    matched, others = table[is_matched], table[~is_matched]
    if image_of and len(others):
        others = others[~_are_notes(others, matched, id, targets[0])]
    for column in (*used, id):
        _check_decoded(matched[column], sheet)
        _check_decoded(others[column], sheet)
    if not image_of:
        raise ValueError(
            f"No value in column {id!r} of {sheet} names an image, such as {images[0]}."
        )

    grades, *votes = _read_grades(matched, targets, raters)
    groups = [None] * len(matched) if group is None else map(cache(_group_key), matched[group])
    rows_of = defaultdict(list)
    for row in zip(image_of, grades.tolist(), groups, strict=True):
        rows_of[image_of[row[0]]].append(row)
    labels = [_label(rows_of.get(i, []), group is not None) for i in range(len(images))]
    result = pd.DataFrame(labels, columns=["grade", "group", "status"], dtype=object)
    readings = dict(zip(raters, votes, strict=True)) or {"grade": grades}
    if all(map(_is_whole, result["grade"].dropna().unique())):
        result["grade"] = _as_integers(result["grade"], "grade")
        readings = {name: _as_integers(column, name) for name, column in readings.items()}
    places = pd.MultiIndex.from_arrays(
        [np.fromiter(image_of.values(), int), matched.index], names=["image", "row"]
    )
    return MatchedLabels(
        result, others[id].to_dict(), pd.DataFrame(readings).set_axis(places), bool(raters)
    )


def _are_notes(rows: pd.DataFrame, matched: pd.DataFrame, id: str, target: str) -> np.ndarray:
    """Rows of units, totals and footers: unlike the rows that match, in name and in grade."""
    names, grades = set(map(_shape, matched[id])), set(map(_grade_shape, set(matched[target])))

    def is_note(name: str, grade: str) -> bool:
        if _shape(name) in names or name.casefold().endswith(IMAGE_SUFFIXES):
            return False
        return bool(_SUMMARY.match(name)) or not grade or _grade_shape(grade) not in grades

    return np.array(list(map(is_note, rows[id], rows[target])))


def _shape(cell: str) -> str:
    return _NUMBER.sub("0", cell.casefold())


def _grade_shape(cell: str) -> str:
    return _WORD.sub("a", _shape(cell))


def _read_grades(table: pd.DataFrame, targets: list[str], raters: list[str]) -> list[pd.Series]:
    """The target and each rater's column, with one spelling for each grade in all of them."""
    if len(targets) == 1:
        grades = respell(table[targets[0]])
    else:
        # One letter alone makes no grade.
        composed = [None if "?" in str(g) else g for g in compose_gardner(table[targets])]
        grades = pd.Series(composed, table.index, object)
    if not raters:
        return [grades]
    cells = pd.concat([grades.fillna(""), *(table[rater] for rater in raters)])
    # A message names a cell by its index.
    places = [f"{row}, column {name!r}" for name in (targets[0], *raters) for row in table.index]
    spelled = respell(cells.set_axis(places).rename(None)).set_axis(cells.index)
    return [spelled.iloc[start : start + len(table)] for start in range(0, len(cells), len(table))]


def _is_whole(grade: str) -> bool:
    return re.fullmatch(r"-?\d+", grade) is not None


def _as_integers(grades: pd.Series, name: str) -> pd.Series:
    """Beside grades that are whole numbers, not assessable is no vote."""
    numbers = {}
    for row, grade in grades.drop_duplicates().dropna().items():
        if _is_whole(grade):
            numbers[grade] = int(grade)
        elif name != "grade" and grade != NOT_ASSESSABLE:
            raise ValueError(
                f"Row {row}, column {name!r} holds {grade!r}, but the grades are whole "
                "numbers. Type one, or leave the cell empty."
            )
    return pd.Series(list(map(numbers.get, grades.tolist())), grades.index, "Int64")


class _ImageFinder:
    """Looks up images by the end of their path, with or without the extension."""

    def __init__(self, images: Sequence[PathLike]) -> None:
        self.example = images[0]
        self.paths = [_folded(str(image)) for image in images]
        self.by_ending = cache(self._by_ending)

    def find(self, cells: pd.Series) -> list[Sequence[int]]:
        """The positions of the images that each cell may name."""
        names = cells.tolist()
        found = {name: self._find(_folded(name)) for name in set(names)}
        # Once some of the sheet's folders are the images' own, another folder is another image.
        if any(n_folders for n_folders, _ in found.values()):
            for name, (n_folders, _) in found.items():
                if not n_folders and "/" in _folded(name):
                    found[name] = 0, ()
        return [found[name][1] for name in names]

    def _find(self, path: str) -> tuple[int, Sequence[int]]:
        """The images that share most folders with a path, and how many those are."""
        best: tuple[int, Sequence[int]] = 0, ()
        for n_folders in range(path.count("/") + 1):
            images = self.by_ending(n_folders)
            found = [images[ending] for ending in _endings(path, n_folders) if ending in images]
            if not found:
                break
            best = n_folders, found[0]
        return best

    def _by_ending(self, n_folders: int) -> dict[str, list[int]]:
        images = defaultdict(list)
        for position, path in enumerate(self.paths):
            for ending in _endings(path, n_folders):
                images[ending].append(position)
        return images


def _folded(path: str) -> str:
    return unicodedata.normalize("NFC", " ".join(path.split())).casefold().replace("\\", "/")


def _endings(path: str, n_folders: int) -> tuple[str, ...]:
    """The file's name below its last folders, with and without the extension."""
    ending = "/".join(path.rsplit("/", n_folders + 1)[-n_folders - 1 :])
    return (ending, ending.rpartition(".")[0]) if ending.endswith(IMAGE_SUFFIXES) else (ending,)


def _choose_id_column(
    table: pd.DataFrame, finder: _ImageFinder, sheet: PathLike
) -> tuple[str, list[Sequence[int]]]:
    matches = {column: finder.find(table[column]) for column in table}
    counts = {column: len({at[0] for at in found if at}) for column, found in matches.items()}
    best = max(counts, key=counts.__getitem__, default=None)
    if best is None or counts[best] == 0:
        raise ValueError(
            f"No column of {sheet} holds the images' names, such as {finder.example}. "
            f"Its other columns are: {', '.join(table)}."
        )
    for rival in table:
        pairs = zip(matches[best], matches[rival], strict=True)
        if 2 * counts[rival] > counts[best] and any(a and b and a != b for a, b in pairs):
            raise ValueError(
                f"Columns {best!r} and {rival!r} of {sheet} both look like the images' names. "
                "Say which is the id column (--id)."
            )
    return best, matches[best]


def _check_decoded(cells: pd.Series, sheet: PathLike) -> None:
    for row, cell in zip(cells.index, cells.tolist(), strict=True):
        if UNDECODED in cell:
            raise ValueError(
                f"Row {row}, column {cells.name!r} of {sheet} is not UTF-8 text: {cell!r}. "
                "Save the sheet as xlsx or CSV UTF-8."
            )


def _group_key(cell: str) -> str | None:
    # Merging two spellings of one patient is safe; splitting a patient would leak.
    key = unicodedata.normalize("NFC", cell).casefold().replace(" ", "")
    return whole[1] if (whole := _WHOLE.fullmatch(key)) else key or None


def _label(rows: list[tuple], has_groups: bool) -> tuple[str | None, str | None, str]:
    """The grade, group and status of an image, from the number, grade and group of its rows."""
    if not rows:
        return None, None, NO_ROW
    numbers, *columns = zip(*rows, strict=True)
    grades, groups = ({*column} - {None} for column in columns)
    for what, given in [("grade", grades), ("group", groups)][: 1 + has_groups]:
        if len(given) != 1:
            fault = f"{CONFLICTING} {what}s" if given else f"no {what}"
            where = f"row{'s' * (len(rows) > 1)} {', '.join(map(str, numbers))}"
            return None, None, f"{fault} in {where}"
    return grades.pop(), next(iter(groups), None), OK
