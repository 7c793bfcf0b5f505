"""``embryokit segment``"""

import os
from argparse import Namespace
from pathlib import Path
from typing import Any

from .. import segmentation
from .._steps import steps_of
from ..batch import write_masks
from ..io import read_mask
from ..pipelines import load_segmenter, with_pixel_size
from ._inputs import find_table
from ._messages import say, summarize
from ._parser import SEGMENTERS
from ._tables import running, with_places


def run(arguments: Namespace) -> None:
    out, segmenter = arguments.out, _find_segmenter(arguments.segmenter)
    is_rerun = (out / "segments.csv").is_file()
    samples = find_table(arguments, [out / "masks", out / "overlays"] if is_rerun else [])
    X = with_places(samples, arguments).join(samples["plane"])
    scale = arguments.um_per_pixel
    # A step before the segmenter may resize the image, and must then move the pixel size too.
    segmenter = with_pixel_size(segmenter, scale) if len(steps_of(segmenter)) > 1 else segmenter
    table = write_masks(
        segmenter, X, out, um_per_pixel=scale, overwrite=arguments.overwrite, **running(arguments)
    )
    summarize(table["status"], out)
    for mask in table["mask"].dropna()[:1]:
        values = (f"{value} {name}" for value, name in enumerate(read_mask(mask).names))
        say(f"Mask values: {', '.join(values)}.")


def _find_segmenter(name_or_file: str) -> Any:
    if name_or_file in SEGMENTERS:
        return getattr(segmentation, SEGMENTERS[name_or_file])()
    if not os.path.exists(name_or_file):
        raise ValueError(f"{name_or_file} is no file, and none of {', '.join(SEGMENTERS)}.")
    return load_segmenter(Path(name_or_file))
