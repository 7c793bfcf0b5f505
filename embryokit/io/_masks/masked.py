"""Samples that bring the user's regions with them, still unread."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..._public import public
from ..._specimen import RegionMap
from ..._typing import PathLike
from ...exceptions import UnusableImageError
from .._files import IMAGE_SUFFIXES
from .finding import list_masks, pair_in_folders, shows_a_mask
from .names import Legend, Names
from .pairing import MaskFile
from .reader import read_regions
from .segmented import is_untouched, names_beside


@public("embryokit.io")
@dataclass(frozen=True, eq=False)
class MaskedImage:
    """An image and the files of its mask. It is a sample of X, whose ``labels`` are that mask.

    :func:`~embryokit.batch.with_masks` makes these.

    Attributes
    ----------
    image : a sample of X
    source : str or None
        The image's name in a table.
    files : list of Path
        The mask's files.
    """

    image: Any
    source: str | None
    masks: tuple[MaskFile, ...] = field(repr=False)
    names: Names = field(default=None, repr=False)

    @property
    def files(self) -> list[Path]:
        return [mask.path for mask in self.masks]

    def is_untouched(self) -> bool:
        """Check whether the files are all as ``segment`` wrote them, and so no correction."""
        return all(map(is_untouched, self.masks))

    def read_labels(self, size: tuple[int, int]) -> RegionMap:
        """Read the mask of an image of this height and width, or refuse the sample."""
        legend = Legend(self.names)
        try:
            regions = read_regions(self.masks, legend, size)
            self._check_labels(regions.names, legend)
        except ValueError as error:
            raise UnusableImageError(f"unusable mask: {error}") from error
        return regions

    def _check_labels(self, labels: Sequence[str], legend: Legend) -> None:
        """Refuse a mistyped or unnamed outline, whose region would be measured as absent."""
        if not (drawn := [str(f) for f in self.files if f.suffix.lower() not in IMAGE_SUFFIXES]):
            return
        listed = {name for file in self.files for name in names_beside(file)}
        is_outline_alone = {"zona", "te", "cavity"}.isdisjoint(labels)
        for label in sorted(set(labels) - listed):
            is_known = legend.knows(label) or re.fullmatch(r"region_\d+", label)
            if not (is_known or (label == "embryo" and is_outline_alone)):
                what = "has no name" if label == "embryo" else f"is called {label!r}"
                raise ValueError(
                    f"{', '.join(drawn)}: an outline {what}. Name it after its region, or say "
                    f"which that is, as in --regions {label}=icm."
                )


def find_masks(
    images: Sequence[Path], masks: PathLike, names: Names = None
) -> tuple[dict[Path, list[MaskFile]], list[MaskFile]]:
    """Return the mask files of each image that has some, and those of no image. No pixel is read.

    The images need not exist: only their names count.
    """
    if not os.path.exists(masks):
        raise ValueError(f"{masks} does not exist.")
    folders = list_masks(Path(os.path.abspath(masks)))
    # Where masks lie among the images, a picture is one or the other by its name.
    given, pictures = {os.path.realpath(image) for image in images}, set()
    for root, files in folders.items():
        folders[root] = [
            file
            for file in files
            if os.path.realpath(file.path) not in given or shows_a_mask(file.path, root)
        ]
        pictures |= {os.path.realpath(file.path) for file in folders[root]}
    images = [image for image in images if os.path.realpath(image) not in pictures]
    paired = pair_in_folders(images, folders, Legend(names))
    taken = {str(file) for files in paired.values() for file in files}
    return paired, [file for files in folders.values() for file in files if str(file) not in taken]
