"""Which planes a stack should have."""

from collections import Counter
from collections.abc import Mapping, Set
from functools import lru_cache
from itertools import pairwise

from ..._status import INCOMPLETE, OK

Planes = frozenset[float]

_EMBRYOSCOPE_STEP = 15


def has_negative(planes: Set[float]) -> bool:
    """Return whether numbers whose minus cannot be a hyphen are planes, rather than a count."""
    return len(planes) > 1 and min(planes) < 0


def are_focal_offsets(planes: Set[float]) -> bool:
    """Return whether numbers lie as planes do. F-1, F-2 and F-3 may count embryos instead."""
    is_centred = any(-plane in planes for plane in planes)
    return has_negative(planes) and (is_centred or are_in_usual_steps(planes))


def are_in_usual_steps(planes: Set[float]) -> bool:
    return all(plane % _EMBRYOSCOPE_STEP == 0 for plane in planes)


def usual_planes(embryos: Mapping[Planes, int]) -> Planes:
    """Return the planes that half of the embryos have, given how many have each set.

    Offsets lie evenly about zero, so if -45 is usual, then so is 45 if any embryo has it.
    """
    holders: Counter[float] = Counter()
    for planes, count in embryos.items():
        holders.update(dict.fromkeys(planes, count))
    usual = frozenset(p for p, count in holders.items() if 2 * count >= sum(embryos.values()))
    usual |= {-plane for plane in usual if -plane in holders}
    return usual if any(usual <= planes for planes in embryos) else frozenset()


@lru_cache(256)
def completeness(present: Planes, expected: Planes) -> str:
    """Return the status of a stack that has the planes ``present``."""
    missing = sorted((expected | _gaps(expected)) - present)
    if not missing:
        return OK
    return f"{INCOMPLETE}: no plane {', '.join(f'{plane:g}' for plane in missing)}"


def _gaps(planes: Planes) -> set[float]:
    """Return the few holes in planes that are otherwise evenly spaced."""
    ordered = sorted(planes)
    steps = [round(upper - lower, 6) for lower, upper in pairwise(ordered)]
    if not steps or (step := min(steps)) == 0 or 2 * steps.count(step) <= len(steps):
        return set()
    size = round((ordered[-1] - ordered[0]) / step) + 1
    if size > 1.5 * len(planes):
        return set()
    grid = {round(ordered[0] + i * step, 6) for i in range(size)}
    return grid - planes if planes <= grid else set()
