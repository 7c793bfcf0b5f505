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

_MISSING = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null"}
_UNASSESSED = re.compile(
    r"n[./]? ?d\.?|x+|(not |non[- ]?|un)(assess|grad|grade|evalu|determin)(able|ed)"
)
# Dashes that word processors put in, and Cyrillic and Greek letters that look like A, B and C.
_LOOKALIKES = str.maketrans("‐‑‒–—−АВСХасхΑΒ", "------ABCXacxAB")
_ROMAN = ("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_DECIMAL = re.compile(r"[+-]?\d+([.,]\d+)?(e[+-]\d\d?)?")
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DATE = re.compile(
    rf"\d+[-/.]\d+[-/.]\d+.*|\d+[-/. ]+({_MONTH})\w*([-/. ]+\d+)?|({_MONTH})\w*[-/. ]+\d+"
)


def tidy(cell: Any) -> str:
    """A cell as lower-case text with single spaces; empty if it is missing."""
    if pd.isna(cell) is True:
        return ""
    text = unicodedata.normalize("NFKC", str(cell)).translate(_LOOKALIKES)
    text = " ".join(text.casefold().split())
    return "" if text in _MISSING else text


def is_unassessed(text: str) -> bool:
    return _UNASSESSED.fullmatch(text) is not None


def as_decimal(text: str) -> float | None:
    """The value of ``2``, ``2.0``, ``2,0`` or ``2e+00``."""
    return float(text.replace(",", ".")) if _DECIMAL.fullmatch(text) else None


def as_number(text: str) -> float | None:
    """The value of a decimal, a roman numeral, ``grade 2`` or ``Q2``."""
    text = re.sub(r"^(grade|quality|code|class|[gq])[ .:]*", "", text)
    return _ROMAN.index(text) + 1 if text in _ROMAN else as_decimal(text)


def refuse_date(cell: Any) -> None:
    if _DATE.fullmatch(tidy(cell)):
        raise ValueError(
            f"the date {str(cell)!r}. A spreadsheet turns codes such as 7-1 into dates: format "
            "the column as text and type it again."
        )


def as_cells(labels: Any) -> pd.Series:
    """Labels as a Series of objects, with their own index and name if they have them."""
    if isinstance(labels, str):
        raise ValueError(f"Expected one grade for each embryo: pass [{labels!r}].")
    if isinstance(labels, pd.Series):
        return labels.astype(object)
    return pd.Series(list(labels), dtype=object)


def read_cell(read: Callable[[Any], Grade], cell: Any) -> Grade:
    """Apply ``read``, whose errors only say what the cell holds."""
    try:
        return read(cell)
    except ValueError as error:
        raise ValueError(f"The cell holds {error}") from None


def read_cells(read: Callable[[Any], Grade], cells: pd.Series) -> tuple[list[Grade], np.ndarray]:
    """The reading of each distinct cell of a column, and which of these each cell is."""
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
    """How many cells hold each tidied text. Missing ones are left out."""
    texts, which = read_cells(tidy, cells)
    return Counter(filter(None, np.array(texts, object)[which]))


def is_system(read: Callable[[Any], Any], telltale: re.Pattern[str], texts: Counter[str]) -> bool:
    """Whether ``read`` takes most texts, and one of those has a form that only its system has."""
    readable = [text for text in texts if _takes(read, text)]
    n_readable = sum(texts[text] for text in readable)
    return any(map(telltale.search, readable)) and 2 * n_readable >= texts.total()


def _takes(read: Callable[[Any], Any], text: str) -> bool:
    try:
        read(text)
    except ValueError:
        return False
    return True
