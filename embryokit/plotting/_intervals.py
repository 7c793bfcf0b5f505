"""Tables of estimates with their intervals: feature importances, and compared pipelines."""

from collections.abc import Iterable
from typing import Any, Self

import pandas as pd

from .._output.literal import literal, literals
from ._canvas import axes_or_new, figure_or_new


class ImportanceDisplay:
    """The leading rows of :func:`~embryokit.evaluation.feature_importance`.

    Parameters
    ----------
    table : DataFrame

    Attributes
    ----------
    figure_ : matplotlib Figure
    ax_ : matplotlib Axes

    Examples
    --------
    >>> import pandas as pd
    >>> row = {"feature": "area", "n_features": 1, "importance": 0.2, "low": 0.1, "high": 0.3}
    >>> ImportanceDisplay(pd.DataFrame([row])).plot().ax_.get_yticklabels()[0].get_text()
    'area'
    """

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table

    def plot(self, *, ax: Any = None, n_rows: int = 10) -> Self:
        """Draw the first ``n_rows``, each family with its size."""
        ax = axes_or_new(ax)
        table = self.table[:n_rows]
        pairs = zip(table["feature"], table["n_features"], strict=True)
        _name_rows(ax, (f"{name} ({size})" if size > 1 else name for name, size in pairs))
        _draw_intervals(ax, table[["importance", "low", "high"]])
        ax.axvline(0, color="grey", linestyle=":")
        ax.locator_params("x", nbins=4)
        ax.set_xlabel("Fall in probability")
        self.ax_, self.figure_ = ax, ax.figure
        return self


class ComparisonDisplay:
    """Each pipeline's score, paired difference, time and size.

    Parameters
    ----------
    table : DataFrame
        That of a :class:`~embryokit.evaluation.Comparison`.
    metric : str, default="score"

    Attributes
    ----------
    figure_ : matplotlib Figure
    axes_ : ndarray of four matplotlib Axes

    Examples
    --------
    >>> import pandas as pd
    >>> ends = [f"{k}{end}" for k in ("score", "difference") for end in ("", "_low", "_high")]
    >>> row = {"pipeline": "a", "ms_per_image": 20, "model_kb": 30} | dict.fromkeys(ends, 0.5)
    >>> len(ComparisonDisplay(pd.DataFrame([row])).plot().axes_)
    4
    """

    def __init__(self, table: pd.DataFrame, metric: str = "score") -> None:
        self.table = table
        self.metric = metric

    def plot(self, *, figure: Any = None) -> Self:
        """Draw on a matplotlib Figure or SubFigure, by default a new one."""
        table = self.table
        figure = figure_or_new(figure, self.size)
        axes = figure.subplots(1, 4, sharey=True, width_ratios=[3, 3, 2, 2])
        _name_rows(axes[0], table["pipeline"])
        for ax, kind in zip(axes, ("score", "difference"), strict=False):
            _draw_intervals(ax, table[[kind, f"{kind}_low", f"{kind}_high"]])
            ax.locator_params("x", nbins=5)
        axes[0].set_xlabel(f"{literal(self.metric).replace('_', ' ').capitalize()}, 95% interval")
        axes[1].set_xlabel("Paired difference from the first")
        axes[1].axvline(0, color="grey", linestyle=":")
        costs = {"ms_per_image": "ms per image", "model_kb": "Model size in kB"}
        for ax, (column, title) in zip(axes[2:], costs.items(), strict=True):
            bars = ax.barh(range(len(table)), table[column], 0.5, color="silver")
            ax.bar_label(bars, fmt="{:,.0f}", padding=3)
            ax.set(xlabel=title, xticks=[], xmargin=0.45)
            ax.spines[["top", "right", "bottom"]].set_visible(False)
        self.axes_, self.figure_ = axes, figure
        return self

    @property
    def size(self) -> tuple[float, float]:
        """A good width and height for the figure, in inches."""
        return 11, 1.1 + 0.45 * len(self.table)


def _name_rows(ax: Any, names: Iterable[object]) -> None:
    labels = literals(names)
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)


def _draw_intervals(ax: Any, table: pd.DataFrame) -> None:
    value, low, high = table.to_numpy(float).T
    ax.hlines(range(len(table)), low, high, color="C0")
    ax.plot(value, range(len(table)), "o", color="C0")
    ax.spines[["top", "right"]].set_visible(False)
