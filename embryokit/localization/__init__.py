"""Finding the oocytes of a frame, before a Pipeline, in which one sample is one oocyte."""

from ._extract import extract_oocytes, locate_oocytes

__all__ = ["extract_oocytes", "locate_oocytes"]
