"""What all grading systems share: tidying a cell, its numbers, and naming it in a message."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pandas as pd

Grade = TypeVar("Grade")

#: The value of a grade that someone looked for and could not give. A missing one is None.
NOT_ASSESSABLE = "ND"

_FORMULA_ERRORS = {"#div/0!", "#n/a", "#name?", "#null!", "#num!", "#ref!", "#spill!", "#value!"}
_MISSING = {"", "-", "?", "na", "n/a", "nan", "null", *_FORMULA_ERRORS}
_UNASSESSED = re.compile(
    r"n[./]? ?d\.?|x+|(not |non[- ]?|un)(assess|grad|grade|evalu|determin)(able|ed)"
)
# Dashes that word processors put in, and Cyrillic and Greek letters that look like A, B and C.
_LOOKALIKES = str.maketrans("‐‑‒–—−АВСХасхΑΒ", "------ABCXacxAB")
_ANSWERS = {
    **dict.fromkeys(("1", "true", "yes", "y"), True),
    **dict.fromkeys(("0", "false", "no", "n"), False),
}
_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_DECIMAL = re.compile(r"[+-]?\d+([.,]\d+)?(e[+-]\d\d?)?")
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DATE = re.compile(
    rf"\d+[-/.]\d+[-/.]\d+.*|\d+[-/. ]+({_MONTH})\w*([-/. ]+\d+)?|({_MONTH})\w*[-/. ]+\d+"
)


def tidy(cell: Any) -> str:
    """Return a cell as lower-case text with single spaces, or "" if it is missing.

    Examples
    --------
    >>> tidy(" Very  GOOD"), tidy("N/A")
    ('very good', '')
    """
    if pd.isna(cell) is True:
        return ""
    text = unicodedata.normalize("NFKC", str(cell)).translate(_LOOKALIKES)
    text = " ".join(text.casefold().split())
    return "" if text in _MISSING else text


def is_unassessed(text: str) -> bool:
    return _UNASSESSED.fullmatch(text) is not None


def as_decimal(text: str) -> float | None:
    """Return the value of ``2``, ``2.0``, ``2,0`` or ``2e+00``."""
    return float(text.replace(",", ".")) if _DECIMAL.fullmatch(text) else None


def as_number(text: str) -> float | None:
    """Return the value of a decimal, a roman numeral, ``grade 2`` or ``Q2``."""
    text = re.sub(r"^(grade|quality|code|class|[gq])[ .:]*", "", text)
    return _ROMAN.index(text) + 1 if text in _ROMAN else as_decimal(text)


def grade_number(label: Any) -> float | None:
    """Return the number in a grade, however it is typed, or None if it is no number.

    Examples
    --------
    >>> grade_number("2,0"), grade_number("Grade II"), grade_number("B")
    (2.0, 2, None)
    """
    return as_number(tidy(label))


def yes_or_no(label: Any) -> bool | None:
    """Return True for 1, true, yes or Y, False for their opposites, and None for any other label.

    Examples
    --------
    >>> yes_or_no("Y"), yes_or_no(0.0), yes_or_no("born")
    (True, False, None)
    """
    return _ANSWERS.get(tidy(label).removesuffix(".0"))


def refuse_date(cell: Any) -> None:
    if _DATE.fullmatch(tidy(cell)):
        raise ValueError(
            f"the date {str(cell)!r}. A spreadsheet turns codes such as 7-1 into dates: format "
            "the column as text and type it again."
        )


def as_cells(labels: Any) -> pd.Series:
    """Return labels as a Series of objects, with their index and name if they have them."""
    if isinstance(labels, str):
        raise ValueError(f"Expected one grade for each embryo: pass [{labels!r}].")
    if isinstance(labels, pd.Series):
        return labels.astype(object)
    return pd.Series(list(labels), dtype=object)


def distinct_labels(labels: Any) -> list[Any]:
    """Return each label once, as a plain Python value, without None and NaN."""
    distinct = sorted(set(as_cells(labels).dropna()), key=str)
    return [label.item() if isinstance(label, np.generic) else label for label in distinct]


def read_cell(read: Callable[[Any], Grade], cell: Any) -> Grade:
    """Apply ``read`` to a cell, and complete the sentence of its error."""
    try:
        return read(cell)
    except ValueError as error:
        raise ValueError(f"The cell holds {error}") from None


def read_cells(read: Callable[[Any], Grade], cells: pd.Series) -> tuple[list[Grade], np.ndarray]:
    """Apply ``read`` to each distinct cell. Return the results, and each cell's index in them."""
    which, distinct = pd.factorize(cells.to_numpy(object), use_na_sentinel=False)
    grades: list[Grade] = []
    try:
        for cell in distinct:
            grades.append(read(cell))
    except ValueError as error:
        row = cells.index[np.argmax(which == len(grades))]
        column = "" if cells.name is None else f", column {cells.name!r}"
        raise ValueError(f"Row {row}{column} holds {error}") from None
    return grades, which


def count_texts(cells: pd.Series) -> Counter[str]:
    """Count the cells that hold each tidied text, without the missing ones."""
    texts, which = read_cells(tidy, cells)
    return Counter(filter(None, np.array(texts, object)[which]))


def is_system(read: Callable[[Any], Any], signature: re.Pattern[str], texts: Counter[str]) -> bool:
    """Check that ``read`` accepts most texts, and that one of those matches ``signature``."""
    readable = [text for text in texts if _can_read(read, text)]
    n_readable = sum(texts[text] for text in readable)
    return any(map(signature.search, readable)) and 2 * n_readable >= texts.total()


def _can_read(read: Callable[[Any], Any], text: str) -> bool:
    try:
        read(text)
    except ValueError:
        return False
    return True
