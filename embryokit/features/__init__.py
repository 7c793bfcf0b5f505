"""Named measurements of regions, each as an estimator and as a function on one image."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
