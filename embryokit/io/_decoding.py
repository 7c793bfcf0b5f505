"""Decoding one image file by its content. Pillow and tifffile are imported only when needed."""

import io
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import cv2
import numpy as np

from .._pixels import to_grey
from .._typing import PathLike
from ..exceptions import UnusableImageError
from ._formats import FORMATS, find_format, open_file, unread_status, unreadable
from ._jpeg import decode_jpeg
from ._limits import MAX_IMAGE_BYTES, MAX_PIXELS, TooLargeError, check_limit, check_size
from ._sources import Upload

_MAX_CHANNELS = 4
# EXIF orientation: (mirror left to right first, then quarter turns anticlockwise).
_ORIENTATIONS = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}


def read_file(file: PathLike | Upload, n_planes: int = 1) -> np.ndarray:
    """Read a file, unless a stack of ``n_planes`` like it would be too large."""
    with _errors_as_status(), open_file(file) as stream:
        format = find_format(stream, str(file))
        if format is None or format in FORMATS:
            check_limit(stream.seek(0, os.SEEK_END), MAX_IMAGE_BYTES, "bytes")
        if format not in FORMATS:
            raise UnusableImageError(unread_status(format))
        if format == "TIFF":
            return _decode_tiff(stream, n_planes)
        if format == "JPEG":
            return _upright(*decode_jpeg(_read(stream), n_planes))
        return _decode_bitmap(_read(stream), format, n_planes)


def list_tiff_pages(file: PathLike | Upload) -> list[tuple[int, int | None, int]]:
    """Return the number, time and plane of each page. Another format has no pages."""
    from ._tiff import list_pages, open_tiff

    with _errors_as_status(), open_file(file) as stream:
        if find_format(stream, "") != "TIFF":
            return []
        with open_tiff(stream) as tiff:
            return list_pages(tiff)


def read_tiff_pages(file: PathLike | Upload, numbers: Sequence[int], n_planes: int) -> np.ndarray:
    """Read some pages of a TIFF, for a stack of ``n_planes``."""
    from ._tiff import open_tiff, read_pages

    with _errors_as_status(), open_file(file) as stream, open_tiff(stream) as tiff:
        return _upright(*read_pages(tiff, numbers, n_planes))


def check_stack_width(stack: np.ndarray) -> np.ndarray:
    # Stages would take such a stack for a colour picture, and stop the whole batch.
    if stack.shape[-1] <= _MAX_CHANNELS:
        raise unreadable("the planes are only a few pixels wide")
    return stack


@contextmanager
def _errors_as_status() -> Iterator[None]:
    try:
        yield
    except (UnusableImageError, MemoryError, ImportError):
        raise
    except Exception as error:  # decoders raise errors of every kind on damaged files
        damage = f"the file is damaged or cut short ({str(error).strip()})"
        raise unreadable(getattr(error, "strerror", None) or damage) from error


def _read(stream: BinaryIO) -> bytes:
    stream.seek(0)
    return stream.read()


def _upright(image: np.ndarray, orientation: int) -> np.ndarray:
    if orientation in _ORIENTATIONS:
        mirror, turns = _ORIENTATIONS[orientation]
        image = np.rot90(image[..., ::-1] if mirror else image, turns, axes=(-2, -1))
    return np.ascontiguousarray(image)


def _decode_tiff(stream: BinaryIO, n_planes: int) -> np.ndarray:
    from ._tiff import list_pages, open_tiff, read_pages

    with open_tiff(stream) as tiff:
        numbers, times, _ = zip(*list_pages(tiff), strict=True)
        if times[0] is not None:
            n_times = len(set(times))
            raise UnusableImageError(f"a time-lapse of {n_times} times, not one image or stack")
        stack = _upright(*read_pages(tiff, numbers, n_planes * len(numbers)))
    return stack[0] if len(stack) == 1 else check_stack_width(stack)


def _decode_bitmap(data: bytes, format: str, n_planes: int) -> np.ndarray:
    """Decode a PNG, BMP or WebP file. Pillow reads only its header."""
    from PIL import Image, UnidentifiedImageError

    try:
        with Image.open(io.BytesIO(data), formats=[format]) as header:
            check_size(*header.size, n_planes)
            if getattr(header, "is_animated", False):
                raise unreadable("animations are not read; export it as a video, or as TIFF")
    except Image.DecompressionBombError as error:
        raise TooLargeError(MAX_PIXELS, "pixels") from error
    except UnidentifiedImageError as error:
        raise ValueError(f"no {format} header") from error
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if image is None:
        raise ValueError("pixels are missing")
    return image if image.ndim == 2 else to_grey(cv2.cvtColor(image, cv2.COLOR_BGR2RGB))
