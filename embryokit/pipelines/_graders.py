"""Whole grading systems, as ordinary scikit-learn pipelines."""

from typing import Any

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler

from .._specimen import BLASTOCYST_REGIONS
from ..classification import GAMLPClassifier
from ..features import (
    BlastocystFeatures,
    GeometryFeatures,
    GLCMFeatures,
    HaarTextureFeatures,
    IntensityFeatures,
)
from ..fusion import LaplacianPyramidFuser
from ..preprocessing import EmbryoCropper, ImageStandardizer
from ..segmentation import HoughWatershedSegmenter
from ..selection import VIFSelector


def make_grader(
    *, memory: Any = None, n_jobs: int | None = None, random_state: Any = None
) -> Pipeline:
    """The default grader: a regularised linear model on measurements of each region.

    Every embryo is brought to one size and contrast first, so neither the magnification nor
    anything around the embryo is a feature. It takes single images and focal stacks.

    Parameters
    ----------
    memory : str, Path or joblib.Memory, optional
        Where the image stages cache their result for each image.
    n_jobs : int, optional
        How many images each stage works on at once.
    random_state : int or RandomState, optional
        For the classifier. The present one is deterministic.

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> specimens, grades = make_blastocysts(12, random_state=0)
    >>> make_grader().fit(specimens, grades).predict_proba(specimens[:2]).shape
    (2, 3)
    """
    shared = {"memory": memory, "n_jobs": n_jobs}
    parts = BLASTOCYST_REGIONS[1:]
    features = [
        ("intensity", IntensityFeatures(parts, **shared)),
        ("glcm", GLCMFeatures(parts, levels=16, distances=(1, 4), **shared)),
        ("haar", HaarTextureFeatures(parts, levels=4, average_angles=True, **shared)),
        ("geometry", GeometryFeatures(parts, units="px", **shared)),
    ]
    return Pipeline(
        [
            *_first_steps(shared),
            ("segmenter", HoughWatershedSegmenter(**shared)),
            ("standardizer", ImageStandardizer(None, region="embryo", **shared)),
            ("cropper", EmbryoCropper(192, margin=0.02, **shared)),
            ("features", FeatureUnion(features, verbose_feature_names_out=False)),
            # Ranks, so that one wild measurement cannot decide a grade.
            ("ranker", QuantileTransformer(n_quantiles=10, subsample=None)),
            ("scaler", StandardScaler()),
            ("classifier", LogisticRegression(C=0.03, max_iter=1000, random_state=random_state)),
        ]
    )


def make_bovine_pipeline(
    *, memory: Any = None, n_jobs: int | None = None, random_state: Any = None
) -> Pipeline:
    """The system of Rocha et al. (2017): 36 variables, VIF selection and GA-chosen networks.

    The parameters are those of :func:`make_grader`. To keep patients apart in the search, fit
    with ``classifier__groups=``.

    Examples
    --------
    >>> list(make_bovine_pipeline().named_steps)
    ['fuser', 'depth', 'standardizer', 'segmenter', 'features', 'selector', 'classifier']
    """
    shared = {"memory": memory, "n_jobs": n_jobs}
    return Pipeline(
        [
            *_first_steps(shared),
            ("standardizer", ImageStandardizer(640, floor=10, aspect=4 / 3, **shared)),
            ("segmenter", HoughWatershedSegmenter(icm="largest_basin", **shared)),
            ("features", BlastocystFeatures(**shared)),
            ("selector", VIFSelector()),
            ("classifier", GAMLPClassifier("bovine", n_jobs=n_jobs, random_state=random_state)),
        ]
    )


def _first_steps(shared: dict[str, Any]) -> list[tuple[str, Any]]:
    """One 8-bit image for each embryo, so that a file's depth cannot change its grade."""
    return [
        ("fuser", LaplacianPyramidFuser(**shared)),
        ("depth", ImageStandardizer(None, saturation=None)),
    ]
