"""One spelling for each grade in a column."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from . import _gardner, _iets
from ._text import (
    NOT_ASSESSABLE,
    as_decimal,
    as_number,
    count_texts,
    is_system,
    is_unassessed,
    read_cells,
    refuse_date,
    tidy,
    yes_or_no,
)

_SYSTEMS: Any = ((_gardner.read_gardner, _gardner.SIGNATURE), (_iets.read_iets, _iets.SIGNATURE))
_ISTANBUL = re.compile(r"[1-6]([ ,./:;_-]*)[1-4]\1[1-4]([.,]0+)?")


def respell(cells: pd.Series) -> pd.Series:
    """Give Gardner and IETS grades their standard spelling, and others their commonest.

    ``2.0`` and ``2,0`` are ``2``, and ``4 aa`` is ``4AA``. A date, or a cell that cannot be read
    in a column of Gardner or IETS grades, raises an error that names it. A missing one is None.

    Examples
    --------
    >>> import pandas as pd
    >>> respell(pd.Series(["4 aa", "4AA", "N/A"])).tolist()
    ['4AA', '4AA', None]
    """
    texts = count_texts(cells)
    if _are_istanbul_codes(texts):
        read_cells(_refuse_istanbul, cells)
    read_cells(refuse_date, cells)
    if 2 * sum(n for text, n in texts.items() if as_decimal(text) in range(10)) > texts.total():
        read_cells(_refuse_range, cells)
    for read, signature in _SYSTEMS:
        if is_system(read, signature, texts):
            grades, which = read_cells(read, cells)
            break
    else:
        grades, which = read_cells(_commonest_spellings(Counter(cells.tolist())).get, cells)
    spellings = np.array([grade and str(grade) for grade in grades], object)
    return pd.Series(spellings[which], cells.index, object)


def _are_istanbul_codes(texts: Counter[str]) -> bool:
    codes = sum(n for text, n in texts.items() if _ISTANBUL.fullmatch(text))
    # Measurements such as 112 and 123 have others beside them, such as 118.
    others = [text for text in texts if not _ISTANBUL.fullmatch(text)]
    measured = sum(texts[text] for text in others if (as_decimal(text) or 0) >= 10)
    return 2 * codes >= texts.total() and codes > 10 * measured


def _refuse_istanbul(cell: str) -> None:
    if _ISTANBUL.fullmatch(tidy(cell)):
        raise ValueError(
            f"{cell!r}, which looks like a code of the Istanbul consensus: stage, ICM and TE. That "
            "scale is not read. Retype the codes as Gardner grades, such as 4AA, or give each "
            "part a column, and train on one of them with --best."
        )


def _refuse_range(cell: str) -> None:
    if re.fullmatch(r"\d ?(-|/|or|to) ?\d", tidy(cell)):
        raise ValueError(f"{cell!r} among single numbers. Choose one, or leave it empty.")


def _commonest_spellings(cells: Counter[str]) -> dict[str, str | None]:
    texts = {cell: text for cell in cells if (text := tidy(cell))}
    # II is 2 beside other digits, but a column of roman numerals stays as it is.
    read = as_number if any(as_decimal(text) is not None for text in texts.values()) else as_decimal
    answers = [yes_or_no(text) for text in texts.values() if not is_unassessed(text)]
    keys: dict[str, str] = {}
    uses: Counter[tuple[str, str]] = Counter()
    for cell, text in texts.items():
        number = read(text)
        typed = cell if number is None else f"{number:.15g}"
        typed = NOT_ASSESSABLE if is_unassessed(text) else typed
        answer = None if None in answers else yes_or_no(typed)
        keys[cell] = tidy(typed).replace(" ", "") if answer is None else str(answer)
        uses[keys[cell], typed] += cells[cell]
    commonest: dict[str, str] = {}
    for key, typed in sorted(uses, key=lambda pair: (-uses[pair], pair)):
        commonest.setdefault(key, typed)
    return {cell: commonest[key] for cell, key in keys.items()}
