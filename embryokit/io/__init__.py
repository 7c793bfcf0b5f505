"""Reading images, stacks and label sheets, and writing results."""

from ._files import list_images
from ._image import decode_image, read_image, to_grey
from ._matching import MatchedLabels, match_labels
from ._output import write_bytes, write_image, write_table
from ._sheet import read_labels
from ._stack import read_stack

__all__ = [
    "MatchedLabels",
    "decode_image",
    "list_images",
    "match_labels",
    "read_image",
    "read_labels",
    "read_stack",
    "to_grey",
    "write_bytes",
    "write_image",
    "write_table",
]
