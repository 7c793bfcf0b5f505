"""Reading a column of grades as people type them."""

import re

import pandas as pd

_MISSING = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null"}
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DATE = re.compile(
    rf"\d+[-/.]\d+[-/.]\d+.*|\d+[-/. ]+({_MONTH})\w*([-/. ]+\d+)?|({_MONTH})\w*[-/. ]+\d+", re.I
)


def parse_grades(cells: pd.Series) -> pd.Series:
    """Give each grade one spelling, and None where there is none.

    ``2.0`` and ``2,0`` are ``2``. Grades that differ only in letter case or spaces take the
    commonest spelling.
    """
    for row, cell in cells.items():
        if _DATE.fullmatch(cell):
            raise ValueError(
                f"Row {row}, column {cells.name!r} holds the date {cell!r}. A spreadsheet turns "
                "codes such as 7-1 into dates: format the column as text and type it again."
            )
    typed = cells[~cells.str.casefold().isin(_MISSING)].map(_plain_number).astype(object)
    keys = typed.str.casefold().str.replace(" ", "")
    spelled = typed.groupby(keys).transform(lambda spellings: spellings.mode()[0])
    return pd.Series([spelled.get(row) for row in cells.index], cells.index, object)


def _plain_number(cell: str) -> str:
    return f"{float(cell.replace(',', '.')):.15g}" if _NUMBER.fullmatch(cell) else cell
