"""Readers for images, stacks and label sheets."""

from ._image import decode_image, read_image, to_grey
from ._stack import read_stack

__all__ = ["decode_image", "read_image", "read_stack", "to_grey"]
