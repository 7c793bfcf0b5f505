"""IVF image analysis as scikit-learn estimators. For research, not clinical decisions."""

import sys

import lazy_loader

from ._public import TopPackage

# Here and in most subpackages, the names in __init__.pyi load on first use, for a quick start.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
sys.modules[__name__].__class__ = TopPackage
