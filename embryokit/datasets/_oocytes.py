"""Simulated oocytes, one to an image or several to a frame."""

from dataclasses import asdict, fields
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from .._imaging.polar import Outline
from .._specimen import Specimen
from .._typing import Seed
from .._validation import check_option
from ._drawing import N_ANGLES, spawn_generators
from ._oocyte_anatomy import MATURITY_SHARES, USUAL_RADIUS, Anatomy, Traits, draw_traits
from ._scene import Scene

_TARGETS = ("viable", "maturity")
_FIELD_UM = 200
_MAX_OOCYTES = 7


def make_oocytes(
    n_samples: int = 100,
    *,
    size: int = 256,
    target: str = "viable",
    return_traits: bool = False,
    random_state: Seed = None,
) -> tuple[Any, ...]:
    """Simulate human oocytes with all 13 structures, their maturity and their viability.

    Viability is a matter of chance, with odds that follow from what can be seen: maturity,
    granularity, inclusions, the polar body, shape, and the widths of the zona and the space
    within it. The optics (bright field or relief contrast), exposure, focus, noise, cumulus and
    debris say nothing about it. About one image in eight shows the edge of a neighbour too.

    Parameters
    ----------
    n_samples : int, default=100
    size : int, default=256
        The side of each image in pixels, at least 64. It spans about 200 µm.
    target : {"viable", "maturity"}, default="viable"
        What to return as ``y``.
    return_traits : bool, default=False
    random_state : int or RandomState, optional

    Returns
    -------
    specimens : object array of Specimen
        With ``annotation`` in :data:`~embryokit.regions.OOCYTE_STRUCTURES`.
    y : array
        1 if viable and 0 if not; or ``"MII"``, ``"MI"``, ``"GV"`` (prophase I), ``"DYS"``
        (dysmorphic) or ``"DEG"`` (degenerated).
    traits : DataFrame
        Only with ``return_traits``: both targets, the chance ``p_viable``, and all else that
        each oocyte was drawn from.

    Examples
    --------
    >>> specimens, viable = make_oocytes(3, random_state=0)
    >>> specimens[0].image.shape, len(specimens[0].annotation.names), viable.shape
    ((256, 256), 14, (3,))
    """
    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    check_scalar(size, "size", Integral, min_val=64)
    check_option(target, "target", _TARGETS)
    streams = spawn_generators(n_samples, random_state)
    traits = [_random_traits(rng) for rng in streams]
    portraits = (_photograph_one(t, size, rng) for t, rng in zip(traits, streams, strict=True))
    table = pd.DataFrame(map(asdict, traits))
    made = np.fromiter(portraits, dtype=object), np.array(table[target].tolist())
    return (*made, table) if return_traits else made


def make_oocyte_frames(
    n_frames: int = 10, *, shape: tuple[int, int] = (1040, 1392), random_state: Seed = None
) -> tuple[np.ndarray, pd.DataFrame]:
    """Simulate frames with none to seven whole oocytes each.

    In half of the frames the cytoplasm's radius is about 11% of the shorter side, as in the
    paper; in the rest it goes down to 2%. Small oocytes are mostly dark, like those of cattle,
    and some of those are enclosed in cumulus. Oocytes often touch. Frames also show oocytes cut
    by the border, debris, bubbles, pipettes, shadows, the wall of the dish and uneven light.

    Parameters
    ----------
    n_frames : int, default=10
    shape : (int, int), default=(1040, 1392)
        Height and width in pixels, at least 128 each.
    random_state : int or RandomState, optional

    Returns
    -------
    frames : object array of Specimen
        With ``annotation`` in :data:`~embryokit.regions.OOCYTE_STRUCTURES`.
    truth : DataFrame
        A row for each oocyte whose cytoplasm is wholly in view: its ``frame``, the centre of
        gravity ``x``, ``y`` and the ``radius`` of the cytoplasm in pixels, ``viable``,
        ``maturity`` and the other traits. ``truth["frame"].value_counts(sort=False)`` counts
        them, with 0 for an empty frame.

    Examples
    --------
    >>> frames, truth = make_oocyte_frames(3, shape=(260, 348), random_state=0)
    >>> len(truth["frame"].value_counts(sort=False))
    3
    """
    check_scalar(n_frames, "n_frames", Integral, min_val=1)
    if np.shape(shape) != (2,):
        raise ValueError(f"shape must be (height, width); got {shape!r}.")
    for side in shape:
        check_scalar(side, "shape", Integral, min_val=128)
    frames, rows = np.empty(n_frames, object), []
    for position, rng in enumerate(spawn_generators(n_frames, random_state)):
        dish = _Dish((shape[0], shape[1]), rng)
        frames[position] = dish.scene.photograph(vignetting=0.3)
        rows += [{"frame": position, **row} for row in dish.rows]
    columns = ["frame", "x", "y", "radius", *(field.name for field in fields(Traits))]
    truth = pd.DataFrame(rows, columns=columns)
    truth["frame"] = pd.Categorical(truth["frame"], range(n_frames), ordered=True)
    return frames, truth


def _random_traits(rng: np.random.Generator) -> Traits:
    maturity = rng.choice(list(MATURITY_SHARES), p=list(MATURITY_SHARES.values()))
    return draw_traits(str(maturity), rng)


def _photograph_one(traits: Traits, size: int, rng: np.random.Generator) -> Specimen:
    anatomy = Anatomy(traits, rng)
    scene = Scene((size, size), size / _FIELD_UM * rng.uniform(0.9, 1.08), rng)
    centre = size * rng.uniform(0.465, 0.535, 2)
    scene.add_oocyte(anatomy, centre)
    if rng.random() < 0.13:
        other = Anatomy(_random_traits(rng), rng)
        scene.add_oocyte(
            other, centre + _touching_offset(anatomy.zona, other.zona, rng) * scene.scale
        )
    for _ in range(rng.poisson(2.5)):
        scene.add_debris(scene.random_position(), int(rng.integers(1, 4)), rng.uniform(0.6, 2))
    return scene.photograph()


def _touching_offset(first: Outline, second: Outline, rng: np.random.Generator) -> np.ndarray:
    """Return the offset at which the second outline touches the first from a random side."""
    side = rng.integers(N_ANGLES)
    return (first.points[side] - second.points[side - N_ANGLES // 2]) * 0.995


class _Dish:
    """One frame's scene, with a row for each whole oocyte."""

    def __init__(self, shape: tuple[int, int], rng: np.random.Generator) -> None:
        is_close = rng.random() < 0.5
        share = rng.uniform(0.105, 0.125) if is_close else 0.02 * 5 ** rng.random()
        self.rng, self.scene = rng, Scene(shape, share * min(shape) / USUAL_RADIUS, rng)
        is_dark = rng.random() < (0.75 if share < 0.07 else 0.1)
        self.opacity = rng.uniform(0.7, 2.2) * is_dark
        self.rows: list[dict[str, Any]] = []
        self.taken: list[tuple[np.ndarray, Outline]] = []
        self.well = (self.scene.size / 2, np.inf)
        if share < 0.08 and rng.random() < 0.35:
            radius = min(shape) * rng.uniform(0.8, 2)
            inward = self.scene.random_direction() * (radius - min(shape) * rng.uniform(0.1, 0.5))
            self.well = (self.scene.size / 2 + inward, radius)
            self.scene.add_wall(*self.well)
        for _ in range(rng.integers(_MAX_OOCYTES + 1)):
            self._add_oocyte(whole=True)
        for _ in range(rng.choice(3, p=(0.6, 0.28, 0.12))):
            self._add_oocyte(whole=False)
        self._add_clutter()

    def _add_oocyte(self, whole: bool) -> None:
        rng, scene = self.rng, self.scene
        enclosed = bool(self.opacity and rng.random() < 0.12)
        anatomy = Anatomy(_random_traits(rng), rng, enclosed)
        body = anatomy.parts[0][1] if enclosed else anatomy.zona
        radius = anatomy.cytoplasm.radius * scene.scale
        for _ in range(40):
            centre = scene.random_position()
            if not whole:
                axis, depth = rng.integers(2), rng.uniform(-0.6, 0.8) * radius
                centre[axis] = rng.choice([depth, scene.size[axis] - depth])
            elif self.taken and rng.random() < 0.5:
                where, other = self.taken[rng.integers(len(self.taken))]
                centre = where + _touching_offset(other, body, rng) * scene.scale
            edge = centre + anatomy.cytoplasm.points * scene.scale
            margin = min(edge.min(), (scene.size - 1 - edge).min()) / radius
            if (margin > 0.1 if whole else margin < -0.1) and self._is_free(centre, body):
                break
        else:
            return
        scene.add_oocyte(anatomy, centre, self.opacity * rng.uniform(0.85, 1.15))
        self.taken.append((centre, body))
        if whole:
            x, y = centre + anatomy.cytoplasm.recentred(N_ANGLES).centre * scene.scale
            self.rows.append({"x": x, "y": y, "radius": radius, **asdict(anatomy.traits)})

    def _is_free(self, centre: np.ndarray, body: Outline) -> bool:
        scale = self.scene.scale
        if np.hypot(*(centre - self.well[0])) + 0.7 * body.radius * scale > self.well[1]:
            return False
        for where, other in self.taken:
            x, y = (centre - where) / scale
            side = round(np.arctan2(y, x) / (2 * np.pi) * N_ANGLES) % N_ANGLES
            if np.hypot(x, y) < 0.98 * (other.radii[side] + body.radii[side - N_ANGLES // 2]):
                return False
        return True

    def _add_clutter(self) -> None:
        rng, scene = self.rng, self.scene
        for _ in range(rng.poisson(0.4)):
            centre, radius_um = scene.random_position(), USUAL_RADIUS * rng.uniform(0.3, 1.8)
            bubble = Outline(np.zeros(2), np.full(N_ANGLES, radius_um))
            if self._is_free(centre, bubble):
                scene.add_bubble(centre, max(radius_um * scene.scale, 4))
                self.taken.append((centre, bubble))
        if rng.random() < 0.3:
            tip = scene.random_position()
            if self.rows:
                row = self.rows[rng.integers(len(self.rows))]
                tip = np.array([row["x"], row["y"]])
            direction = scene.random_direction()
            tip = tip + direction * scene.usual_radius * rng.uniform(1.5, 2.2)
            scene.add_needle(tip, direction, rng.choice([8, 90]) * rng.uniform(0.8, 1.3))
        for _ in range(rng.poisson(0.4)):
            scene.add_shadow(scene.random_position(), scene.usual_radius * rng.uniform(0.5, 2))
        for _ in range(rng.poisson(1.5)):
            scene.add_debris(scene.random_position(), int(rng.integers(3, 25)), rng.uniform(3, 5.5))
        for _ in range(rng.poisson(10)):
            scene.add_debris(scene.random_position(), int(rng.integers(1, 3)), rng.uniform(1, 5))
