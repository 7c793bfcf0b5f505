"""Sharing the cores, so that nested loops and libraries' own threads do not crowd them."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import cv2
from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

_FIRST_CALLER = threading.Lock()
_thread_pools = cache(ThreadpoolController)


def thread_share() -> int:
    """How many threads joblib, Dask or the user allow this process. 0 if all."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    return int(share) if share.isdecimal() else 0


# Unlike NumPy, OpenCV would use every core in each worker process.
if 0 < thread_share() < cv2.getNumThreads():
    cv2.setNumThreads(thread_share())


def count_workers(n_jobs: int | None) -> int:
    """Inside a parallel loop, such as a grid search, no more than that worker's share."""
    wanted = effective_n_jobs(n_jobs)
    return min(wanted, thread_share() or 1) if get_active_backend()[0].nesting_level else wanted


def map_in_threads(function: Callable[[Any], Any], items: Sequence, n_jobs: int | None) -> list:
    """The function's result for each item, in order."""
    n_threads = min(count_workers(n_jobs), len(items))
    if n_threads < 2:
        return list(map(function, items))
    # Not joblib's threads, whose polling costs more than many stages take for an image.
    with libraries_on_one_thread(), ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, items))


@contextmanager
def libraries_on_one_thread() -> Iterator[None]:
    """Stop the threads of OpenCV and BLAS, which spin while they wait for work.

    That slows our own threads, and turns between NumPy's BLAS and SciPy's, by up to tenfold.
    """
    if not _FIRST_CALLER.acquire(blocking=False):
        yield
        return
    before = cv2.getNumThreads()
    try:
        cv2.setNumThreads(1)
        with _thread_pools().limit(limits=1, user_api="blas"):
            yield
    finally:
        cv2.setNumThreads(before)
        _FIRST_CALLER.release()
