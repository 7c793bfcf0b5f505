"""Finding every oocyte in a frame: which of the round things are cytoplasms.

Sizes are given as a ``share``: the radius over the side of a square with the frame's area.
"""

import math

import numpy as np

from ..._pixels import single_plane
from ..._specimen import check_finite, check_grey
from .candidates import Pyramid, propose_circles
from .cell_cues import Cell, trace_cell

# The limits below were set on simulated frames and on the AutoOocyte frames. Each is a value of
# the cue of that name in ``Cell``.
_MIN_RADIUS, _MIN_SHARE = 8, 0.011  # a smaller circle has too few pixels to show a membrane
_MAX_RADIUS = 0.55  # of the shorter side: a tight crop may cut the cell a little
# Below these shares a thing may well be a speck, a clump of debris, or a germinal vesicle.
_SPECK, _CLUMP, _VESICLE = 0.0135, 0.025, 0.05
# The scores of proposals: an oocyte in cumulus may be weak, a bare dark one is strong.
_WEAK_SCORE, _STRONG_SCORE = 1.0, 3
_MAX_FAILURES = 22  # proposals come best first, so the rest are debris

# A proposal's radius over that of a known cell, and the distance between them in the cell's radii.
_DEBRIS_RATIO, _DEBRIS_DISTANCE = 0.27, 1.7  # polar bodies and cumulus cells
_PART_RATIO, _PART_DISTANCE = 0.55, 1.3  # vacuoles and vesicles
_MIN_SAME_RATIO, _MAX_SAME_RATIO = 0.9, 1.15  # the cell itself
_CONCENTRIC_DISTANCE, _CROSSING_DISTANCE = 0.35, 0.7  # a core within it; a circle across it
_MIN_SURE_QUALITY, _MIN_SURE_ZONA = 4.5, 0.7  # below these it may be a coat, or badly traced

# A bubble has a clean, dark ring and no grain. Its middle is light, the more so in a pale one.
_MIN_BUBBLE_CLARITY, _MIN_BUBBLE_DEPTH, _MIN_PLAIN_PROMINENCE = 5, 0.55, 15
_MIN_DARK_BUBBLE_HOLLOWNESS, _MIN_PALE_BUBBLE_HOLLOWNESS = 0.3, 0.8
_MAX_BUBBLE_ZONA = 0.68
# No cell is so exact a circle, so what looks like a zona around it is a fringe.
_PERFECT_ROUGHNESS, _PERFECT_ELONGATION, _PERFECT_PROMINENCE = 0.006, 1.04, 30
_OPAQUE_DARKNESS, _DARK_DARKNESS = 0.45, 0.3

# Any cytoplasm has a closed, fairly round edge.
_MIN_CLARITY, _MIN_CLOSURE, _MAX_ROUGHNESS, _MAX_ELONGATION = 2.2, 0.1, 0.08, 1.5
_MIN_WELL_SHARE, _MIN_WELL_GLARE, _MIN_WELL_GLOW = 0.33, 0.13, 0.2
# A dark disc is filled to its middle. One that is only a little dark must be even, too.
_MAX_DARK_HOLLOWNESS = 0.3
_MIN_SOLID_DARKNESS, _MAX_SOLID_HOLLOWNESS, _MIN_SOLID_PROMINENCE = 0.06, 0.1, 12
_MIN_DISC_SHARPNESS, _MAX_DISC_ROUGHNESS, _MIN_DISC_CLOSURE = 0.27, 0.05, 0.25
_MIN_SMALL_DISC_CLARITY = 4.5  # dust is dark too, but blurred
# A clear cell is hardly brighter than the medium. The smaller it is, the more it has to show.
_MIN_CLEAR_DARKNESS, _MIN_CLEAR_CLARITY, _MIN_SMALL_CLEAR_CLARITY = -0.2, 3.2, 4.2
_MIN_ZONA, _MIN_CLEAR_ZONA = 0.64, 0.72  # noise alone gives 0.5 to 0.6
_MIN_SHARPNESS, _MIN_COARSE_SHARPNESS = 0.5, 0.35  # coarse grain softens the membrane
_MIN_GRAININESS, _COARSE_GRAININESS, _MIN_GRAINY_CLOSURE = 4, 10, 0.15
_PALE_DARKNESS, _MIN_PALE_GRAININESS, _MIN_PALE_CLOSURE = 0.03, 2.2, 0.3

# Two outlines: the distance over the sum of their radii, and the inner radius over the outer.
_MAX_OVERLAP_DISTANCE = 0.8  # touching cells flatten each other a little
_MIN_TWIN_RATIO, _MAX_TWIN_RATIO = 0.7, 1.4
_MAX_INNER_REACH = 1.1  # in the outer one's radii, for an inner one that lies within it
_MIN_CYTOPLASM_RATIO, _MAX_CYTOPLASM_RATIO = 0.58, 0.92  # a cytoplasm within its zona
_MIN_INNER_QUALITY = 0.55  # of the zona's, whose edge is often the cleaner one
_MIN_CUMULUS_DARKNESS, _MIN_CORE_RATIO, _MIN_ZONA_GAIN = 0.2, 0.25, 0.05
_MIN_USUAL_RATIO, _MIN_UNUSUAL_CLARITY = 0.55, 5  # against the frame's clearest oocyte


def smallest_radius(shape: tuple[int, ...]) -> float:
    return max(_MIN_RADIUS, _MIN_SHARE * math.sqrt(math.prod(shape)))


def find_cytoplasms(image: np.ndarray) -> list[Cell]:
    """Return the cytoplasms in a grey image, including some that its border cuts."""
    check_grey(image)
    check_finite(image)
    image = single_plane(image)
    side = math.sqrt(image.size)
    smallest, largest = smallest_radius(image.shape), _MAX_RADIUS * min(image.shape)
    if largest <= smallest:
        return []
    pyramid = Pyramid(image)
    cells: list[Cell] = []
    bubbles: list[Cell] = []
    n_failures = 0
    # A crop may show no plain medium for an edge to stand out from, so its middle is always tried.
    middle = (image.shape[1] / 2, image.shape[0] / 2, 0.3 * min(image.shape), 0)
    for x, y, radius, score in [middle, *propose_circles(pyramid, smallest, largest).tolist()]:
        if score < _WEAK_SCORE and radius < _CLUMP * side:
            continue
        if any(_is_redundant(x, y, radius, score, cell) for cell in cells):
            continue
        cell = trace_cell(pyramid, x, y, radius)
        if _is_bubble(cell):
            bubbles.append(cell)
        elif cell.radius >= smallest and _is_cytoplasm(cell, cell.radius / side):
            cells.append(cell)
        elif (n_failures := n_failures + 1) > _MAX_FAILURES:
            break
    # A drop of medium looks like a bubble too, so what lies within one stays.
    cells = [cell for cell in cells if not any(_is_same(cell, other) for other in bubbles)]
    return [cell.without_coat() for cell in _drop_undersized(_drop_overlapping(cells))]


def _is_redundant(x: float, y: float, radius: float, score: float, cell: Cell) -> bool:
    """Tell whether a circle is a known cell, a part of it or debris, and so not worth tracing."""
    apart, ratio = math.dist((x, y), cell.centre) / cell.radius, radius / cell.radius
    if ratio < _DEBRIS_RATIO:
        return apart < _DEBRIS_DISTANCE or score < _STRONG_SCORE
    if apart < 1 and _MIN_SAME_RATIO < ratio < _MAX_SAME_RATIO:
        return True
    if cell.quality < _MIN_SURE_QUALITY or cell.zona < _MIN_SURE_ZONA:
        return False
    if ratio < _PART_RATIO:
        return apart < _PART_DISTANCE or score < _STRONG_SCORE
    is_core = ratio <= _MIN_SAME_RATIO and apart <= _CONCENTRIC_DISTANCE
    return apart < _CROSSING_DISTANCE * (1 + ratio) and not is_core


def _is_bubble(cell: Cell) -> bool:
    """Tell whether this is a deep, smooth ring that lets the light through in its middle."""
    if (
        cell.clarity < _MIN_BUBBLE_CLARITY
        or cell.depth < _MIN_BUBBLE_DEPTH
        or cell.prominence < _MIN_PLAIN_PROMINENCE
    ):
        return False
    is_dark = cell.darkness > _OPAQUE_DARKNESS
    if cell.hollowness < (_MIN_DARK_BUBBLE_HOLLOWNESS if is_dark else _MIN_PALE_BUBBLE_HOLLOWNESS):
        return False
    is_perfect = (
        cell.roughness < _PERFECT_ROUGHNESS
        and cell.elongation < _PERFECT_ELONGATION
        and cell.prominence > _PERFECT_PROMINENCE
    )
    return is_perfect or cell.zona < _MAX_BUBBLE_ZONA


def _is_cytoplasm(cell: Cell, share: float) -> bool:
    if (
        cell.clarity < _MIN_CLARITY
        or cell.roughness > _MAX_ROUGHNESS
        or cell.elongation > _MAX_ELONGATION
        or cell.closure < _MIN_CLOSURE
    ):
        return False
    return not _is_well(cell, share) and (_is_dark_disc(cell, share) or _is_clear_cell(cell, share))


def _is_well(cell: Cell, share: float) -> bool:
    """Tell whether this is a plain floor, brighter than its wall or within a glaring rim."""
    is_glaring = share > _MIN_WELL_SHARE and cell.glare > _MIN_WELL_GLARE
    has_rim = is_glaring and cell.darkness < _OPAQUE_DARKNESS
    return cell.prominence > _MIN_PLAIN_PROMINENCE and (cell.glow > _MIN_WELL_GLOW or has_rim)


def _is_dark_disc(cell: Cell, share: float) -> bool:
    """Tell whether this is a cell full of lipid, whose zona may be hidden by glare or cumulus."""
    is_solid = (
        cell.darkness > _MIN_SOLID_DARKNESS
        and cell.hollowness < _MAX_SOLID_HOLLOWNESS
        and cell.prominence > _MIN_SOLID_PROMINENCE
    )
    is_dark = cell.darkness > _DARK_DARKNESS and cell.hollowness < _MAX_DARK_HOLLOWNESS
    if not (is_solid or is_dark) or cell.sharpness < _MIN_DISC_SHARPNESS:
        return False
    if share < _CLUMP:
        is_opaque = cell.darkness > _OPAQUE_DARKNESS
        return is_opaque and share > _SPECK and cell.clarity > _MIN_SMALL_DISC_CLARITY
    return cell.roughness < _MAX_DISC_ROUGHNESS and cell.closure > _MIN_DISC_CLOSURE


def _is_clear_cell(cell: Cell, share: float) -> bool:
    """Tell whether this is a sharp membrane with a zona or, if it is large, with grain inside."""
    min_clarity = _MIN_SMALL_CLEAR_CLARITY if share < _CLUMP else _MIN_CLEAR_CLARITY
    if cell.darkness < _MIN_CLEAR_DARKNESS or cell.clarity < min_clarity:
        return False
    if share > _VESICLE:
        is_grainy = (
            cell.graininess > _MIN_GRAININESS
            and cell.darkness > 0
            and cell.closure > _MIN_GRAINY_CLOSURE
        )
        is_coarse = cell.graininess > _COARSE_GRAININESS
        is_sharp = cell.sharpness > (_MIN_COARSE_SHARPNESS if is_coarse else _MIN_SHARPNESS)
        return is_sharp and (is_grainy or cell.zona > _MIN_ZONA)
    if cell.darkness < _PALE_DARKNESS and (
        cell.graininess < _MIN_PALE_GRAININESS or cell.closure < _MIN_PALE_CLOSURE or share < _CLUMP
    ):
        return False
    min_zona = _MIN_CLEAR_ZONA if share < _SPECK else _MIN_ZONA
    return cell.sharpness > _MIN_SHARPNESS and cell.zona > min_zona


def _overlap(first: Cell, second: Cell) -> bool:
    reach = _MAX_OVERLAP_DISTANCE * (first.radius + second.radius)
    return math.dist(first.centre, second.centre) < reach


def _is_same(first: Cell, second: Cell) -> bool:
    ratio = first.radius / second.radius
    return _overlap(first, second) and _MIN_TWIN_RATIO < ratio < _MAX_TWIN_RATIO


def _drop_overlapping(cells: list[Cell]) -> list[Cell]:
    """Keep, of outlines that overlap, the one most likely to be the cytoplasm."""
    kept: list[Cell] = []
    for cell in sorted(cells, key=lambda cell: -cell.radius):
        rivals = [other for other in kept if _overlap(cell, other)]
        if all(_displaces(cell, other) for other in rivals):
            kept = [other for other in kept if other not in rivals] + [cell]
    return kept


def _displaces(inner: Cell, outer: Cell) -> bool:
    ratio, apart = inner.radius / outer.radius, math.dist(inner.centre, outer.centre)
    is_within = apart < _MAX_INNER_REACH * outer.radius - inner.radius
    if ratio > _MIN_CYTOPLASM_RATIO:
        may_be_zona = is_within and ratio < _MAX_CYTOPLASM_RATIO
        return inner.quality > (_MIN_INNER_QUALITY if may_be_zona else 1) * outer.quality
    # The outer one may be its cumulus or a pipette; or else the inner one is an inclusion.
    are_dark = inner.darkness > _DARK_DARKNESS and outer.darkness > _MIN_CUMULUS_DARKNESS
    is_core = are_dark and is_within and ratio > _MIN_CORE_RATIO
    return is_core or (inner.zona > outer.zona + _MIN_ZONA_GAIN and inner.quality > outer.quality)


def _drop_undersized(cells: list[Cell]) -> list[Cell]:
    """Drop what is much smaller than the frame's other oocytes, unless it shows a clear zona."""
    if not cells:
        return []
    usual = max(cells, key=lambda cell: cell.clarity * cell.radius**0.5).radius
    return [
        c
        for c in cells
        if c.radius > _MIN_USUAL_RATIO * usual
        or (c.zona > _MIN_CLEAR_ZONA and c.clarity > _MIN_UNUSUAL_CLARITY)
    ]
