"""Turning a sheet's numbers and categories into features."""

import re
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .._storage import VersionedMixin
from .._typing import Matrix, Targets
from ..exceptions import SampleError
from ..grades import tidy

_GAPS = {"", "nd", "unknown"}
# Columns whose numbers are names.
_CODED = re.compile(r"(?i)(.*[\W_])?(sire|bull|clinic|site|lab|operator|batch|id|code)")
# The usual values lie between these quantiles, so a tenth may be wrong at either end.
_USUAL = 0.1, 0.9
# A possible value lies beyond the usual ones by at most this many times their distance from the
# median. For ages of 27 to 42 that is about 10 to 90.
_REACH = 4
# However alike the usual values are, their distance counts as at least this factor.
_MIN_RATIO = 1.15
# A category of one sample teaches nothing, and may be a patient's name.
_MIN_COUNT = 2


class CovariateEncoder(VersionedMixin, TransformerMixin, BaseEstimator):
    """Encode columns of numbers and categories, as people type them, with gaps.

    A column is of numbers if most of its cells are, and else of categories, whatever their letter
    case. A gap, and a category that training lacked, count as the training mean. An impossible
    value raises a :class:`~embryokit.exceptions.SampleError`, and so becomes a ``status``: text
    among numbers, or a number far beyond the usual ones, such as an age of 340 or -1.

    Parameters
    ----------
    categorical : sequence of str, default=()
        Columns whose numbers are names. So are those of pandas' ``category`` type, and those
        whose name ends in sire, bull, clinic, site, lab, operator, batch, id or code.

    Attributes
    ----------
    limits_ : dict of str to (float, float)
        The possible values of each column of numbers.
    categories_ : dict of str to list of str
        Those of each other column.
    mean_, scale_ : ndarray of shape (n_features_out,)
        What standardizes the output.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> table = pd.DataFrame({"age": [30, "40,0", None, 35], "sire": ["Rex", "rex", "Max", "Max"]})
    >>> CovariateEncoder().fit(table).get_feature_names_out().tolist()
    ['age', 'sire=Max', 'sire=Rex']
    """

    def __init__(self, categorical: Any = ()) -> None:
        self.categorical = categorical

    def fit(self, X: Matrix, y: Targets = None) -> Self:
        """Learn each column's kind, and its limits or categories."""
        table = self._as_table(X, reset=True)
        self.limits_, self.categories_ = {}, {}
        for name, cells in table.items():
            keys = _keys(cells)
            given = keys[keys != ""]
            if given.empty:
                raise ValueError(f"The covariate {name!r} has no values.")
            numbers = _numbers(given).dropna()
            is_coded = name in self.categorical or cells.dtype == "category"
            if 2 * len(numbers) > len(given) and not (is_coded or _CODED.fullmatch(name)):
                self.limits_[name] = _limits(numbers.to_numpy())
            else:
                spellings = cells[keys != ""].groupby(given).agg(["first", "size"])
                common = spellings["first"][spellings["size"] >= _MIN_COUNT]
                self.categories_[name] = [str(cell).strip() for cell in common]
        values = self._encode(table)[0]
        if values.shape[1] == 0:
            raise ValueError(f"No value of {', '.join(table)} occurs twice: these are identifiers.")
        self.mean_ = values.mean().to_numpy()
        self.scale_ = values.std(ddof=0).replace(0, 1).to_numpy()
        return self

    def transform(self, X: Matrix) -> np.ndarray:
        """Return standardized features: one for each column of numbers, and for each category."""
        check_is_fitted(self)
        values, faults = self._encode(self._as_table(X))
        if faults:
            raise SampleError(sorted(faults), map(faults.__getitem__, sorted(faults)))
        return np.nan_to_num((values.to_numpy() - self.mean_) / self.scale_)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the columns of numbers, and then ``column=category`` for each category."""
        check_is_fitted(self)
        pairs = (f"{name}={one}" for name, some in self.categories_.items() for one in some)
        return np.array([*self.limits_, *pairs], object)

    def _as_table(self, X: Matrix, reset: bool = False) -> pd.DataFrame:
        table = pd.DataFrame(X).reset_index(drop=True)
        validate_data(self, table, skip_check_array=True, reset=reset)
        return table.rename(columns=str)

    def _encode(self, table: pd.DataFrame) -> tuple[pd.DataFrame, dict[int, str]]:
        """Return the features with NaN for what is unknown, and the faults by position."""
        columns = []
        faults: dict[int, str] = {}
        for name, (low, high) in self.limits_.items():
            keys = _keys(table[name])
            numbers = _numbers(keys)
            is_possible = numbers.between(low, high)
            faults |= {
                row: f"impossible {name}: {key}"
                for row, key in keys[~is_possible & (keys != "")].items()
            }
            columns.append(numbers.where(is_possible))
        for name, categories in self.categories_.items():
            keys, known = _keys(table[name]), _keys(pd.Series(categories, dtype=object))
            columns += [(keys == key).astype(float).where(keys.isin(known)) for key in known]
        return pd.DataFrame(dict(enumerate(columns)), table.index), faults


def _keys(cells: pd.Series) -> pd.Series:
    """Return one text for all spellings of a value, and "" for a gap."""
    texts = pd.Series(list(map(tidy, cells)), cells.index, object)
    return texts.mask(texts.isin(_GAPS), "").str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)


def _numbers(keys: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(keys.str.replace(",", ".").str.rstrip("% "), errors="coerce").astype(
        float
    )
    return numbers.where(np.isfinite(numbers))


def _limits(values: np.ndarray) -> tuple[float, float]:
    """Return the lowest and highest possible value. Positive ones are judged by their ratios."""
    low = np.quantile(values, _USUAL[0], method="higher")
    high, median = np.quantile(values, _USUAL[1], method="lower"), np.median(values)
    if low <= 0:
        reach = 2 * _REACH * max(high - low, 1)
        return float(low - reach if low else 0), float(high + reach)
    below, above = max(median / low, _MIN_RATIO), max(high / median, _MIN_RATIO)
    # Counts and concentrations, whose usual values reach far down, may well be zero.
    lowest = 0 if below >= 2 or low == 1 else low / below**_REACH
    return float(lowest), float(high * above**_REACH + (_REACH if low == 1 else 0))
