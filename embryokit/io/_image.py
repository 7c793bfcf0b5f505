"""One image file, read by its content.

Pillow reads only headers, and is imported late because a plain JPEG file does not need it.
"""

import io
import math
import os
from itertools import islice
from typing import BinaryIO

import cv2
import numpy as np
import simplejpeg

from .._typing import PathLike
from ..exceptions import UnusableImageError
from ._limits import (
    MAX_IMAGE_BYTES,
    MAX_PIXELS,
    MAX_PLANES,
    TooLargeError,
    check_limit,
    check_size,
)
from ._sources import File, Upload

FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_MAX_CHANNELS = 4
# Pillow reports a broken chain of TIFF pages as TypeError or SyntaxError.
_DAMAGE = (OSError, ValueError, TypeError, SyntaxError)
_MATLAB_LUMA = np.array([0.298936021293775, 0.587043074451121, 0.114020904255103])
# EXIF orientation: (mirror left to right first, then quarter turns anticlockwise).
_ORIENTATIONS = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}


def read_image(path: PathLike) -> np.ndarray:
    return read_plane(path, 1)


def decode_image(data: bytes) -> np.ndarray:
    """As :func:`read_image`, for the bytes of a file."""
    return decode_plane(io.BytesIO(data), 1)


def read_plane(path: PathLike | Upload, n_planes: int) -> np.ndarray:
    """Read a file, unless a stack of ``n_planes`` like it would be too large."""
    try:
        with io.BytesIO(path.data) if isinstance(path, Upload) else open(path, "rb") as file:
            return decode_plane(file, n_planes)
    except OSError as error:
        raise UnusableImageError(f"unreadable: {error.strerror}") from error


def decode_plane(file: BinaryIO, n_planes: int) -> np.ndarray:
    try:
        check_limit(file.seek(0, os.SEEK_END), MAX_IMAGE_BYTES, "bytes")
        if _read(file, len(_JPEG_START)) == _JPEG_START:
            return _decode_jpeg(_read(file), n_planes)
        sizes = _page_sizes(file)
        check_size(*max(sizes, key=math.prod), n_planes * len(sizes))
        return _decode_pages(_read(file), len(sizes))
    except UnusableImageError:
        raise
    except (*_DAMAGE, cv2.error) as error:
        reason = getattr(error, "strerror", None) or str(error).strip()
        raise UnusableImageError(f"unreadable: {reason}") from error


def count_pages(file: File) -> int:
    """0 if the file is no image. Any other fault counts as a page, for the decoder to name."""
    try:
        return len(_page_sizes(io.BytesIO(file.data) if isinstance(file, Upload) else file))
    except OSError:
        return 0
    except _DAMAGE:
        return 1


def to_grey(rgb: np.ndarray) -> np.ndarray:
    """Convert RGB or RGBA, in the last axis, to grey of the same type, as MATLAB's rgb2gray.

    Examples
    --------
    >>> import numpy as np
    >>> to_grey(np.array([[[255, 0, 0], [9, 9, 9]]], np.uint8))
    array([[76,  9]], dtype=uint8)
    """
    if rgb.shape[-1] == 1:
        return rgb[..., 0]
    if rgb.shape[-1] not in (3, 4):
        raise ValueError(f"The last axis must hold RGB or RGBA; got shape {rgb.shape}.")
    if rgb.dtype == np.uint8 and rgb.ndim == 3 and rgb.size:
        return cv2.transform(rgb[..., :3], _MATLAB_LUMA[None])
    grey = rgb[..., :3] @ _MATLAB_LUMA
    return (grey if rgb.dtype.kind == "f" else grey + 0.5).astype(rgb.dtype)


def stack_planes(planes: list[np.ndarray]) -> np.ndarray:
    # Stages would take such a stack for a colour picture, and stop the whole batch.
    if planes[0].shape[-1] <= _MAX_CHANNELS:
        raise UnusableImageError("unreadable: the planes are only a few pixels wide")
    return np.stack(planes)


def _page_sizes(file: str | BinaryIO) -> list[tuple[int, int]]:
    """The size of each page, up to the first that is one too many."""
    from PIL import Image, ImageSequence, UnidentifiedImageError

    try:
        with Image.open(file, formats=FORMATS) as header:
            if header.format != "TIFF":
                return [header.size] * min(getattr(header, "n_frames", 1), MAX_PLANES + 1)
            return [page.size for page in islice(ImageSequence.Iterator(header), MAX_PLANES + 1)]
    except Image.DecompressionBombError as error:
        raise TooLargeError(MAX_PIXELS, "pixels") from error
    except UnidentifiedImageError as error:
        raise OSError("not a JPEG, PNG, BMP, TIFF or WebP image") from error


def _read(file: BinaryIO, size: int = -1) -> bytes:
    file.seek(0)
    return file.read(size)


def _decode_jpeg(data: bytes, n_planes: int) -> np.ndarray:
    height, width, *_ = simplejpeg.decode_jpeg_header(data)
    check_size(height, width, n_planes)
    # Some incubators leave out the end marker. A file that is cut short still fails.
    image = simplejpeg.decode_jpeg(data + _JPEG_END, colorspace="GRAY")[..., 0]
    return _upright(image, data) if b"Exif" in data else image


def _upright(image: np.ndarray, jpeg: bytes) -> np.ndarray:
    from PIL import ExifTags, Image

    with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as header:
        orientation = header.getexif().get(ExifTags.Base.Orientation, 1)
    mirror, turns = _ORIENTATIONS.get(orientation, (0, 0))
    return np.ascontiguousarray(np.rot90(image[:, ::-1] if mirror else image, turns))


def _decode_pages(data: bytes, n_pages: int) -> np.ndarray:
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    _, pages = cv2.imdecodemulti(np.frombuffer(data, np.uint8), flags)
    if len(pages) < n_pages:
        raise ValueError("the file is damaged or cut short")
    if len({page.shape for page in pages}) > 1:
        raise ValueError("its pages differ in size")
    planes = [p if p.ndim == 2 else to_grey(cv2.cvtColor(p, cv2.COLOR_BGR2RGB)) for p in pages]
    return planes[0] if len(planes) == 1 else stack_planes(planes)
