"""Reading images, stacks, exports and label sheets, and writing results."""

from ._annotated import AnnotatedImages, read_annotated
from ._export import Export
from ._files import list_images
from ._image import decode_image, read_image, to_grey
from ._index import index_export, nearest_frames, to_stacks
from ._mask import read_mask
from ._mask_names import parse_regions
from ._mask_pictures import write_mask
from ._matching import MatchedLabels, match_labels
from ._output import write_bytes, write_image, write_table
from ._sheet import read_labels
from ._sources import PackedImage, Stack
from ._stack import read_stack

__all__ = [
    "AnnotatedImages",
    "Export",
    "MatchedLabels",
    "PackedImage",
    "Stack",
    "decode_image",
    "index_export",
    "list_images",
    "match_labels",
    "nearest_frames",
    "parse_regions",
    "read_annotated",
    "read_image",
    "read_labels",
    "read_mask",
    "read_stack",
    "to_grey",
    "to_stacks",
    "write_bytes",
    "write_image",
    "write_mask",
    "write_table",
]
