"""Running a model over any number of images, some of which may be unusable."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar
from tqdm import tqdm

from .._specimen import Specimen
from .._status import OK
from .._steps import steps_of
from .._typing import Images
from ..base import as_samples, source_of
from ..exceptions import SampleError
from ..io._files import IMAGE_SUFFIXES
from ._table import grade_table
from ._workers import map_chunks

CHUNK_SIZE = 16


def run_batch(
    model: Any,
    X: Images,
    *,
    chunk_size: int = CHUNK_SIZE,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> pd.DataFrame:
    """Run a fitted model in bounded chunks, with a reason for each image that it cannot use.

    Parameters
    ----------
    model : estimator
        A classifier or a transformer that takes images, usually a Pipeline. A final step with
        ``abstention_reasons`` is asked which images to leave without a grade.
    X : images in any form that :func:`~embryokit.base.as_specimens` takes
        Or a DataFrame with further columns, for a model that starts with a ColumnTransformer.
    chunk_size : int, default=16
        How many images each job holds in memory at once.
    n_jobs : int, optional
        How many chunks to work on at once, in threads. Within ``joblib.parallel_config("loky")``
        processes are used instead, which take seconds to start and more memory, but share many
        cores better. Within ``parallel_config("dask")`` the cluster's workers are.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    DataFrame
        One row per input, in order and with X's index: ``file``, ``status`` (``"ok"`` or the
        reason), and then a classifier's ``grade`` and ``p_<class>``, or a transformer's
        columns. These are missing where the status is not ``"ok"``.

    Examples
    --------
    >>> import numpy as np
    >>> from embryokit.datasets import make_blastocysts
    >>> from embryokit.features import GLCMFeatures
    >>> images = [make_blastocysts(1, random_state=0)[0][0], np.zeros((99, 99))]
    >>> run_batch(GLCMFeatures(), images)["status"].tolist()
    ['ok', 'blank image']
    """
    samples = _rows_for(model, X)
    outcomes = list(
        iter_batch(model, samples, chunk_size=chunk_size, n_jobs=n_jobs, verbose=verbose)
    )
    table = outcome_table(model, samples, outcomes)
    return table.set_axis(X.index) if isinstance(X, pd.Series | pd.DataFrame) else table


def outcome_table(model: Any, samples: Any, outcomes: list[tuple[str, Any]]) -> pd.DataFrame:
    usable = [i for i, (status, _) in enumerate(outcomes) if status == OK]
    outputs = [outcomes[i][1] for i in usable]
    final = steps_of(model)[-1]
    if hasattr(final, "predict_proba"):
        results = grade_table(np.reshape(outputs, (-1, len(final.classes_))), final.classes_)
    elif _predicts(final):
        results = pd.DataFrame({"grade": outputs}).convert_dtypes()
    else:
        results = _columns(outputs, model.get_feature_names_out())
    images = _image_column(samples) if isinstance(samples, pd.DataFrame) else samples
    return pd.DataFrame(
        {"file": list(map(source_of, images)), "status": [status for status, _ in outcomes]}
    ).join(results.set_axis(pd.Index(usable, dtype=int)))


def iter_batch(
    model: Any,
    X: Images,
    *,
    chunk_size: int = CHUNK_SIZE,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Iterator[tuple[str, Any]]:
    """As :func:`run_batch`, but yield ``(status, output)`` for each input as it is ready."""
    check_scalar(chunk_size, "chunk_size", Integral, min_val=1)
    samples = _rows_for(model, X)
    chunks = (samples[start : start + chunk_size] for start in range(0, len(samples), chunk_size))
    outcomes = (
        outcome
        for chunk, found in map_chunks(run_chunk, steps_of(model), chunks, n_jobs)
        for outcome in (map(_named_as, chunk, found) if isinstance(chunk, list) else found)
    )
    yield from tqdm(outcomes, total=len(samples), unit="image", disable=not verbose)


def _named_as(sample: Any, outcome: tuple[str, Any]) -> tuple[str, Any]:
    """A cluster's worker knows the file by its absolute path."""
    status, output = outcome
    if isinstance(output, Specimen) and output.source != source_of(sample):
        return status, replace(output, source=source_of(sample))
    return outcome


def _rows_for(model: Any, X: Images) -> Any:
    """The samples, or the table itself for a model that picks its own columns."""
    if isinstance(X, pd.DataFrame):
        from sklearn.compose import ColumnTransformer  # with half of scikit-learn

        if isinstance(steps_of(model)[0], ColumnTransformer):
            return X
    return as_samples(X)


def _image_column(table: pd.DataFrame) -> Any:
    """The first column that names image files, or else one of blanks."""
    for _, column in table.items():
        if any(str(source_of(cell)).lower().endswith(IMAGE_SUFFIXES) for cell in column):
            return column
    return [None] * len(table)


def _columns(outputs: list[Any], names: np.ndarray) -> pd.DataFrame:
    # Through an array, since pandas would spread a specimen's fields over columns.
    return pd.DataFrame(np.reshape(outputs, (-1, len(names))), columns=names)


def _predicts(step: Any) -> bool:
    return hasattr(step, "predict") and not hasattr(step, "transform")


def run_chunk(steps: list[Any], samples: Any) -> list[tuple[str, Any]]:
    """Go step by step, so that a failure repeats only the step that failed."""
    outcomes: list[tuple[str, Any]] = [(OK, None)] * len(samples)
    alive, data = np.arange(len(samples)), samples
    final = steps[-1]
    last = "predict" if _predicts(final) else "transform"
    methods = [step.transform for step in steps[:-1]]
    if hasattr(final, "abstention_reasons"):
        methods.append(partial(_unless_declined, final))
    methods.append(getattr(final, "predict_proba", None) or getattr(final, last))
    for method in methods:
        while len(alive):
            try:
                data = method(data)
                break
            except SampleError as error:
                for position, reason in zip(error.positions, error.reasons, strict=True):
                    outcomes[alive[position]] = (reason, None)
                kept = np.delete(np.arange(len(alive)), error.positions)
                alive, data = alive[kept], _take(data, kept)
    for position, output in zip(alive.tolist(), _rows_of(data) if len(alive) else (), strict=True):
        outcomes[position] = (OK, output)
    return outcomes


def _unless_declined(classifier: Any, data: Any) -> Any:
    reasons = classifier.abstention_reasons(data)
    declined = np.flatnonzero(reasons)
    if len(declined):
        raise SampleError(declined.tolist(), reasons[declined])
    return data


def _rows_of(data: Any) -> Any:
    """A table's rows keep their column names, which a later step may need."""
    return (
        [row for _, row in data.iterrows()] if isinstance(data, pd.DataFrame) else np.asarray(data)
    )


def _take(data: Any, positions: np.ndarray) -> Any:
    return [data[i] for i in positions] if isinstance(data, list) else data.take(positions, axis=0)
