"""Reading images from any kind of source."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from .._pixels import to_grey as to_grey
from .._typing import PathLike
from ..exceptions import UnusableImageError
from ._decoding import read_file, read_tiff_pages
from ._exports.database import read_row
from ._exports.video import read_frame
from ._files import common_start
from ._sources import PackedImage, Upload, is_page

AnyImage = PathLike | Upload | PackedImage


def read_image(path: PathLike | Upload | PackedImage) -> np.ndarray:
    """Read a JPEG, PNG, BMP, TIFF or WebP file as grey pixels, whatever its extension.

    The depth is kept, and the orientation that the file states is applied.

    Returns
    -------
    ndarray of shape (H, W), or (planes, H, W) for a TIFF of focal planes

    Raises
    ------
    UnusableImageError
        If the file is missing, cut short, too large or no image, or holds several channels. So
        too for a TIFF of several times, from which :func:`find_samples` makes a sample for each.
    """
    return read_images([path])[0]


def decode_image(data: bytes) -> np.ndarray:
    """Decode the bytes of a file, as :func:`read_image` does."""
    return read_file(Upload("", data))


def read_images(sources: Sequence[AnyImage]) -> list[np.ndarray]:
    """Read the images of one stack, opening a TIFF once for all of its pages."""
    images: list[np.ndarray] = []
    try:
        for tiff, group in groupby(sources, lambda source: is_page(source) and source.path):
            if tiff:
                numbers = [page.number for page in group if is_page(page)]
                images.extend(read_tiff_pages(tiff, numbers, len(sources)))
            else:
                images.extend(_read_one(source, len(sources)) for source in group)
    except UnusableImageError as error:
        paths = [Path(str(getattr(source, "path", source))).parts for source in sources]
        # The end of its path that tells it from the others, if there are other files.
        if name := "/".join(paths[len(images)][common_start(paths) :]):
            raise UnusableImageError(f"{error} (the plane {name})") from error
        raise
    return images


def _read_one(source: AnyImage, n_planes: int) -> np.ndarray:
    if not isinstance(source, PackedImage):
        return read_file(source, n_planes)
    read = read_row if source.part == "row" else read_frame
    return read(str(source.path), source.number, n_planes)
