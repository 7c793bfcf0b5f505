"""One spelling for each grade in a column."""

import re

import pandas as pd

from . import _gardner, _iets
from ._text import (
    NOT_ASSESSABLE,
    as_decimal,
    as_number,
    is_column_of,
    is_unassessed,
    read_cells,
    refuse_date,
    tidy,
)

_SYSTEMS = ((_gardner.read_gardner, _gardner.TELLTALE), (_iets.read_iets, _iets.TELLTALE))


def respell(cells: pd.Series) -> list[str | None]:
    """Gardner and IETS grades in their standard spelling, and others in their commonest."""
    read_cells(refuse_date, cells)
    texts = [text for text in map(tidy, cells) if text]
    if 2 * sum(re.fullmatch(r"\d([.,]0)?", text) is not None for text in texts) > len(texts):
        read_cells(_refuse_range, cells)
    for read, telltale in _SYSTEMS:
        if is_column_of(read, telltale, cells):
            return [grade and str(grade) for grade in read_cells(read, cells)]
    return _commonest_spellings(cells)


def _refuse_range(cell: str) -> None:
    if re.fullmatch(r"\d ?(-|/|or|to) ?\d", tidy(cell)):
        raise ValueError(f"{cell!r} among single numbers. Choose one, or leave it empty.")


def _commonest_spellings(cells: pd.Series) -> list[str | None]:
    texts = [tidy(cell) for cell in cells]
    # II is 2 beside other digits, but a column of roman numerals stays as it is.
    read = as_number if any(as_decimal(text) is not None for text in texts) else as_decimal
    typed = pd.Series(
        [
            NOT_ASSESSABLE if is_unassessed(text) else cell if number is None else f"{number:.15g}"
            for cell, text, number in zip(cells, texts, map(read, texts), strict=True)
        ],
        dtype=object,
    )
    keys = [tidy(cell).replace(" ", "") for cell in typed]
    spelled = typed.groupby(keys).transform(lambda spellings: spellings.mode()[0])
    return [spelling if text else None for spelling, text in zip(spelled, texts, strict=True)]
