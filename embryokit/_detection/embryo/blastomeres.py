"""Counting and splitting the cells of an early embryo, which are translucent and overlap.

The cells are the set of ellipses that explains the most membrane at the least cost. Each piece of
membrane counts once, so a second ellipse along the same line gains nothing.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from ..._imaging.kernels import kernel
from ..._imaging.polar import Outline
from .ellipses import match_ridges, outline_ellipse, propose_ellipses
from .membranes import RADIUS, SIDE, Membranes, map_membranes
from .outline import TracedEmbryo

#: More cells than this cannot be told apart in one plane.
MAX_CELLS = 9

# The costs are in lengths of clear membrane, the embryo's circumference being 1. They were set on
# the cleavage-stage images that benchmarks/stages.py lists.
_BORDER_COST = 0.27  # of a cell's border, per length: about what grain alone would explain
_CELL_COST = 0.015
_CLUTTER_COST = 0.005
_OVERLAP_COST, _FREE_OVERLAP, _MAX_OVERLAP = 0.5, 0.5, 0.85  # in the smaller cell's diameters
# Cleavage keeps the volume, which is about this share of a sphere of the outline's radius.
_VOLUME_COST, _ONE_CELL_VOLUME, _CLEAVED_VOLUME = 0.15, 0.66, 0.52
_UNEVEN_COST, _FREE_UNEVENNESS = 0.5, 0.25  # in log radii: a division makes 0.23
# Cells hide each other's borders, but the size of the clearest ones tells how many there must be:
# this volume over one cell's. The cost is per squared log of the ratio to that number.
_SIZE_COST, _SUMMED_VOLUME = 0.15, 0.87
_FORBIDDEN = 100.0
_COMPACTNESS = 0.1  # of the watershed, so that no cell floods all that it shares


@dataclass(frozen=True, eq=False)
class Blastomeres:
    """The cells that best explain an embryo's membranes."""

    membranes: Membranes
    ellipses: np.ndarray  # a row for each cell, in the membrane maps
    support: np.ndarray  # for each cell, the mean strength of its border, from 0 to 1
    explained: np.ndarray  # for each of the membranes' ridge points, the weight that cells explain
    scores: np.ndarray  # how well 1 to MAX_CELLS cells fit, in lengths of membrane

    def __len__(self) -> int:
        return len(self.ellipses)

    @property
    def outlines(self) -> list[Outline]:
        """The cells, which may overlap, in the embryo's patch."""
        return [self.membranes.in_patch(outline_ellipse(ellipse)) for ellipse in self.ellipses]


def find_blastomeres(embryo: TracedEmbryo) -> Blastomeres:
    """Fit one to ``MAX_CELLS`` cells to an embryo, whatever its stage."""
    membranes = map_membranes(embryo)
    ellipses, support = propose_ellipses(membranes)
    return choose_blastomeres(
        membranes, ellipses, support, match_ridges(ellipses, membranes.ridges)
    )


def choose_blastomeres(
    membranes: Membranes, ellipses: np.ndarray, support: np.ndarray, matches: np.ndarray
) -> Blastomeres:
    """Choose the best set among candidates, given the ridge points that each matches."""
    radii = ellipses[:, 2] / RADIUS
    costs = _BORDER_COST * radii + _CELL_COST + _CLUTTER_COST * membranes.inner_length
    prior = np.array([_VOLUME_COST, _ONE_CELL_VOLUME, _CLEAVED_VOLUME, _UNEVEN_COST])
    sets, scores = _best_sets(matches, radii, costs, _overlap_costs(ellipses), prior)
    several, counts = scores[1:], np.arange(2, MAX_CELLS + 1)
    seen = sets[1 + several.argmax(), : counts[several.argmax()]]
    log_radius = np.average(np.log(radii[seen]), weights=support[seen].clip(0.01) ** 3)
    adjusted = several - _SIZE_COST * (np.log(counts / _SUMMED_VOLUME) + 3 * log_radius) ** 2
    scores[1:] = adjusted + several.max() - adjusted.max()  # no better or worse against one cell
    best = scores.argmax()
    chosen = sets[best, : best + 1]
    return Blastomeres(
        membranes, ellipses[chosen], support[chosen], matches[chosen].max(axis=0), scores
    )


def split_cells(embryo: TracedEmbryo, cells: Blastomeres, shape: tuple[int, ...]) -> np.ndarray:
    """Number the blastomeres in the whole image from 1, with 0 for all else.

    A pixel in one ellipse belongs to it. Where ellipses overlap, a watershed on the membranes
    gives it to the cell from which the least membrane parts it.
    """
    from skimage.segmentation import watershed

    masks = np.array([outline_ellipse(e).mask((SIDE, SIDE)) for e in cells.ellipses])
    markers = np.where(masks.sum(axis=0) == 1, masks.argmax(axis=0) + 1, 0).astype(np.uint8)
    # A cell may lie wholly over others.
    for number, (x, y) in enumerate(np.rint(cells.ellipses[:, :2]).astype(int).tolist(), start=1):
        cv2.circle(markers, (x, y), 2, number, cv2.FILLED)
    relief = cv2.GaussianBlur(cells.membranes.strength.max(axis=0), (0, 0), 1)
    basins = watershed(relief, markers, mask=masks.any(axis=0), compactness=_COMPACTNESS)
    unit = embryo.in_image(cells.membranes.in_patch(Outline(np.zeros(2), np.ones(1))))
    to_image = np.c_[np.eye(2) * unit.radii[0], unit.centre]
    return cv2.warpAffine(basins.astype(np.uint8), to_image, shape[::-1], flags=cv2.INTER_NEAREST)


def _overlap_costs(ellipses: np.ndarray) -> np.ndarray:
    """Return the cost of each pair of cells for lying over each other."""
    radii = ellipses[:, 2]
    distances = np.linalg.norm(ellipses[:, None, :2] - ellipses[:, :2], axis=2)
    overlap = (radii[:, None] + radii - distances) / (2 * np.minimum(radii[:, None], radii))
    costs = _OVERLAP_COST * np.maximum(overlap - _FREE_OVERLAP, 0) ** 2
    return np.where(overlap > _MAX_OVERLAP, _FORBIDDEN, costs)


@kernel
def _best_sets(
    matches: np.ndarray, radii: np.ndarray, costs: np.ndarray, pairs: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each count, swap one cell at a time until none is better. Return the sets and scores."""
    sets, scores = np.zeros((MAX_CELLS, MAX_CELLS), np.int64), np.full(MAX_CELLS, -np.inf)
    chosen, alone = np.zeros(MAX_CELLS, np.int64), matches.sum(axis=1) - costs
    for count in range(1, MAX_CELLS + 1):
        # One search adds a cell to the last set; the other starts from cells of the due size.
        for from_last in (True, False):
            merit = alone - 2 * np.log(radii / 0.9 * count ** (1 / 3)) ** 2
            for slot in range(count):
                chosen[slot] = sets[max(count - 2, 0), slot] if from_last else merit.argmax()
                merit -= pairs[chosen[slot]]
            score, unchanged, slot = -np.inf, 0, count - 1
            while unchanged < count:
                cell, value = _best_swap(chosen[:count], slot, matches, radii, costs, pairs, prior)
                unchanged += 1
                if value > score + 1e-5:
                    chosen[slot], score, unchanged = cell, value, 1
                slot = (slot - 1) % count
            if score > scores[count - 1]:
                scores[count - 1] = score
                for slot in range(count):
                    sets[count - 1, slot] = chosen[slot]
    return sets, scores


@kernel
def _best_swap(
    chosen: np.ndarray,
    slot: int,
    matches: np.ndarray,
    radii: np.ndarray,
    costs: np.ndarray,
    pairs: np.ndarray,
    prior: np.ndarray,
) -> tuple[int, float]:
    """Return the best candidate to put in ``chosen[slot]``, and the set's score with it."""
    explained, clashes = np.zeros(matches.shape[1], np.float32), np.zeros(len(radii))
    cost, volume, smallest, largest = 0.0, 0.0, np.inf, 0.0
    for i in range(len(chosen)):
        if i != slot:
            cell = chosen[i]
            cost += costs[cell] + clashes[cell]
            volume += radii[cell] ** 3
            smallest, largest = min(smallest, radii[cell]), max(largest, radii[cell])
            for other in range(len(radii)):
                clashes[other] += pairs[cell, other]
            for k in range(len(explained)):
                explained[k] = max(explained[k], matches[cell, k])

    due_volume = prior[1] if len(chosen) == 1 else prior[2]
    best, best_score = 0, -np.inf
    for cell in range(len(radii)):
        radius, gain = radii[cell], np.float32(0)
        if clashes[cell] < _FORBIDDEN:
            for k in range(len(explained)):
                gain += max(explained[k], matches[cell, k])
        unevenness = math.log(max(largest, radius) / min(smallest, radius))
        score = gain - cost - costs[cell] - clashes[cell]
        score -= prior[0] * math.log((volume + radius**3) / due_volume) ** 2
        score -= prior[3] * max(unevenness - _FREE_UNEVENNESS, 0) ** 2
        if score > best_score:
            best, best_score = cell, score
    return best, best_score
