"""A grader of whole time-lapses."""

from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline

from .._typing import Cache, Seed
from ..timelapse import MorphokineticFeatures
from ._grader import make_grader


def make_timelapse_pipeline(
    *,
    unit: str | None = None,
    memory: Cache = None,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> Pipeline:
    """Make a grader of time-lapses, by their timings and the morphology of their last good frame.

    It is :func:`make_grader` with :class:`~embryokit.timelapse.MorphokineticFeatures`. The
    classifier is told which timings are missing, and gets the training median in their place.

    Parameters
    ----------
    unit : {"hours", "run"}, optional
        Refuse time-lapses in the other unit.
    memory, n_jobs, random_state
        As for :func:`make_grader`.

    Examples
    --------
    >>> list(make_timelapse_pipeline().named_steps)[-3:]
    ['features', 'imputer', 'classifier']
    """
    pipeline = make_grader(memory=memory, n_jobs=n_jobs, random_state=random_state)
    timings = MorphokineticFeatures(confidence=False, unit=unit, memory=memory, n_jobs=n_jobs)
    # Their prefix makes the timings a block, which the many other features cannot drown.
    union = pipeline["features"]
    union.transformer_list.insert(0, ("timings", FeatureUnion([("timings", timings)])))
    union.set_output(transform="pandas")
    imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    pipeline.steps.insert(-1, ("imputer", imputer.set_output(transform="pandas")))
    return pipeline
