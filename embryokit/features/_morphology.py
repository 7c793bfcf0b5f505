"""What embryologists judge in a blastocyst."""

import math
from functools import cache
from typing import Any

import cv2
import numpy as np

from .._arrays._polar import Outline
from .._specimen import RegionMap, Specimen
from ..base import FeatureExtractor
from ._masses import mass_measures, piece_shape
from ._regions import labels_of
from ._view import (
    N_ANGLES,
    RADIUS,
    View,
    blur,
    distance_within,
    largest_piece,
    named,
    standard_view,
)
from ._zones import zone_measures

# Per cent of the cells' radius.
_RINGS = (70, 80, 86, 90, 94, 97, 100, 103)
_BANDS = {"lining": (60, 68, 76), "te": (82, 86, 90), "surface": (93, 96, 99)}
# The fewest repeats per turn in each band of frequencies.
_REPEATS = (1, 3, 6, 12, 24)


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
    view = standard_view(image, labels_of(Specimen(image, regions)))
    measures = _shapes(view) | mass_measures(view) | zone_measures(view) | _wall(view)
    return {name: float(value) for name, value in measures.items()}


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

    def __init__(self, *, memory: Any = None, n_jobs: int | None = None) -> None:
        self.memory = memory
        self.n_jobs = n_jobs

    def _measure(self, specimen: Specimen) -> np.ndarray:
        return np.array(list(morphology_features(specimen.image, labels_of(specimen)).values()))

    def _feature_names(self) -> tuple[str, ...]:
        return _names()


@cache
def _names() -> tuple[str, ...]:
    disc = Outline(np.array([20, 20]), np.full(32, 16.0)).mask((40, 40))
    measures = morphology_features(disc, RegionMap(disc, ["background", "embryo"]))
    return tuple(f"morphology_{name}" for name in measures)


def _shapes(view: View) -> dict[str, Any]:
    icm, area = view.region("icm"), math.pi * RADIUS**2
    shape = piece_shape(largest_piece(icm))
    return {
        "zona_thickness": view.zona_thickness.mean(),
        "zona_unevenness": view.zona_thickness.std(),
        "cells_elongation": view.surface.smoothed(2).radii.std() / RADIUS,
        "cells_roughness": math.log(view.surface.roughness + 0.002),
        "cavity_area": np.count_nonzero(view.region("cavity")) / area,
        "te_area": np.count_nonzero(view.region("te")) / area,
        "icm_area": np.count_nonzero(icm) / area,
        "icm_thickness": distance_within(icm).max(),
        "icm_depth": cv2.mean(view.depth, icm.view(np.uint8))[0],
        "icm_solidity": shape["solidity"],
        "icm_circularity": shape["circularity"],
    }


def _wall(view: View) -> dict[str, float]:
    """The wall's profile from the cavity to the zona, and how it varies on the way round."""
    surface, image = view.surface.resized(2), blur(view.fine, 0.8)
    grain = np.log(blur(cv2.absdiff(view.fine, image), 3) + 0.01)
    columns: dict[str, np.ndarray] = {}
    for name, values in (("shade", view.fine), ("grain", grain)):
        rings = np.sort(surface.unroll(values, np.array(_RINGS, np.float32) / 100), axis=0)
        low, middle, high = rings[[N_ANGLES // 5, N_ANGLES // 2, -N_ANGLES // 5]]
        columns |= {name: middle, f"{name}_range": high - low}

    rings = surface.unroll(image, np.array([*_BANDS.values()], np.float32).ravel() / 100)
    power = np.abs(np.fft.rfft(rings, axis=0) / N_ANGLES) ** 2
    in_bands = np.add.reduceat(power, _REPEATS).reshape(len(_REPEATS), len(_BANDS), -1).mean(axis=2)
    ripples = {f"ripple{n}": np.log(p + 1e-6) / 2 for n, p in zip(_REPEATS, in_bands, strict=True)}
    return named("ring{}_{}", _RINGS, columns) | named("{}_{}", list(_BANDS), ripples)
