"""Working on several images at once, without more threads than cores."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import cv2

from .._jobs import count_workers, thread_share

# Unlike NumPy, OpenCV would use every core in each worker process.
if 0 < thread_share() < cv2.getNumThreads():
    cv2.setNumThreads(thread_share())

_FIRST_CALLER = threading.Lock()


def map_in_threads(
    function: Callable[[Any], Any], items: Sequence[Any], n_jobs: int | None
) -> list:
    """The function's result for each item, in order."""
    n_threads = min(count_workers(n_jobs), len(items))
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
