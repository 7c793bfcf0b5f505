"""Fusing every stack of an export into a folder."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from tqdm import tqdm

from .._output.writing import encode_table, replacing
from .._specimen import Specimen
from .._status import OK
from .._steps import steps_of
from .._typing import PathLike
from .._version import __version__
from ..base import ImageStage
from ..exceptions import UnusableImageError
from ..fusion import Fuser, LaplacianPyramidFuser
from ..io import Export, PackedImage, Stack, to_stacks
from ..io._exports.index import accept_incomplete
from ..io._files import as_paths, visible_files
from ._chunks import map_chunks
from ._flow import run_chunk
from ._results import FORMATS, ResultFolder, Stamp

_COLUMNS = ["file", "status", "embryo", "time", "unit", "planes", "output"]
_STACKS_PER_TASK = 8
# A worker has to decode the frames of a video that others fuse, so it takes long stretches.
_FRAMES_PER_TASK = 256
_ROWS_PER_WRITE = 256
# Threads start at once and share their memory, but more would queue for the GIL.
_MAX_THREADS = 2
_STACKS_WORTH_PROCESSES = 500


def fuse_export(
    paths: PathLike | Iterable[PathLike],
    out: PathLike,
    fuser: Any = None,
    *,
    pattern: str | None = None,
    select: Callable[[pd.DataFrame], pd.DataFrame] | None = None,
    format: str = "tif",
    allow_incomplete: bool = False,
    overwrite: bool = False,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Counter[str]:
    """Fuse each stack of an export into a file, in constant memory.

    A result that is already there is kept if neither its planes nor the fuser have changed, so
    calling this again resumes. ``fused.csv`` appears in ``out`` at the end, with each stack's
    ``status`` and ``output``.

    Parameters
    ----------
    paths : path or list of paths
        An export, as :func:`~embryokit.io.index_export` takes it.
    out : path
        The folder of results.
    fuser : Fuser, or Pipeline of image stages with one, default=LaplacianPyramidFuser()
    pattern : str, optional
        See :func:`~embryokit.io.index_export`.
    select : callable, optional
        Takes the export's index and returns the rows to fuse, as
        ``lambda index: nearest_frames(index, 110)`` does. The index is then held in memory.
    format : {"tif", "png"}, default="tif"
        Both keep the depth. The TIFFs are uncompressed; PNGs are smaller, but slower to write.
    allow_incomplete : bool, default=False
        Fuse a stack that lacks planes, rather than list it.
    overwrite : bool, default=False
        Replace results of the same name that were made from other files.
    n_jobs : int, optional
        How many stacks to work on at once: in threads, or in processes for a large export and
        more than two jobs. ``joblib.parallel_config`` overrides that. With its Dask backend, the
        workers read the planes and write the results.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    Counter
        How many stacks have each kind of status, which is the part before any colon.

    Examples
    --------
    >>> import numpy as np, tempfile
    >>> from embryokit.io import write_image
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for z in (-15, 0, 15):
    ...         write_image(f"{folder}/in/7_{z}_3AA.png", np.zeros((32, 32), np.uint8))
    ...     fuse_export(f"{folder}/in", f"{folder}/out")
    Counter({'ok': 1})
    """
    if format not in FORMATS:
        raise ValueError(f"format must be one of {FORMATS}; got {format!r}.")
    steps = _fusing_steps(LaplacianPyramidFuser() if fuser is None else fuser)
    digest = joblib.hash((__version__, steps))
    results = ResultFolder(Path(out), format, overwrite)
    listing = results.root / "fused.csv"
    if listing.exists() and not results.workspace.exists():
        raise ValueError(f"{listing} exists and is no earlier result. Choose another folder.")
    export = _find_export(as_paths(paths), pattern, results)
    found = export if select is None else to_stacks(select(export.to_frame()))

    results.prepare()
    listing.unlink(missing_ok=True)
    total = sum(1 for _ in found)
    is_large = total >= _STACKS_WORTH_PROCESSES and joblib.effective_n_jobs(n_jobs) > _MAX_THREADS
    chunks = map_chunks(
        _fuse_chunk,
        (steps, digest, replace(results, root=results.root.absolute())),
        _chunks(map(accept_incomplete, found) if allow_incomplete else found),
        n_jobs=n_jobs,
        prefer="processes" if is_large else "threads",
        writes_to=[results.partials],
    )
    described = (
        _row(stack, status, results)
        for stacks, statuses in chunks
        for stack, status in zip(stacks, statuses, strict=True)
    )
    rows = iter(tqdm(described, total=total, unit="stack", disable=not verbose))
    counts: Counter[str] = Counter()
    with replacing(listing, results.partials) as file:
        file.write(encode_table(pd.DataFrame(columns=_COLUMNS)))
        while some := list(islice(rows, _ROWS_PER_WRITE)):
            table = pd.DataFrame(some, columns=_COLUMNS)
            file.write(encode_table(table, header=False))
            counts.update(status.partition(":")[0] for status in table["status"])
    return counts


def _fusing_steps(fuser: Any) -> list[Any]:
    steps = steps_of(fuser)
    if not (
        all(isinstance(step, ImageStage) for step in steps)
        and any(isinstance(step, Fuser) for step in steps)
    ):
        names = ", ".join(type(step).__name__ for step in steps)
        raise ValueError(f"A fuser, or image stages that include one, is needed; got {names}.")
    return steps


def _find_export(paths: list[Path], pattern: str | None, results: ResultFolder) -> Export:
    out = results.root.resolve()
    for path in paths:
        if path.resolve() == out or (
            path.resolve() in out.parents and out.is_dir() and _holds_inputs(results)
        ):
            raise ValueError(f"{results.root} holds inputs. Choose another folder for the results.")
    export = Export(paths, pattern, exclude=[out])
    export.check()
    return export


def _holds_inputs(results: ResultFolder) -> bool:
    return not results.workspace.exists() and any(visible_files(results.root))


def _chunks(stacks: Iterable[Stack]) -> Iterator[list[Stack]]:
    chunk: list[Stack] = []
    for stack in stacks:
        first = stack.sources[0]
        is_video = isinstance(first, PackedImage) and first.part == "frame"
        goes_on = is_video and chunk and chunk[-1].embryo == stack.embryo
        if len(chunk) >= (_FRAMES_PER_TASK if goes_on else _STACKS_PER_TASK):
            yield chunk
            chunk = []
        chunk.append(stack)
    yield chunk


def _row(stack: Stack, status: str, results: ResultFolder) -> tuple[Any, ...]:
    output = str(results.path_of(stack)) if status == OK else None
    return stack.source, status, stack.embryo, stack.time, stack.unit, len(stack.sources), output


def _fuse_chunk(job: tuple[list[Any], str, ResultFolder], stacks: list[Stack]) -> list[str]:
    statuses = []
    for stack in stacks:
        try:
            _fuse_one(stack, *job)
            statuses.append(OK)
        except UnusableImageError as error:
            statuses.append(str(error))
    return statuses


def _fuse_one(stack: Stack, steps: list[Any], digest: str, results: ResultFolder) -> None:
    if stack.embryo is None:
        raise UnusableImageError(stack.status)
    # Stamped before reading, so that a plane which changes meanwhile is fused again next time.
    path, stamp = results.path_of(stack), Stamp.of(stack, digest)
    if results.is_current(path, stamp) and stack.status == OK:
        return
    fused: Specimen
    [(status, fused)] = run_chunk(steps, [stack])
    if status != OK:
        results.set_aside(path)
        raise UnusableImageError(status)
    results.write(path, fused.image, stamp)
