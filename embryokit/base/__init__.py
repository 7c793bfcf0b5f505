"""Base classes for new stages, and the one place where X becomes specimens."""

from ._coercion import as_samples, as_specimens, load_sample, source_of
from ._estimator import SampleEstimator
from ._feature_extractor import FeatureExtractor
from ._image_stage import ImageStage
from ._segmenter import Segmenter

__all__ = [
    "FeatureExtractor",
    "ImageStage",
    "SampleEstimator",
    "Segmenter",
    "as_samples",
    "as_specimens",
    "load_sample",
    "source_of",
]
