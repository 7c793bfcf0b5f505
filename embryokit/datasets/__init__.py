"""Simulated data, and loaders for the real sets described under ``datasets/``."""

from ._blastocysts import make_blastocysts
from ._focal_stacks import make_focal_stacks
from ._real import load_bovine, load_human_blastocysts

__all__ = ["load_bovine", "load_human_blastocysts", "make_blastocysts", "make_focal_stacks"]
