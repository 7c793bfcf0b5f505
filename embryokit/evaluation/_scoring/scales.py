"""The scales on which grades are scored: the grade itself, or each part of a Gardner grade."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ..._typing import Targets
from ...grades import (
    NOT_ASSESSABLE,
    compose_gardner,
    gardner_parts,
    grade_order,
    parse_iets,
    split_gardner,
)
from ...metrics import whole_scale


@dataclass(frozen=True, eq=False)
class Scale:
    """Out-of-fold results on one scale. Grades are positions in ``classes``."""

    classes: list[Any]  # in their natural order, if they have one
    ranks: np.ndarray  # the step of each class, or NaN
    true: np.ndarray  # -1 where this part was not graded
    predicted: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def of(cls, grades: Any, probabilities: np.ndarray, columns: Any, chosen: Any = None) -> Self:
        """Build a scale. ``columns`` has each column's class, and may repeat one.

        ``chosen`` is the column of each sample's answer, by default the likeliest.
        """
        grades, columns = (pd.Series(list(labels), dtype=object) for labels in (grades, columns))
        classes, ranks = ranked_classes(pd.concat([grades, columns]))
        true, of_column = map(pd.Index(classes, dtype=object).get_indexer, (grades, columns))
        summed = probabilities @ (of_column[:, None] == np.arange(len(classes)))
        predicted = of_column[np.where(of_column >= 0, probabilities, -1).argmax(axis=1)]
        if chosen is not None:
            predicted = np.where(of_column[chosen] >= 0, of_column[chosen], predicted)
        return cls(classes, ranks, true, predicted, summed)

    @property
    def given(self) -> np.ndarray:
        """The probabilities, with zero for each class but the predicted one."""
        return self.probabilities * (self.predicted[:, None] == np.arange(len(self.classes)))

    @property
    def distances(self) -> np.ndarray:
        """How many steps lie between each two classes, or NaN."""
        return np.abs(self.ranks[:, None] - self.ranks)


def part_scales(
    grades: Any, probabilities: np.ndarray, classes: Any, chosen: Any
) -> dict[str, Scale]:
    """Return a scale for each part of Gardner grades. Other grades have no parts."""
    parts = gardner_parts(grades)
    if parts is None:
        return {}
    columns = split_gardner(classes)
    graded = (part for part in parts if parts[part].notna().any())
    return {part: Scale.of(parts[part], probabilities, columns[part], chosen) for part in graded}


def as_grades(y: Targets) -> pd.Series:
    """Return labels by position: whole numbers as integers, Gardner grades in one spelling."""
    if gardner_parts(y) is not None:
        return pd.Series(compose_gardner(y), dtype="string")
    if np.ndim(y) != 1:
        raise ValueError(f"y must hold one grade for each image; got shape {np.shape(y)}.")
    return pd.Series(list(y)).convert_dtypes()


def ranked_classes(labels: pd.Series) -> tuple[list[Any], np.ndarray]:
    """Return the distinct labels and the step of each. Not assessable is last, and has none."""
    distinct = [np.asarray(label).item() for label in labels.dropna().unique()]
    order = grade_order([label for label in distinct if label != NOT_ASSESSABLE])
    if not order:
        return sorted(distinct, key=str), np.full(len(distinct), np.nan)
    steps = list(map(_step, order))
    scale = whole_scale(steps) or list(dict.fromkeys(steps))
    unranked = [NOT_ASSESSABLE] * (len(distinct) - len(order))
    return order + unranked, np.array([*map(scale.index, steps), *[np.nan] * len(unranked)])


def _step(label: Any) -> Any:
    """Return a label's step on its scale: B for B-, and 2 for the IETS code 7-2."""
    if not isinstance(label, str):
        return label
    try:
        code = parse_iets(label)
    except ValueError:
        code = None
    return str(code.quality) if code and code.stage else label.rstrip("+-")
