"""IVF image analysis as scikit-learn estimators. For research, not clinical decisions."""

import lazy_loader

# Names load on first use (see __init__.pyi), so that `embryokit --help` answers at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
