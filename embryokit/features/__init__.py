"""Named measurements of regions, each as an estimator and as a function on one image."""

from .._storage import publish
from ._blastocyst import BlastocystFeatures, blastocyst_features
from ._cooccurrence import cooccurrence_matrix
from ._embedding import KerasEmbeddingFeatures
from ._gabor import GaborFeatures, gabor_features
from ._geometry import GeometryFeatures, geometry_features
from ._glcm import GLCMFeatures, glcm_features
from ._haar import HaarTextureFeatures, haar_texture_features
from ._haralick import cooccurrence_statistics
from ._intensity import IntensityFeatures, intensity_features
from ._lbp import LBPFeatures, lbp_features
from ._morphology import MorphologyFeatures, morphology_features
from ._oocyte import OocyteFeatures, oocyte_features, oocyte_maturity
from ._quality import QualityFeatures, quality_features

__all__ = [
    "BlastocystFeatures",
    "GLCMFeatures",
    "GaborFeatures",
    "GeometryFeatures",
    "HaarTextureFeatures",
    "IntensityFeatures",
    "KerasEmbeddingFeatures",
    "LBPFeatures",
    "MorphologyFeatures",
    "OocyteFeatures",
    "QualityFeatures",
    "blastocyst_features",
    "cooccurrence_matrix",
    "cooccurrence_statistics",
    "gabor_features",
    "geometry_features",
    "glcm_features",
    "haar_texture_features",
    "intensity_features",
    "lbp_features",
    "morphology_features",
    "oocyte_features",
    "oocyte_maturity",
    "quality_features",
]
publish(__name__)
