"""IVF image analysis as scikit-learn estimators. For research, not clinical decisions."""

import lazy_loader

# Here and in most subpackages, the names in __init__.pyi load on first use, for a quick start.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
