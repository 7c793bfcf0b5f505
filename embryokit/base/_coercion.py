"""Turning every accepted form of X into specimens."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from .._jobs import map_in_threads
from .._specimen import Specimen, check_finite
from .._typing import Images
from ..exceptions import SampleError, UnusableImageError
from ..io import MaskedImage, PackedImage, Stack, Upload, read_image, read_stack

Result = TypeVar("Result")

_PATH_TYPES = (str, os.PathLike)
_SOURCE_TYPES = (*_PATH_TYPES, PackedImage, Upload)


def as_samples(X: Images) -> list[Any]:
    """Split X into its samples without reading any file. See :func:`as_specimens`."""
    if isinstance(X, _PATH_TYPES):
        raise ValueError(
            "X is a single path, but it must hold one entry per embryo: pass [path], "
            "or embryokit.io.list_images(folder)."
        )
    if isinstance(X, Stack | PackedImage | Upload | MaskedImage) or _is_time_lapse(X):
        raise ValueError("X is a single sample, but it must hold one entry per embryo: pass [X].")
    if isinstance(X, pd.DataFrame):
        if {"embryo", "plane", "source"} <= set(X.columns):
            raise ValueError("X is an index, with a row per plane: pass embryokit.io.to_stacks(X).")
        if X.shape[1] != 1:
            raise ValueError(
                f"X has {X.shape[1]} columns. Select the one that holds the images, "
                "as in X['image'] or with a ColumnTransformer."
            )
        return list(X.iloc[:, 0])
    if isinstance(X, np.ndarray) and X.dtype.kind in "OU":
        return list(X[:, 0] if X.shape[1:] == (1,) else X)
    is_bare_array = isinstance(X, np.ndarray) and (
        X.ndim < 3 or (X.ndim == 3 and X.shape[-1] in (1, 3, 4))
    )
    if is_bare_array or isinstance(X, Specimen):
        raise ValueError(
            "X is a single image, but it must hold one entry per embryo: pass [image], "
            "or [embryokit.io.to_grey(image)] if it is in colour."
        )
    if not isinstance(X, Iterable) or isinstance(X, Mapping | Set | bytes):
        raise TypeError(f"X must be a sequence of images, paths or specimens; got {type(X)}.")
    return list(X)


def reusable(X: Images) -> Any:
    """Return X itself, or its samples if it is an iterator that can be read only once."""
    return X if hasattr(X, "__len__") else as_samples(X)


def source_of(sample: Any) -> str | None:
    """Return where one entry of X comes from, if that is known. No file is read."""
    if isinstance(sample, _PATH_TYPES):
        return os.fspath(sample)
    if isinstance(sample, PackedImage | Upload):
        return str(sample)
    if _is_list_of_sources(sample):
        return source_of(next(iter(sample)))
    return getattr(sample, "source", None)


def load_sample(sample: Any) -> Specimen:
    """Turn one entry of X into a specimen, reading its files."""
    if isinstance(sample, Specimen):
        specimen = sample
    elif isinstance(sample, MaskedImage):
        specimen = load_sample(sample.image)
        specimen = replace(specimen, labels=sample.read_labels(specimen.image.shape[-2:]))
    elif isinstance(sample, _SOURCE_TYPES):
        specimen = Specimen(read_image(sample), source=source_of(sample))
    elif isinstance(sample, Stack) or _is_list_of_sources(sample):
        specimen = Specimen(read_stack(sample), source=source_of(sample))
    elif _is_time_lapse(sample):
        specimen = sample.to_specimen()
    elif pd.isna(sample) is True:
        raise UnusableImageError("no image given")
    else:
        specimen = Specimen(sample)
    check_finite(specimen.image)
    return specimen


def as_specimens(X: Images, *, n_jobs: int | None = None) -> list[Specimen]:
    """Turn X into one specimen per sample.

    Parameters
    ----------
    X : array with samples first, list, Series or one-column DataFrame
        Each sample is a grey image (H, W), a stack (planes, H, W), a path, a list of paths
        (the planes of a stack), a source or stack from an export's index, a time-lapse, or a
        :class:`~embryokit.Specimen`. Axes are never guessed.
    n_jobs : int, optional
        How many files to read at once.

    Raises
    ------
    SampleError
        If any file cannot be read.

    Examples
    --------
    >>> import numpy as np
    >>> as_specimens(np.zeros((2, 30, 40), np.uint8))
    [Specimen(uint8 (30, 40)), Specimen(uint8 (30, 40))]
    """
    return map_specimens(lambda specimen: specimen, X, n_jobs)


def map_specimens(
    function: Callable[[Specimen], Result], X: Images, n_jobs: int | None
) -> list[Result]:
    """Load and process each sample in turn, then raise one error for all that failed."""
    samples = as_samples(X)
    outcomes = map_in_threads(lambda sample: _result_or_refusal(function, sample), samples, n_jobs)
    failed = {i: str(o) for i, o in enumerate(outcomes) if isinstance(o, UnusableImageError)}
    if failed:
        raise SampleError(failed.keys(), failed.values(), (source_of(samples[i]) for i in failed))
    return outcomes


def like_input(items: Sequence[Any], X: Images) -> np.ndarray | pd.Series:
    """Return a 1-D object array of ``items``, or a Series with X's index if it has one."""
    array = np.fromiter(items, dtype=object, count=len(items))
    if isinstance(X, pd.DataFrame):
        X = X.iloc[:, 0]
    return pd.Series(array, index=X.index, name=X.name) if isinstance(X, pd.Series) else array


def _result_or_refusal(function: Callable[[Specimen], Any], sample: Any) -> Any:
    try:
        return function(load_sample(sample))
    except UnusableImageError as error:
        # A fresh error, because a traceback would keep the image alive.
        return UnusableImageError(str(error))


def _is_time_lapse(sample: Any) -> bool:
    return hasattr(sample, "to_specimen")  # the class lies in a higher layer


def _is_list_of_sources(sample: Any) -> bool:
    is_list = isinstance(sample, list | tuple) or getattr(sample, "ndim", None) == 1
    return is_list and len(sample) > 0 and isinstance(next(iter(sample)), _SOURCE_TYPES)
