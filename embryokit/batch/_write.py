"""Running a model over files into a CSV file, in a way that can be resumed."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import joblib
from tqdm import tqdm

from .._output.writing import encode_table, replacing
from .._steps import steps_of
from .._version import __version__
from ..io import PackedImage, Stack
from ._chunks import CHUNK_SIZE, map_chunks
from ._flow import run_chunk
from ._journal import journal_for, key_of
from ._table import outcome_table

_ROWS_PER_WRITE = 512


def write_batch(
    model: Any,
    samples: Sequence[Path | PackedImage | Stack],
    out: Path,
    more_columns: Mapping[str, Sequence[Any]],
    *,
    n_jobs: int | None,
    verbose: bool,
    on_resume: Callable[[int], None],
) -> Counter[str]:
    """Write the table of :func:`run_batch` without holding it, and count its statuses.

    ``on_resume`` is told how many rows an interrupted run has left that still hold.
    """
    steps = steps_of(model)
    model_digest = joblib.hash((__version__, steps))
    # Before reading, so that a file which changes meanwhile is read again next time.
    keys = [key_of(sample, model_digest) for sample in samples]
    with journal_for(out) as journal:
        # Whole chunks, since a sample's neighbours can change the last digit of its result.
        to_do = [
            rows
            for rows in _slices(len(keys), CHUNK_SIZE)
            if not all(key in journal for key in keys[rows])
        ]
        if n_done := len(keys) - sum(len(keys[rows]) for rows in to_do):
            on_resume(n_done)
        chunks = (samples[rows] for rows in to_do)
        results = map_chunks(run_chunk, steps, chunks, n_jobs=n_jobs if len(to_do) > 1 else 1)
        with tqdm(total=len(keys), initial=n_done, unit="image", disable=not verbose) as bar:
            for rows, (_, outcomes) in zip(to_do, results, strict=True):
                journal.add(keys[rows], outcomes)
                bar.update(len(outcomes))

        statuses: Counter[str] = Counter()
        with replacing(out) as file:
            for rows in _slices(len(keys), _ROWS_PER_WRITE):
                table = outcome_table(model, samples[rows], [journal[key] for key in keys[rows]])
                table = table.assign(**{name: cells[rows] for name, cells in more_columns.items()})
                file.write(encode_table(table, header=rows.start == 0))
                statuses.update(table["status"])
    return statuses


def _slices(length: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, length, size)]
