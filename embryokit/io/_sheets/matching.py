"""Joining a label sheet to the images that it describes."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..._public import public
from ..._status import CONFLICTING, NO_ROW, OK
from ..._typing import PathLike
from ...grades import NOT_ASSESSABLE, compose_gardner, grade_number, respell, tidy
from .._files import IMAGE_SUFFIXES
from .._sources import Stack
from .names import NameFinder, NoMatchError, choose_id_column
from .patients import patient_keys
from .table import UNDECODED, find_table

_SUMMARY = re.compile(r"(?i)\W*((sub|grand )?totals?|sum|mean|average|median|count|n)\b")
_NUMBER, _WORD = re.compile(r"\d+([.,]0+$)?"), re.compile(r"[^\W\d]+")

#: For each of a sample's names that the sheet has, the numbers of its rows.
Rows = list[list[int]]


@public("embryokit.io")
@dataclass(frozen=True)
class MatchedLabels:
    """A label sheet, matched to images. Print it to see what was read.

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
    groups : Series or None
        What must stay in one fold: the patients, or else the embryos if any has several images.
    worksheets : list of str
        The visible worksheets that have the columns. The first was read. Empty for a CSV.
    columns : dict of str to list of str
        The columns that were used as ``id``, ``target``, ``group``, ``raters`` and ``covariates``.
    spellings : dict of str to list of str
        For each group that is typed in several ways, those ways.
    pattern : str or None
        What the labels were read by, if they come from :func:`labels_from_names`.
    covariates : DataFrame or None
        One row per image, with the cells as typed, and None for a gap.
    """

    table: pd.DataFrame
    orphans: dict[int, str]
    readings: pd.DataFrame
    has_raters: bool = field(default=False, repr=False)
    groups: pd.Series | None = field(default=None, repr=False)
    worksheets: list[str] = field(default_factory=list)
    columns: dict[str, list[str]] = field(default_factory=dict)
    spellings: dict[str, list[str]] = field(default_factory=dict)
    pattern: str | None = None
    covariates: pd.DataFrame | None = field(default=None, repr=False)

    @property
    def votes(self) -> pd.DataFrame | None:
        if not self.has_raters:
            return None
        return self.readings.groupby(level="image").first().reindex(self.table.index)

    def __str__(self) -> str:
        used = "; ".join(f"{role} {_quote(names)}" for role, names in self.columns.items() if names)
        where = f" of worksheet {self.worksheets[0]!r}" if self.worksheets else ""
        lines = [f"Using these columns{where}: {used}."]
        if self.pattern:
            lines = [f"Using these fields of the paths {self.pattern!r}: {used}."]
        if others := self.worksheets[1:]:
            lines.append(f"Worksheets with the same columns that were not read: {_quote(others)}.")
        lines += [f"Taken for one patient: {_quote(ways)}." for ways in self.spellings.values()]
        return "\n".join(lines)


def match_labels(
    images: Sequence[PathLike | Stack] | pd.DataFrame,
    sheet: PathLike,
    target: str | Sequence[str],
    *,
    id: str | None = None,
    group: str | None = None,
    raters: Sequence[str] = (),
    covariates: Sequence[str] = (),
) -> MatchedLabels:
    """Find each image's grade, and its patient, in a label sheet.

    The sheet may name files, embryos or their own folders, whichever labels most images. An
    embryo's label holds for all its frames, and one labelled plane labels its stack.

    Parameters
    ----------
    images : sequence of paths, names or stacks, or the table of :func:`find_samples`
    sheet : str or Path
        See :func:`read_labels`.
    target : str or sequence of str
        The column of grades, or the three columns of Gardner grades: expansion, ICM and TE.
    id : str, optional
        The column of file names, with or without extension and folders, or of embryos. By
        default, the column that matches the images.
    group : str, optional
        The column of patients, or of whatever else must stay in one fold.
    raters : sequence of str, optional
        The column of each rater's own grades. Cells may be empty.
    covariates : sequence of str, optional
        Further columns to read for each image, such as age.
    """
    targets = [target] if isinstance(target, str) else list(target)
    if len(targets) not in (1, 3):
        raise ValueError(
            "The target is one column, or three for Gardner grades (expansion, ICM and TE); "
            f"got {', '.join(targets)}."
        )
    raters = list(dict.fromkeys([raters] if isinstance(raters, str) else raters))
    covariates = list(dict.fromkeys([covariates] if isinstance(covariates, str) else covariates))
    used = [name for name in (*targets, id, group, *raters) if name is not None]
    if taken := [name for name in covariates if tidy(name) in map(tidy, used)]:
        raise ValueError(
            f"{taken[0]!r} cannot be a covariate: it is the target, a rater, the group or the id."
        )
    used += covariates
    table, worksheets, place = _read_table(sheet, used)
    files, embryos = _files_and_embryos(images)
    candidates = table.drop(columns=[*targets, *raters, *covariates]) if id is None else table
    id, rows_of = _match_best(files, embryos, candidates, id, place)

    is_matched = table.index.isin([row for rows in rows_of for some in rows for row in some])
    matched, others = table[is_matched], table[~is_matched]
    if len(others):
        others = others[~_are_notes(others, matched, id, targets[0])]
    for column in (*used, id):
        _check_decoded(pd.concat([matched[column], others[column]]), place)

    grades, *votes = _read_grades(matched, targets, raters)
    answers, spellings = {"grade": grades.to_dict()}, defaultdict(list)
    if group is not None:
        keys = patient_keys(matched[group])
        answers["group"] = {row: keys[cell] for row, cell in matched[group].items()}
        for cell, key in keys.items():
            spellings[key].append(cell)
    labels = [_label(rows, answers) for rows in rows_of]
    result = pd.DataFrame(labels, columns=["grade", "group", "status"], dtype=object)
    cells = None
    if covariates:
        cells, statuses = _cells_by_image(matched[covariates], rows_of)
        is_new_fault = (result["status"] == OK) & (statuses != OK)
        result.loc[is_new_fault, ["grade", "group"]] = None
        result["status"] = result["status"].mask(is_new_fault, statuses)
    readings = dict(zip(raters, votes, strict=True)) or {"grade": grades}
    if all(map(_is_whole, result["grade"].dropna().unique())):
        result["grade"] = _as_integers(result["grade"], "grade")
        readings = {name: _as_integers(column, name) for name, column in readings.items()}
    return MatchedLabels(
        result,
        others[id].to_dict(),
        _readings_by_image(pd.DataFrame(readings), rows_of),
        has_raters=bool(raters),
        groups=_fold_groups(embryos, None if group is None else result["group"]),
        worksheets=worksheets,
        columns={
            "id": [id],
            "target": targets,
            "group": [group] if group else [],
            "raters": raters,
        }
        | ({"covariates": covariates} if covariates else {}),
        covariates=cells,
        spellings={key: ways for key, ways in spellings.items() if key and len(ways) > 1},
    )


def match_columns(
    images: Sequence[PathLike | Stack] | pd.DataFrame,
    sheet: PathLike,
    columns: Sequence[str] = (),
    *,
    id: str | None = None,
    group: str | None = None,
) -> tuple[pd.DataFrame, pd.Series, pd.Series | None]:
    """Find each image's cells in a sheet that has no grades, as ``grade --sheet`` does.

    The parameters are those of :func:`match_labels`, and ``columns`` are its ``covariates``.

    Returns
    -------
    cells : DataFrame
        One row per image, with the ``columns`` and the ``group`` as typed, and None for a gap.
    status : Series
        ``"ok"``, or that the image has no row, or rows that disagree.
    groups : Series or None
        One key for all spellings of a patient.
    """
    table, _, place = _read_table(sheet, [name for name in (*columns, id, group) if name])
    candidates = table.drop(columns=list(columns)) if id is None else table
    _, rows_of = _match_best(*_files_and_embryos(images), candidates, id, place)
    cells, statuses = _cells_by_image(table[list(columns)], rows_of)
    if group is None:
        return cells, statuses, None
    keys = patient_keys(table[group])
    spelled = {key: cell for cell, key in reversed(keys.items()) if key}
    groups = _cells_by_image(table[[group]].map(keys.get), rows_of)[0][group]
    return cells.assign(**{group: groups.map(spelled)}), statuses, groups


def _read_table(sheet: PathLike, columns: list[str]) -> tuple[pd.DataFrame, list[str], str]:
    """Return the table, the worksheets that have its columns, and its name in a message."""
    table, worksheets = find_table(sheet, columns)
    place = f"{sheet} (worksheet {worksheets[0]!r})" if worksheets else str(sheet)
    if table.empty:
        raise ValueError(f"{place} has no rows below its header.")
    return table, worksheets, place


def _cells_by_image(table: pd.DataFrame, rows_of: list[Rows]) -> tuple[pd.DataFrame, pd.Series]:
    """Return the cells on which each sample's rows agree, and its status."""
    columns, found, statuses = table.to_dict(), [], []
    for rows in rows_of:
        numbers, agreed = sorted(row for some in rows for row in some), {}
        statuses.append(OK if rows else NO_ROW)
        for name, column in columns.items():
            cells = (column[row] for row in numbers if tidy(column[row]))
            given = {tidy(cell) if (n := grade_number(cell)) is None else n: cell for cell in cells}
            agreed[name] = given.popitem()[1] if len(given) == 1 else None
            if given:
                statuses[-1] = f"{CONFLICTING} {name} in rows {str(numbers)[1:-1]}"
        found.append(agreed)
    return pd.DataFrame(found, columns=table.columns, dtype=object), pd.Series(statuses)


def _quote(names: list[str]) -> str:
    return ", ".join(map(repr, names))


def _files_and_embryos(images: Any) -> tuple[list[list[str]], list[str | None]]:
    if len(images) == 0:
        raise ValueError("No images were given.")
    if isinstance(images, pd.DataFrame):
        embryos = images["embryo"].to_numpy(object, na_value=None).tolist()
        return [list(map(str, files)) for files in images["files"]], embryos
    files = [list(map(str, x.files if isinstance(x, Stack) else [x])) for x in images]
    return files, [x.embryo if isinstance(x, Stack) else None for x in images]


def _match_best(
    files: list[list[str]], embryos: list[Any], table: pd.DataFrame, id: str | None, sheet: str
) -> tuple[str, list[Rows]]:
    """Match by the names of files, embryos or folders, whichever finds rows for most samples."""
    by_embryo = [own if e is None else [e] for own, e in zip(files, embryos, strict=True)]
    matches, errors = [], []
    for names in [files] if by_embryo == files else [files, by_embryo]:
        try:
            matches.append(_match(names, table, id, sheet))
        except ValueError as error:
            errors.append(error)
    if not any(all(rows_of) for _, rows_of in matches):
        with suppress(ValueError):
            matches.append(_match(_own_folders(files, embryos), table, id, sheet))
    # That the sheet is ambiguous matters more than that one kind of name is not in it.
    doubts = [error for error in errors if not isinstance(error, NoMatchError)]
    if doubts and not any(all(rows_of) for _, rows_of in matches):
        raise doubts[0]
    if not matches:
        raise errors[-1]
    return max(matches, key=lambda match: sum(map(bool, match[1])))


def _own_folders(files: list[list[str]], embryos: list[Any]) -> list[list[str]]:
    """Return for each sample the folders that hold all of its embryo, and nothing of another."""
    places: dict[Any, set[str]] = defaultdict(set)
    for own, embryo in zip(files, embryos, strict=True):
        places[embryo].update(map(os.path.dirname, own))
    paths = {e: [set(Path(p, "_").absolute().parents) for p in some] for e, some in places.items()}
    n_embryos = Counter(folder for some in paths.values() for folder in set.union(*some))
    folders = {
        embryo: sorted(str(folder) for folder in set.intersection(*some) if n_embryos[folder] == 1)
        for embryo, some in paths.items()
        if embryo is not None
    }
    return [folders.get(embryo) or own[:1] for own, embryo in zip(files, embryos, strict=True)]


def _match(
    names: list[list[str]], table: pd.DataFrame, id: str | None, sheet: str
) -> tuple[str, list[Rows]]:
    """Return the id column, and the rows of each sample, given the names of each."""
    finder = NameFinder(list(dict.fromkeys(name for own in names for name in own)))
    id, matches = (
        choose_id_column(table, finder, sheet) if id is None else (id, finder.find(table[id]))
    )
    rows_of = defaultdict(list)
    for row, found in zip(table.index.tolist(), matches, strict=True):
        if len(found) > 1:
            raise ValueError(
                f"Row {row} of {sheet}: {table[id][row]!r} matches both {finder.names[found[0]]} "
                f"and {finder.names[found[1]]}. Add the folder or the extension."
            )
        if found:
            rows_of[finder.names[found[0]]].append(row)
    if not rows_of:
        _check_decoded(table[id], sheet)
        raise NoMatchError(
            f"No value in column {id!r} of {sheet} names an image, such as {finder.names[0]}. "
            "Leading zeros and any folders must agree."
        )
    return id, [[rows_of[name] for name in own if name in rows_of] for own in names]


def _are_notes(rows: pd.DataFrame, matched: pd.DataFrame, id: str, target: str) -> np.ndarray:
    """Find rows of units, totals and footers: their names and grades are unlike the others'."""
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
    """Return the target and each rater's column, with one spelling for each grade in all."""
    if len(targets) == 1:
        grades = respell(table[targets[0]])
    else:
        grades = pd.Series(compose_gardner(table[targets]), table.index, object)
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
    """Convert grades to integers. Among those, not assessable counts as no vote."""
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


def _check_decoded(cells: pd.Series, sheet: str) -> None:
    for row, cell in zip(cells.index, cells.tolist(), strict=True):
        if UNDECODED in cell:
            raise ValueError(
                f"Row {row}, column {cells.name!r} of {sheet} is not UTF-8 text: {cell!r}. "
                "Save the sheet as xlsx or CSV UTF-8."
            )


def _label(rows: Rows, answers: dict[str, dict[int, Any]]) -> tuple[Any, Any, str]:
    """Return a sample's grade, group and status. ``answers`` has the first two by row."""
    if not rows:
        return None, None, NO_ROW
    numbers, agreed = sorted(row for some in rows for row in some), {}
    for what, column in answers.items():
        given = {column[row] for row in numbers} - {None}
        if len(given) != 1:
            fault = f"{CONFLICTING} {what}s" if given else f"no {what}"
            where = f"rows {str(numbers)[1:-1]}" if len(numbers) > 1 else f"row {numbers[0]}"
            if given and len(rows) > 1:
                fault = f"{CONFLICTING} labels for its planes (--no-stacks keeps them apart)"
            return None, None, f"{fault} in {where}"
        agreed[what] = given.pop()
    return agreed["grade"], agreed.get("group"), OK


def _readings_by_image(readings: pd.DataFrame, rows_of: list[Rows]) -> pd.DataFrame:
    """Give each sample the rows of its first graded name: planes are no repeated gradings."""
    graded = set(readings.index[readings.notna().any(axis=1)])
    places = [
        (image, row)
        for image, rows in enumerate(rows_of)
        for row in min(rows, key=graded.isdisjoint, default=[])
    ]
    index = pd.MultiIndex.from_tuples(places, names=["image", "row"])
    return readings.loc[index.get_level_values("row")].set_axis(index)


def _fold_groups(names: list[str | None], patients: pd.Series | None) -> pd.Series | None:
    embryos = pd.Series(names, dtype=object)
    if patients is not None:
        spread = patients.groupby(embryos).nunique()
        if (spread > 1).any():
            raise ValueError(f"The sheet puts embryo {spread.idxmax()} in more than one group.")
        return patients
    if not embryos.dropna().duplicated().any():
        return None
    return embryos.where(embryos.notna(), pd.Series(embryos.index, dtype=object))
