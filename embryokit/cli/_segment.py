"""``embryokit segment``"""

import os
from argparse import Namespace
from collections import Counter
from pathlib import Path

import pandas as pd
from sklearn.pipeline import make_pipeline

from ..base import source_of
from ..batch import OK, iter_batch
from ..fusion import LaplacianPyramidFuser
from ..io import PackedImage, write_image, write_mask, write_table
from ..io._naming import result_name
from ..plotting import draw_overlay
from ..segmentation import HoughWatershedSegmenter
from ._common import check_outputs
from ._inputs import Input, files_of, find_inputs, with_embryos
from ._messages import say, summarize
from ._pipelines import load_segmenter


def run(arguments: Namespace) -> None:
    out, file = arguments.out, arguments.segmenter
    segmenter = HoughWatershedSegmenter() if file is None else load_segmenter(file)
    mask_folder, overlay_folder, listing = out / "masks", out / "overlays", out / "segments.csv"
    earlier = [mask_folder, overlay_folder] if listing.exists() else []
    inputs = find_inputs(arguments, exclude=earlier)
    images = [found.sample for found in inputs]
    names = _output_names(inputs)
    masks = [mask_folder / f"{name}.png" for name in names]
    overlays = [overlay_folder / f"{name}.jpg" for name in names]
    check_outputs([listing, *masks, *overlays], files_of(inputs))
    if not earlier and (taken := next(filter(Path.exists, masks + overlays), None)):
        raise ValueError(f"{taken} exists and is no earlier result. Choose another --out.")

    model = make_pipeline(LaplacianPyramidFuser(), segmenter)
    outcomes = iter_batch(model, images, n_jobs=arguments.jobs, verbose=not arguments.quiet)
    rows, regions = [], ()
    for image, mask, overlay, (status, found) in zip(
        images, masks, overlays, outcomes, strict=True
    ):
        rows.append({"file": source_of(image), "status": status})
        if status == OK:
            regions = found.labels.names
            write_mask(mask, found.labels)
            write_image(overlay, draw_overlay(found.image, found.labels))
            rows[-1] |= {"mask": str(mask), "overlay": str(overlay)}
    table = pd.DataFrame(rows, columns=["file", "status", "mask", "overlay"])
    write_table(listing, with_embryos(table, inputs, arguments.hour))
    summarize(table["status"], out)
    if regions:
        say(f"Mask values: {', '.join(f'{value} {name}' for value, name in enumerate(regions))}.")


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
