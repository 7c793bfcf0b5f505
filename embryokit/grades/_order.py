"""The natural order of grades."""

import re
from numbers import Real
from typing import Any

import numpy as np

from ._gardner import EXPANSIONS, read_expansion
from ._iets import read_iets
from ._text import as_cells, as_number, tidy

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
    """The distinct labels in their natural order, or None if they have none.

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
    distinct = sorted(set(as_cells(labels).dropna()), key=str)
    distinct = [label.item() if isinstance(label, np.generic) else label for label in distinct]
    for rank in (_by_number, _by_letter, _by_word, _by_maturity, _by_expansion, _by_code):
        try:
            ranks = {label: rank(label) for label in distinct}
        except ValueError:
            continue
        if None not in ranks.values():
            return sorted(distinct, key=ranks.get)  # type: ignore[arg-type]
    return None


def _by_number(label: Any) -> Any:
    return label if isinstance(label, Real) else as_number(tidy(label))


def _by_letter(label: Any) -> int | None:
    return _position(tidy(label).removeprefix("grade").replace(" ", ""), _LETTERS)


def _by_word(label: Any) -> int | None:
    return _position(re.split(" or | ?/ ?", tidy(label).removesuffix(" quality"))[0], _WORDS)


def _by_maturity(label: Any) -> int | None:
    return _position(tidy(label), _MATURITY)


def _by_expansion(label: Any) -> int | None:
    return _position(read_expansion(label) or "", EXPANSIONS)


def _by_code(label: Any) -> tuple[int, int] | None:
    grade = read_iets(label)
    return (grade.quality, grade.stage or 0) if grade and isinstance(grade.quality, int) else None


def _position(text: str, patterns: Any) -> int | None:
    return next((i for i, pattern in enumerate(patterns) if re.fullmatch(pattern, text)), None)
