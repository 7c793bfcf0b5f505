"""How many workers a search starts."""

from joblib import effective_n_jobs
from joblib.parallel import get_active_backend


def count_workers(n_jobs: int | None) -> int:
    """One inside a parallel loop, such as a grid search, whose own workers fill the cores."""
    return 1 if get_active_backend()[0].nesting_level else effective_n_jobs(n_jobs)
