"""What a training run leaves behind: the model, its figures and a page to read."""

from ._html import render_report
from ._run import save_comparison, save_segmentations, save_training

__all__ = ["render_report", "save_comparison", "save_segmentations", "save_training"]
