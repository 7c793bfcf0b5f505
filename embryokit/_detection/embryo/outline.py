"""Finding the one embryo in an image."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..._imaging.contrast import to_8_bits
from ..._imaging.polar import Outline
from ..._imaging.reuse import shared_per_image
from ...exceptions import UnusableImageError
from ..border import picture_box
from .envelope import Envelope, find_envelopes
from .locate import Candidate, Search
from .loose import HALO, trace_loose_cells, trace_outer_face
from .patches import Patch, cut_patch
from .walls import N_ANGLES, WORKING_RADIUS, trace_cells, trace_zona, wall_clarity

MIN_RADIUS = 16  # in pixels: a smaller embryo's zona is under two pixels thick
_PATCH_REACH = 1.65  # in radii of the cells, to hold the thickest zona
_MIN_GREY_RANGE = 3  # less is the rounding of a blank image
# Empty wells and debris fall below these values of a Candidate, and real embryos do not.
_MIN_TEXTURE, _MIN_EDGE, _MIN_LOOSE_EDGE = 0.37, 0.45, 0.3
# Specks of dust are small, so an object under this share of the frame needs a clearer wall.
_SMALL_SHARE, _MIN_SMALL_CLARITY, _MIN_CLARITY = 0.12, 1.0, 0.25
# Without a clear wall, an embryo must show a zona: lines along it, and a fall in detail at its end.
_MIN_ALIGNMENT, _MIN_ZONA_FALL = 0.4, 0.25
# Cells that fill their zona have so clear and smooth a wall that the first tracing stands.
_TAUT_EDGE, _TAUT_CLARITY, _TAUT_ROUGHNESS = 0.7, 1.8, 0.025
_MAX_EXCESS = 0.4  # in the log of the detail: with more beyond it, the zona may end further out
# Two tracings agree if their radii differ by less than this share, on average.
_MAX_DISAGREEMENT = 0.035
_MAX_HALO_GROWTH = 1.14  # by so much, that halo enlarges the second tracing
_THIN_ZONA = 1.18  # of the cells' radius: the second tracing takes a thinner one's halo for it

_MAX_ENVELOPES, _CLEAR_ZONA_FALL, _SCORE_WEIGHT = 3, 0.42, 0.3
_MAX_CUT = 0.25  # of its radius: the frame may cut a whole embryo's zona, but no more
_MAX_OBJECTS = 5  # how many things in a frame are traced, the likeliest first
_MIN_OTHER_AREA = 0.2  # of the cells' area: less texture elsewhere is not worth a search
_MIN_OTHER_RADIUS = 0.55  # of the first one's: a zygote beside an expanded blastocyst
# The cells of two embryos are a zona apart. Those of a hatching blastocyst are joined.
_MAX_OVERLAP = 0.02


@dataclass(frozen=True, eq=False)
class TracedEmbryo:
    """An embryo cut out at a standard size, with its outlines in that cut-out."""

    patch: np.ndarray
    cells: Outline
    zona: Outline
    origin: np.ndarray  # (x, y) of the patch in the image
    factor: float  # patch pixels per image pixel
    is_alone: bool = True  # whether the frame holds no other whole embryo

    def in_image(self, outline: Outline) -> Outline:
        return outline.resized(1 / self.factor).shifted(self.origin)

    @property
    def is_whole(self) -> bool:
        """Tell whether the cells lie within the frame."""
        return (
            _margin(self.cells, self.patch.shape) > 0
            and _margin(self.zona, self.patch.shape) > -_MAX_CUT
        )


def trace_embryo(image: np.ndarray, *, alone: bool = False, taut: bool = False) -> TracedEmbryo:
    """Find the embryo in a grey image: the clearest whole one, or else one that the frame cuts.

    With ``taut`` the cells are taken to fill their zona, as a blastocyst's do, and the first
    tracing stands wherever it finds a wall.

    Raises
    ------
    UnusableImageError
        If there is none or, where it must be ``alone``, if there are several whole ones.
    """
    embryo = _trace_frame(image, taut)
    if alone and not embryo.is_alone:
        raise UnusableImageError("several embryos: crop the image to one")
    return embryo


@shared_per_image
def _trace_frame(image: np.ndarray, taut: bool) -> TracedEmbryo:
    rows, columns = picture_box(image)
    image = to_8_bits(image[rows, columns])
    if min(image.shape) < 2 * MIN_RADIUS:
        raise UnusableImageError(f"no embryo found: the image is only {min(image.shape)} px across")
    if all(np.ptp(image[::step, ::step]) < _MIN_GREY_RANGE for step in (64, 4)):
        raise UnusableImageError("blank image")
    embryos = _trace_each(image, taut)
    if (embryo := next(embryos, None)) is None:
        raise UnusableImageError("no embryo found")
    whole = (other for other in embryos if other.is_whole and _are_peers(embryo, other))
    if not embryo.is_whole:
        embryo = next(whole, embryo)
    origin = embryo.origin + np.array([columns.start, rows.start])
    return replace(embryo, origin=origin, is_alone=next(whole, None) is None)


def _trace_each(image: np.ndarray, assume_taut: bool = False) -> Iterator[TracedEmbryo]:
    """Yield the embryos in a uint8 image, whole or cut, the clearest first."""
    search, min_radius = Search(image), float(MIN_RADIUS)
    for attempt in range(_MAX_OBJECTS):
        found = search.best()
        if found is None or found.inside < _MIN_TEXTURE or found.edge < _MIN_LOOSE_EDGE:
            return
        embryo = (
            _trace(image, found, search, assume_taut)
            if found.outline.radius >= min_radius
            else None
        )
        if embryo is None and not attempt:
            return
        if embryo is not None:
            yield embryo
            if not attempt:
                radius = embryo.cells.radius / embryo.factor
                min_radius = max(min_radius, _MIN_OTHER_RADIUS**2 * radius)
        known = found.outline if embryo is None else embryo.in_image(embryo.zona)
        if not _has_company(search, known, radius):
            return
        search = search.without(known)


def _margin(outline: Outline, shape: tuple[int, ...]) -> float:
    """Return the distance to the frame in the outline's radii, negative if the frame cuts it."""
    points = outline.points
    return float(min(points.min(), (np.subtract(shape[::-1], 1) - points).min()) / outline.radius)


def _are_peers(first: TracedEmbryo, second: TracedEmbryo) -> bool:
    """Tell whether ``second`` is another embryo, and neither debris nor a part of ``first``."""
    one, other = first.in_image(first.cells), second.in_image(second.cells)
    if other.radius < _MIN_OTHER_RADIUS * one.radius:
        return False
    step = other.centre - one.centre
    distance = math.hypot(*step) + 1e-9
    gap = ((other.points @ step).min() - (one.points @ step).max()) / distance
    return bool(gap > -_MAX_OVERLAP * one.radius)


def _trace(
    image: np.ndarray, found: Candidate, search: Search, assume_taut: bool = False
) -> TracedEmbryo | None:
    """Trace a candidate as cells that fill their zona and, if that is doubtful, as loose ones."""
    rough = found.outline
    reach = _PATCH_REACH * rough.radii.max()
    patch = cut_patch(image, rough.centre, reach, WORKING_RADIUS / rough.radius)
    cells = trace_cells(patch.pixels, patch.from_image(rough))
    zona, excess = trace_zona(patch.pixels, cells, refit=not assume_taut)
    taut = TracedEmbryo(patch.pixels, cells, zona, patch.origin, patch.factor)
    clarity = wall_clarity(patch.pixels, cells)
    is_small = rough.radius < _SMALL_SHARE * math.sqrt(image.size)
    min_clarity = _MIN_SMALL_CLARITY if is_small else _MIN_CLARITY
    has_wall = found.edge >= _MIN_EDGE and found.edge * clarity >= min_clarity
    if has_wall and assume_taut:
        return taut
    is_taut = (
        found.edge > _TAUT_EDGE and clarity > _TAUT_CLARITY and cells.roughness < _TAUT_ROUGHNESS
    )
    DEBUG.update(is_taut=is_taut, fb=excess, taut=taut, edge=found.edge, clarity=clarity)
    is_confirmed = is_taut and excess < _MAX_EXCESS
    if is_confirmed and not _has_company(search, taut.in_image(zona), rough.radius):
        return taut

    loose, (envelope, alignment, _), fall = _best_loose(image, rough)
    DEBUG.update(loose=loose, al=alignment, fall=fall, env=envelope)
    if not has_wall:
        return loose if alignment > _MIN_ALIGNMENT and fall > _MIN_ZONA_FALL else None
    growth = (loose.zona.radius / loose.factor) / (zona.radius / taut.factor)
    is_thin = zona.radius < _THIN_ZONA * cells.radius
    if (is_confirmed or (is_taut and is_thin)) and growth < _MAX_HALO_GROWTH:
        return taut
    return _reconcile(taut, loose)


def _has_company(search: Search, known: Outline, radius: float) -> bool:
    """Tell whether enough texture lies outside ``known`` to be cells beside those of ``radius``."""
    return search.textured_area(known) > _MIN_OTHER_AREA * math.pi * radius**2


def _reconcile(taut: TracedEmbryo, loose: TracedEmbryo) -> TracedEmbryo:
    """Keep as much of the first tracing, which is the finer one, as the second confirms."""
    cells, zona = (
        Outline.through(
            loose.in_image(outline).shifted(-taut.origin).resized(taut.factor).points,
            taut.cells.centre,
            N_ANGLES,
        )
        for outline in (loose.cells, loose.zona)
    )
    if _disagreement(cells, taut.cells) > _MAX_DISAGREEMENT:
        return loose
    is_thin = zona.radius < _THIN_ZONA * cells.hull().radius
    if is_thin or _disagreement(zona, taut.zona) < _MAX_DISAGREEMENT:
        return taut
    return replace(taut, zona=_around(zona, taut.cells))


def _disagreement(first: Outline, second: Outline) -> float:
    return float(np.abs(first.radii / second.radii - 1).mean())


def _around(zona: Outline, cells: Outline) -> Outline:
    return zona.with_radii(np.maximum(zona.radii, 1.02 * cells.radii))


DEBUG = {}


def _best_loose(image: np.ndarray, rough: Outline) -> tuple[TracedEmbryo, Envelope, float]:
    """Trace from one ring after another until a zona is clear, and return the best."""
    trials = []
    for envelope in find_envelopes(image, rough)[:_MAX_ENVELOPES]:
        embryo, fall = _trace_loose(image, envelope.outline)
        trials.append((embryo, envelope, fall))
        if fall > _CLEAR_ZONA_FALL:
            break
    return max(trials, key=lambda trial: trial[2] * trial[1].score ** _SCORE_WEIGHT)


def _trace_loose(image: np.ndarray, envelope: Outline) -> tuple[TracedEmbryo, float]:
    """Trace the cells and the zona from a ring near them. Also return the zona's fall in detail."""
    reach = 2 * envelope.radii.max()
    wide = cut_patch(image, envelope.centre, reach, WORKING_RADIUS / envelope.radius)
    envelope = wide.from_image(envelope)
    cells = trace_loose_cells(wide.pixels, envelope)
    zona, fall = trace_outer_face(wide.pixels, envelope, cells)
    cells, zona = wide.in_image(cells.recentred(N_ANGLES)), wide.in_image(zona)
    zona = Outline.through(zona.points, cells.centre, N_ANGLES)
    zona = zona.with_radii(np.maximum(zona.radii, 1.02 * cells.radii))
    reach = max(_PATCH_REACH * cells.radii.max(), (1 + 2 * HALO) * zona.radii.max())
    patch = cut_patch(image, cells.centre, reach, WORKING_RADIUS / cells.radius)
    cells, zona = patch.from_image(cells), patch.from_image(zona)
    return TracedEmbryo(patch.pixels, cells, zona, patch.origin, patch.factor), fall


def find_embryo(image: np.ndarray) -> Outline:
    """Return the outer edge of the zona, in the image's coordinates."""
    embryo = trace_embryo(image)
    return embryo.in_image(embryo.zona)


def embryo_mask(image: np.ndarray) -> np.ndarray:
    """Return the bool mask of all within :func:`find_embryo`."""
    return find_embryo(image).mask(image.shape)
