"""Simulated data, and loaders for the real sets described under ``datasets/``."""

from ._blastocysts import make_blastocysts
from ._focal_stacks import make_focal_stacks

__all__ = ["make_blastocysts", "make_focal_stacks"]
