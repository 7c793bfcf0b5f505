"""One image file, read by its content."""

import io
import os
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from PIL import ExifTags, Image, UnidentifiedImageError

from ..exceptions import UnusableImageError

FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
_JPEG_START, _JPEG_END = b"\xff\xd8", b"\xff\xd9"
_MOST_PIXELS = 80_000_000
_MATLAB_LUMA = np.array([0.298936021293775, 0.587043074451121, 0.114020904255103])
# EXIF orientation: (mirror left to right first, then quarter turns anticlockwise).
_ORIENTATIONS = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """Read a JPEG, PNG, BMP, TIFF or WebP file as grey pixels, whatever its extension.

    The depth is kept and EXIF rotation is applied.

    Returns
    -------
    ndarray of shape (H, W), or (planes, H, W) for a TIFF with several pages

    Raises
    ------
    UnusableImageError
        If the file is missing, cut short or not an image.
    """
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise UnusableImageError(f"unreadable: {error.strerror}") from error
    return decode_image(data)


def decode_image(data: bytes) -> np.ndarray:
    """As :func:`read_image`, for the bytes of a file."""
    try:
        if data.startswith(_JPEG_START):
            return _decode_jpeg(data)
        with Image.open(io.BytesIO(data), formats=FORMATS) as header:
            check_size(*header.size)
            return _decode_pages(data, getattr(header, "n_frames", 1))
    except UnidentifiedImageError as error:
        raise UnusableImageError("unreadable: not a JPEG, PNG, BMP, TIFF or WebP image") from error
    # Pillow reports a broken chain of TIFF pages as TypeError or SyntaxError.
    except (
        OSError,
        ValueError,
        TypeError,
        SyntaxError,
        cv2.error,
        Image.DecompressionBombError,
    ) as error:
        raise UnusableImageError(f"unreadable: {str(error).strip()}") from error


def is_image(path: Path) -> bool:
    """Whether the file begins as an image of a known format does."""
    try:
        Image.open(path, formats=FORMATS).close()
    except OSError:
        return False
    return True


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
    grey = rgb[..., :3] @ _MATLAB_LUMA
    return (grey if rgb.dtype.kind == "f" else grey + 0.5).astype(rgb.dtype)


def check_size(side: int, other_side: int) -> None:
    if side * other_side > _MOST_PIXELS:
        raise ValueError(f"more than {_MOST_PIXELS:,} pixels")


def _decode_jpeg(data: bytes) -> np.ndarray:
    check_size(*simplejpeg.decode_jpeg_header(data)[:2])
    # Some incubators leave out the end marker. A file that is cut short still fails.
    image = simplejpeg.decode_jpeg(data + _JPEG_END, colorspace="GRAY")[..., 0]
    if b"Exif" not in data:  # Pillow's look at the header costs a sixth of the decoding
        return image
    with Image.open(io.BytesIO(data), formats=["JPEG"]) as header:
        mirror, turns = _ORIENTATIONS.get(
            header.getexif().get(ExifTags.Base.Orientation, 1), (0, 0)
        )
    return np.ascontiguousarray(np.rot90(image[:, ::-1] if mirror else image, turns))


def _decode_pages(data: bytes, n_pages: int) -> np.ndarray:
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    _, pages = cv2.imdecodemulti(np.frombuffer(data, np.uint8), flags)
    if len(pages) < n_pages:
        raise ValueError("the file is damaged or cut short")
    if len({page.shape for page in pages}) > 1:
        raise ValueError("its pages differ in size")
    planes = [page if page.ndim == 2 else to_grey(page[..., 2::-1]) for page in pages]
    return planes[0] if len(planes) == 1 else np.stack(planes)
