"""Simulated blastocysts with their regions and grades."""

from numbers import Integral

import cv2
import numpy as np
from sklearn.utils import check_random_state, check_scalar

from .._imaging.polar import Outline, directions
from .._specimen import BLASTOCYST_REGIONS, RegionMap, Specimen
from .._typing import Seed
from .._validation import check_option
from ._drawing import N_ANGLES, blur, grain, ripple

_SPECIES = ("bovine", "human")


def make_blastocysts(
    n_samples: int = 90, *, size: int = 320, species: str = "bovine", random_state: Seed = None
) -> tuple[np.ndarray, np.ndarray]:
    """Simulate graded blastocysts.

    A better embryo is more expanded, has a larger and more compact ICM and more TE cells, and
    sheds less debris. Each trait varies by itself too, so the grades overlap. Position,
    rotation, lighting and dust say nothing about the grade.

    Parameters
    ----------
    n_samples : int, default=90
    size : int, default=320
        The side of each image in pixels, at least 96.
    species : {"bovine", "human"}, default="bovine"
        Bovine embryos are opaque and lie in a dish. Human ones are clear and grainy, and half
        of them lie in a well with a bright rim.
    random_state : int or RandomState, optional

    Returns
    -------
    specimens : object array of Specimen
        With the true zona, TE, cavity and ICM as ``annotation``.
    grades : int array
        1 (good), 2 (fair) or 3 (poor), in equal shares.

    Examples
    --------
    >>> specimens, grades = make_blastocysts(3, random_state=0)
    >>> specimens[0].image.shape, sorted(grades.tolist())
    ((320, 320), [1, 2, 3])
    """
    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    check_scalar(size, "size", Integral, min_val=96)
    check_option(species, "species", _SPECIES)
    rng = np.random.default_rng(check_random_state(random_state).randint(2**31))
    grades = rng.permutation(np.arange(n_samples) % 3 + 1)
    specimens = (Blastocyst(size, (3 - grade) / 2, rng).photograph(species) for grade in grades)
    return np.fromiter(specimens, dtype=object), grades


class Blastocyst:
    def __init__(self, size: int, quality: float, rng: np.random.Generator) -> None:
        self.size, self.rng = size, rng
        expansion, icm_size, self.compactness, te_cells, self.cleanliness = np.clip(
            0.15 + 0.7 * quality + rng.normal(0, 0.2, 5), 0, 1
        )
        self.radius = size * (0.22 + 0.07 * expansion)
        centre = size * rng.uniform(0.45, 0.55, 2)
        self.cells = Outline(centre, self.radius * ripple({2: 0.025, 3: 0.006}, rng))
        self.zona = self.cells.with_radii(self.cells.radii * (1.2 - 0.13 * expansion))

        turns = np.cumsum(rng.uniform(0.2, 1.8, N_ANGLES))
        bulges = np.abs(np.sin(turns / turns[-1] * np.pi * round(7 + 11 * te_cells)))
        te_thickness = (0.15 - 0.05 * expansion) * (0.55 + 0.75 * bulges)
        self.cavity = self.cells.with_radii(self.cells.radii * (1 - te_thickness))

        icm_radius = self.radius * (0.28 + 0.14 * icm_size)
        side = directions(N_ANGLES)[rng.integers(N_ANGLES)]
        ragged = dict.fromkeys(range(3, 8), 0.015 + 0.04 * (1 - self.compactness))
        self.icm = Outline(
            centre + side * (0.92 * self.radius - 0.85 * icm_radius),
            icm_radius * ripple({2: 0.08, **ragged}, rng),
        ).within(self.cells.with_radii(0.95 * self.cells.radii))

    def photograph(self, species: str) -> Specimen:
        mask = np.zeros((self.size, self.size), np.uint8)
        for value, outline in enumerate((self.zona, self.cells, self.cavity, self.icm), start=1):
            outline.paint(mask, value)
        light = np.exp(-self._density(mask, opaque=species == "bovine"))
        if species == "human" and self.rng.random() < 0.5:
            light *= self._well()
        ramp = np.linspace(-1, 1, self.size)
        light *= 1 + self.rng.normal(0, 0.04) * ramp + self.rng.normal(0, 0.04) * ramp[:, None]
        image = self.rng.uniform(100, 165) * light + self.rng.normal(0, 1.2, light.shape)
        return Specimen(
            image.clip(0, 255).astype(np.uint8),
            annotation=RegionMap(mask, BLASTOCYST_REGIONS),
            um_per_pixel=300 / self.size,
        )

    def _density(self, mask: np.ndarray, opaque: bool) -> np.ndarray:
        def by_region(*values: float) -> np.ndarray:
            return self._blur(np.array([0, *values], np.float32)[mask], 1.0 + opaque)

        firm = self.compactness
        if opaque:
            density = by_region(-0.05, 0.3, 0.08, 0.5 + 0.3 * firm)
            density += by_region(0.01, 0.13, 0.05, 0.06 - 0.04 * firm) * self._noise(1)
            density += by_region(0, 0.06, 0.07, 0.1 - 0.08 * firm) * self._noise(3.5)
        else:
            density = by_region(0.03, 0.07, 0.01, 0.08 + 0.08 * firm)
            density += by_region(0.035, 0.13, 0.004, 0.11 + 0.06 * firm) * self._noise(0.7)
            density += by_region(0, 0.12, 0.09, 0.12) * self._noise(3.5)

        membranes = np.zeros(mask.shape, np.float32)
        walls = {self.zona: 0.4 if opaque else 0.06, self.cells: 0.55, self.cavity: 0.25}
        for outline, darkness in (walls | ({} if opaque else {self.icm: 0.2})).items():
            line = np.rint(outline.points).astype(np.int32)
            cv2.polylines(membranes, [line], True, darkness * self.size / 320)
        # A membrane is a dark line with a bright fringe.
        density += 2.6 * self._blur(membranes, 0.9) - 2.0 * self._blur(membranes, 2.2)

        n_debris = round(16 * (1 - self.cleanliness) ** 2)
        debris = self._spots(n_debris, self.cells.centre, 0.55 * self.radius, 0.06 * self.radius)
        dust = self._spots(10, np.full(2, self.size / 2), self.size / 2, 0.007 * self.size)
        return density + (0.35 if opaque else 0.18) * debris + 0.25 * dust * (mask == 0)

    def _well(self) -> np.ndarray:
        y, x = np.ogrid[: self.size, : self.size]
        offset = np.hypot(x - self.size / 2, y - self.size / 2) / self.size
        return np.interp(offset, (0.41, 0.425, 0.455, 0.475), (1, 1.9, 1.9, 0.25))

    def _spots(self, count: int, centre: np.ndarray, reach: float, radius: float) -> np.ndarray:
        spots = np.zeros((self.size, self.size), np.float32)
        for _ in range(count):
            where = np.rint(centre + self.rng.uniform(-reach, reach, 2)).astype(int).tolist()
            cv2.circle(spots, where, round(radius * self.rng.uniform(0.5, 1.5)), 1, -1)
        return self._blur(spots, 1.5)

    def _noise(self, scale: float) -> np.ndarray:
        return grain((self.size, self.size), scale * self.size / 320, self.rng)

    def _blur(self, image: np.ndarray, scale: float) -> np.ndarray:
        return blur(image, scale * self.size / 320)
