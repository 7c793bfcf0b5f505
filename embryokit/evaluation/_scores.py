"""How well predicted grades match true ones."""

from typing import Any

import numpy as np
from sklearn.metrics import (
    balanced_accuracy_score,
    cohen_kappa_score,
    confusion_matrix,
    roc_auc_score,
)


def grading_scores(
    grades: np.ndarray, probabilities: np.ndarray, classes: np.ndarray
) -> dict[str, Any]:
    """Score class probabilities against the true grades, in types that JSON can hold.

    ``majority_accuracy`` is that of always answering the commonest grade, ``auc`` is one class
    against the rest, and the rows of ``confusion_matrix`` are the true grades.

    Examples
    --------
    >>> import numpy as np
    >>> probabilities = np.array([[0.9, 0.1], [0.6, 0.4], [0.2, 0.8], [0.3, 0.7]])
    >>> grading_scores(np.array([1, 2, 2, 2]), probabilities, np.array([1, 2]))["accuracy"]
    0.75
    """
    predicted = classes[probabilities.argmax(axis=1)]
    confusion = confusion_matrix(grades, predicted, labels=classes)
    return {
        "classes": classes.tolist(),
        "accuracy": float(np.mean(grades == predicted)),
        "majority_accuracy": float(confusion.sum(axis=1).max() / len(grades)),
        "balanced_accuracy": float(balanced_accuracy_score(grades, predicted)),
        "kappa": float(cohen_kappa_score(grades, predicted)),
        "auc": {
            str(label): float(roc_auc_score(grades == label, probabilities[:, column]))
            for column, label in enumerate(classes)
        },
        "confusion_matrix": confusion.tolist(),
    }
