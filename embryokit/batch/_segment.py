"""Segmenting any number of images into a folder of masks and overlays."""

from pathlib import Path
from typing import Any

import pandas as pd

from .._output.publishing import Outputs
from .._status import OK
from .._steps import steps_of
from .._typing import Images, PathLike
from ..base import source_of
from ..fusion import LaplacianPyramidFuser
from ..io import write_image, write_mask, write_table
from ..plotting import draw_overlay
from ._chunks import map_chunks, split_chunks
from ._flow import run_chunk
from ._naming import files_in, result_names
from ._table import split_table, with_columns


def write_masks(
    segmenter: Any,
    X: Images,
    out: PathLike,
    *,
    overwrite: bool = False,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> pd.DataFrame:
    """Write ``masks/``, ``overlays/`` and ``segments.csv``, as ``embryokit segment`` does.

    Stacks are fused first. The files appear together, once every image is done.

    Parameters
    ----------
    segmenter : Segmenter, or a Pipeline that ends in one
    X, n_jobs, verbose
        As for :func:`run_batch`. Results are named after an image's file, or else after the
        ``embryo``, ``time`` and ``plane`` that :func:`~embryokit.io.find_samples` gives it.
    out : path
    overwrite : bool, default=False
        Replace files that are no earlier result, or were changed since, as corrected masks are.

    Returns
    -------
    DataFrame
        As in ``segments.csv``: ``file``, ``status``, ``mask`` and ``overlay``.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from embryokit.datasets import make_blastocysts
    >>> from embryokit.segmentation import HoughWatershedSegmenter
    >>> X, _ = make_blastocysts(1, random_state=0)
    >>> with TemporaryDirectory() as folder:
    ...     Path(write_masks(HoughWatershedSegmenter(), X, folder)["mask"][0]).name
    'image0.png'
    """
    out = Path(out)
    samples, others = split_table(X)
    names = result_names(samples, others)
    masks = [out / "masks" / f"{name}.png" for name in names]
    overlays = [out / "overlays" / f"{name}.jpg" for name in names]
    listing = out / "segments.csv"
    outputs = Outputs(out, "segment", overwrite)
    outputs.check([listing, *masks, *overlays], files_in(samples))
    with outputs:
        jobs = zip(samples, map(outputs.stage, masks), map(outputs.stage, overlays), strict=True)
        results = map_chunks(
            _segment_chunk,
            [LaplacianPyramidFuser(), *steps_of(segmenter)],
            split_chunks(list(jobs)),
            n_jobs=n_jobs,
            verbose=verbose,
            writes_to=[outputs.pending],
        )
        statuses = [status for _, found in results for status in found]
        rows = []
        for sample, status, *files in zip(samples, statuses, masks, overlays, strict=True):
            if status != OK:
                for file in files:
                    outputs.retire(file)
            rows.append(
                [source_of(sample), status, *(str(f) if status == OK else None for f in files)]
            )
        table = pd.DataFrame(rows, columns=["file", "status", "mask", "overlay"])
        table = with_columns(table, others.drop(columns=["files", "plane"], errors="ignore"))
        write_table(outputs.stage(listing), table)
    return table


def _segment_chunk(steps: list[Any], jobs: list[tuple[Any, Path, Path]]) -> list[str]:
    outcomes = run_chunk(steps, [sample for sample, _, _ in jobs])
    for (_, mask, overlay), (status, found) in zip(jobs, outcomes, strict=True):
        if status == OK:
            write_mask(mask, found.labels)
            write_image(overlay, draw_overlay(found.image, found.labels))
    return [status for status, _ in outcomes]
