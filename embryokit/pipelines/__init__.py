"""Ready-made systems, and stored models."""

from ._gardner import make_gardner_pipeline
from ._graders import make_bovine_pipeline, make_grader
from ._oocyte import make_oocyte_pipeline
from ._storage import load_model, save_model

__all__ = [
    "load_model",
    "make_bovine_pipeline",
    "make_gardner_pipeline",
    "make_grader",
    "make_oocyte_pipeline",
    "save_model",
]
