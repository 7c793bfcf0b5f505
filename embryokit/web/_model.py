"""Making a model ready to serve."""

from typing import Any

from sklearn.base import is_classifier

from .._steps import copy_without
from ..batch import run_batch
from ..datasets import make_blastocysts


def prepare_model(model: Any, name: str) -> Any:
    """Return a copy that writes nothing to disk, after running it once to compile it."""
    if not is_classifier(model):
        raise ValueError(f"{name} is no grader: it does not end in a classifier.")
    # A cache would store images, and so would joblib to hand them to other processes.
    model, _ = copy_without(model, {"memory", "n_jobs"})
    specimens, _ = make_blastocysts(1, random_state=0)
    try:
        run_batch(model, [specimens[0].image])
    except (ValueError, TypeError, AttributeError) as error:
        raise ValueError(f"{name} is no fitted grader of images: {error}") from error
    return model
