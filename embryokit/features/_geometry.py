"""Size and shape."""

import math
from typing import Any, Self

import cv2
import numpy as np

from .._imaging.masks import crop_mask
from .._typing import Cache, Images, Targets
from .._validation import check_option
from ..base import as_samples, reusable
from ..exceptions import UnusableImageError
from ._arithmetic import divide_or_zero
from ._patch import Patch, Recipe
from ._regions import Region, RegionFeatures

_MEASURES = (
    *("area", "convex_area", "perimeter", "diameter", "major_axis", "minor_axis", "thickness"),
    *("eccentricity", "solidity", "circularity", "pieces"),
)


def geometry_features(mask: np.ndarray, *, um_per_pixel: float | None = None) -> dict[str, float]:
    """Describe the size and shape of a region, all its pieces together.

    Parameters
    ----------
    mask : ndarray of shape (H, W)
        True in the region.
    um_per_pixel : float, optional
        The side of a pixel in micrometres. Without it, lengths and areas are in pixels.

    Returns
    -------
    dict of str to float

    Examples
    --------
    >>> import numpy as np
    >>> found = geometry_features(np.ones((2, 4), bool), um_per_pixel=0.5)
    >>> found["area"], round(found["eccentricity"], 4)
    (2.0, 0.866)
    """
    if np.ndim(mask) != 2 or np.size(mask) == 0:
        raise ValueError(f"A mask is an array (H, W); got shape {np.shape(mask)}.")
    if um_per_pixel is not None and not um_per_pixel > 0:
        raise ValueError(f"um_per_pixel must be positive; got {um_per_pixel}.")
    inside = crop_mask(mask)[1]
    return dict(zip(_MEASURES, _measure(inside, um_per_pixel or 1.0).tolist(), strict=True))


def _measure(inside: np.ndarray, pixel: float) -> np.ndarray:
    inside = cv2.copyMakeBorder(inside, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    moments = cv2.moments(inside, binaryImage=True)
    area = moments["m00"] * pixel**2
    perimeter = _crofton_perimeter(inside) * pixel
    major, minor = _axes(moments) * pixel
    outlines = _outlines(inside)
    convex_area = _pixels_in_hull(outlines) * pixel**2
    measures = {
        "area": area,
        "convex_area": convex_area,
        "perimeter": perimeter,
        "diameter": 2 * math.sqrt(area / math.pi),
        "major_axis": major,
        "minor_axis": minor,
        "thickness": divide_or_zero(2 * area, perimeter),
        "eccentricity": np.sqrt(divide_or_zero(major**2 - minor**2, major**2)),
        "solidity": divide_or_zero(area, convex_area),
        # The perimeter of a few pixels is too rough to keep this below 1.
        "circularity": min(float(divide_or_zero(4 * math.pi * area, perimeter**2)), 1),
        "pieces": len(outlines),
    }
    return np.array([measures[name] for name in _MEASURES], np.float64)


def _crofton_perimeter(inside: np.ndarray) -> float:
    """Estimate the perimeter from how often lines in four directions cross the edge."""
    straight = np.count_nonzero(inside[1:] != inside[:-1])
    straight += np.count_nonzero(inside[:, 1:] != inside[:, :-1])
    diagonal = np.count_nonzero(inside[1:, 1:] != inside[:-1, :-1])
    diagonal += np.count_nonzero(inside[1:, :-1] != inside[:-1, 1:])
    return math.pi / 8 * float(straight + diagonal / math.sqrt(2))


def _axes(moments: dict[str, float]) -> np.ndarray:
    if moments["m00"] == 0:
        return np.zeros(2)
    scatter = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    # A pixel is a square, not a point: it adds 1/12 to each variance, as in MATLAB.
    return 4 * np.sqrt(np.linalg.eigvalsh(scatter / moments["m00"])[::-1] + 1 / 12)


def _outlines(inside: np.ndarray) -> list[np.ndarray]:
    contours, links = cv2.findContours(inside, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    return [contour for index, contour in enumerate(contours) if links[0, index, 3] < 0]


def _pixels_in_hull(outlines: list[np.ndarray]) -> float:
    if not outlines:
        return 0.0
    hull = cv2.convexHull(np.concatenate(outlines))[:, 0]
    on_edges = np.gcd(*(hull - np.roll(hull, 1, axis=0)).T).sum()
    # Pick's theorem.
    return cv2.contourArea(hull) + on_edges / 2 + 1


class GeometryFeatures(RegionFeatures):
    """Area, perimeter, axes and shape of a region, in micrometres when the scale is known.

    Parameters
    ----------
    region : str, list of str or None, default="embryo"
        The regions to measure; None is the whole image.
    units : {"auto", "um", "px"}, default="auto"
        ``"auto"`` means micrometres if all specimens have ``um_per_pixel``, pixels if none has,
        and an error for a mixture. In micrometres, a specimen with no scale is unusable.
    memory : str, path or joblib.Memory, optional
        Where to cache each image's result.
    n_jobs : int, optional
        How many images to measure at once.

    Attributes
    ----------
    units_ : {"um", "px"}
        The units of the training data, which ``transform`` then keeps to. Without ``fit``,
        each batch settles its own.

    Examples
    --------
    >>> import numpy as np
    >>> from embryokit import RegionMap, Specimen
    >>> labels = RegionMap(np.eye(8, dtype=int), ["background", "icm"])
    >>> specimen = Specimen(np.zeros((8, 8)), labels, um_per_pixel=0.5)
    >>> GeometryFeatures("icm").fit_transform([specimen])[:, 0]
    array([2.])
    """

    _kind = "geometry"

    def __init__(
        self,
        region: Region = "embryo",
        *,
        units: str = "auto",
        memory: Cache = None,
        n_jobs: int | None = None,
    ) -> None:
        self.region = region
        self.units = units
        self.memory = memory
        self.n_jobs = n_jobs

    def fit(self, X: Images, y: Targets = None) -> Self:
        """Check the parameters and settle the units. No file is read."""
        self._check_params()
        self.units_ = _units_of(as_samples(X)) if self.units == "auto" else self.units
        return self

    def transform(self, X: Images) -> np.ndarray:
        """Return an array of shape (n_samples, n_features)."""
        if self._units() == "auto":
            X = reusable(X)
            _units_of(as_samples(X))
        return super().transform(X)

    def _units(self) -> str:
        check_option(self.units, "units", ("auto", "um", "px"))
        return getattr(self, "units_", "auto") if self.units == "auto" else self.units

    def _recipe(self) -> Recipe:
        units = self._units()

        def measure(patch: Patch) -> np.ndarray:
            if units == "um" and patch.um_per_pixel is None:
                raise UnusableImageError("no pixel size, and sizes are measured in micrometres")
            return _measure(patch.zones, 1.0 if units == "px" else patch.um_per_pixel or 1.0)

        return Recipe(_MEASURES, measure)


def _units_of(samples: list[Any]) -> str:
    n_scaled = sum(getattr(sample, "um_per_pixel", None) is not None for sample in samples)
    if 0 < n_scaled < len(samples):
        raise ValueError(
            f"Only {n_scaled} of {len(samples)} specimens have um_per_pixel, so a column would "
            "mix micrometres with pixels. Give them all a scale, or pass units='px'."
        )
    return "um" if n_scaled else "px"
