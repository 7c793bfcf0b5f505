"""How many cores a stage may use, so that nested parallel loops do not crowd them."""

import os

from joblib import effective_n_jobs
from joblib.parallel import get_active_backend


def thread_share() -> int:
    """How many threads joblib, Dask or the user allow this process. 0 if all."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    return int(share) if share.isdecimal() else 0


def count_workers(n_jobs: int | None) -> int:
    """Inside a parallel loop, such as a grid search, no more than that worker's share."""
    wanted = effective_n_jobs(n_jobs)
    return min(wanted, thread_share() or 1) if get_active_backend()[0].nesting_level else wanted
