"""Running the steps of several pipelines, each step that they share only once."""

import pickle
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import get_tags
from tqdm import tqdm

from ..base import FeatureExtractor, SampleEstimator, like_input
from ..batch._run import CHUNK_SIZE
from ..batch._workers import map_chunks
from ..exceptions import SampleError

Steps = list[tuple[str, Any]]
#: What pickle raises for a lambda or a local class.
UNPICKLABLE = (pickle.PicklingError, AttributeError)


@dataclass(frozen=True, eq=False)
class Flow:
    """Samples on their way through a pipeline."""

    rows: np.ndarray  # their positions in X, ascending
    data: Any
    faults: dict[int, str] = field(default_factory=dict)  # why the others dropped out
    seconds: float = 0.0  # for each sample, so far
    history: Hashable = ()  # the steps that made the data

    def only(self, rows: Any) -> "Flow":
        kept = np.flatnonzero(np.isin(self.rows, rows))
        is_pandas = isinstance(self.data, pd.DataFrame | pd.Series)
        data = self.data.iloc[kept] if is_pandas else self.data[kept]
        return replace(self, rows=self.rows[kept], data=data)

    def through(self, method: Callable[[Any], Any]) -> "Flow":
        """After ``method``, without the samples that it refuses."""
        if not len(self.rows):
            return self
        start = time.perf_counter()
        try:
            data = method(self.data)
        except SampleError as error:
            faults = dict(zip(self.rows[error.positions].tolist(), error.reasons, strict=True))
            rest = self.only(np.delete(self.rows, error.positions))
            return replace(rest, faults=self.faults | faults).through(method)
        seconds = (time.perf_counter() - start) / len(self.rows)
        return replace(self, data=data, seconds=self.seconds + seconds)


Done = dict[Hashable, Flow]
Runner = Callable[[Flow, Done], Flow]


def split_steps(pipeline: Any) -> tuple[Steps, Steps]:
    """The leading steps that learn nothing, and the rest."""
    steps = pipeline.steps if isinstance(pipeline, Pipeline) else [("model", pipeline)]
    while isinstance(steps[-1][1], Pipeline):
        name, last = steps[-1]
        steps = [*steps[:-1], *((f"{name}_{inner}", step) for inner, step in last.steps)]
    first = next((i for i, (_, step) in enumerate(steps) if learns(step)), len(steps))
    return steps[:first], steps[first:]


def learns(step: Any) -> bool:
    if isinstance(step, FeatureUnion | Pipeline):
        inner = step.transformer_list if isinstance(step, FeatureUnion) else step.steps
        return any(learns(part) for _, part in inner)
    if isinstance(step, FrozenEstimator):
        return not takes_images(step)
    return not is_absent(step) and (not takes_images(step) or get_tags(step).requires_fit)


def takes_images(step: Any) -> bool:
    if isinstance(step, FrozenEstimator):
        return takes_images(step.estimator)
    if isinstance(step, Pipeline):
        return all(is_absent(inner) or takes_images(inner) for _, inner in step.steps)
    return isinstance(step, SampleEstimator)


def is_absent(step: Any) -> bool:
    return step is None or isinstance(step, str)


def identity(step: Any) -> Hashable:
    """Equal for steps that do the same."""
    try:
        return joblib.hash(step)
    except UNPICKLABLE:
        return id(step)


def measure(chains: Sequence[Steps], images: Flow, n_jobs: int | None, verbose: bool) -> list[Flow]:
    """Each chain's output for the images, of which only a chunk is in memory at a time."""
    runs = [_runner([step for _, step in chain], len(chains) > 1) for chain in chains]
    parts = (slice(start, start + CHUNK_SIZE) for start in range(0, len(images.rows), CHUNK_SIZE))
    tasks = ((images.rows[part], images.data[part]) for part in parts)
    chunks = []
    with tqdm(total=len(images.rows), desc="Measuring", unit="image", disable=not verbose) as bar:
        for (rows, _), flows in map_chunks(_measure_chunk, runs, tasks, n_jobs):
            chunks.append(flows)
            bar.update(len(rows))
    return [_joined(flows) for flows in zip(*chunks, strict=True)]


def _measure_chunk(runs: list[Runner], chunk: tuple[np.ndarray, Any]) -> list[Flow]:
    rows, samples = chunk
    flow = Flow(rows, like_input(samples, None))
    done: Done = {}
    return [run(flow, done) for run in runs]


def _runner(step: Any, is_shared: bool) -> Runner:
    """A function that runs a step or a list of steps, or finds the result among those done."""
    if isinstance(step, list | Pipeline):
        runs = [_runner(inner, is_shared) for inner in step if not is_absent(inner)]
        return lambda flow, done: reduce(lambda given, run: run(given, done), runs, flow)
    if not is_shared:
        return lambda flow, done: flow.through(step.transform)

    key, parts = identity(step), []
    if isinstance(step, FeatureUnion) and not step.transformer_weights:
        parts = [_runner(part, True) for _, part in step.transformer_list if not is_absent(part)]
    # An extractor is the same whether it is set to give tables, as in some unions, or arrays.
    is_extractor = isinstance(step, FeatureExtractor)
    work = identity(clone(step).set_output(transform="default")) if is_extractor else key

    def once(flow: Flow, done: Done) -> Flow:
        if (flow.history, work) not in done:
            outputs = [run(flow, done) for run in parts]
            output = _side_by_side(flow, outputs) if parts else flow.through(step.transform)
            done[flow.history, work] = output
        output = replace(done[flow.history, work], history=(flow.history, key))
        return _in_form_of(step, output) if (parts or is_extractor) and len(output.rows) else output

    return once


def _side_by_side(given: Flow, parts: list[Flow]) -> Flow:
    faults = {row: reason for part in reversed(parts) for row, reason in part.faults.items()}
    rows = np.setdiff1d(given.rows, list(faults))
    data = np.column_stack([part.only(rows).data for part in parts])
    seconds = given.seconds + sum(part.seconds - given.seconds for part in parts)
    return Flow(rows, data, faults, seconds)


def _in_form_of(extractor: Any, flow: Flow) -> Flow:
    matrix, empty = np.asarray(flow.data), extractor.transform([])
    is_table = isinstance(empty, pd.DataFrame)
    return replace(flow, data=pd.DataFrame(matrix, columns=empty.columns) if is_table else matrix)


def _joined(chunks: Sequence[Flow]) -> Flow:
    faults = {row: reason for chunk in chunks for row, reason in chunk.faults.items()}
    chunks = [chunk for chunk in chunks if len(chunk.rows)] or chunks
    pieces = [chunk.data for chunk in chunks]
    is_pandas = isinstance(pieces[0], pd.DataFrame)
    return Flow(
        np.concatenate([chunk.rows for chunk in chunks]),
        pd.concat(pieces, ignore_index=True) if is_pandas else np.concatenate(pieces),
        faults,
        # The median, since the first chunk also pays for compiling and loading.
        float(np.median([chunk.seconds for chunk in chunks])),
        chunks[0].history,
    )
