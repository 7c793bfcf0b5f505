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
_ASCII = bytes(range(128))
# A progressive file's last scan of the first channel: up to coefficient 63, down to bit 0.
_PROGRESSIVE = re.compile(rb"\xff\xc2\x00[\x0b\x11\x14]\x08")
_FINAL_SCAN = rb"\xff\xda\x00\x08\x01%s..\x3f[\x00\x10]"


def decode_jpeg(data: bytes, n_planes: int) -> tuple[np.ndarray, int]:
    """Return the grey pixels and the EXIF orientation."""
    height, width, *_ = simplejpeg.decode_jpeg_header(data, strict=False)
    check_size(height, width, n_planes)
    try:
        # Some incubators leave out the end marker.
        image = simplejpeg.decode_jpeg(data + _END, colorspace="GRAY")[..., 0]
    except ValueError as warning:
        image = _decode_despite(warning, data)
    if not data.endswith(_END):
        _check_has_final_scan(data)
    if b"Exif" not in data:
        return image, 1
    from PIL import ExifTags, Image

    with Image.open(io.BytesIO(data), formats=["JPEG"]) as header:
        return image, header.getexif().get(ExifTags.Base.Orientation, 1)


def _check_has_final_scan(data: bytes) -> None:
    """Raise if a progressive file ends between two scans, of which the decoder says nothing."""
    frame = _PROGRESSIVE.search(data)
    if frame and _END not in data[frame.end() :]:
        channel = re.escape(data[frame.start() + 10 :][:1])
        if not re.search(_FINAL_SCAN % channel, data[frame.end() :], re.DOTALL):
            raise ValueError("pixels are missing")


def _decode_despite(warning: ValueError, data: bytes) -> np.ndarray:
    """Decode a file whose first warning is harmless, or raise."""
    end = data.find(_END, data.rfind(_SCAN))
    body = data if end < 0 else data[:end]
    # Left-over bytes that look like compressed pixels mean that the decoder lost its place.
    # Those of one or two values do not, nor do text and other bytes that all lack the top bit.
    extra = _PADDING.search(str(warning))
    unpadded = len(body.rstrip(body[-2:]))
    if extra and int(extra[1]) > len(body) - unpadded + _WORD_BYTES:
        unpadded = min(len(body) - int(extra[1]), len(body.rstrip(_ASCII)) + _WORD_BYTES)
        if not body[unpadded:].isascii():
            raise warning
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
