"""Whole grading systems, as ordinary scikit-learn pipelines."""

from typing import Any

from sklearn.pipeline import FeatureUnion, Pipeline

from ..classification import (
    AbstainingClassifier,
    GAMLPClassifier,
    GradeClassifier,
    OrdinalClassifier,
)
from ..features import (
    BlastocystFeatures,
    KerasEmbeddingFeatures,
    MorphologyFeatures,
    QualityFeatures,
)
from ..fusion import LaplacianPyramidFuser
from ..preprocessing import EmbryoCropper, ImageStandardizer
from ..segmentation import HoughWatershedSegmenter
from ..selection import VIFSelector


def make_grader(
    *, deep: bool = False, memory: Any = None, n_jobs: int | None = None, random_state: Any = None
) -> Pipeline:
    """The default grader: an ordinal model of what embryologists judge, which can abstain.

    It takes single images and focal stacks, and any grades, Gardner's among them. Neither the
    magnification nor anything around the embryo is a feature. To keep patients apart in its inner
    folds, fit with ``classifier__groups=``; to learn from several raters, ``classifier__votes=``.

    Parameters
    ----------
    deep : bool, default=False
        Add a ResNet-18 embedding to the measurements. Needs the ``deep`` extra.
    memory : str, Path or joblib.Memory, optional
        Where the image stages cache their result for each image.
    n_jobs : int, optional
        How many images each stage works on at once.
    random_state : int or RandomState, optional
        Taken as by the other pipelines. This one is deterministic.

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> specimens, grades = make_blastocysts(12, random_state=0)
    >>> make_grader().fit(specimens, grades).predict_proba(specimens[:2]).shape
    (2, 3)
    """
    shared: dict[str, Any] = {"memory": memory, "n_jobs": n_jobs}
    parts = [("morphology", MorphologyFeatures(**shared)), ("quality", QualityFeatures(**shared))]
    if deep:
        parts.append(("embedding", _embedding(shared)))
    features = FeatureUnion(parts, verbose_feature_names_out=False)
    return Pipeline(
        [
            *_first_steps(shared),
            ("segmenter", HoughWatershedSegmenter(**shared)),
            # As a table, since the classifier knows the columns of quality by name.
            ("features", features.set_output(transform="pandas")),
            ("classifier", AbstainingClassifier(GradeClassifier(OrdinalClassifier()))),
        ]
    )


def _embedding(shared: dict[str, Any]) -> Any:
    return Pipeline(
        [
            ("standardizer", ImageStandardizer(None, region="embryo", **shared)),
            ("cropper", EmbryoCropper(224, margin=0.02, isolate=True, **shared)),
            # From a single view, the model would learn how the operator tends to turn good embryos.
            ("encoder", KerasEmbeddingFeatures("resnet18", rotations=4, **shared)),
        ]
    )


def make_bovine_pipeline(
    *, memory: Any = None, n_jobs: int | None = None, random_state: Any = None
) -> Pipeline:
    """The system of Rocha et al. (2017): 36 variables, VIF selection and GA-chosen networks.

    The parameters are those of :func:`make_grader`, but for ``deep``. To keep patients apart in
    the search, fit with ``classifier__groups=``.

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
