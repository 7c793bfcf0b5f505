"""The folder that ``embryokit segment`` writes, which holds each mask in several forms."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from ..._imaging.corrections import complete_regions, with_names
from ..._output.publishing import Outputs
from ..._specimen import RegionMap
from .outlines import OUTLINE_SUFFIXES
from .pairing import MaskFile

#: The name of each value of the masks, one to a line. Editors drop the names inside a PNG.
REGIONS_FILE = "regions.txt"


def is_segment_folder(folder: Path) -> bool:
    return (folder / "segments.csv").exists() or (folder / REGIONS_FILE).exists()


def segment_folder_of(file: Path) -> Path | None:
    """Return the output of ``segment`` among whose masks or outlines a file lies."""
    parents = Path(os.path.abspath(file)).parents
    folders = (inner.parent for inner in parents if inner.name in ("masks", "outlines"))
    return next(filter(is_segment_folder, folders), None)


def names_beside(file: Path) -> list[str]:
    """Return the regions that ``segment`` listed for a file's folder, if it did."""
    folder = segment_folder_of(file)
    if folder is None or not (folder / REGIONS_FILE).is_file():
        return []
    return (folder / REGIONS_FILE).read_text("utf-8").splitlines()


def picture_of(outlines: Path) -> Path | None:
    """Return the PNG mask that ``segment`` wrote together with these outlines."""
    if (folder := segment_folder_of(outlines)) is None:
        return None
    _, *name = Path(os.path.abspath(outlines)).relative_to(folder).parts
    picture = folder.joinpath("masks", *name).with_suffix(".png")
    return picture if picture.is_file() else None


def are_forms_of_one_mask(files: Sequence[MaskFile]) -> bool:
    """Check whether an image's files repeat each other, and are not one for each region."""
    suffixes = {file.path.suffix.lower() for file in files if not file.label}
    is_repeated = len(suffixes) > 1 and any(segment_folder_of(file.path) for file in files)
    is_added_to = len(files) > 1 and any(map(is_untouched, files))
    return suffixes >= set(OUTLINE_SUFFIXES) or is_repeated or is_added_to


def read_corrected(files: Sequence[MaskFile], read: Callable[[MaskFile], RegionMap]) -> RegionMap:
    """Return the drawing that differs from what ``segment`` wrote, or else that as predicted."""
    untouched = list(filter(is_untouched, files))
    chosen = untouched[:1] + [file for file in files if file not in untouched]
    drawings = list(map(read, chosen))
    names = dict.fromkeys(name for drawing in drawings for name in drawing.names)
    pixels = [with_names(drawing, list(names)).mask.astype("u2").tobytes() for drawing in drawings]
    # A copy of the folder may lack the records, and then the forms that still agree are ours.
    counts = Counter(pixels)
    first = pixels[0] if untouched else max(counts, key=counts.__getitem__)
    original = drawings[pixels.index(first)]
    if len(counts) == 1:
        return original.as_predicted()
    if len(counts) > 2 or not (untouched or counts[first] > 1):
        listed = (str(file) for file in chosen if file not in untouched)
        raise ValueError(
            f"{', '.join(listed)}: these are different corrections of one image. Delete all but "
            "the one that should count."
        )
    corrected = next(d for d, p in zip(drawings, pixels, strict=True) if p != first)
    # Without only its zona, a blastocyst has hatched. With less, one outline was saved alone.
    if corrected.is_partial and not {"te", "cavity"} <= set(corrected.names):
        return complete_regions(corrected, original)
    return with_names(corrected, original.names)


def is_untouched(file: MaskFile) -> bool:
    """Check whether ``segment`` wrote the file, and it has not been changed since."""
    folder, path = segment_folder_of(file.path), Path(os.path.abspath(file.path))
    return folder is not None and Outputs(folder, "segment", False).is_ours(path)
