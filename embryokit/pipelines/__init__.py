"""Ready-made systems, and stored models."""

from ._graders import make_bovine_pipeline, make_grader
from ._storage import load_model, save_model

__all__ = ["load_model", "make_bovine_pipeline", "make_grader", "save_model"]
