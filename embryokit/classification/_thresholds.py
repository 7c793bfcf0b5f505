"""Choosing a grade by thresholds on the expected grade."""

from typing import ClassVar

import numpy as np

from .._validation import check_option
from ._base import ProbabilisticClassifier

RULES = ("thresholds", "most_probable")
# A class that is given less often than this, relative to its count, is neglected.
_MIN_SHARE_GIVEN = 0.8
# With weak features, rounding gives nearly all a middle grade. This multiple of their count is
# the most that they get.
_MAX_MIDDLE = 1.5
# Expected grades that differ by less tell nothing about a sample.
_MIN_SPREAD = 1e-6


class ThresholdClassifier(ProbabilisticClassifier):
    """A classifier with the parameter ``rule``, whose fit ends in ``_set_thresholds``."""

    _added_in_format: ClassVar = {2: {"rule": "most_probable", "thresholds_": None}}
    rule: str

    def choose_grades(self, probabilities: np.ndarray) -> np.ndarray:
        """Return the class that the model's rule gives for each row of ``predict_proba``."""
        if self.thresholds_ is None:
            return super().choose_grades(probabilities)
        places = self._places()
        chosen = self.thresholds_.searchsorted(probabilities @ places)
        return self.classes_[places.argsort()][chosen]

    def _places(self) -> np.ndarray:
        """Return each class's place on the scale, from 0."""
        order = getattr(self, "order_", None)
        if order is None:
            return np.arange(len(self.classes_))
        return np.array([order.tolist().index(label) for label in self.classes_.tolist()])

    def _set_thresholds(self, held_out: np.ndarray, codes: np.ndarray, is_ordered: bool) -> None:
        """Choose the thresholds, given the probabilities of held-out samples."""
        check_option(self.rule, "rule", RULES)
        self.thresholds_ = None
        counts = np.bincount(codes, minlength=len(self.classes_))
        given = np.bincount(held_out.argmax(axis=1), minlength=len(counts))
        is_needed = (given < _MIN_SHARE_GIVEN * counts).any()
        if self.rule == "thresholds" and is_needed and (is_ordered or len(counts) == 2):
            places = self._places()
            self.thresholds_ = _choose_thresholds(held_out @ places, counts[places.argsort()])


def _choose_thresholds(expected: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return where to cut the expected grades of samples, of which ``counts`` have each grade.

    Rounding is accurate, but hardly ever gives a rare grade. Cuts that give each grade as often
    as it occurs mend that. Of three or more grades, half of that move costs less accuracy,
    and they go further only if the middle grades then get too many or too few.
    """
    rounding = np.arange(len(counts) - 1) + 0.5
    if np.ptp(expected) < _MIN_SPREAD:
        return rounding
    ranked = np.r_[0, np.sort(expected), len(counts) - 1]
    ends = counts.cumsum()[:-1]
    matching = (ranked[ends] + ranked[ends + 1]) / 2
    if len(counts) == 2:
        return matching
    for share in np.linspace(0.5, 1, 11):
        cuts = rounding + share * (matching - rounding)
        n_middle = np.count_nonzero((cuts[0] < expected) & (expected <= cuts[-1]))
        if n_middle <= _MAX_MIDDLE * counts[1:-1].sum():
            break
    if n_middle < counts[1:-1].sum():
        cuts[0], cuts[-1] = min(cuts[0], matching[0]), max(cuts[-1], matching[-1])
    return cuts
