"""Gardner and IETS grades as people type them, and the order of any grades."""

from ._choosing import choose_grades, expected_place
from ._gardner import EARLY_EXPANSIONS, MORULA, GardnerGrade, parse_gardner
from ._iets import IETSGrade, parse_iets
from ._order import grade_order
from ._parts import (
    GARDNER_PARTS,
    are_gardner_grades,
    compose_gardner,
    gardner_parts,
    part_probabilities,
    split_gardner,
)
from ._ranking import best_first, check_best
from ._spelling import respell
from ._text import NOT_ASSESSABLE, grade_number, tidy

__all__ = [
    "EARLY_EXPANSIONS",
    "GARDNER_PARTS",
    "MORULA",
    "NOT_ASSESSABLE",
    "GardnerGrade",
    "IETSGrade",
    "are_gardner_grades",
    "best_first",
    "check_best",
    "choose_grades",
    "compose_gardner",
    "expected_place",
    "gardner_parts",
    "grade_number",
    "grade_order",
    "parse_gardner",
    "parse_iets",
    "part_probabilities",
    "respell",
    "split_gardner",
    "tidy",
]
