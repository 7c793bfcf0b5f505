"""``embryokit segment``"""

import os
from argparse import Namespace
from collections import Counter
from pathlib import Path

import pandas as pd
from sklearn.pipeline import make_pipeline

from ..batch import OK, iter_batch
from ..fusion import LaplacianPyramidFuser
from ..io import write_image, write_table
from ..plotting import draw_overlay
from ..segmentation import HoughWatershedSegmenter
from ._common import check_outputs, find_images, summarize


def run(arguments: Namespace) -> None:
    out = arguments.out
    mask_folder, overlay_folder, listing = out / "masks", out / "overlays", out / "segments.csv"
    earlier = {mask_folder.resolve(), overlay_folder.resolve()} if listing.exists() else set()
    images = [i for i in find_images(arguments.images) if earlier.isdisjoint(i.resolve().parents)]
    names = _output_names(images)
    masks = [mask_folder / f"{name}.png" for name in names]
    overlays = [overlay_folder / f"{name}.jpg" for name in names]
    check_outputs([listing, *masks, *overlays], images)
    if not earlier and (taken := next(filter(Path.exists, masks + overlays), None)):
        raise ValueError(f"{taken} exists and is no earlier result. Choose another --out.")

    model = make_pipeline(LaplacianPyramidFuser(), HoughWatershedSegmenter())
    outcomes = iter_batch(model, images, n_jobs=arguments.jobs, verbose=not arguments.quiet)
    rows = []
    for image, mask, overlay, (status, found) in zip(
        images, masks, overlays, outcomes, strict=True
    ):
        rows.append({"file": str(image), "status": status})
        if status == OK:
            write_image(mask, found.labels.mask)
            write_image(overlay, draw_overlay(found.image, found.labels))
            rows[-1] |= {"mask": str(mask), "overlay": str(overlay)}
    table = pd.DataFrame(rows, columns=["file", "status", "mask", "overlay"])
    write_table(listing, table)
    summarize(table["status"], out)


def _output_names(images: list[Path]) -> list[str]:
    """Paths below the images' common folder, keeping the extension where two would clash."""
    paths = [Path(os.path.abspath(image)) for image in images]
    root = os.path.commonpath([path.parent for path in paths])
    names = [path.relative_to(root) for path in paths]
    uses = Counter(str(name.with_suffix("")).casefold() for name in set(names))
    return [
        str(n if uses[str(n.with_suffix("")).casefold()] > 1 else n.with_suffix("")) for n in names
    ]
