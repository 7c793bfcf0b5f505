"""Handing chunks of samples to threads, processes or a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from typing import Any

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from .._jobs import libraries_on_one_thread
from ._cluster import active_client, map_on_cluster

Work = Callable[[Any, Any], Any]


def map_chunks(
    work: Work,
    model: Any,
    chunks: Iterable[Any],
    n_jobs: int | None,
    *,
    prefer: str = "threads",
    writes_to: Iterable[os.PathLike[str]] = (),
) -> Iterator[tuple[Any, Any]]:
    """Yield each chunk with ``work(model, chunk)``, in order, on joblib's active backend.

    ``work`` may be run twice on a chunk. On a cluster it is given the chunk with absolute paths,
    and only where the chunk's files and the folders ``writes_to`` are there.
    """
    if (client := active_client()) is not None:
        yield from map_on_cluster(client, work, model, chunks, writes_to)
        return
    sent: deque[Any] = deque()

    def tasks() -> Iterator[Any]:
        for chunk in chunks:
            sent.append(chunk)
            yield delayed(work)(model, chunk)

    parallel = Parallel(n_jobs, prefer=prefer, return_as="generator", batch_size=1)
    with libraries_on_one_thread() if effective_n_jobs(n_jobs) > 1 else nullcontext():
        for result in parallel(tasks()):
            yield sent.popleft(), result
