"""A simulated microscope's view of oocytes, early embryos and what else lies in a dish."""

import cv2
import numpy as np

from .._imaging.polar import Outline, directions
from .._specimen import RegionMap, Specimen
from ..regions import OOCYTE_STRUCTURES, PARENTS
from ._drawing import N_ANGLES, blur, grain
from ._oocyte_anatomy import USUAL_RADIUS, Anatomy

# Absorption, optical thickness, fine grain, coarse grain, and the darkness of the border.
_APPEARANCE = {
    "background": (0, 0, 0, 0, 0),
    "clear_cytoplasm": (0.13, 1, 0.04, 0.012, 0.6),
    "granular_cytoplasm": (0.17, 1, 0.065, 0.065, 0.6),
    "granular_area": (0.28, 1, 0.07, 0.08, 0),
    "ser_cluster": (0.09, 0.9, 0.006, 0, 0.1),
    "dark_cytoplasm": (0.55, 0.7, 0.05, 0.055, 0.35),
    "vacuole": (0.04, 0.2, 0.008, 0, 0.35),
    "germinal_vesicle": (0.09, 0.65, 0.016, 0.004, 0.3),
    "first_polar_body": (0.13, 0.7, 0.03, 0.01, 0.42),
    "fragmented_polar_body": (0.15, 0.7, 0.04, 0.02, 0.42),
    "multiple_polar_bodies": (0.13, 0.7, 0.03, 0.01, 0.42),
    "perivitelline_space": (0.0, 0.05, 0.008, 0.006, 0.16),
    "zona": (0.05, 0.25, 0.02, 0.005, 0.06),
    "cumulus": (0.2, 0.6, 0.06, 0.09, 0.3),
}
_TABLE = np.array([_APPEARANCE[name] for name in OOCYTE_STRUCTURES], np.float32)
_IS_CYTOPLASM = np.array([PARENTS.get(name) == "cytoplasm" for name in OOCYTE_STRUCTURES])
_CUMULUS = OOCYTE_STRUCTURES.index("cumulus")


class Scene:
    """A frame to which objects add their optical density, and which is then photographed."""

    def __init__(self, shape: tuple[int, int], scale: float, rng: np.random.Generator) -> None:
        self.shape, self.scale, self.rng = shape, scale, rng  # scale: pixels per micrometre
        self.size = np.array(shape[::-1])
        self.mask, self.density = np.zeros(shape, np.uint8), np.zeros(shape, np.float32)
        self.relief = rng.uniform(0.5, 1.2) * (rng.random() < 0.55)
        self.shear = self.random_direction()
        self.contrast = rng.uniform(0.7, 1.4)
        self.fringe = rng.uniform(0.3, 0.95)
        self.defocus = rng.uniform(0.3, 1.1)

    def random_direction(self) -> np.ndarray:
        return directions(N_ANGLES)[self.rng.integers(N_ANGLES)]

    def random_position(self) -> np.ndarray:
        return self.rng.random(2) * self.size

    def add_oocyte(self, anatomy: Anatomy, centre: np.ndarray, opacity: float = 0) -> None:
        """Draw an oocyte. ``opacity`` is the lipid that darkens those of cattle and pigs."""
        reach = max(np.hypot(*o.centre) + o.radii.max() for _, o in anatomy.parts) + 8
        box, origin = self._window(centre, reach * self.scale)
        if self.mask[box].size < 16:
            return

        def placed(outline: Outline) -> Outline:
            return Outline(
                outline.centre * self.scale + centre - origin, outline.radii * self.scale
            )

        mask = np.zeros(self.mask[box].shape, np.uint8)
        borders = np.zeros_like(mask)
        for name, outline in anatomy.parts:
            placed(outline).paint(mask, OOCYTE_STRUCTURES.index(name))
            placed(outline).paint(borders, 0)
            draw_border(
                borders, placed(outline), _APPEARANCE[name][-1] * self.rng.uniform(0.7, 1.3)
            )
        looks = _TABLE[:, :4] * self.rng.uniform(0.8, 1.25, (len(_TABLE), 4)).astype(np.float32)
        if opacity:
            looks[_IS_CYTOPLASM] += np.array([opacity / self.contrast, 0, 0.02, 0.08], np.float32)
            looks[_CUMULUS, 0] += 0.25 * opacity
        if anatomy.enclosed:  # cumulus lies above and below the oocyte too
            looks[1:_CUMULUS] += looks[_CUMULUS] * np.array([0.7, 0, 0.7, 0.7], np.float32)
        absorption, thickness, fine, coarse = (column.take(mask) for column in looks.T)
        if anatomy.nucleolus:
            placed(anatomy.nucleolus).paint(thickness, 1)
            draw_border(borders, placed(anatomy.nucleolus), 0.3)
        texture = fine * self.grain(mask.shape, 0.55) + coarse * self.grain(mask.shape, 1.4)
        density = self.blur(absorption, 1.0) + self.membranes(borders)
        density += self.shaded(self.blur(thickness, 0.9), texture)
        density += self.shade_sphere(placed(anatomy.cytoplasm), _IS_CYTOPLASM.take(mask), opacity)

        seen = self.mask[box]
        is_free = (seen == 0) | (seen == _CUMULUS)
        self.density[box] += self.contrast * density * is_free
        np.copyto(seen, mask, where=is_free & (mask > 0))

    def add_debris(self, centre: np.ndarray, n_cells: int, radius_um: float) -> None:
        """Draw a loose clump of specks or dead cells."""
        spread = radius_um * self.scale * np.sqrt(n_cells)
        box, origin = self._window(centre, 1.2 * spread + 8 * self.scale + 2)
        inside = np.zeros(self.mask[box].shape, np.float32)
        if inside.size < 16:
            return
        borders = np.zeros(inside.shape, np.uint8)
        for offset in self.rng.uniform(-0.6, 0.6, (n_cells, 2)) * spread:
            radius = radius_um * self.scale * self.rng.uniform(0.6, 1.2)
            speck = Outline(centre - origin + offset, np.full(12, radius))
            speck.paint(inside, 1)
            draw_border(borders, speck, 0.25)
        inside = self.blur(inside, self.rng.uniform(0.6, 1.6))
        density = self.rng.uniform(0.05, 0.5) * inside + self.membranes(borders)
        density += self.shaded(0.4 * inside, 0.05 * inside * self.grain(inside.shape, 1.0))
        self.density[box] += density * (self.mask[box] == 0)

    def add_bubble(self, centre: np.ndarray, radius: float) -> None:
        """Draw air, which is black but for its middle, or oil, which has only a dark rim."""
        box, distance = self._distances(centre, radius + 4)
        clear, darkness = self.rng.uniform(0.1, 0.85), self.rng.uniform(1, 3.5)
        knots = np.array([clear, clear + 0.12, 1, 1 + 2 / radius]) * radius
        self.density[box] += np.interp(distance, knots, (0.03, darkness, darkness, 0))

    def add_shadow(self, centre: np.ndarray, radius: float) -> None:
        """Draw dirt far out of focus."""
        box, distance = self._distances(centre, 2.5 * radius)
        self.density[box] += self.rng.uniform(0.1, 1) * np.exp(-((distance / radius) ** 2))

    def add_needle(self, tip: np.ndarray, direction: np.ndarray, width_um: float) -> None:
        """Draw a glass pipette with a rounded end, from ``tip`` out of the frame."""
        glass = np.zeros(self.shape, np.uint8)
        width = max(width_um * self.scale, 4)
        start = tip + direction * width / 2
        ends = [np.rint(p).astype(int).tolist() for p in (start, start + direction * 2 * self.size)]
        for share, darkness in ((1, 90), (0.82, 12), (0.3, 50), (0.18, 5)):
            cv2.line(glass, *ends, darkness, max(round(share * width), 1), cv2.LINE_AA)
        self.density += glass * np.float32(self.rng.uniform(0.005, 0.015)) * (self.mask == 0)

    def add_wall(self, centre: np.ndarray, radius: float) -> None:
        """Draw the dark edge of the well or drop, seen from within."""
        y, x = np.ogrid[: self.shape[0], : self.shape[1]]
        beyond = np.hypot(x - centre[0], y - centre[1], dtype=np.float32) - np.float32(radius)
        width = self.scale * self.rng.uniform(15, 60)
        self.density += self.rng.uniform(1, 3) * (beyond / width).clip(0, 1)

    def photograph(self, vignetting: float = 0.15) -> Specimen:
        rng = self.rng
        y, x = np.mgrid[-1:1:12j, -1:1:12j] + rng.normal(0, 0.3, (2, 1, 1))
        shade = vignetting * (rng.random() * (x**2 + y**2) + rng.normal(0, 0.4) * x)
        shade += rng.normal(0, 0.008, shade.shape)
        shade = (shade - np.median(shade)).astype(np.float32)
        shade = cv2.resize(shade, self.shape[::-1], interpolation=cv2.INTER_CUBIC)
        light = self.blur(cv2.exp(-self.density - shade), self.defocus)
        noise = rng.standard_normal(self.shape, np.float32) * rng.uniform(0.8, 4)
        image = rng.uniform(75, 205) * light + noise
        return Specimen(
            image.clip(0, 255).astype(np.uint8),
            annotation=RegionMap(self.mask, OOCYTE_STRUCTURES),
            um_per_pixel=float(1 / self.scale),
        )

    def shaded(self, thickness: np.ndarray, texture: np.ndarray) -> np.ndarray:
        """Return the texture as it is in bright field, or its slope along one axis in relief."""
        if not self.relief:
            return texture
        height = 0.8 * thickness + texture
        dx, dy = (cv2.Sobel(height, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
        slope = (dx * self.shear[0] + dy * self.shear[1]) * np.float32(max(self.scale, 0.7))
        return 0.6 * texture + self.relief * slope

    def shade_sphere(self, cell: Outline, inside: np.ndarray, opacity: float) -> np.ndarray:
        """Shade a sphere: darkest in the middle, and in relief with a bright and a dark side."""
        x = ((np.arange(inside.shape[1]) - cell.centre[0]) / cell.radius).astype(np.float32)
        y = ((np.arange(inside.shape[0]) - cell.centre[1]) / cell.radius).astype(np.float32)[
            :, None
        ]
        outward = x**2 + y**2
        side = (x * self.shear[0] + y * self.shear[1]) * (0.4 + outward)
        shade = (0.04 + 0.25 * opacity) * (0.5 - outward) - 0.13 * self.relief * side
        return shade * inside

    def membranes(self, borders: np.ndarray) -> np.ndarray:
        """Return the density of dark lines with bright fringes."""
        lines = borders * np.float32(2.2 * self.scale / 255)
        return self.blur(lines, 0.6) - self.fringe * self.blur(lines, 1.6)

    def grain(self, shape: tuple[int, ...], size_um: float) -> np.ndarray:
        sigma = size_um * self.scale
        if sigma < 1.4:
            # Grain finer than a pixel averages out.
            return grain(shape, max(sigma, 0.5), self.rng) * min(sigma / 0.5, 1)
        small = grain(tuple(int(side / sigma) + 2 for side in shape), 1, self.rng)
        return cv2.resize(small, shape[::-1], interpolation=cv2.INTER_CUBIC)

    def blur(self, image: np.ndarray, size_um: float) -> np.ndarray:
        return blur(image, max(size_um * self.scale, 0.5))

    def _window(self, centre: np.ndarray, reach: float) -> tuple[tuple[slice, slice], np.ndarray]:
        origin, end = (np.clip(centre + d, 0, self.size).astype(int) for d in (-reach, reach + 1))
        return np.s_[origin[1] : end[1], origin[0] : end[0]], origin

    def _distances(self, centre: np.ndarray, reach: float) -> tuple[tuple[slice, ...], np.ndarray]:
        box, _ = self._window(centre, reach)
        y, x = np.ogrid[box]
        return box, np.hypot(x - centre[0], y - centre[1])

    @property
    def usual_radius(self) -> float:
        """The radius of a usual cytoplasm, in pixels."""
        return USUAL_RADIUS * self.scale


def draw_border(borders: np.ndarray, outline: Outline, darkness: float) -> None:
    line = np.rint(outline.points * 16).astype(np.int32)
    cv2.polylines(borders, [line], True, 255 * darkness, 1, cv2.LINE_AA, 4)
