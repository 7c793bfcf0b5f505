"""``embryokit segment``"""

import os
from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.pipeline import make_pipeline
from tqdm import tqdm

from .. import segmentation
from .._steps import steps_of
from ..base import source_of
from ..batch import CHUNK_SIZE, OK, map_chunks, run_chunk
from ..fusion import LaplacianPyramidFuser
from ..io import PackedImage, write_image, write_mask, write_table
from ..io._naming import result_name
from ..plotting import draw_overlay
from ._common import check_outputs, is_earlier_table
from ._inputs import Input, files_of, find_inputs, with_embryos
from ._messages import say, summarize
from ._parser import SEGMENTERS
from ._pipelines import load_segmenter

_COLUMNS = ["file", "status", "mask", "overlay"]


def run(arguments: Namespace) -> None:
    out, segmenter = arguments.out, _segmenter(arguments.segmenter)
    mask_folder, overlay_folder, listing = out / "masks", out / "overlays", out / "segments.csv"
    is_rerun = listing.is_file() and is_earlier_table(listing, _COLUMNS)
    inputs = find_inputs(arguments, exclude=[mask_folder, overlay_folder] if is_rerun else [])
    names = _output_names(inputs)
    masks = [mask_folder / f"{name}.png" for name in names]
    overlays = [overlay_folder / f"{name}.jpg" for name in names]
    outputs = [listing, *masks, *overlays]
    check_outputs(outputs, files_of(inputs))
    if not arguments.overwrite:
        _refuse_to_replace_others(outputs, listing.stat().st_mtime_ns if is_rerun else None)

    jobs = list(zip((found.sample for found in inputs), masks, overlays, strict=True))
    chunks = map_chunks(
        _segment_chunk,
        steps_of(make_pipeline(LaplacianPyramidFuser(), segmenter)),
        (jobs[start : start + CHUNK_SIZE] for start in range(0, len(jobs), CHUNK_SIZE)),
        n_jobs=arguments.jobs,
        writes_to=[masks[0].parent],
    )
    done = (pair for chunk, outcomes in chunks for pair in zip(chunk, outcomes, strict=True))
    rows, regions = [], ()
    for (image, mask, overlay), (status, found) in tqdm(
        done, total=len(jobs), unit="image", disable=arguments.quiet
    ):
        rows.append({"file": source_of(image), "status": status})
        if status == OK:
            regions = found
            rows[-1] |= {"mask": str(mask), "overlay": str(overlay)}
    table = pd.DataFrame(rows, columns=_COLUMNS)
    write_table(listing, with_embryos(table, inputs, arguments.hour))
    summarize(table["status"], out)
    if regions:
        say(f"Mask values: {', '.join(f'{value} {name}' for value, name in enumerate(regions))}.")


def _segmenter(name_or_file: str) -> Any:
    if name_or_file in SEGMENTERS:
        return getattr(segmentation, SEGMENTERS[name_or_file])()
    if not os.path.exists(name_or_file):
        raise ValueError(f"{name_or_file} is no file, and none of {', '.join(SEGMENTERS)}.")
    return load_segmenter(Path(name_or_file))


def _refuse_to_replace_others(outputs: list[Path], listed_at: int | None) -> None:
    """A mask that is younger than the listing may have been corrected by hand."""
    for output in filter(Path.exists, outputs):
        if listed_at is None or output.stat().st_mtime_ns > listed_at:
            raise ValueError(
                f"{output} exists and is no result of a finished run, or was changed since. "
                "Choose another --out, or use --overwrite."
            )


def _segment_chunk(steps: list[Any], jobs: list[tuple[Any, Path, Path]]) -> list[tuple[str, Any]]:
    """Write the masks and overlays. Gives each status, with the names of the regions."""
    outcomes = run_chunk(steps, [image for image, _, _ in jobs])
    for (_, mask, overlay), (status, found) in zip(jobs, outcomes, strict=True):
        if status == OK:
            write_mask(mask, found.labels)
            write_image(overlay, draw_overlay(found.image, found.labels))
    return [(status, found and found.labels.names) for status, found in outcomes]


def _output_names(inputs: list[Input]) -> list[str]:
    """Files keep their names; a stack is named by its embryo and time."""
    files = [found.sample for found in inputs if isinstance(found.sample, Path)]
    of_file = dict(zip(files, _file_names(files), strict=True)) if files else {}
    names = []
    owners: dict[str, object] = {}
    for found in inputs:
        if isinstance(found.sample, Path):
            name = of_file[found.sample]
        else:
            assert found.stack is not None
            name = result_name(found.stack)
            if isinstance(found.sample, PackedImage) and len(found.stack.planes) > 1:
                name += f"_plane{found.stack.planes[found.stack.sources.index(found.sample)]}"
        while owners.setdefault(name.casefold(), found.sample) != found.sample:
            name += "_"
        names.append(name)
    return names


def _file_names(images: list[Path]) -> list[str]:
    """Paths below the images' common folder, keeping the extension where two would clash."""
    paths = [Path(os.path.abspath(image)) for image in images]
    root = os.path.commonpath([path.parent for path in paths])
    names = [path.relative_to(root) for path in paths]
    uses = Counter(str(name.with_suffix("")).casefold() for name in set(names))
    return [
        str(n if uses[str(n.with_suffix("")).casefold()] > 1 else n.with_suffix("")) for n in names
    ]
