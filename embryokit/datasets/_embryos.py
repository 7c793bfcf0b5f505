"""Simulated embryos at every stage, from one cell to blastocyst."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from sklearn.utils import check_scalar

from .._imaging.polar import Outline
from .._specimen import RegionMap, Specimen
from .._typing import Seed
from .._validation import check_option
from ..regions import EMBRYO_REGIONS, STAGES
from ._blastocysts import Blastocyst
from ._drawing import ripple, spawn_generators, spread_on_sphere
from ._oocyte_anatomy import USUAL_RADIUS
from ._scene import Scene, draw_border

_FIELD_UM = 230
_MAX_CELLS = 8
_MAX_FRAGMENTATION = 0.5
_FRAGMENT_UM = 6.0


def make_embryos(
    n_samples: int = 40,
    *,
    size: int = 320,
    stage: str | int | None = None,
    fragmentation: float | None = None,
    return_traits: bool = False,
    random_state: Seed = None,
) -> tuple[Any, ...]:
    """Simulate human embryos from one cell to blastocyst.

    Blastomeres are translucent spheres that overlap in the picture, and a cell that has not yet
    divided has twice its neighbours' volume. In a morula the borders between cells have faded.
    Before the blastocyst, the optics are bright field or relief contrast, at random.

    Parameters
    ----------
    n_samples : int, default=40
    size : int, default=320
        The side of each image in pixels, at least 96.
    stage : {"one-cell", "cleavage", "morula", "blastocyst"} or 1 to 8, optional
        A stage, or a number of cells. By default the four stages take turns.
    fragmentation : float, optional
        About what share of a cleavage embryo's area is fragments, up to 0.5. By default each
        embryo draws a small share.
    return_traits : bool, default=False
    random_state : int or RandomState, optional

    Returns
    -------
    specimens : object array of Specimen
        With ``annotation`` in :data:`~embryokit.regions.EMBRYO_REGIONS`.
    stages : array of str
    traits : DataFrame
        Only with ``return_traits``: ``stage``, and ``n_cells`` and ``fragmentation``, which are
        missing for morulae and blastocysts.

    Examples
    --------
    >>> specimens, stages = make_embryos(4, random_state=0)
    >>> stages.tolist()
    ['one-cell', 'cleavage', 'morula', 'blastocyst']
    """
    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    check_scalar(size, "size", Integral, min_val=96)
    check_option(stage, "stage", (None, *STAGES, *range(1, _MAX_CELLS + 1)))
    if fragmentation is not None:
        check_scalar(fragmentation, "fragmentation", Real, min_val=0, max_val=_MAX_FRAGMENTATION)
    specimens, rows = np.empty(n_samples, object), []
    for i, rng in enumerate(spawn_generators(n_samples, random_state)):
        specimens[i], traits = _simulate(stage or STAGES[i % len(STAGES)], size, fragmentation, rng)
        rows.append(traits)
    table = pd.DataFrame(rows, columns=["stage", "n_cells", "fragmentation"])
    made = specimens, np.array(table["stage"].tolist())
    return (*made, table.astype({"n_cells": "Int64"})) if return_traits else made


def _simulate(
    stage: str | int, size: int, fragmentation: float | None, rng: np.random.Generator
) -> tuple[Specimen, dict[str, Any]]:
    if stage == "blastocyst":
        specimen = Blastocyst(size, rng.random(), rng).photograph("human")
        assert specimen.annotation is not None
        regions = RegionMap(specimen.annotation.mask, EMBRYO_REGIONS)
        return replace(specimen, annotation=regions), {"stage": stage}
    embryo = EarlyEmbryo(size, rng)
    if stage == "morula":
        embryo.add_morula()
        return embryo.photograph(), {"stage": stage}
    if stage in ("one-cell", 1):
        embryo.add_zygote()
        return embryo.photograph(), {"stage": "one-cell", "n_cells": 1, "fragmentation": 0.0}
    n_cells = int(rng.integers(2, _MAX_CELLS + 1) if stage == "cleavage" else stage)
    share = min(rng.exponential(0.04), 0.2) if fragmentation is None else fragmentation
    embryo.add_blastomeres(n_cells, share)
    return embryo.photograph(), {"stage": "cleavage", "n_cells": n_cells, "fragmentation": share}


class EarlyEmbryo:
    """A zona in a scene, to be filled with cells. Lengths are in micrometres from its centre."""

    def __init__(self, size: int, rng: np.random.Generator) -> None:
        self.rng, self.scene = rng, Scene((size, size), size / _FIELD_UM, rng)
        self.centre = size * rng.uniform(0.46, 0.54, 2)
        self.radius = USUAL_RADIUS * rng.uniform(1.07, 1.15)  # of the zona's inner face
        self.lumpiness = 0.01  # the most shading from what lies out of focus
        self.wall = self._outline(np.zeros(2), self.radius, 0.015)
        self.cells, self.thickness, self.borders, self.shading = np.zeros(
            (4, size, size), np.float32
        )

    def add_zygote(self) -> None:
        side = self.scene.random_direction()
        self._add_cell(side * -3, 0.88 * self.radius, 0.6)
        self._add_cell(side * (self.radius - 6), 6, 0.4)
        pair = self.scene.random_direction() * 11
        for centre in (pair, -pair):
            self._add_border(self._outline(centre, 11.5), self.rng.uniform(0, 0.12))

    def add_blastomeres(self, n_cells: int, fragmentation: float) -> None:
        rng, self.lumpiness = self.rng, 0.012 * n_cells
        generation = 2 ** int(np.log2(n_cells))
        n_divided = n_cells - generation
        volumes = np.repeat([0.5, 1.0], [2 * n_divided, generation - n_divided]) / generation
        radii = 0.82 * self.radius * np.cbrt(volumes * (1 - fragmentation))
        radii *= rng.uniform(0.95, 1.05, n_cells)
        # Cells settle side by side, so of several turns the one that hides least is shown.
        turns = (spread_on_sphere(n_cells, rng) for _ in range(8))
        places = max(turns, key=_smallest_gap) * (self.radius - 1 - radii[:, None])
        for (*centre, depth), radius in zip(places, radii, strict=True):
            darkness = 0.55 * (1 - 0.5 * abs(depth) / self.radius)
            self._add_cell(np.array(centre), radius, darkness, 0.04)
        heap = self.scene.random_direction() * 0.7 * self.radius
        for _ in range(round(fragmentation * (self.radius / _FRAGMENT_UM) ** 2)):
            centre = heap + rng.normal(0, 0.6 * self.radius * np.sqrt(fragmentation), 2)
            centre *= min(1, (self.radius - 1.5 * _FRAGMENT_UM) / np.hypot(*centre))
            self._add_cell(centre, _FRAGMENT_UM * rng.uniform(0.6, 1.3), 0.35, 0.08)

    def add_morula(self) -> None:
        self.lumpiness = 0.06
        bumps = ripple(dict.fromkeys(range(2, 10), 0.028), self.rng)
        radii = self.rng.uniform(0.84, 0.95) * self.radius * self.scene.scale * bumps
        self._fill(Outline(self.centre, radii).within(self.wall), 0.55)
        for *centre, _ in spread_on_sphere(14, self.rng) * 0.58 * self.radius:
            cell = self._outline(np.array(centre), 0.24 * self.radius, 0.15)
            self._add_border(cell, self.rng.uniform(0.02, 0.1))

    def photograph(self) -> Specimen:
        rng, scene = self.rng, self.scene
        thickness = rng.uniform(13, 19) * scene.scale * ripple({1: 0.1, 2: 0.06}, rng)
        zona = self.wall.with_radii(self.wall.radii + thickness)
        shell = self.wall.paint(zona.paint(np.zeros(scene.shape, np.float32), 1), 0)
        self._add_border(self.wall, 0.14)
        self._add_border(zona, 0.07)
        fine, coarse = (scene.grain(scene.shape, size_um) for size_um in (0.55, 1.4))
        texture = rng.uniform(0.03, 0.06) * fine + rng.uniform(0.01, 0.03) * coarse
        texture += rng.uniform(0, self.lumpiness) * scene.grain(scene.shape, 2.5)
        texture *= self.cells
        relief = scene.blur(self.thickness + 0.25 * shell, 0.9)
        density = scene.blur(0.08 * self.cells + 0.04 * self.thickness + 0.05 * shell, 1.0)
        density += scene.membranes(self.borders) + self.shading
        density += scene.shaded(relief, texture + 0.02 * shell * fine)
        scene.density += scene.contrast * density
        zona.paint(scene.mask, EMBRYO_REGIONS.index("zona"))
        scene.mask[self.cells > 0] = EMBRYO_REGIONS.index("cells")
        for _ in range(rng.poisson(2.5)):
            scene.add_debris(scene.random_position(), int(rng.integers(1, 4)), rng.uniform(0.6, 3))
        return replace(scene.photograph(), annotation=RegionMap(scene.mask, EMBRYO_REGIONS))

    def _add_cell(
        self, centre: np.ndarray, radius: float, darkness: float, ovalness: float = 0.015
    ) -> None:
        self._fill(self._outline(centre, radius, ovalness).within(self.wall), darkness)

    def _fill(self, cell: Outline, darkness: float) -> None:
        inside = cell.mask(self.scene.shape)
        self.cells[inside] = 1
        self.thickness += 0.7 * inside
        self.shading += 0.6 * self.scene.shade_sphere(cell, inside, 0)
        self._add_border(cell, darkness)

    def _add_border(self, outline: Outline, darkness: float) -> None:
        line = np.zeros(self.scene.shape, np.uint8)
        draw_border(line, outline, darkness)
        np.maximum(self.borders, line, out=self.borders)

    def _outline(self, centre: np.ndarray, radius: float, ovalness: float = 0.02) -> Outline:
        radii = radius * ripple({2: ovalness, 3: ovalness / 3}, self.rng)
        return Outline(self.centre + centre * self.scene.scale, radii * self.scene.scale)


def _smallest_gap(points: np.ndarray) -> float:
    """Return the least distance between two points as seen from above."""
    return pdist(points[:, :2]).min()
