"""Reading the focal planes of one embryo."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from .._status import OK
from .._typing import PathLike
from ..exceptions import UnusableImageError
from ._decoding import check_stack_width
from ._exports.planes import completeness
from ._files import common_start, list_images
from ._formats import unreadable
from ._image import AnyImage, read_images
from ._limits import MAX_PLANES, check_limit
from ._sources import File, PackedImage, Stack, Upload

_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")
# After a letter or a digit, a hyphen that every name has is no minus sign.
_START_OF_NUMBER = re.compile(r"((?<![^\W_])(?<!-)[+-])?(\d+\.?\d*)?$")


def read_stack(stack: PathLike | Stack | Iterable[PathLike | Upload | PackedImage]) -> np.ndarray:
    """Read the planes of one embryo as grey pixels, keeping their depth.

    Parameters
    ----------
    stack : list, path or Stack
        - Files, or sources from :func:`index_export`, one for each plane, in the order given.
        - A TIFF with one page for each plane.
        - A folder of images whose names differ in one number, by which they are sorted.
        - A sample from :func:`to_stacks`.

    Returns
    -------
    ndarray of shape (planes, H, W)

    Raises
    ------
    UnusableImageError
        If a plane is missing or unreadable, or the planes are too many or differ in size or depth.

    Examples
    --------
    >>> import numpy as np, tempfile
    >>> from embryokit.io import write_image
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for z in (-15, 0, 15):
    ...         write_image(f"{folder}/z{z}.png", np.full((8, 8), 100 + z, np.uint8))
    ...     read_stack(folder)[:, 0, 0]
    array([ 85, 100, 115], dtype=uint8)
    """
    sources = _sources_of(stack)
    if not sources:
        raise UnusableImageError("no image given")
    check_limit(len(sources), MAX_PLANES, "planes")
    planes = read_images(sources)
    if len(planes) == 1 and planes[0].ndim > 2:
        return planes[0]
    if any(plane.ndim > 2 for plane in planes):
        raise unreadable("the file of one plane holds several pages")
    if len({(plane.shape, plane.dtype) for plane in planes}) != 1:
        raise unreadable("the planes differ in size or depth")
    return check_stack_width(np.stack(planes))


def sort_by_numbers(files: list[File]) -> list[File]:
    """Sort files by the signed numbers in their names."""
    start = _start_of_difference(list(map(str, files))) if files else 0

    def key(file: File) -> list[str | float]:
        pieces = re.split(r"((?:(?<!\d)[+-])?\d+(?:\.\d+)?)", str(file)[start:].casefold())
        return [float(piece) if i % 2 else piece for i, piece in enumerate(pieces)]

    return sorted(files, key=key)


def _start_of_difference(names: list[str]) -> int:
    """Return where the names begin to differ, or where the number in which they do begins."""
    return len(_START_OF_NUMBER.sub("", names[0][: common_start(names)]))


def _sources_of(stack: PathLike | Stack | Iterable[AnyImage]) -> list[AnyImage]:
    if isinstance(stack, Stack):
        if stack.status != OK:
            raise UnusableImageError(stack.status)
        return list(stack.sources)
    if isinstance(stack, str | os.PathLike):
        return list(_sorted_planes(Path(stack))) if os.path.isdir(stack) else [stack]
    return list(stack)


def _sorted_planes(folder: Path) -> list[Path]:
    files = list_images(folder)
    if len(files) < 2:
        return files
    names = [str(file.relative_to(folder).with_suffix("")) for file in files]
    start = _start_of_difference(names)
    backwards = [name[::-1] for name in names]
    end = len(backwards[0][: common_start(backwards)].rstrip("0123456789"))
    by_plane: dict[float, Path] = {}
    for file, name in zip(files, names, strict=True):
        number = name[start : len(name) - end]
        if not _NUMBER.fullmatch(number):
            raise UnusableImageError(
                f"ambiguous: the names in {folder} differ in more than a plane's number. "
                "List the planes in order, or use index_export for several stacks."
            )
        if (rival := by_plane.setdefault(float(number), file)) != file:
            raise UnusableImageError(f"ambiguous: {rival} and {file} are both plane {number}")
    if (status := completeness(frozenset(by_plane), frozenset(by_plane))) != OK:
        raise UnusableImageError(status)
    return [by_plane[plane] for plane in sorted(by_plane)]
