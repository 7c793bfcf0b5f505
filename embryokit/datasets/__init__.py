"""Simulated data, and loaders for the real sets described under ``datasets/``."""

from ._blastocysts import make_blastocysts
from ._focal_stacks import make_focal_stacks
from ._human_grades import load_human_grades
from ._oocytes import make_oocyte_frames, make_oocytes
from ._real import load_bovine, load_human_blastocysts

__all__ = [
    "load_bovine",
    "load_human_blastocysts",
    "load_human_grades",
    "make_blastocysts",
    "make_focal_stacks",
    "make_oocyte_frames",
    "make_oocytes",
]
