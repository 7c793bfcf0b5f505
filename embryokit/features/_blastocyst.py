"""The 36 variables of the bovine grading paper."""

import math
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from .._imaging.basins import BASIN_MARGIN, label_basins, largest_label
from .._imaging.circles import Circle, find_circles, find_edges, otsu_level
from .._imaging.masks import box_of
from .._specimen import RegionMap, Specimen
from .._typing import Cache
from ..base import FeatureExtractor
from ._anatomy.published_circle import published_circle
from ._arithmetic import divide_or_zero
from ._geometry import geometry_features
from ._glcm import glcm_features
from ._intensity import intensity_features
from ._patch import as_pixels, cut_patch
from ._regions import labels_of
from ._texture.haralick import STATISTICS

_TEXTURE = STATISTICS["matlab"]
_GREY_MEASURES = ("deviation", "mean_grey", "mode", "dark", "mean_count", "bright")
# Dark and light circles: their radii, and whether they are bright.
_SPOTS = {
    "dc1": ((4, 8), False),
    "lc1": ((4, 8), True),
    "dc2": ((9, 15), False),
    "lc2": ((9, 15), True),
}
_NAMES = (
    *(f"{name}_{region}" for region in ("rr", "te") for name in _TEXTURE),
    *(f"{prefix}{spot}" for spot in _SPOTS for prefix in ("", "mean_")),
    *("radius_er", "sum_er", "mean_grey_er"),
    *(f"{name}_{region}" for region in ("rr", "te") for name in _GREY_MEASURES),
    *("wsn", "area_icm", "convex_icm", "eccen_icm", "mean_icm"),
)

# The `Sensitivity` of MATLAB's imfindcircles.
_SPOT_SENSITIVITY = 0.935
# In pixels: ER is this much wider than the circle, and RR this much narrower than ER.
_EXPANSION = 5
_TE_WIDTH = 45


def blastocyst_features(
    image: np.ndarray, regions: np.ndarray | RegionMap, *, mask_only: bool = False
) -> dict[str, float]:
    """Compute the 36 variables of Rocha et al. (2017).

    Parameters
    ----------
    image : ndarray of shape (H, W)
        Grey pixels of any depth.
    regions : bool ndarray of shape (H, W) or RegionMap
        Where the embryo is. With ``mask_only``, a RegionMap with te, cavity and icm.
    mask_only : bool, default=False
        See :class:`BlastocystFeatures`.

    Returns
    -------
    dict of str to float
        In the order of the published table.

    Examples
    --------
    >>> import numpy as np
    >>> embryo = np.hypot(*np.ogrid[-240:240, -320:320]) < 130
    >>> found = blastocyst_features(np.where(embryo, 100, 200).astype(np.uint8), embryo)
    >>> len(found), found["mode_rr"]
    (36, 100.0)
    """
    if not isinstance(regions, RegionMap):
        regions = RegionMap(np.asarray(regions, bool), ("background", "embryo"))
    embryo = regions.region("embryo")
    image = as_pixels(image, embryo)
    if not embryo.any():
        return dict.fromkeys(_NAMES, 0.0)
    found = _measure_regions(image, regions) if mask_only else _measure_as_published(image, embryo)
    return {name: float(found[name]) for name in _NAMES}


def _measure_as_published(image: np.ndarray, embryo: np.ndarray) -> dict[str, Any]:
    image, circle, zoom = published_circle(image, embryo)
    radius = round(circle.radius) + _EXPANSION
    er = _disc(image.shape, circle._replace(radius=radius))
    rr = _disc(image.shape, circle._replace(radius=radius - _TE_WIDTH))
    er_box, rr_box = box_of(er)[0], box_of(rr)[0]
    # Where the frame cuts the disc, the published radius is half of what is left of its height,
    # and the TE ends there.
    rows = er_box[0]
    outer = Circle(
        (rows.start + rows.stop - 1) / 2, circle.column, (rows.stop - rows.start + 1) / 2
    )
    te = er & _disc(image.shape, outer) & ~rr
    er_crop, rr_crop, te_crop = (image * er)[er_box], (image * rr)[rr_box], (image * te)[er_box]
    basins = label_basins(image, er)
    padded_area = math.prod(side + 2 * BASIN_MARGIN for side in er_crop.shape)
    return {
        **_texture_and_greys("rr", rr_crop, None),
        # The published shares of the TE are counts over the size of the inner crop.
        **_texture_and_greys("te", te_crop, None, share_scale=te_crop.size / rr_crop.size),
        **_spots(rr_crop, None),
        "radius_er": (outer.radius - _EXPANSION) / zoom + _EXPANSION,
        "sum_er": _count_dark(image[er]) / (math.pi * radius**2),
        "mean_grey_er": er_crop.mean(),
        **_basins_and_icm(image, basins, largest_label(basins), padded_area),
    }


def _measure_regions(image: np.ndarray, regions: RegionMap) -> dict[str, Any]:
    embryo, te, cavity, icm = map(regions.region, ("embryo", "te", "cavity", "icm"))
    inner = cut_patch(image, cavity | icm)
    greys = image[embryo]
    return {
        **_texture_and_greys("rr", image, cavity | icm),
        **_texture_and_greys("te", image, te),
        **_spots(inner.pixels, inner.zones > 0, voters=inner.interior(3) > 0),
        "radius_er": math.sqrt(len(greys) / math.pi),
        "sum_er": _count_dark(greys) / len(greys),
        "mean_grey_er": greys.mean(),
        **_basins_and_icm(image, label_basins(image, embryo), icm, len(greys)),
    }


def _texture_and_greys(
    region: str, image: np.ndarray, mask: np.ndarray | None, share_scale: float = 1
) -> dict[str, float]:
    texture, greys = glcm_features(image, mask, angles=0), intensity_features(image, mask)
    found = {
        **{name: texture[f"d1_{name}"] for name in _TEXTURE},
        "deviation": greys["std"],
        "mean_grey": greys["mean"],
        # Without a mask, the commonest grey would always be the zeros in the corners.
        "mode": (intensity_features(image, image > 0) if mask is None else greys)["mode"],
        "dark": greys["dark"] * share_scale,
        "mean_count": greys["near_mean"] * share_scale,
        "bright": greys["bright"] * share_scale,
    }
    return {f"{name}_{region}": value for name, value in found.items()}


def _spots(
    image: np.ndarray, mask: np.ndarray | None, voters: np.ndarray | None = None
) -> dict[str, float]:
    found: dict[str, float] = {}
    edges, box = find_edges(image, voters), np.s_[0 : image.shape[0], 0 : image.shape[1]]
    for name, (radii, bright) in _SPOTS.items():
        spots = find_circles(edges, box, radii, bright=bright, sensitivity=_SPOT_SENSITIVITY)
        discs = (_disc(image.shape, spot) & (True if mask is None else mask) for spot in spots)
        means = [image[disc].mean() for disc in discs if disc.any()]
        found[name], found[f"mean_{name}"] = len(means), sum(means) / max(len(means), 1)
    return found


def _basins_and_icm(
    image: np.ndarray, basins: np.ndarray, icm: np.ndarray, whole_area: int
) -> dict[str, Any]:
    shape = geometry_features(icm)
    return {
        "wsn": np.count_nonzero(np.bincount(basins.ravel())[1:]),
        "area_icm": shape["area"] / whole_area,
        "convex_icm": shape["convex_area"] / whole_area,
        "eccen_icm": shape["eccentricity"],
        "mean_icm": divide_or_zero(image[icm].sum(), shape["area"]),
    }


def _count_dark(greys: np.ndarray) -> int:
    return int(np.count_nonzero(greys <= otsu_level(greys)))


def _disc(shape: tuple[int, ...], circle: Circle) -> np.ndarray:
    rows = (np.arange(shape[0]) - round(circle.row)) ** 2
    columns = (np.arange(shape[1]) - round(circle.column)) ** 2
    return columns < (round(circle.radius) ** 2 - rows)[:, None]


class BlastocystFeatures(FeatureExtractor):
    """The 36 variables that Rocha et al. (2017) grade bovine blastocysts by.

    The columns have the names and order of the published table. They describe a disc around the
    embryo (ER), a disc 45 pixels smaller (RR), the ring between the two (TE) and the ICM. Grey
    levels are measured as given, so put an ``ImageStandardizer`` first.

    Parameters
    ----------
    mask_only : bool, default=False
        By default as published: each region is a square crop whose zero-filled corners count,
        the ICM is the largest watershed basin, and pixels are those of a frame 640 wide. If
        True, measure only the pixels of a segmenter's regions, at the image's own scale: the
        embryo as ER, the cavity and ICM as RR, the TE, and the ICM.
    memory : str, path or joblib.Memory, optional
        Where to cache each image's result.
    n_jobs : int, optional
        How many images to measure at once.

    References
    ----------
    Rocha et al. (2017), data set doi:10.6084/m9.figshare.c.3825241.

    Examples
    --------
    >>> BlastocystFeatures().get_feature_names_out()[[0, 16, 35]].tolist()
    ['contrast_rr', 'radius_er', 'mean_icm']
    """

    def __init__(
        self, *, mask_only: bool = False, memory: Cache = None, n_jobs: int | None = None
    ) -> None:
        self.mask_only = mask_only
        self.memory = memory
        self.n_jobs = n_jobs

    def _check_params(self) -> None:
        check_scalar(self.mask_only, "mask_only", (bool, np.bool_))

    def _feature_names(self) -> tuple[str, ...]:
        return _NAMES

    def _measure(self, specimen: Specimen) -> np.ndarray:
        if self.mask_only:
            specimen.region("te")  # without labels, this raises the error that says what to do
        found = blastocyst_features(specimen.image, labels_of(specimen), mask_only=self.mask_only)
        return np.array(list(found.values()))
