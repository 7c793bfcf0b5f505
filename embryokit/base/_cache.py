"""Keeping a stage's result for each image, by its pixels and never by its path."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import xxhash
from filelock import FileLock
from sklearn.utils.validation import check_memory

from .._specimen import Specimen
from .._version import __version__

_NO_EFFECT_ON_RESULTS = ("memory", "n_jobs", "verbose")


def with_cache(stage: Any, compute: Callable[[Specimen], Any]) -> Callable[[Specimen], Any]:
    """Wrap the stage's method ``compute`` so that it answers from the stage's ``memory``."""
    memory = stage.memory if hasattr(stage.memory, "cache") else check_memory(str(stage.memory))
    if memory.location is None:
        return compute
    learned = {k: v for k, v in vars(stage).items() if k.endswith("_")}
    settings = stage.get_params(deep=False) | learned
    state = {k: v for k, v in settings.items() if k not in _NO_EFFECT_ON_RESULTS}
    stage_key = joblib.hash((type(stage).__qualname__, compute.__name__, __version__, state))
    lookup = memory.cache(_compute_once, ignore=["work"])

    def cached(specimen: Specimen) -> Any:
        if not stage._is_worth_caching(specimen):
            return compute(specimen)
        key = _key(stage_key, specimen)
        # The workers of a grid search reach the same images at the same time.
        with FileLock(Path(memory.location, "locks", stage_key, key[:2]), poll_interval=0.002):
            return lookup(key, lambda: compute(specimen))

    return cached


def _key(stage_key: str, specimen: Specimen) -> str:
    if specimen.time_lapse is not None:
        return specimen.time_lapse.digest(stage_key)
    # joblib's own hash takes longer than most stages, and depends on the memory layout.
    origin = specimen.labels and (specimen.labels.is_predicted, specimen.labels.notes)
    digest = xxhash.xxh3_128(f"{stage_key} {specimen!r} {origin}".encode())
    maps = [regions for regions in (specimen.labels, specimen.annotation) if regions]
    for array in (specimen.image, *(regions.mask for regions in maps)):
        digest.update(array.dtype.str.encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _compute_once(key: str, work: Callable[[], Any]) -> Any:
    return work()
