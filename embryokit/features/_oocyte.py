"""The 24 features of the oocyte paper, and maturity as the regions show it."""

import math

import cv2
import numpy as np

from .._detection.oocyte.regions import oocyte_regions
from .._specimen import RegionMap, Specimen
from .._typing import Cache
from ..base import FeatureExtractor
from ._anatomy.oocyte_parts import OocyteParts, fit_ellipse
from ._haar import haar_texture_features
from ._intensity import intensity_features

_SHAPE = ("mean_axis", "eccentricity", "compactness")
_BANDS = ("a3", *(f"{band}{level}" for level in (3, 2, 1) for band in "hvd"))
_GEOMETRY = (
    *(f"{region}_{measure}" for region in ("cytoplasm", "zona") for measure in _SHAPE),
    *("misalignment", "area_ratio", "polar_body_count", "polar_body_area", "cumulus_area"),
)
_TEXTURE = (*(f"haar_{band}" for band in _BANDS), "grey_mean", "grey_variance", "grey_entropy")


def oocyte_features(image: np.ndarray, regions: RegionMap) -> dict[str, float]:
    """Measure one oocyte's 11 geometric and 13 texture features. See :class:`OocyteFeatures`.

    Examples
    --------
    >>> from embryokit.datasets import make_oocytes
    >>> oocyte = make_oocytes(1, random_state=0)[0][0]
    >>> oocyte_features(oocyte.image, oocyte.annotation)["polar_body_count"]
    1.0
    """
    if np.shape(image) != regions.mask.shape:
        raise ValueError(f"The mask has shape {regions.mask.shape}, the image {np.shape(image)}.")
    oocyte = OocyteParts(regions)
    zona, zona_border = oocyte.zona()
    inner, outer = fit_ellipse(oocyte.border), fit_ellipse(zona_border)
    zona_area, bodies = cv2.countNonZero(zona), oocyte.polar_bodies()
    geometry: list[float] = [
        *inner.describe(oocyte.area),
        *outer.describe(zona_area),
        math.dist(inner.centre, outer.centre),
        oocyte.area / zona_area,
        len(bodies),
        sum(bodies),
        cv2.countNonZero(oocyte.region("cumulus")),
    ]
    greys = intensity_features(image, oocyte.cytoplasm)
    energies = haar_texture_features(image, oocyte.cytoplasm).values()
    values = [*geometry, *energies, greys["mean"], greys["std"] ** 2, greys["entropy"]]
    return dict(zip(_GEOMETRY + _TEXTURE, map(float, values), strict=True))


def oocyte_maturity(regions: RegionMap) -> str:
    """Read an oocyte's meiotic stage off its regions.

    Returns
    -------
    str
        ``"GV"`` if there is a germinal vesicle, else ``"MII"`` if there is a polar body, else
        ``"MI"``. Regions that cannot name a germinal vesicle, such as the coarse ones, give
        ``"MI or GV"`` in place of the last. A polar body that is out of view is not seen.

    Examples
    --------
    >>> from embryokit.datasets import make_oocytes
    >>> oocyte_maturity(make_oocytes(1, random_state=0)[0][0].annotation)
    'MII'
    """
    oocyte = OocyteParts(regions)
    knows_vesicles = "germinal_vesicle" in regions.names
    if knows_vesicles:
        vesicle = regions.region("germinal_vesicle") & (oocyte.cytoplasm > 0)
        if np.count_nonzero(vesicle) >= oocyte.min_area:
            return "GV"
    if oocyte.polar_bodies():
        return "MII"
    return "MI" if knows_vesicles else "MI or GV"


class OocyteFeatures(FeatureExtractor):
    """The 24 features by which the oocyte paper judges developmental potential.

    Eleven are geometric, in pixels: the mean semi-axis, eccentricity and compactness of ellipses
    fitted to the cytoplasm and to the zona's outer face, the distance between their centres, the
    ratio of the areas that they enclose, the number and area of polar bodies, and the area of
    cumulus. Thirteen describe the cytoplasm's texture: ten energies of a three-level undecimated
    Haar transform, and the mean, variance and entropy of its grey levels.

    Only the largest cytoplasm and its own zona are measured. A polar body counts from 500 pixels
    in the paper's 416×416 crop, and from the same share of the cytoplasm (1.1%) in any other. An
    absent polar body has an area of zero.

    The regions are the specimen's ``labels``, in either oocyte scheme. Without labels they are
    found as by :class:`~embryokit.segmentation.OocyteSegmenter`.

    Parameters
    ----------
    memory : str, path or joblib.Memory, optional
        Where to cache each image's result.
    n_jobs : int, optional
        How many images to measure at once.

    Examples
    --------
    >>> from embryokit.datasets import make_oocytes
    >>> OocyteFeatures().fit_transform(make_oocytes(2, random_state=0)[0]).shape
    (2, 24)
    """

    def __init__(self, *, memory: Cache = None, n_jobs: int | None = None) -> None:
        self.memory = memory
        self.n_jobs = n_jobs

    def _measure(self, specimen: Specimen) -> np.ndarray:
        regions = specimen.labels or oocyte_regions(specimen.image)
        return np.array(list(oocyte_features(specimen.image, regions).values()))

    def _feature_names(self) -> list[str]:
        return [f"oocyte_{name}" for name in _GEOMETRY + _TEXTURE]
