"""Base classes for new stages, and the one place where X becomes specimens."""

from ._coercion import as_samples, as_specimens, load_sample, source_of
from ._coercion import like_input as like_input
from ._coercion import map_specimens as map_specimens
from ._coercion import reusable as reusable
from ._estimator import SampleEstimator
from ._feature_extractor import FeatureExtractor
from ._image_stage import ImageStage
from ._segmenter import Segmenter
from ._segmenter import segment_with_truth as segment_with_truth
from ._segmenter import true_regions as true_regions
from ._segmenter import truth_and_prediction as truth_and_prediction

# The other names are for the stages of this library.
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
