"""A few threads that grade the samples of all requests, several at a time."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from .._specimen import Specimen
from ..batch._run import CHUNK_SIZE
from ..exceptions import UnusableImageError
from ..io._uploads import UploadedSample, refused

_GAP_SECONDS = 0.005
_MAX_DECODED_BYTES = 64 << 20

Task = Callable[[list[Any]], list[Any]]


class _Job(NamedTuple):
    task: Task
    samples: Sequence[UploadedSample]
    future: Future


class Workers:
    """Requests that wait at the same time share one call, to spread its fixed cost."""

    def __init__(self, n_threads: int) -> None:
        self._n_threads = n_threads
        self._pool = ThreadPoolExecutor(n_threads)
        self._waiting: deque[_Job] = deque()
        self._lock = threading.Lock()

    async def map(
        self, task: Task, samples: Sequence[UploadedSample], is_abandoned: Callable[[], Any]
    ) -> list[Any] | None:
        """One result for each sample. A long request lets others in after each round."""
        results: list[Any] = []
        chunks = [samples[i : i + CHUNK_SIZE] for i in range(0, len(samples), CHUNK_SIZE)]
        for start in range(0, len(chunks), self._n_threads):
            if start and await is_abandoned():
                return None
            round_ = (self._submit(task, c) for c in chunks[start : start + self._n_threads])
            results += [result for chunk in await asyncio.gather(*round_) for result in chunk]
        return results

    def _submit(self, task: Task, samples: Sequence[UploadedSample]) -> asyncio.Future:
        job = _Job(task, samples, Future())
        job.future.set_running_or_notify_cancel()
        self._waiting.append(job)
        self._pool.submit(self._work)
        return asyncio.wrap_future(job.future)

    def _work(self) -> None:
        with self._lock:
            jobs = self._gather()
        if jobs:
            _run(jobs)

    def _gather(self) -> list[_Job]:
        """The first job, and those of its kind that follow closely, up to one thread's share."""
        if not self._waiting:
            return []
        jobs = [self._waiting.popleft()]
        room = CHUNK_SIZE // self._n_threads - len(jobs[0].samples)
        while room > 0:
            if not self._waiting:
                time.sleep(_GAP_SECONDS)
            if not self._waiting or self._waiting[0].task is not jobs[0].task:
                break
            room -= len(self._waiting[0].samples)
            if room >= 0:
                jobs.append(self._waiting.popleft())
        return jobs


def _run(jobs: list[_Job]) -> None:
    try:
        batches = _decoded([sample for job in jobs for sample in job.samples])
        results = iter([result for batch in batches for result in jobs[0].task(batch)])
    except Exception as error:
        # One request's fault is not to fail the others.
        if len(jobs) == 1:
            jobs[0].future.set_exception(error)
        else:
            for job in jobs:
                _run([job])
        return
    for job in jobs:
        job.future.set_result([next(results) for _ in job.samples])


def _decoded(samples: list[UploadedSample]) -> Iterator[list[Any]]:
    """Batches of bounded size. The specimens have no names, so no traceback can show one."""
    batch: list[Any] = []
    size = 0
    for sample in samples:
        try:
            batch.append(Specimen(sample.read()))
            size += batch[-1].image.nbytes
        except UnusableImageError as error:
            batch.append(refused(str(error)))
        except ValueError:
            batch.append(refused("unreadable: not a grey or colour picture"))
        if size > _MAX_DECODED_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
