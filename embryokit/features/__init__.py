"""Named measurements of regions, each as an estimator and as a function on one image."""

from .._storage import publish
from ._blastocyst import BlastocystFeatures, blastocyst_features
from ._cooccurrence import cooccurrence_matrix
from ._geometry import GeometryFeatures, geometry_features
from ._glcm import GLCMFeatures, glcm_features
from ._haar import HaarTextureFeatures, haar_texture_features
from ._haralick import cooccurrence_statistics
from ._intensity import IntensityFeatures, intensity_features
from ._lbp import LBPFeatures, lbp_features

__all__ = [
    "BlastocystFeatures",
    "GLCMFeatures",
    "GeometryFeatures",
    "HaarTextureFeatures",
    "IntensityFeatures",
    "LBPFeatures",
    "blastocyst_features",
    "cooccurrence_matrix",
    "cooccurrence_statistics",
    "geometry_features",
    "glcm_features",
    "haar_texture_features",
    "intensity_features",
    "lbp_features",
]
publish(__name__)
