"""Working on several images at once, without more threads than cores."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import cv2
from joblib import effective_n_jobs
from joblib.parallel import get_active_backend

# joblib and Dask tell each worker process its share of the cores thus. OpenCV does not look.
_SHARE = os.environ.get("OMP_NUM_THREADS", "")
if _SHARE.isdecimal():
    cv2.setNumThreads(min(int(_SHARE), cv2.getNumThreads()))

_FIRST_CALLER = threading.Lock()


def map_in_threads(
    function: Callable[[Any], Any], items: Sequence[Any], n_jobs: int | None
) -> list:
    """The function's result for each item, in order."""
    n_threads = min(_count_threads(n_jobs), len(items))
    if n_threads < 2:
        return list(map(function, items))
    # Not joblib's threads, whose polling costs more than many stages take for an image.
    with opencv_on_one_thread(), ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, items))


@contextmanager
def opencv_on_one_thread() -> Iterator[None]:
    """For while our own threads fill the cores, on which OpenCV's would spin."""
    if not _FIRST_CALLER.acquire(blocking=False):
        yield
        return
    before = cv2.getNumThreads()
    try:
        cv2.setNumThreads(1)
        yield
    finally:
        cv2.setNumThreads(before)
        _FIRST_CALLER.release()


def _count_threads(n_jobs: int | None) -> int:
    """Within a parallel loop, "all cores" are those that this worker has been left."""
    if n_jobs is not None and n_jobs < 0 and get_active_backend()[0].nesting_level:
        return cv2.getNumThreads()
    return effective_n_jobs(n_jobs)
