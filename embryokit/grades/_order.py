"""The natural order of grades."""

import re
from collections.abc import Callable
from contextlib import suppress
from numbers import Real
from typing import Any

from ._gardner import EXPANSIONS, read_expansion
from ._iets import read_iets
from ._text import distinct_labels, grade_number, tidy

_WORDS = (
    "top|best",
    "excellent",
    "very good",
    "good|high",
    "fair|average|medium|moderate|intermediate|regular",
    "poor|low",
    "very poor|bad",
    "degenerat(e|ed|ing)|dead",
)
_MATURITY = ("gv", "m ?(i|1)", "m ?(ii|2)")
_LETTERS = [re.escape(letter + sign) for letter in "abcdef" for sign in ("+", "", "-")]


def grade_order(labels: Any) -> list[Any] | None:
    """Return the distinct labels in their natural order, or None if they have none.

    Numbers rise, also as text or roman numerals, and a morula comes before expansion 1. Letters
    (``A+``, ``A``, ``A-``, ``B``) and words (excellent, good, fair, poor) run from best to
    worst, and oocytes from GV to MII. IETS codes go by quality, and within it by stage.

    Whole Gardner grades have no single order: see :func:`gardner_parts`. Nor have labels among
    which is ``ND``, since not assessable is not the worst grade.

    Parameters
    ----------
    labels : array-like of shape (n_samples,)
        None and NaN are passed over.

    Returns
    -------
    list or None
        The labels as they were given.

    Examples
    --------
    >>> grade_order(["poor", "Good", "fair", "poor"])
    ['Good', 'fair', 'poor']
    >>> grade_order(["10", "9"]), grade_order(["cat", "dog"])
    (['9', '10'], None)
    """
    distinct = distinct_labels(labels)
    return sort_by(distinct) or (None if distinct else [])


def sort_by(labels: list[Any], *scales: Callable[[Any], Any]) -> list[Any]:
    """Sort labels on the first scale that has them all, by default of any. Empty if none has."""
    scales = scales or (by_number, by_letter, by_word, by_maturity, by_expansion, by_code)
    for scale in scales:
        with suppress(ValueError):
            if None not in map(scale, labels):
                return sorted(labels, key=scale)
    return []


def by_number(label: Any) -> Any:
    return label if isinstance(label, Real) else grade_number(label)


def by_letter(label: Any) -> int | None:
    return _position(tidy(label).removeprefix("grade").replace(" ", ""), _LETTERS)


def by_word(label: Any) -> int | None:
    return _position(re.split(" or | ?/ ?", tidy(label).removesuffix(" quality"))[0], _WORDS)


def by_maturity(label: Any) -> int | None:
    return _position(tidy(label), _MATURITY)


def by_expansion(label: Any) -> int | None:
    return _position(read_expansion(label) or "", EXPANSIONS)


def by_code(label: Any) -> tuple[int, int] | None:
    grade = read_iets(label)
    return (grade.quality, grade.stage or 0) if grade and isinstance(grade.quality, int) else None


def _position(text: str, patterns: Any) -> int | None:
    return next((i for i, pattern in enumerate(patterns) if re.fullmatch(pattern, text)), None)
