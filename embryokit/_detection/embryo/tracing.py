"""Tracing one candidate's cells and zona.

The first tracing takes the cells to fill their zona, as a blastocyst's do. It is quick and fine,
and stands where the image confirms it. Otherwise a second one starts from the zona's own ring.
The limits here were set on the sets in ``datasets/``, and on simulated embryos.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._imaging.polar import Outline
from .envelope import Envelope, find_envelopes
from .locate import Candidate, Search
from .loose import HALO, trace_loose_cells, trace_outer_face
from .patches import Patch, cut_patch
from .walls import (
    N_ANGLES,
    WORKING_RADIUS,
    enclosing,
    measure_wall,
    patchiness,
    trace_cells,
    trace_zona,
)

_PATCH_REACH = 1.65  # in radii of the cells, to hold the thickest zona
# Debris has a weaker edge or a less clear wall than these. Specks of dust are small, so an object
# under _SMALL_SHARE of the frame needs a clearer one.
_MIN_EDGE, _MIN_CLARITY, _SMALL_SHARE, _MIN_SMALL_CLARITY = 0.45, 0.25, 0.12, 1.0
_MIN_TEXTURE = 0.37  # a well has a clear wall too, but less texture within it
# Without such a wall, an embryo must show a zona: this is the product of how well lines follow it
# and how far detail falls at its end. Dust and photographs reach 0.16.
_MIN_ZONA_EVIDENCE = 0.17
_MIN_LATE_EVIDENCE = 0.27  # higher, since one of several tries passes by chance more often
# Cells that fill their zona have a strong, clear, unbroken and smooth wall.
_TAUT_EDGE, _TAUT_CLARITY, _TAUT_CLOSURE, _TAUT_ROUGHNESS = 0.7, 1.8, 0.37, 0.028
_THINNED_ZONA, _THINNED_CLOSURE = 1.25, 0.3  # a zona that has begun to thin leaves no gaps to fear
_MIN_PATCHINESS = 0.125  # less is a single cell, whose zona is thick and may be too faint to notice
_MAX_EXCESS = 0.5  # in the log of the detail: with more beyond it, the zona may end further out
# The zona's radius over the cells': a thicker one is not stretched, and the second tracing cannot
# tell a thinner one from the cells' halo, which makes it up to _MAX_HALO_GROWTH times too large.
_THICK_ZONA, _THIN_ZONA, _MAX_HALO_GROWTH = 1.33, 1.18, 1.14
_MAX_DISAGREEMENT = 0.035  # the mean share by which the radii of two tracings that agree differ
# Rings are tried until the fall in detail is clear. Below _NO_ZONA_FALL, noise gives as much.
_MAX_ENVELOPES, _CLEAR_ZONA_FALL, _NO_ZONA_FALL = 3, 0.42, 0.2
_MAX_DUST_EXCESS, _DUST_FALL = 0.55, 0.39  # what a dusty dish gives, around a zona that is right
_SCORE_WEIGHT = 0.3  # the power of a ring's own score, beside its fall, in choosing between them
# Of its radius: the frame may cut so much from a whole embryo's zona, but nothing from its cells.
_MAX_CUT = 0.25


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

    @cached_property
    def zona_in_image(self) -> Outline:
        return self.in_image(self.zona)

    @property
    def is_whole(self) -> bool:
        """Tell whether the cells, and most of the zona, lie within the frame."""
        shape = self.patch.shape
        return self.cells.margin(shape) > 0 and self.zona.margin(shape) > -_MAX_CUT


def trace_candidate(
    image: np.ndarray, found: Candidate, search: Search, assume_taut: bool, needs_zona: bool
) -> TracedEmbryo | None:
    """Trace what ``search`` has found in a uint8 image, or return None if it is no embryo.

    If it ``needs_zona``, as after other candidates have failed, a clear wall is not enough.
    """
    rough = found.outline
    reach = _PATCH_REACH * rough.radii.max()
    patch = cut_patch(image, rough.centre, reach, WORKING_RADIUS / rough.radius)
    cells = trace_cells(patch.pixels, patch.from_image(rough))
    zona, excess = trace_zona(patch.pixels, cells, refit=not assume_taut)
    taut = TracedEmbryo(patch.pixels, cells, zona, patch.origin, patch.factor)
    clarity, closure = measure_wall(patch.pixels, cells)
    is_small = rough.radius < _SMALL_SHARE * math.sqrt(image.size)
    min_clarity = _MIN_SMALL_CLARITY if is_small else _MIN_CLARITY
    has_wall = (
        found.inside >= _MIN_TEXTURE
        and found.edge >= _MIN_EDGE
        and found.edge * clarity >= min_clarity
    )
    if has_wall and assume_taut and not needs_zona:
        return taut

    is_smooth = found.edge > _TAUT_EDGE and cells.roughness < _TAUT_ROUGHNESS
    thickness = zona.radius / cells.radius
    min_closure = _THINNED_CLOSURE if thickness < _THINNED_ZONA else _TAUT_CLOSURE
    is_taut = is_smooth and clarity > _TAUT_CLARITY and closure > min_closure
    is_taut = is_taut and patchiness(patch.pixels, cells) > _MIN_PATCHINESS
    is_confirmed = is_taut and excess < _MAX_EXCESS and thickness < _THICK_ZONA
    is_stretched = is_smooth and thickness < _THIN_ZONA
    # Texture beside the outline may be the other blastomeres.
    if is_taut and not search.has_texture_outside(taut.zona_in_image, rough.radius):
        if is_confirmed:
            return taut
        if is_stretched and not _has_outer_face_beyond(taut):
            return taut

    loose, envelope, fall = _trace_from_best_ring(image, rough)
    if not has_wall or (needs_zona and not is_taut):
        has_zona = loose.zona.radius > _THIN_ZONA * loose.cells.radius
        min_evidence = _MIN_LATE_EVIDENCE if needs_zona else _MIN_ZONA_EVIDENCE
        return loose if has_zona and envelope.alignment * fall > min_evidence else None
    growth = (loose.zona.radius / loose.factor) / (zona.radius / taut.factor)
    if (is_confirmed or is_stretched) and growth < _MAX_HALO_GROWTH:
        return taut
    min_fall = (
        _DUST_FALL if excess < _MAX_DUST_EXCESS and clarity > _TAUT_CLARITY else _NO_ZONA_FALL
    )
    if fall < min_fall and found.edge > _TAUT_EDGE:
        return taut
    return _reconcile(taut, loose, patch)


def _has_outer_face_beyond(embryo: TracedEmbryo) -> bool:
    face, _ = trace_outer_face(embryo.patch, embryo.cells.smoothed(2), embryo.cells)
    return face.radius > _MAX_HALO_GROWTH * embryo.zona.radius


def _trace_from_best_ring(
    image: np.ndarray, rough: Outline
) -> tuple[TracedEmbryo, Envelope, float]:
    """Trace from one ring after another. Return the best, with its ring and its fall in detail."""
    trials = []
    for envelope in find_envelopes(image, rough)[:_MAX_ENVELOPES]:
        ring = envelope.outline
        patch = cut_patch(image, ring.centre, 2 * ring.radii.max(), WORKING_RADIUS / ring.radius)
        cells = trace_loose_cells(patch.pixels, patch.from_image(ring))
        zona, fall = trace_outer_face(patch.pixels, patch.from_image(ring), cells)
        trials.append((fall, envelope, patch.in_image(cells), patch.in_image(zona)))
        if fall > _CLEAR_ZONA_FALL:
            break
    fall, envelope, cells, zona = max(trials, key=lambda t: t[0] * t[1].score ** _SCORE_WEIGHT)

    cells = cells.recentred(N_ANGLES)
    zona = enclosing(zona.seen_from(cells), cells)
    reach = max(_PATCH_REACH * cells.radii.max(), (1 + 2 * HALO) * zona.radii.max())
    patch = cut_patch(image, cells.centre, reach, WORKING_RADIUS / cells.radius)
    cells, zona = patch.from_image(cells), patch.from_image(zona)
    return TracedEmbryo(patch.pixels, cells, zona, patch.origin, patch.factor), envelope, fall


def _reconcile(taut: TracedEmbryo, loose: TracedEmbryo, patch: Patch) -> TracedEmbryo:
    """Keep as much of the first tracing, whose ``patch`` this is, as the second confirms."""
    cells, zona = (
        patch.from_image(loose.in_image(outline)).seen_from(taut.cells)
        for outline in (loose.cells, loose.zona)
    )
    if not _agree(cells, taut.cells):
        return loose
    if zona.radius < _THIN_ZONA * cells.hull().radius or _agree(zona, taut.zona):
        return taut
    return replace(taut, zona=enclosing(zona, taut.cells))


def _agree(first: Outline, second: Outline) -> bool:
    return bool(np.abs(first.radii / second.radii - 1).mean() < _MAX_DISAGREEMENT)
