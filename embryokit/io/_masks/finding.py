"""Listing the mask files in a folder."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from .._files import IMAGE_SUFFIXES, MASK_SUFFIXES, natural_key, visible_files
from .._limits import MAX_MASK_BYTES, read_at_most
from .coco import coco_images, is_coco
from .geojson import is_geojson
from .labelme import stated_image
from .names import Legend
from .pairing import MaskFile, pair_masks, region_in_name
from .reader import naming
from .segmented import is_segment_folder

_MASK = re.compile(r"(?i)masks?(?![a-z])")


def list_masks(masks: Path) -> dict[Path, list[MaskFile]]:
    """Return the masks in a folder or a COCO file, by the folder that their names start from."""
    if not (masks.is_dir() and is_segment_folder(masks)):
        return {masks if masks.is_dir() else masks.parent: list(_mask_files(masks))}
    folders: dict[Path, list[MaskFile]] = {masks / "masks": [], masks / "outlines": [], masks: []}
    for file in _mask_files(masks):
        root = next(root for root in folders if file.path.is_relative_to(root))
        # Other pictures there are overlays, or the images themselves.
        if root != masks or file.path.suffix.lower() not in IMAGE_SUFFIXES:
            folders[root].append(file)
    return folders


def pair_in_folders(
    images: Sequence[Path], folders: dict[Path, list[MaskFile]], legend: Legend
) -> dict[Path, list[MaskFile]]:
    """Return the masks of each image that has some, from what :func:`list_masks` gives."""
    paired = defaultdict(list)
    own_names, by_ending = _names_by_segment(folders), defaultdict(list)
    for image in images if own_names else ():
        path = Path(os.path.abspath(image))
        for parts in {path.parts, path.with_suffix("").parts}:
            for start in range(len(parts)):
                by_ending[parts[start:]].append(image)
    for root, listed in folders.items():
        files = []
        # What segment wrote has exactly its image's name, and is no other image's.
        for file in listed:
            name = _name_below(root, file)
            if name not in own_names or len(by_ending[name]) > 1:
                files.append(file)
            elif by_ending[name]:
                paired[by_ending[name][0]].append(file)
        for image, some in pair_masks(images, files, root, legend).items() if files else ():
            paired[image] += some
    return dict(paired)


def _names_by_segment(folders: dict[Path, list[MaskFile]]) -> set[tuple[str, ...]]:
    """Return the names that both a mask and outlines have, in the output of ``segment``."""
    names = [{_name_below(root, file) for file in files} for root, files in folders.items()]
    return names[0] & names[1] if len(names) > 1 else set()


def _name_below(root: Path, file: MaskFile) -> tuple[str, ...]:
    return file.path.relative_to(root).with_suffix("").parts


def is_called_mask(path: Path, root: Path) -> bool:
    return _MASK.search(str(path.relative_to(root))) is not None


def shows_a_mask(path: Path, root: Path) -> bool:
    """Check whether a picture among the images is named as a mask, or after a region."""
    return is_called_mask(path, root) or region_in_name(path) is not None


def _mask_files(masks: Path) -> Iterator[MaskFile]:
    listed = sorted(visible_files(masks), key=natural_key) if masks.is_dir() else [str(masks)]
    for path in map(Path, listed):
        if path.suffix.lower() == ".json":
            with naming(path):
                record = json.loads(read_at_most(path, MAX_MASK_BYTES))
                entries = coco_images(record) if is_coco(record) else []
            # Tools also list the images that nobody has annotated yet.
            yield from (MaskFile(path, coco=entry) for entry in entries if entry.outlines)
            if isinstance(record, dict) and "shapes" in record:
                yield MaskFile(path, stated_image=stated_image(record))
            elif is_geojson(record):
                yield MaskFile(path)
        elif path.suffix.lower() in MASK_SUFFIXES:
            yield MaskFile(path)
