"""What a grade means, in an embryologist's words."""

import re
from collections.abc import Sequence
from typing import Any

from ...grades import MORULA, NOT_ASSESSABLE, are_gardner_grades, parse_iets, split_gardner

_IETS_QUALITIES = {
    1: "Excellent or good: an even mass of cells, at least 85% of it intact.",
    2: "Fair: moderately irregular, with at least half of the cells an intact mass.",
    3: "Poor: very irregular, with at least a quarter of the cells an intact mass.",
    4: "Dead or degenerating.",
}
_IETS_STAGES = (
    *("Unfertilized", "2 to 12 cells", "Early morula", "Morula", "Early blastocyst", "Blastocyst"),
    *("Expanded blastocyst", "Hatched blastocyst", "Expanding hatched blastocyst"),
)
_GARDNER = {
    "expansion": {
        MORULA: "Morula.",
        "1": "Early blastocyst: the cavity fills under half of it.",
        "2": "Blastocyst: the cavity fills half of it or more.",
        "3": "Full blastocyst.",
        "4": "Expanded blastocyst, with a thinned zona.",
        "5": "Hatching blastocyst.",
        "6": "Hatched blastocyst.",
    },
    "icm": {
        "A": "The inner cell mass has many cells, tightly packed.",
        "B": "The inner cell mass has several cells, loosely grouped.",
        "C": "The inner cell mass has very few cells.",
    },
    "te": {
        "A": "The trophectoderm is a cohesive layer of many cells.",
        "B": "The trophectoderm is a loose layer of few cells.",
        "C": "The trophectoderm has very few, large cells.",
    },
}
_LABELS = {
    NOT_ASSESSABLE: "Not assessable.",
    "GV": "Immature, with a germinal vesicle.",
    "MI": "Immature: no germinal vesicle, and no polar body yet.",
    "MII": "Mature, with its first polar body.",
}


def grade_meaning(grade: Any, order: Sequence[Any], target: str) -> str | None:
    """Describe a grade of a known scale, or else say where it lies in ``order``.

    A plain number is an IETS quality only if the name of the ``target`` says so.
    """
    if grade in _LABELS:
        return _LABELS[grade]
    if are_gardner_grades([grade]):
        parts = split_gardner([grade]).iloc[0].dropna().items()
        return " ".join(filter(None, (_GARDNER[part].get(value) for part, value in parts))) or None
    is_iets = re.search(r"(?i)(?<![a-z])iets(?!.*stage)", target)
    if re.fullmatch(r"([1-9]-)?[1-4]" if is_iets else r"[4-9]-[1-4]", str(grade)):
        stage, quality = parse_iets(str(grade)) or (None, 0)
        words = _IETS_QUALITIES[int(quality)]
        return f"{_IETS_STAGES[stage - 1]}. {words}" if stage else words
    if grade not in order or len(order) < 2:
        return None
    place = {order[0]: "The best", order[-1]: "The worst"}.get(grade, "In the middle")
    return f"{place} of this model's {len(order)} grades, from {order[0]} to {order[-1]}."
