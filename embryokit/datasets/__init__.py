"""Simulated data, and loaders for the real sets described under ``datasets/``."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
