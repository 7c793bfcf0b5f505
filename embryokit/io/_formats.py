"""Telling image formats by their first bytes, and naming those that are not read."""

import io
import os
import re
from typing import BinaryIO

from .._status import UNREADABLE
from .._typing import PathLike
from ..exceptions import UnusableImageError
from ._sources import Upload

FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
_SIGNATURES = {
    "JPEG": rb"\xff\xd8",
    "PNG": rb"\x89PNG",
    "BMP": rb"BM.{12}[\x0c-\x7c]\0\0\0",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "WEBP": rb"RIFF....WEBP",
    "ND2": rb"\xda\xce\xbe\x0a",
    "CZI": rb"ZISRAWFILE",
    "LIF": rb"p\0\0\0....\*",
    "HEIC": rb"....ftyp(?:hei[cxms]|hev[cx]|m[is]f1)",
    "AVIF": rb"....ftypavi[fs]",
    "GIF": rb"GIF8[79]a",
    "DICOM": rb".{128}DICM",
}
_SIGNATURE_BYTES = 132
_SIGNATURE = re.compile(
    b"|".join(b"(?P<%b>%b)" % (name.encode(), start) for name, start in _SIGNATURES.items()),
    re.DOTALL,
)
_UNREAD_SUFFIXES = {".heif": "HEIC", ".dcm": "DICOM"} | {
    f".{name.lower()}": name
    for name in ("ND2", "CZI", "LIF", "HEIC", "AVIF", "GIF", "OIB", "OIR", "ZVI", "JP2", "JXL")
}


def open_file(file: PathLike | Upload) -> BinaryIO:
    return io.BytesIO(file.data) if isinstance(file, Upload) else open(file, "rb")


def find_format(stream: BinaryIO, name: str) -> str | None:
    """Return the format that the content shows, or else an unread one that the name does."""
    stream.seek(0)
    if match := _SIGNATURE.match(stream.read(_SIGNATURE_BYTES)):
        return match.lastgroup
    return _UNREAD_SUFFIXES.get(os.path.splitext(name)[1].lower())


def unreadable(reason: str) -> UnusableImageError:
    return UnusableImageError(f"{UNREADABLE}: {reason}")


def unread_status(format: str | None) -> str:
    if format is None:
        return "unreadable: not a JPEG, PNG, BMP, TIFF or WebP image"
    return f"unreadable: {format} files are not read; export the image as TIFF or PNG"
