"""Measuring a traced embryo's zona, and finding the reasons to doubt its outlines.

None of this is needed for a grade, so it is done only when asked for.
"""

import numpy as np

from ..._imaging.contrast import magnitude, quantile
from ..._imaging.polar import Outline, blur_along
from .loose import trace_inner_face, zona_visibility
from .patches import line_tensor, log_light
from .tracing import TracedEmbryo

_MIN_THICKNESS = 2  # in pixels of the image: a thinner zona is the blur of one edge
# Of the zona's outer radius. An expanded blastocyst's is about 0.05, and a zygote's about 0.2.
_MIN_RELATIVE_THICKNESS, _MAX_RELATIVE_THICKNESS = 0.035, 0.32
_MIN_IN_VIEW = 0.5  # the share of the zona's edge that neither the frame nor a well's wall hides
_MIN_EDGE_FALL = 0.2  # in the log of the detail, across that edge: noise gives less
_MAX_ELONGATION = 1.45  # the zona's longest over its shortest diameter
# Cells outside the zona have this share of the grain of those within, along this share of it.
_MIN_OUTSIDE_GRAIN, _MAX_OUTSIDE_SHARE = 0.7, 0.1
_INSIDE = np.linspace(0.3, 0.9, 7, dtype=np.float32)
_OUTSIDE = np.linspace(1.06, 1.24, 7, dtype=np.float32)


def inner_zona(embryo: TracedEmbryo) -> Outline:
    """Return the zona's inner face, in the patch. The perivitelline space lies within it."""
    return trace_inner_face(embryo.patch, embryo.zona, embryo.cells)


def zona_thickness(embryo: TracedEmbryo) -> float:
    """Return the median distance between the zona's two faces, in pixels of the image."""
    return max(float(np.median(embryo.zona.radii - inner_zona(embryo).radii)), 0) / embryo.factor


def review_reasons(embryo: TracedEmbryo) -> list[str]:
    """Return why someone should look at the outlines, or nothing if they seem sound."""
    thickness, radii = zona_thickness(embryo), embryo.zona.radii
    share = thickness * embryo.factor / embryo.zona.radius
    diameters = radii + np.roll(radii, len(radii) // 2)
    in_view, fall = zona_visibility(embryo.patch, embryo.zona, embryo.cells)
    is_thin = thickness < _MIN_THICKNESS or share < _MIN_RELATIVE_THICKNESS
    is_hidden = in_view < _MIN_IN_VIEW
    doubts = {
        "several embryos in the frame": not embryo.is_alone,
        "embryo cut by the frame": not embryo.is_whole,
        "zona too thin to measure, or absent": is_thin,
        "zona unusually thick": share > _MAX_RELATIVE_THICKNESS,
        "zona mostly hidden by the frame or the well": is_hidden,
        "outer edge of the zona unclear": not (is_hidden or is_thin) and fall < _MIN_EDGE_FALL,
        "zona far from round": diameters.max() > _MAX_ELONGATION * diameters.min(),
        "cells outside the zona: hatching, cumulus or debris": _has_cells_outside(embryo),
    }
    return [reason for reason, holds in doubts.items() if holds]


def _has_cells_outside(embryo: TracedEmbryo) -> bool:
    cos_2, sin_2, energy = line_tensor(log_light(embryo.patch), 1, 15, 2.5)
    grain = np.sqrt(np.maximum(energy - magnitude(cos_2, sin_2), 0))
    within = quantile(embryo.cells.unroll(grain, _INSIDE), 0.5)
    outside = np.median(blur_along(embryo.zona.unroll(grain, _OUTSIDE, outside=0), 3), axis=1)
    return bool(np.mean(outside > _MIN_OUTSIDE_GRAIN * within) > _MAX_OUTSIDE_SHARE)
