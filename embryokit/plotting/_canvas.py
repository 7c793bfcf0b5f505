"""Where a Display draws. pyplot, which is slow to load, is needed only for a new figure."""

from typing import Any


def figure_or_new(figure: Any, size: tuple[float, float] | None = None) -> Any:
    if figure is not None:
        return figure
    import matplotlib.pyplot as plt

    return plt.figure(figsize=size, layout="constrained")


def axes_or_new(ax: Any, size: tuple[float, float] | None = None) -> Any:
    return figure_or_new(None, size).add_subplot() if ax is None else ax
