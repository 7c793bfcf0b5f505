"""The pipelines that the commands name, and a user's own segmenter in them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .. import pipelines
from .._steps import steps_of
from ..base import Segmenter
from ..batch import OK, iter_batch


def make_named(name: str, random_state: int | None = None) -> Pipeline:
    if name in ("default", "deep"):
        return pipelines.make_grader(deep=name == "deep", random_state=random_state)
    return getattr(pipelines, f"make_{name}_pipeline")(random_state=random_state)


def load_segmenter(file: Path) -> Any:
    segmenter = pipelines.load_model(file)
    if not isinstance(last := steps_of(segmenter)[-1], Segmenter):
        raise ValueError(f"{file} is no segmenter: it ends in a {type(last).__name__}.")
    check_is_fitted(segmenter, msg=f"The %(name)s in {str(file).replace('%', '%%')} is not fitted.")
    return segmenter


def with_segmenter(pipeline: Pipeline, file: Path | None, samples: Sequence[Any]) -> Pipeline:
    """Put the file's segmenter in, frozen, and try on one image that its regions will do."""
    if file is None:
        return pipeline
    pipeline.set_params(segmenter=FrozenEstimator(load_segmenter(file)))
    segmenting = up_to(pipeline, "segmenter")
    for specimen in _outputs(segmenting, samples):
        try:
            if list(_outputs(up_to(pipeline, "features")[len(segmenting) :], [specimen])):
                break
        except ValueError as error:
            raise ValueError(
                f"The segmenter in {file} finds only {', '.join(specimen.labels.names[1:])}, and "
                f"this pipeline needs other regions. {error} Train the segmenter on masks that "
                "have them, or leave out --segmenter."
            ) from error
    return pipeline


def up_to(pipeline: Pipeline, step: str) -> Pipeline:
    return pipeline[: list(pipeline.named_steps).index(step) + 1]


def _outputs(model: Pipeline, samples: Sequence[Any]) -> Iterator[Any]:
    outcomes = (next(iter_batch(model, [sample])) for sample in samples)
    return (output for status, output in outcomes if status == OK)
