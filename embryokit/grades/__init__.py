"""Gardner and IETS grades as people type them, and the order of any grades."""

from ._gardner import GardnerGrade, parse_gardner
from ._iets import IETSGrade, parse_iets
from ._order import grade_order
from ._parts import GARDNER_PARTS, compose_gardner, gardner_parts, part_probabilities, split_gardner
from ._text import NOT_ASSESSABLE

__all__ = [
    "GARDNER_PARTS",
    "NOT_ASSESSABLE",
    "GardnerGrade",
    "IETSGrade",
    "compose_gardner",
    "gardner_parts",
    "grade_order",
    "parse_gardner",
    "parse_iets",
    "part_probabilities",
    "split_gardner",
]
