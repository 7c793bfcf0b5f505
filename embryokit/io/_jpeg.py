"""JPEG files. Cameras' quirks are accepted, but no file that is cut short."""

import io
import re

import numpy as np
import simplejpeg

from ._limits import check_size

_SCAN, _END = b"\xff\xda", b"\xff\xd9"
# The warnings of libjpeg that concern only the header. Markers 0xd0 to 0xd7 and 0xd9 follow pixels.
_HEADER_QUIRK = re.compile(
    "unknown JFIF revision|Invalid SOS parameters|Unknown Adobe color|bad ICC marker"
    "|extraneous bytes before marker 0x(?!d[0-79])"
)
_PADDING = re.compile(r"(\d+) extraneous bytes before marker 0xd[0-79]")
# Cameras align their data to words of up to this size.
_WORD_BYTES = 8


def decode_jpeg(data: bytes, n_planes: int) -> tuple[np.ndarray, int]:
    """Return the grey pixels and the EXIF orientation."""
    height, width, *_ = simplejpeg.decode_jpeg_header(data, strict=False)
    check_size(height, width, n_planes)
    try:
        # Some incubators leave out the end marker.
        image = simplejpeg.decode_jpeg(data + _END, colorspace="GRAY")[..., 0]
    except ValueError as warning:
        image = _decode_despite(warning, data)
    if b"Exif" not in data:
        return image, 1
    from PIL import ExifTags, Image

    with Image.open(io.BytesIO(data), formats=["JPEG"]) as header:
        return image, header.getexif().get(ExifTags.Base.Orientation, 1)


def _decode_despite(warning: ValueError, data: bytes) -> np.ndarray:
    """Decode a file whose first warning is harmless, or raise."""
    end = data.find(_END, data.rfind(_SCAN))
    body = data if end < 0 else data[:end]
    unpadded = len(body.rstrip(body[-1:]))
    # Bytes that are left over, and are no run of one value, mean that the decoder lost its place.
    extra = _PADDING.search(str(warning))
    is_padding = extra and int(extra[1]) <= len(body) - unpadded + _WORD_BYTES
    if not (is_padding or _HEADER_QUIRK.search(str(warning))):
        raise warning
    # Later warnings are not reported. But only a file that is cut short reads what follows it.
    body = body[: unpadded + _WORD_BYTES]
    image, other = (_decode_leniently(body + tail * 64 + _END) for tail in (b"\x00", b"\xa5"))
    if not np.array_equal(image, other):
        raise ValueError("pixels are missing")
    return image


def _decode_leniently(data: bytes) -> np.ndarray:
    from PIL import Image

    with Image.open(io.BytesIO(data), formats=["JPEG"]) as image:
        image.draft("L", None)
        return np.array(image.convert("L"))
