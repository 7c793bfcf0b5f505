"""From probabilities to a grade, and to a rank."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arithmetic import safe_divide
from .._steps import steps_of


def choose_grades(model: Any, probabilities: Any) -> np.ndarray:
    """Return the grade that a fitted model gives for each row of its ``predict_proba``.

    That is by its last step's ``choose_grades``, or else the most probable class.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> choose_grades(DummyClassifier().fit([[0], [0]], ["A", "B"]), [[0.4, 0.6]]).tolist()
    ['B']
    """
    final = steps_of(model)[-1]
    probabilities = np.reshape(probabilities, (-1, len(final.classes_)))
    if hasattr(final, "choose_grades"):
        return final.choose_grades(probabilities)
    return final.classes_[probabilities.argmax(axis=1)]


def expected_place(probabilities: Any, classes: Any, order: Sequence[Any]) -> np.ndarray:
    """Return each sample's expected place in ``order``, from 0. Embryos are ranked by it.

    Parameters
    ----------
    probabilities : array-like of shape (n_samples, n_classes)
    classes : sequence
        The class of each column. One that is not in ``order`` does not count.
    order : sequence
        The grades from best to worst, as from :func:`best_first`. If it holds only the best, all
        others share the next place.

    Examples
    --------
    >>> expected_place([[0.5, 0.0, 0.5], [0.25, 0.75, 0.0]], "ABC", "ABC").tolist()
    [1.0, 0.75]
    """
    place_of = {label: place for place, label in enumerate(order)}
    places = np.array([place_of.get(label, 1) for label in classes])
    counts = np.array([label in place_of or len(order) == 1 for label in classes])
    weights = np.reshape(probabilities, (-1, len(places))) * counts
    # Rounded, since the last digits of a probability can differ from run to run.
    return safe_divide(weights @ places, weights.sum(axis=1)).round(9)
