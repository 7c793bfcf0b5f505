"""Joining a label sheet to the images that it describes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from ..grades import NOT_ASSESSABLE, compose_gardner
from ._files import IMAGE_SUFFIXES, PathLike
from ._grades import parse_grades
from ._sheet import UNDECODED, read_labels
from ._sources import OK

NO_ROW, CONFLICTING = "no row in the sheet", "conflicting"
_SUMMARY = r"\W*((sub|grand )?totals?|sum|mean|average|median|count|n)\b"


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
        id = _choose_id_column(table.drop(columns=[*targets, *raters]), finder, sheet)

    image_of = {}
    for (row, name), found in zip(table[id].items(), finder.find(table[id]), strict=True):
        if len(found) > 1:
            raise ValueError(
                f"Row {row} of {sheet}: {name!r} matches both {images[found[0]]} and "
                f"{images[found[1]]}. Add the folder or the extension."
            )
        if found:
            image_of[row] = found[0]
    table = table.drop(_notes(table[id], table[targets[0]], list(image_of)))
    for column in (*used, id):
        _check_decoded(table[column], sheet)
    if not image_of:
        raise ValueError(
            f"No value in column {id!r} of {sheet} names an image, such as {images[0]}."
        )

    matched = table.loc[list(image_of)]
    grades, *votes = _read_grades(matched, targets, raters)
    groups = None if group is None else matched[group].map(_group_key)
    positions = pd.Series(image_of)
    rows_of = positions.groupby(positions).groups
    labels = [_label(list(rows_of.get(i, ())), grades, groups) for i in range(len(images))]
    result = pd.DataFrame(labels, columns=["grade", "group", "status"], dtype=object)
    readings = pd.DataFrame(dict(zip(raters, votes, strict=True)) or {"grade": grades})
    if result["grade"].dropna().map(_is_whole).all():
        result["grade"] = pd.to_numeric(result["grade"]).astype("Int64")
        readings = readings.apply(_as_integers)
    places = pd.MultiIndex.from_arrays([image_of.values(), image_of], names=["image", "row"])
    orphans = table[id].drop(list(image_of)).to_dict()
    return MatchedLabels(result, orphans, readings.set_axis(places), bool(raters))


def _notes(names: pd.Series, grades: pd.Series, matched: list[int]) -> list[int]:
    """Rows of units, totals and footers: unlike the rows that match, in name and in grade."""
    if not matched:
        return []
    named, graded = (
        names.map(_pattern),
        grades.map(_pattern).str.replace(r"[^\W\d]+", "a", regex=True),
    )
    like_a_name = named.isin(named[matched]) | named.str.endswith(IMAGE_SUFFIXES)
    like_a_grade = graded.isin(graded[matched]) & (grades != "")
    is_summary = names.str.match(_SUMMARY, case=False)
    return list(names.index[~like_a_name & (is_summary | ~like_a_grade)])


def _pattern(cell: str) -> str:
    return re.sub(r"\d+([.,]0+$)?", "0", cell.casefold())


def _read_grades(table: pd.DataFrame, targets: list[str], raters: list[str]) -> list[pd.Series]:
    """The target and each rater's column, with one spelling for each grade in all of them."""
    if len(targets) == 1:
        grades = parse_grades(table[targets[0]])
    else:
        # One letter alone makes no grade.
        composed = [None if "?" in str(g) else g for g in compose_gardner(table[targets])]
        grades = pd.Series(composed, table.index, object)
    if not raters:
        return [grades]
    cells = pd.concat([grades.fillna(""), *(table[rater] for rater in raters)])
    # A message names a cell by its index.
    places = [f"{row}, column {name!r}" for name in (targets[0], *raters) for row in table.index]
    spelled = parse_grades(cells.set_axis(places).rename(None)).set_axis(cells.index)
    return [spelled.iloc[start : start + len(table)] for start in range(0, len(cells), len(table))]


def _is_whole(grade: str) -> bool:
    return re.fullmatch(r"-?\d+", grade) is not None


def _as_integers(grades: pd.Series) -> pd.Series:
    """Beside grades that are whole numbers, not assessable is no vote."""
    grades = grades.mask(grades == NOT_ASSESSABLE)
    for row, grade in grades.dropna().items():
        if grades.name != "grade" and not _is_whole(grade):
            raise ValueError(
                f"Row {row}, column {grades.name!r} holds {grade!r}, but the grades are whole "
                "numbers. Type one, or leave the cell empty."
            )
    return pd.to_numeric(grades.where(grades.fillna("").map(_is_whole))).astype("Int64")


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
        if UNDECODED in cell:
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
