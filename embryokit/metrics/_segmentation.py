"""How well predicted regions match true ones."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from .._specimen import RegionMap


def iou_by_region(truth: Iterable[RegionMap], predicted: Iterable[RegionMap]) -> dict[str, float]:
    """Intersection over union of each region that the truth names, pooled over all images.

    Regions are matched by name, not by mask value. The background is left out, and so is a
    region without pixels in either. One that the prediction does not name scores 0.

    Examples
    --------
    >>> truth = RegionMap([[0, 1, 1, 2]], ["background", "te", "icm"])
    >>> found = RegionMap([[0, 0, 2, 1]], ["background", "icm", "te"])
    >>> iou_by_region([truth], [found])
    {'te': 0.5, 'icm': 1.0}
    """
    shared: Counter[str] = Counter()
    either: Counter[str] = Counter()
    for true, found in zip(truth, predicted, strict=True):
        if true.mask.shape != found.mask.shape:
            raise ValueError(f"Masks differ in shape: {true.mask.shape} and {found.mask.shape}.")
        for name in true.names[1:]:
            expected = true.region(name)
            got = found.region(name) if name in ("embryo", *found.names) else False
            shared[name] += int(np.count_nonzero(expected & got))
            either[name] += int(np.count_nonzero(expected | got))
    return {name: shared[name] / union for name, union in either.items() if union}


def mean_iou(truth: Iterable[RegionMap], predicted: Iterable[RegionMap]) -> float:
    """The mean of :func:`iou_by_region`."""
    scores = iou_by_region(truth, predicted)
    if not scores:
        raise ValueError("The masks hold only background, so there is nothing to score.")
    return sum(scores.values()) / len(scores)
