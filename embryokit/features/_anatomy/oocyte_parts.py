"""Cleaning up an oocyte's regions, and fitting ellipses to them."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..._imaging.masks import crop_mask
from ..._specimen import RegionMap
from ...exceptions import UnusableImageError
from ...regions import OOCYTE_REGIONS, PARENTS

# The paper's crop, and in its pixels the area of a usual cytoplasm and of the smallest polar body.
_PAPER_SHAPE, _PAPER_CYTOPLASM, _MIN_POLAR_BODY = (416, 416), 45_000, 500
# In pixels. A smaller region is a speck.
_MIN_CYTOPLASM = 100
# A polar body more radii than this from the centre is a neighbour's.
_MAX_BODY_DISTANCE = 1.6
# A zona that strays from its ellipse by this share has a neighbour's joined to it.
_MIN_BULGE = 0.1
# The first fit takes the points within this multiple of the lower quartile of their distances.
# Each later one takes those within a tolerance of the ellipse before. An ellipse needs five.
_NEAR_FACE, _TOLERANCES, _MIN_POINTS = 1.15, (0.12, 0.06, 0.04), 5


class OocyteParts:
    """The regions of one oocyte, without specks or the parts of its neighbours."""

    def __init__(self, regions: RegionMap) -> None:
        self.regions, self.parents = regions, [PARENTS.get(name, name) for name in regions.names]
        if "cytoplasm" not in self.parents:
            raise ValueError(
                f"Oocyte features need the regions {', '.join(OOCYTE_REGIONS[1:])}, or their fine "
                f"structures; got {', '.join(regions.names[1:])}. Use OocyteSegmenter."
            )
        outlines = _outlines(self.region("cytoplasm"))
        self.border = max(outlines, key=cv2.contourArea, default=np.zeros((1, 1, 2), np.int32))
        self.cytoplasm = self._filled(self.border)
        self.area = cv2.countNonZero(self.cytoplasm)
        if self.area < _MIN_CYTOPLASM:
            raise UnusableImageError("no cytoplasm found")
        scale = 1 if regions.mask.shape == _PAPER_SHAPE else self.area / _PAPER_CYTOPLASM
        self.min_area = _MIN_POLAR_BODY * scale
        self.centre = self.border[:, 0].mean(axis=0)
        self.radius = math.sqrt(self.area / math.pi)

    def region(self, *names: str) -> np.ndarray:
        """Return the union of coarse regions, as uint8 zeros and ones."""
        mask, is_wanted = self.regions.mask, np.isin(self.parents, names).view(np.uint8)
        if mask.dtype == np.uint8 and len(is_wanted) <= 256:
            return cv2.LUT(mask, np.resize(is_wanted, 256))
        return is_wanted[mask]

    def zona(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the mask of all within the zona's outer face, and the points of that face."""
        if "zona" not in self.parents:
            raise ValueError(f"Oocyte features need a zona; got {', '.join(self.regions.names)}.")
        body = self.region("zona", "cytoplasm", "polar_body")
        own = tuple(self.border[0, 0].tolist())
        outline = next(o for o in _outlines(body) if cv2.pointPolygonTest(o, own, False) >= 0)
        if np.abs(fit_ellipse(outline).scale_at(outline[:, 0]) - 1).max() > _MIN_BULGE:
            return self._without_neighbours(outline)
        return self._filled(outline), outline

    def polar_bodies(self) -> list[int]:
        """Return the area of each polar body that is large and near enough to count."""
        box, found = crop_mask(self.region("polar_body"))
        _, _, stats, centres = cv2.connectedComponentsWithStats(found)
        is_near = (
            self._distances(centres + np.array([box[1].start, box[0].start])) < _MAX_BODY_DISTANCE
        )
        areas = stats[1:, cv2.CC_STAT_AREA][is_near[1:]]
        return areas[areas >= self.min_area].tolist()

    def _without_neighbours(self, outline: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Cut off touching zonas, by the ellipse that most of the outline follows."""
        distances = self._distances(outline[:, 0])
        face = outline[distances <= _NEAR_FACE * np.quantile(distances, 0.25)]
        face = face if len(face) >= _MIN_POINTS else outline
        for tolerance in _TOLERANCES:
            is_on = np.abs(fit_ellipse(face).scale_at(outline[:, 0]) - 1) < tolerance
            face = outline[is_on] if is_on.sum() >= _MIN_POINTS else face
        within = fit_ellipse(face).paint(np.zeros_like(self.cytoplasm), margin=1.01)
        return (self._filled(outline) & within) | self.cytoplasm, face

    def _distances(self, points: np.ndarray) -> np.ndarray:
        return np.hypot(*(points - self.centre).T) / self.radius

    def _filled(self, outline: np.ndarray) -> np.ndarray:
        return cv2.fillPoly(np.zeros(self.regions.mask.shape, np.uint8), [outline], 1)


def _outlines(mask: np.ndarray) -> list[np.ndarray]:
    return cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]


class Ellipse(NamedTuple):
    centre: tuple[float, float]
    semi_axes: np.ndarray
    degrees: float

    def describe(self, area: int) -> list[float]:
        minor, major = sorted(self.semi_axes)
        eccentricity = math.sqrt(1 - (minor / major) ** 2)
        return [(minor + major) / 2, eccentricity, math.pi * minor * major / area]

    def scale_at(self, points: np.ndarray) -> np.ndarray:
        """Return the factor by which the ellipse would have to grow to pass through each point."""
        turned = (points - self.centre) @ [1, 1j] * np.exp(-1j * math.radians(self.degrees))
        return np.hypot(turned.real / self.semi_axes[0], turned.imag / self.semi_axes[1])

    def paint(self, canvas: np.ndarray, margin: float) -> np.ndarray:
        return cv2.ellipse(canvas, (self.centre, 2 * margin * self.semi_axes, self.degrees), 1, -1)


def fit_ellipse(outline: np.ndarray) -> Ellipse:
    centre, axes, degrees = cv2.fitEllipse(outline)
    if not np.isfinite([*centre, *axes]).all():
        raise UnusableImageError("the cytoplasm or the zona is not oval")
    # The centres of a region's border pixels lie this far within its edge, on average.
    return Ellipse(centre, np.array(axes) / 2 + 0.45, degrees)
