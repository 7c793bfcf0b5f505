"""Texture from grey-level co-occurrence matrices."""

from collections.abc import Sequence

import numpy as np

from .._typing import Cache
from .._validation import check_option
from ._checks import as_scales
from ._patch import Patch, Recipe, Rings
from ._regions import Region, RegionFeatures
from ._texture.cooccurrence import ANGLES, check_levels, count_pairs
from ._texture.haralick import STATISTICS, summarize


def glcm_features(
    image: np.ndarray,
    mask: np.ndarray | None = None,
    *,
    levels: int = 8,
    distances: int | Sequence[int] = (1,),
    angles: int | Sequence[int] = ANGLES,
    statistics: str = "matlab",
    average_angles: bool = True,
    rings: Rings = 0,
) -> dict[str, float]:
    """Describe a region's texture by the pairs of pixels that lie inside it.

    Parameters
    ----------
    image : ndarray of shape (H, W)
        Grey pixels of any depth.
    mask : ndarray of shape (H, W), optional
        True in the region. By default the whole image.
    levels, distances, angles, statistics, average_angles, rings
        See :class:`GLCMFeatures`.

    Returns
    -------
    dict of str to float

    Examples
    --------
    >>> import numpy as np
    >>> stripes = np.tile(np.uint8([0, 255]), (4, 2))
    >>> found = glcm_features(stripes, angles=(0, 90), average_angles=False)
    >>> found["d1_a0_contrast"], found["d1_a90_contrast"]
    (49.0, 0.0)
    """
    recipe = _recipe(levels, distances, angles, statistics, average_angles, rings)
    return recipe.describe(image, mask)


def _recipe(
    levels: int,
    distances: int | Sequence[int],
    angles: int | Sequence[int],
    statistics: str,
    average_angles: bool,
    rings: Rings,
) -> Recipe:
    check_levels(levels)
    check_option(statistics, "statistics", tuple(STATISTICS))
    steps = as_scales(distances, "distances", whole=True)
    degrees = np.atleast_1d(angles).tolist()
    if not degrees or sum(angle in degrees for angle in ANGLES) < len(degrees):
        raise ValueError(f"angles must be different ones of 0, 45, 90 and 135; got {angles!r}.")
    chosen = np.array([ANGLES.index(angle) for angle in degrees])
    directions = [""] if average_angles else [f"a{angle:g}_" for angle in degrees]
    names = [
        f"d{d}_{a}{name}" for d in steps for a in directions for name in STATISTICS[statistics]
    ]

    def measure(patch: Patch) -> np.ndarray:
        counts = patch.prepend_total(count_pairs(patch, levels, steps)).take(chosen, axis=2)
        values = summarize(counts.reshape(-1, levels, levels), statistics)
        if not average_angles:
            return values
        values = values.reshape(-1, len(chosen), values.shape[1])
        # Only an angle without pairs has no energy, and so nothing but zeros.
        return values.sum(axis=1) / np.maximum(values.any(axis=2).sum(axis=1, keepdims=True), 1)

    return Recipe(names, measure, rings)


class GLCMFeatures(RegionFeatures):
    """Texture statistics of a region's grey-level co-occurrence matrices.

    Parameters
    ----------
    region : str, list of str or None, default="embryo"
        The regions to measure; None is the whole image.
    levels : int, default=8
        How many grey levels to tell apart between black and white, from 2 to 256.
    distances : int or sequence of int, default=(1,)
        Steps between the pixels of a pair. A diagonal step moves one row and one column.
    angles : int or sequence of {0, 45, 90, 135}, default=(0, 45, 90, 135)
        Directions in degrees, anticlockwise from the right.
    statistics : {"matlab", "haralick"}, default="matlab"
        Contrast, correlation, energy and homogeneity by the formulas of MATLAB's
        ``graycoprops``, or Haralick's fourteen.
    average_angles : bool, default=True
        Average each statistic over the angles, since an embryo has no up.
    rings : int or sequence of float, default=0
        Also measure concentric rings, as in :class:`IntensityFeatures`.
    memory : str, path or joblib.Memory, optional
        Where to cache each image's result.
    n_jobs : int, optional
        How many images to measure at once.

    Examples
    --------
    >>> import numpy as np
    >>> extractor = GLCMFeatures(region=None)
    >>> extractor.fit_transform([np.full((8, 8), 90, np.uint8)])
    array([[0., 0., 1., 1.]])
    >>> extractor.get_feature_names_out()[0]
    'glcm_image_d1_contrast'
    """

    _kind = "glcm"

    def __init__(
        self,
        region: Region = "embryo",
        *,
        levels: int = 8,
        distances: int | Sequence[int] = (1,),
        angles: int | Sequence[int] = ANGLES,
        statistics: str = "matlab",
        average_angles: bool = True,
        rings: Rings = 0,
        memory: Cache = None,
        n_jobs: int | None = None,
    ) -> None:
        self.region = region
        self.levels = levels
        self.distances = distances
        self.angles = angles
        self.statistics = statistics
        self.average_angles = average_angles
        self.rings = rings
        self.memory = memory
        self.n_jobs = n_jobs

    def _recipe(self) -> Recipe:
        return _recipe(
            self.levels,
            self.distances,
            self.angles,
            self.statistics,
            self.average_angles,
            self.rings,
        )
