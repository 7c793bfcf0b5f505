"""Preparing a model to serve, and running it."""

import pickle
import uuid
from dataclasses import replace
from typing import Any, NamedTuple

import joblib
import pandas as pd
from sklearn.base import is_classifier, is_regressor

from .._output.pages import jpeg_uri, table_rows
from .._steps import copy_without
from ..batch import run_batch
from ..datasets import make_blastocysts
from ..report import Explanation, best_first, explain

# Large enough to judge an embryo by, and about 100 kB for each picture that the browser keeps.
_PICTURE_SIZE = 720


class Sample(NamedTuple):
    """An image, and the values that the form of its request gave for the model's fields."""

    image: Any
    given: dict[str, str]


class ServedModel:
    """A copy of a model that writes nothing to disk, run once to compile it."""

    def __init__(self, model: Any, name: str) -> None:
        if not (is_classifier(model) or is_regressor(model)):
            raise ValueError(
                f"{name} is no grader: it does not end in a classifier or a regressor."
            )
        # A cache would store images, and so would joblib to hand them to other processes.
        self.model, _ = copy_without(model, {"memory", "n_jobs"})
        self.fields: list[dict[str, Any]] = []
        identity = _fingerprint(self.model)
        specimens, _ = make_blastocysts(1, random_state=0)
        try:
            self.rows([Sample(specimens[0].image, {})])
        except (ValueError, TypeError, AttributeError) as error:
            raise ValueError(f"{name} is no fitted grader of images: {error}") from error
        self.about = {
            "name": name,
            "id": identity,
            "gives": "grade" if is_classifier(model) else "value",
            "best_first": best_first(model) if is_classifier(model) else [],
            "card": getattr(model, "embryokit_card", None),
            "fields": self.fields,
        }

    def rows(self, samples: list[Sample]) -> list[dict[str, Any]]:
        return table_rows(run_batch(self.model, self._as_input(samples)))

    def explain(self, samples: list[Sample]) -> list[tuple[Explanation, list[dict]]]:
        """Explain each image, and compress its pictures at once, since hundreds may follow."""
        return [
            (
                replace(one, steps=[]),
                [step._asdict() | {"picture": jpeg_uri(step.picture)} for step in one.steps],
            )
            for one in explain(self.model, self._as_input(samples), picture_size=_PICTURE_SIZE)
        ]

    def _as_input(self, samples: list[Sample]) -> Any:
        images = [sample.image for sample in samples]
        if not self.fields:
            return images
        names = [field["name"] for field in self.fields]
        table = pd.DataFrame([sample.given for sample in samples], columns=names, dtype=object)
        return table.assign(image=pd.Series(images, dtype=object))


def _fingerprint(model: Any) -> str:
    """Return a name for the model's content, so that the page ranks only its results together."""
    try:
        return joblib.hash(model)
    except (pickle.PicklingError, AttributeError):  # a lambda or a local function
        return uuid.uuid4().hex
