"""Gardner and IETS grades as people type them, and the order of any grades."""

from ._choosing import choose_grades, expected_place
from ._gardner import EARLY_EXPANSIONS, MORULA, GardnerGrade, parse_gardner
from ._iets import IETSGrade, parse_iets
from ._order import grade_order
from ._outcomes import (
    ENDS,
    as_values,
    is_continuous,
    positive_class,
    rank_within,
    ranking_order,
    value_places,
)
from ._parts import (
    GARDNER_PARTS,
    are_gardner_grades,
    compose_gardner,
    gardner_parts,
    part_probabilities,
    split_gardner,
)
from ._ranking import best_first, check_best, find_label
from ._spelling import respell
from ._text import NOT_ASSESSABLE, grade_number, tidy, yes_or_no

__all__ = [
    "EARLY_EXPANSIONS",
    "ENDS",
    "GARDNER_PARTS",
    "MORULA",
    "NOT_ASSESSABLE",
    "GardnerGrade",
    "IETSGrade",
    "are_gardner_grades",
    "as_values",
    "best_first",
    "check_best",
    "choose_grades",
    "compose_gardner",
    "expected_place",
    "find_label",
    "gardner_parts",
    "grade_number",
    "grade_order",
    "is_continuous",
    "parse_gardner",
    "parse_iets",
    "part_probabilities",
    "positive_class",
    "rank_within",
    "ranking_order",
    "respell",
    "split_gardner",
    "tidy",
    "value_places",
    "yes_or_no",
]
