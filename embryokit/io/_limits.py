"""Limits on what is read. Each is checked on a file's size or header, before decoding."""

import os

from .._typing import PathLike
from ..exceptions import UnusableImageError

MAX_PIXELS = 80_000_000
MAX_PLANES = 500
MAX_STACK_PIXELS = 400_000_000
MAX_FRAMES = 100_000
MAX_IMAGE_BYTES = 1_000_000_000
MAX_ROW_BYTES = 100_000_000
MAX_MASK_BYTES = 250_000_000
MAX_SHEET_BYTES = 200_000_000
MAX_SHEET_CELLS = 20_000_000


class TooLargeError(UnusableImageError):
    """A file exceeds a limit. An image gets this as its status; a mask or a sheet ends the work."""

    def __init__(self, limit: int, things: str) -> None:
        super().__init__(limit, things)

    def __str__(self) -> str:
        return "unreadable: more than {:,} {}".format(*self.args)


def check_limit(count: float, limit: int, things: str) -> None:
    if count > limit:
        raise TooLargeError(limit, things)


def check_size(side: int, other_side: int, n_planes: int = 1) -> None:
    """Refuse a plane of this size, or a stack of ``n_planes`` such."""
    check_limit(side * other_side, MAX_PIXELS, "pixels")
    check_limit(n_planes, MAX_PLANES, "planes")
    check_limit(side * other_side * n_planes, MAX_STACK_PIXELS, "pixels in all planes")


def read_at_most(path: PathLike, limit: int) -> bytes:
    with open(path, "rb") as file:
        check_limit(os.fstat(file.fileno()).st_size, limit, "bytes")
        return file.read()
