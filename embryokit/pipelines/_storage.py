"""Saving and opening models."""

import errno
import os
from typing import Any

import joblib
import numpy as np
import pandas as pd
import sklearn
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from .._output.writing import replacing
from .._steps import copy_without, steps_of
from .._storage import FORMAT_VERSION, NewerFormatError
from .._typing import PathLike
from .._version import __version__
from ._bundled import BUNDLED, load_bundled


def save_model(model: Any, path: PathLike) -> None:
    """Store a model as ``joblib.dump`` does, but the file appears only once it is complete.

    The stored copy has no ``memory`` or ``checkpoint`` folder. Its ``embryokit_info`` is a dict of
    the ``format``, the versions of ``embryokit`` and ``scikit-learn``, and a grader's ``classes``
    and ``feature_names``.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import joblib
    >>> with TemporaryDirectory() as folder:
    ...     save_model(load_model("bovine-iets"), f"{folder}/model.joblib")
    ...     joblib.load(f"{folder}/model.joblib").embryokit_info["classes"]
    [1, 2, 3]
    """
    # A folder's name may be a patient's, and a cache would fill with the next user's images.
    stored, estimators = copy_without(model, {"memory", "checkpoint"})
    for part in estimators:
        # A FeatureUnion keeps pandas indexes, which another version of pandas may not open.
        for name, value in vars(part).items():
            if isinstance(value, list) and any(isinstance(item, pd.Index) for item in value):
                vars(part)[name] = [np.asarray(item, object) for item in value]
    if isinstance(stored, BaseEstimator):
        # No trailing underscore, which would make any estimator pass for fitted.
        stored.embryokit_info = _describe(stored)
    with replacing(path) as file:
        joblib.dump(stored, file)


def load_model(name_or_file: PathLike) -> Any:
    """Open a bundled model, or one that ``embryokit train`` or ``joblib.dump`` stored.

    Opening a joblib file runs the code in it, so open only files that you trust.

    Parameters
    ----------
    name_or_file : "bovine-iets", "unet-fuser" or path
        The file, or the folder of the run that wrote it. One that has a bundled model's name is
        given as a ``Path``, or as ``"./unet-fuser"``.

    Examples
    --------
    >>> load_model("bovine-iets").classes_.tolist()
    [1, 2, 3]
    """
    if isinstance(name_or_file, str) and name_or_file in BUNDLED:
        return load_bundled(name_or_file)
    name_or_file = model_file(name_or_file)
    if not os.path.exists(name_or_file):
        message = f"No such file, and no such bundled model (there are: {', '.join(BUNDLED)})"
        raise FileNotFoundError(errno.ENOENT, message, os.fspath(name_or_file))
    with open(name_or_file, "rb") as file:
        try:
            model = joblib.load(file)
        except NewerFormatError as error:
            raise NewerFormatError(f"{name_or_file}: {error}") from None
        # Unpickling bytes that are no pickle can raise anything.
        except Exception as error:
            raise ValueError(
                f"{name_or_file} cannot be opened as a model: {_explain_failure(error)}"
            ) from error
    if not hasattr(model, "fit"):
        raise ValueError(f"{name_or_file} holds a {type(model).__name__}, not a model.")
    return model


def model_file(path: PathLike) -> PathLike:
    """Return the file that :func:`load_model` opens: ``model.joblib`` if the path is a folder."""
    return os.path.join(path, "model.joblib") if os.path.isdir(path) else path


def _describe(model: Any) -> dict[str, Any]:
    # By its own steps, without the columns that an AbstainingPipeline adds for itself.
    *first, final = steps_of(Pipeline(model.steps) if isinstance(model, Pipeline) else model)
    classes = getattr(final, "classes_", None)
    return {
        "format": FORMAT_VERSION,
        "embryokit": __version__,
        "scikit-learn": sklearn.__version__,
        "classes": None if classes is None else [np.asarray(c).tolist() for c in classes],
        "feature_names": None if classes is None else _names_after(first),
    }


def _names_after(steps: list[Any]) -> list[str] | None:
    names = None
    try:
        for step in steps:
            names = step.get_feature_names_out(names)
    except (AttributeError, ValueError):  # a step of the user's own that names no columns
        return None
    return None if names is None else list(map(str, names))


def _explain_failure(error: Exception) -> str:
    if not isinstance(error, AttributeError | ImportError):
        return f"it is damaged, or is no joblib file ({error!r})."
    if "embryokit" in str(error):
        return f"it needs a part that embryokit {__version__} lacks. Upgrade embryokit. ({error})"
    return f"it needs code that is not installed here, or is of another version. ({error})"
