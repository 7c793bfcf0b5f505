"""Joining a label sheet to the images that it describes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from ._files import IMAGE_SUFFIXES, PathLike
from ._grades import parse_grades
from ._sheet import read_labels
from ._sources import OK

NO_ROW, CONFLICTING = "no row in the sheet", "conflicting"
_UNDECODED = "\N{REPLACEMENT CHARACTER}"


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
    """

    table: pd.DataFrame
    orphans: dict[int, str]


def match_labels(
    images: Sequence[PathLike],
    sheet: PathLike,
    target: str,
    *,
    id: str | None = None,
    group: str | None = None,
) -> MatchedLabels:
    """Find each image's grade, and its patient, in a label sheet.

    Parameters
    ----------
    images : sequence of paths or names
    sheet : str or Path
        See :func:`read_labels`.
    target : str
        The column of grades.
    id : str, optional
        The column of file names, with or without extension and folders. By default, the
        column that matches the images.
    group : str, optional
        The column of patients, or of whatever else must stay in one fold.
    """
    table = read_labels(sheet, [name for name in (target, id, group) if name is not None])
    if table.empty:
        raise ValueError(f"{sheet} has no rows below its header.")
    finder = _ImageFinder(images)
    if id is None:
        id = _choose_id_column(table.drop(columns=target), finder, sheet)
    for column in filter(None, (target, id, group)):
        _check_decoded(table[column], sheet)
    grades = parse_grades(table[target])

    rows_of_image = defaultdict(list)
    orphans = {}
    for (row, name), found in zip(table[id].items(), finder.find(table[id]), strict=True):
        if len(found) > 1:
            raise ValueError(
                f"Row {row} of {sheet}: {name!r} matches both {images[found[0]]} and "
                f"{images[found[1]]}. Add the folder or the extension."
            )
        if found:
            rows_of_image[found[0]].append(row)
        else:
            orphans[row] = name
    if not rows_of_image:
        raise ValueError(
            f"No value in column {id!r} of {sheet} names an image, such as {images[0]}."
        )

    groups = None if group is None else table[group].map(_group_key)
    labels = [_label(rows_of_image[i], grades, groups) for i in range(len(images))]
    matched = pd.DataFrame(labels, columns=["grade", "group", "status"], dtype=object)
    if all(re.fullmatch(r"-?\d+", grade) for grade in matched["grade"].dropna()):
        matched["grade"] = pd.to_numeric(matched["grade"]).astype("Int64")
    return MatchedLabels(matched, orphans)


class _ImageFinder:
    """Looks up images by the end of their path, with or without the extension."""

    def __init__(self, images: Sequence[PathLike]) -> None:
        self.example = images[0]
        self.by_ending: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for position, image in enumerate(images):
            for ending in set(_endings(str(image))):
                self.by_ending[ending].append(position)

    def find(self, names: Iterable[str]) -> list[tuple[int, ...]]:
        """The positions of the images that each name may mean."""
        endings = list(map(_endings, names))
        # Once some of the sheet's folders are the images' own, another folder is another image.
        if any(len(e) > 1 and e in self.by_ending for ways in endings for e in ways):
            endings = [[e for e in ways if len(e) > 1] or ways for ways in endings]
        return [
            next((tuple(self.by_ending[e]) for e in ways if e in self.by_ending), ())
            for ways in endings
        ]


def _endings(path: str) -> list[tuple[str, ...]]:
    """The ways to name a file, the most exact first."""
    text = unicodedata.normalize("NFC", " ".join(path.split())).casefold()
    *folders, name = re.split(r"[/\\]", text)
    stem, dot, suffix = name.rpartition(".")
    names = [name, stem] if dot + suffix in IMAGE_SUFFIXES else [name]
    return [(*folders[start:], n) for start in range(len(folders) + 1) for n in names]


def _choose_id_column(table: pd.DataFrame, finder: _ImageFinder, sheet: PathLike) -> str:
    matches = {column: finder.find(table[column]) for column in table}
    counts = {column: len(set(found) - {()}) for column, found in matches.items()}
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
    return best


def _check_decoded(cells: pd.Series, sheet: PathLike) -> None:
    for row, cell in cells.items():
        if _UNDECODED in cell:
            raise ValueError(
                f"Row {row}, column {cells.name!r} of {sheet} is not UTF-8 text: {cell!r}. "
                "Save the sheet as xlsx or CSV UTF-8."
            )


def _group_key(cell: str) -> str | None:
    # Merging two spellings of one patient is safe; splitting a patient would leak.
    key = unicodedata.normalize("NFC", cell).casefold().replace(" ", "")
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", key) or None


def _label(
    rows: list[int], grades: pd.Series, groups: pd.Series | None
) -> tuple[str | None, str | None, str]:
    if not rows:
        return None, None, NO_ROW
    where = f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows))}"
    columns = {"grade": grades} if groups is None else {"grade": grades, "group": groups}
    values = {}
    for what, column in columns.items():
        given = column.loc[rows].dropna().unique()
        if len(given) != 1:
            fault = f"{CONFLICTING} {what}s" if len(given) else f"no {what}"
            return None, None, f"{fault} in {where}"
        values[what] = given[0]
    return values["grade"], values.get("group"), OK
