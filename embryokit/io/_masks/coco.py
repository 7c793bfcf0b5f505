"""COCO's JSON files, which hold the masks of many images."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .names import Legend, clean
from .shapes import Shape, Size, inside_outlines


class CocoImage(NamedTuple):
    """One image of a COCO file, with the category and the outline of each annotation."""

    file_name: str
    size: Size
    outlines: list[tuple[str, Any]]


def is_coco(record: Any) -> bool:
    return isinstance(record, dict) and {"images", "annotations"} <= record.keys()


def coco_images(record: dict[str, Any]) -> list[CocoImage]:
    labels = {category["id"]: clean(str(category["name"])) for category in record["categories"]}
    outlines = defaultdict(list)
    for annotation in record["annotations"]:
        outline = labels[annotation["category_id"]], annotation.get("segmentation")
        outlines[annotation["image_id"]].append(outline)
    return [
        CocoImage(
            image["file_name"].replace("\\", "/"),
            (int(image["height"]), int(image["width"])),
            outlines[image["id"]],
        )
        for image in record["images"]
    ]


def coco_shapes(image: CocoImage, legend: Legend) -> Iterator[Shape]:
    for label, outline in image.outlines:
        if not any(outline or ()):
            if legend.drops(label):
                continue
            raise ValueError(
                f"{label!r} has a box but no outline. Export the segmentations, or drop it with "
                f"{label}=background"
            )
        if isinstance(outline, dict):
            inside = _decode_runs(outline, image.size)
        else:
            parts = (inside_outlines([np.reshape(part, (-1, 2))], image.size) for part in outline)
            inside = np.logical_or.reduce(list(parts))
        yield Shape.of(label, inside)


def _decode_runs(encoded: dict[str, Any], size: Size) -> np.ndarray:
    counts = encoded["counts"]
    runs = _unpack_runs(counts) if isinstance(counts, str) else counts
    if tuple(encoded["size"]) != size or sum(runs) != size[0] * size[1] or min(runs) < 0:
        raise ValueError("a run-length mask does not have the size of its image")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(size, order="F")


def _unpack_runs(text: str) -> list[int]:
    """Decode signed groups of 5 bits, lowest first. Later runs add to the last but one."""
    runs: list[int] = []
    run = shift = 0
    for character in text:
        group = ord(character) - ord("0")
        run |= (group & 31) << shift
        shift += 5
        if not group & 32:
            run -= (1 << shift) if group & 16 else 0
            runs.append(run + runs[-2] if len(runs) > 2 else run)
            run = shift = 0
    return runs
