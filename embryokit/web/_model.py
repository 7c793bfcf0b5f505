"""Preparing a model to serve, and running it."""

from dataclasses import replace
from typing import Any

from sklearn.base import is_classifier

from .._output.pages import jpeg_uri, table_rows
from .._steps import copy_without
from ..batch import run_batch
from ..datasets import make_blastocysts
from ..report import Explanation, explain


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


def grade_rows(model: Any, images: list[Any]) -> list[dict[str, Any]]:
    return table_rows(run_batch(model, images))


def explain_for_page(model: Any, images: list[Any]) -> list[tuple[Explanation, list[dict]]]:
    """Explain each image, and compress its pictures at once, since hundreds may follow."""
    return [
        (
            replace(one, steps=[]),
            [step._asdict() | {"picture": jpeg_uri(step.picture)} for step in one.steps],
        )
        for one in explain(model, images)
    ]
