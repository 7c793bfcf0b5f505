"""Reading a column of grades as people type them."""

import pandas as pd

from ..grades._spelling import respell

_FAILED_FORMULAS = ("#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!")


def parse_grades(cells: pd.Series) -> pd.Series:
    """Give each grade one spelling, and None where there is none.

    ``2.0`` and ``2,0`` are ``2``, and ``4 aa`` is ``4AA``. A date, or a cell that cannot be read
    in a column of Gardner or IETS grades, raises an error that names it.
    """
    return pd.Series(respell(cells.mask(cells.isin(_FAILED_FORMULAS), "")), cells.index, object)
