"""Labels and folds for inputs that are stacks, or frames and planes of one embryo."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from .._status import CONFLICTING, NO_ROW
from ..batch import OK
from ..io import MatchedLabels, match_labels
from ._inputs import Input


def label_inputs(inputs: Sequence[Input], arguments: Namespace) -> MatchedLabels:
    """Match the sheet by the names of files or of embryos, whichever labels more inputs."""
    by_file = [list(map(str, found.files)) for found in inputs]
    by_embryo = [
        files if found.embryo is None else [found.embryo]
        for found, files in zip(inputs, by_file, strict=True)
    ]
    if by_embryo == by_file:
        return _match(by_file, arguments)
    matches, errors = [], []
    for names in (by_file, by_embryo):
        try:
            matches.append(_match(names, arguments))
        except ValueError as error:
            errors.append(error)
    if not matches:
        raise errors[0 if all(isinstance(found.sample, Path) for found in inputs) else 1]
    return max(matches, key=lambda labels: (labels.table["status"] != NO_ROW).sum())


def fold_groups(inputs: Sequence[Input], patients: pd.Series | None) -> pd.Series | None:
    """What must stay in one fold: patients, or else embryos that have several inputs."""
    embryos = pd.Series([found.embryo for found in inputs], dtype=object)
    if patients is not None:
        spread = patients.groupby(embryos).nunique()
        if (spread > 1).any():
            raise ValueError(f"The sheet puts embryo {spread.idxmax()} in more than one group.")
        return patients
    if not embryos.dropna().duplicated().any():
        return None
    return embryos.where(embryos.notna(), pd.Series(embryos.index, dtype=object))


def _match(names: list[list[str]], arguments: Namespace) -> MatchedLabels:
    """Label each input by those of its names that the sheet has."""
    distinct = list(dict.fromkeys(name for some in names for name in some))
    matched = match_labels(
        distinct,
        arguments.labels,
        arguments.target,
        id=arguments.id,
        group=arguments.group,
        raters=arguments.raters,
    )
    label_of = dict(zip(distinct, matched.table.itertuples(index=False, name=None), strict=True))
    labels = [_agreed([label_of[name] for name in some]) for some in names]
    table = pd.DataFrame(labels, columns=matched.table.columns, dtype=object)
    readings = _readings_by_input(matched.readings, distinct, names)
    return replace(matched, table=table.astype(matched.table.dtypes), readings=readings)


def _readings_by_input(
    readings: pd.DataFrame, distinct: list[str], names: list[list[str]]
) -> pd.DataFrame:
    """An input has the rows of its first graded name: its planes are no repeated gradings."""
    images, rows = map(readings.index.get_level_values, ("image", "row"))
    places = {distinct[i]: at for i, at in readings.groupby(images).indices.items()}
    is_graded = readings.notna().any(axis=1).to_numpy()
    inputs, chosen = [], []
    for position, some in enumerate(names):
        listed = [places[name] for name in some if name in places]
        first: Sequence[int] = max(listed, key=lambda at: is_graded[at].any(), default=[])
        inputs += [position] * len(first)
        chosen += list(first)
    index = pd.MultiIndex.from_arrays([inputs, rows[chosen]], names=readings.index.names)
    return readings.iloc[chosen].set_axis(index)


def _agreed(labels: list[tuple]) -> tuple:
    """One (grade, group, status) from those of a stack's planes."""
    rows = [label for label in labels if label[-1] != NO_ROW] or labels
    usable = {label for label in rows if label[-1] == OK}
    if conflicts := [label for label in rows if label[-1].startswith(CONFLICTING)]:
        return conflicts[0]
    if len(usable) > 1:
        return None, None, "conflicting labels for its planes (--no-stacks keeps them apart)"
    return usable.pop() if usable else rows[0]
