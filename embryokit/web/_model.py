"""Making a model ready to serve."""

import copy
from typing import Any

from sklearn.base import BaseEstimator, is_classifier

from ..batch import run_batch
from ..datasets import make_blastocysts


def prepared(model: Any, name: str) -> Any:
    """A copy that writes nothing to disk, tried on one image so that it is compiled."""
    if not is_classifier(model):
        raise ValueError(f"{name} is no grader: it does not end in a classifier.")
    model = copy.deepcopy(model)
    _keep_in_memory(model)
    specimens, _ = make_blastocysts(1, random_state=0)
    try:
        run_batch(model, [specimens[0].image])
    except (ValueError, TypeError, AttributeError) as error:
        raise ValueError(f"{name} is no fitted grader of images: {error}") from error
    return model


def _keep_in_memory(part: Any) -> None:
    """A cache would store images, and so would joblib to hand them to other processes."""
    if isinstance(part, BaseEstimator):
        vars(part).update(dict.fromkeys(vars(part).keys() & {"memory", "n_jobs"}))
        part = vars(part)
    if isinstance(part, dict | list | tuple):
        for inner in part.values() if isinstance(part, dict) else part:
            _keep_in_memory(inner)
