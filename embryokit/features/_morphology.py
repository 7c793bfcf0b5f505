"""What embryologists judge in a blastocyst."""

import math

import cv2
import numpy as np

from .._specimen import RegionMap, Specimen
from .._typing import Cache
from ..base import FeatureExtractor
from ._anatomy.masses import MASS_NAMES, mass_measures
from ._anatomy.pieces import largest_pieces
from ._anatomy.view import RADIUS, View, standard_view
from ._anatomy.wall import WALL_NAMES, wall_measures
from ._anatomy.zones import ZONE_NAMES, zone_measures
from ._regions import labels_of

_SHAPE_NAMES = (
    *("zona_thickness", "zona_unevenness", "cells_elongation", "cells_roughness"),
    *("cavity_area", "te_area", "icm_area"),
    *("icm_thickness", "icm_depth", "icm_solidity", "icm_circularity"),
)
_NAMES = (*_SHAPE_NAMES, *MASS_NAMES, *ZONE_NAMES, *WALL_NAMES)
_COLUMNS = tuple(f"morphology_{name}" for name in _NAMES)
# Keeps the logarithm of a perfect oval's roughness finite.
_ROUGHNESS_FLOOR = 0.002


def morphology_features(image: np.ndarray, regions: RegionMap) -> dict[str, float]:
    """Measure a blastocyst's expansion, zona, ICM, TE and debris. See :class:`MorphologyFeatures`.

    Parameters
    ----------
    image : ndarray of shape (H, W)
        Grey pixels of any depth.
    regions : RegionMap
        From a segmenter.

    Returns
    -------
    dict of str to float

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> specimen = make_blastocysts(1, random_state=0)[0][0]
    >>> 0 < morphology_features(specimen.image, specimen.annotation)["icm_area"] < 1
    True
    """
    values = _morphology(Specimen(image, regions))
    return dict(zip(_NAMES, values.tolist(), strict=True))


class MorphologyFeatures(FeatureExtractor):
    """Expansion, the zona, how compact and distinct the ICM is, debris, and the TE's evenness.

    It follows a segmenter, and brings each embryo to one size and contrast itself. So neither the
    magnification, the exposure, the orientation nor anything around the embryo is a feature.
    The regions ``zona``, ``cavity`` and ``icm`` are used where the segmenter names them.

    Parameters
    ----------
    memory : str, path or joblib.Memory, optional
        Where to cache each image's result.
    n_jobs : int, optional
        How many images to measure at once.

    Examples
    --------
    >>> MorphologyFeatures().get_feature_names_out()[:2].tolist()
    ['morphology_zona_thickness', 'morphology_zona_unevenness']
    """

    def __init__(self, *, memory: Cache = None, n_jobs: int | None = None) -> None:
        self.memory = memory
        self.n_jobs = n_jobs

    def _measure(self, specimen: Specimen) -> np.ndarray:
        return _morphology(specimen)

    def _feature_names(self) -> tuple[str, ...]:
        return _COLUMNS


def _morphology(specimen: Specimen) -> np.ndarray:
    view = standard_view(specimen.image, labels_of(specimen))
    parts = (_shapes, mass_measures, zone_measures, wall_measures)
    return np.concatenate([part(view) for part in parts], axis=None)


def _shapes(view: View) -> list[float]:
    """Return the values of ``_SHAPE_NAMES``."""
    icm = view.regions["icm"].view(np.uint8)
    areas = [np.count_nonzero(view.regions[name]) for name in ("cavity", "te", "icm")]
    return [
        *_mean_and_std(view.zona_thickness),
        _mean_and_std(view.surface.smoothed(2).radii)[1] / RADIUS,
        math.log(view.surface.roughness + _ROUGHNESS_FLOOR),
        *(area / (math.pi * RADIUS**2) for area in areas),
        view.within_icm.max(),
        cv2.mean(view.depth, icm)[0],
        *largest_pieces(icm[None])[1][0],
    ]


def _mean_and_std(values: np.ndarray) -> tuple[float, float]:
    mean, spread = cv2.meanStdDev(values)
    return mean.item(), spread.item()
