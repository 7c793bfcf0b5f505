"""Finding every oocyte in a frame: which of the round things are cytoplasms.

Sizes are given as a ``share``: the radius over the side of a square with the frame's area.
"""

import math

import numpy as np

from ..._pixels import single_plane
from ..._specimen import check_finite, check_grey
from .candidates import Pyramid, propose_circles
from .cell_cues import Cell, trace_cell

_MIN_RADIUS = 8
_MIN_SHARE = 0.011
# Below these shares a thing may well be a speck, a clump of debris, or a germinal vesicle.
_SPECK, _CLUMP, _VESICLE = 0.0135, 0.025, 0.05
# The scores of proposals: an oocyte in cumulus may be weak, a bare dark one is strong.
_WEAK, _STRONG = 1.0, 3
_PATIENCE = 22


def smallest_radius(shape: tuple[int, ...]) -> float:
    return max(_MIN_RADIUS, _MIN_SHARE * math.sqrt(math.prod(shape)))


def find_cytoplasms(image: np.ndarray) -> list[Cell]:
    """The cytoplasms in a grey image, with those that its border cuts where they can be told."""
    check_grey(image)
    check_finite(image)
    image = single_plane(image)
    side = math.sqrt(image.size)
    smallest, largest = smallest_radius(image.shape), 0.55 * min(image.shape)
    if largest <= smallest:
        return []
    pyramid = Pyramid(image)
    cells: list[Cell] = []
    bubbles: list[Cell] = []
    n_failures = 0
    # A crop may show no plain medium for an edge to stand out from, so its middle is always tried.
    middle = (image.shape[1] / 2, image.shape[0] / 2, 0.3 * min(image.shape), 0)
    for x, y, radius, score in [middle, *propose_circles(pyramid, smallest, largest).tolist()]:
        if score < _WEAK and radius < _CLUMP * side:
            continue
        if any(_is_explained(x, y, radius, score, cell) for cell in cells):
            continue
        cell = trace_cell(pyramid, x, y, radius)
        if _is_bubble(cell):
            bubbles.append(cell)
        elif cell.radius >= smallest and _is_cytoplasm(cell, cell.radius / side):
            cells.append(cell)
        elif (n_failures := n_failures + 1) > _PATIENCE:
            break
    # A drop of medium looks like a bubble too, so what lies within one stays.
    cells = [cell for cell in cells if not any(_is_same(cell, other) for other in bubbles)]
    return [cell.peeled() for cell in _of_one_size(_one_each(cells))]


def _is_explained(x: float, y: float, radius: float, score: float, cell: Cell) -> bool:
    """Whether, given a cell, a circle is not worth tracing: debris, a part of it, or it again."""
    apart, ratio = math.dist((x, y), cell.centre) / cell.radius, radius / cell.radius
    if ratio < 0.27:
        return apart < 1.7 or score < _STRONG
    if apart < 1 and 0.9 < ratio < 1.15:
        return True
    if cell.quality < 4.5 or cell.zona < 0.7:  # it may yet prove to be a coat, or badly traced
        return False
    if ratio < 0.55:
        return apart < 1.3 or score < _STRONG
    return apart < 0.7 * (1 + ratio) and (ratio > 0.9 or apart > 0.35)


def _is_bubble(cell: Cell) -> bool:
    """A deep, smooth ring that lets the light through in its middle."""
    if cell.clarity < 5 or cell.depth < 0.55 or cell.prominence < 15:
        return False
    if cell.hollowness < (0.3 if cell.darkness > 0.45 else 0.8):
        return False
    is_perfect = cell.roughness < 0.006 and cell.elongation < 1.04 and cell.prominence > 30
    return is_perfect or cell.zona < 0.68


def _is_cytoplasm(cell: Cell, share: float) -> bool:
    if cell.clarity < 2.2 or cell.roughness > 0.08 or cell.elongation > 1.5 or cell.closure < 0.1:
        return False
    return not _is_well(cell, share) and (_is_dark_disc(cell, share) or _is_clear_cell(cell, share))


def _is_well(cell: Cell, share: float) -> bool:
    """A plain floor that is brighter than its wall, or fills the frame within a glaring rim."""
    has_rim = share > 0.33 and cell.glare > 0.13 and cell.darkness < 0.45
    return cell.prominence > 15 and (cell.glow > 0.2 or has_rim)


def _is_dark_disc(cell: Cell, share: float) -> bool:
    """Full of lipid. Glare or cumulus may hide its zona and soften its edge."""
    is_solid = cell.darkness > 0.06 and cell.hollowness < 0.1 and cell.prominence > 12
    is_dark = cell.darkness > 0.3 and cell.hollowness < 0.3
    if not (is_solid or is_dark) or cell.sharpness < 0.27:
        return False
    if share < _CLUMP:
        return share > _SPECK and cell.clarity > 4.5 and cell.darkness > 0.45
    return cell.roughness < 0.05 and cell.closure > 0.25


def _is_clear_cell(cell: Cell, share: float) -> bool:
    """A sharp membrane with a zona around it or, if it is large, with grain within it."""
    if cell.darkness < -0.2 or cell.clarity < (4.2 if share < _CLUMP else 3.2):
        return False
    if share > _VESICLE:
        is_grainy = cell.graininess > 4 and cell.darkness > 0 and cell.closure > 0.15
        is_sharp = cell.sharpness > (0.35 if cell.graininess > 10 else 0.5)
        return is_sharp and (is_grainy or cell.zona > 0.64)
    if cell.darkness < 0.03 and (cell.graininess < 2.2 or cell.closure < 0.3 or share < _CLUMP):
        return False
    return cell.sharpness > 0.5 and cell.zona > (0.72 if share < _SPECK else 0.64)


def _overlap(first: Cell, second: Cell) -> bool:
    return math.dist(first.centre, second.centre) < 0.8 * (first.radius + second.radius)


def _is_same(first: Cell, second: Cell) -> bool:
    return _overlap(first, second) and 0.7 < first.radius / second.radius < 1.4


def _one_each(cells: list[Cell]) -> list[Cell]:
    """Of outlines that overlap, the one most likely to be the cytoplasm."""
    kept: list[Cell] = []
    for cell in sorted(cells, key=lambda cell: -cell.radius):
        rivals = [other for other in kept if _overlap(cell, other)]
        if all(_displaces(cell, other) for other in rivals):
            kept = [other for other in kept if other not in rivals] + [cell]
    return kept


def _displaces(inner: Cell, outer: Cell) -> bool:
    ratio = inner.radius / outer.radius
    is_within = math.dist(inner.centre, outer.centre) < 1.1 * outer.radius - inner.radius
    if ratio > 0.58:  # the outer one may be its zona
        return inner.quality > (0.55 if is_within and ratio < 0.92 else 1) * outer.quality
    # The outer one may be its cumulus or a pipette; or else the inner one is an inclusion.
    is_core = inner.darkness > 0.3 and outer.darkness > 0.2 and ratio > 0.25 and is_within
    return is_core or (inner.zona > outer.zona + 0.05 and inner.quality > outer.quality)


def _of_one_size(cells: list[Cell]) -> list[Cell]:
    """The oocytes of a frame are alike in size, so a much smaller thing must show a clear zona."""
    if not cells:
        return []
    usual = max(cells, key=lambda cell: cell.clarity * cell.radius**0.5).radius
    return [c for c in cells if c.radius > 0.55 * usual or (c.zona > 0.72 and c.clarity > 5)]
