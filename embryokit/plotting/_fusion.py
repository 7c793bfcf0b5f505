"""A picture of one fusion: the planes, the result and the plane map."""

from typing import Any, Self

import numpy as np
from sklearn.pipeline import Pipeline

from .._imaging.stacks import check_stack
from ..fusion import Fuser
from ._canvas import figure_or_new

_MAX_PER_ROW = 8


class FusionDisplay:
    """The planes of a stack, the fused image, and the plane that each pixel comes from.

    Make one with :meth:`from_estimator` or :meth:`from_predictions`.

    Parameters
    ----------
    planes : ndarray of shape (planes, H, W)
    image : ndarray of shape (H, W)
        The fused image.
    plane_map : integer ndarray of shape (H, W), optional
    failed : bool ndarray of shape (planes,), optional
        The planes to mark as not aligned.

    Attributes
    ----------
    figure_ : matplotlib Figure
    plane_axes_ : list of matplotlib Axes
    ax_ : matplotlib Axes
        That of the fused image.
    map_ax_ : matplotlib Axes or None

    Examples
    --------
    >>> from embryokit.datasets import make_focal_stacks
    >>> from embryokit.fusion import LaplacianPyramidFuser
    >>> stacks, _ = make_focal_stacks(1, size=64, random_state=0)
    >>> display = FusionDisplay.from_estimator(LaplacianPyramidFuser(), stacks[0])
    >>> len(display.plane_axes_)
    7
    """

    def __init__(
        self,
        planes: np.ndarray,
        image: np.ndarray,
        *,
        plane_map: np.ndarray | None = None,
        failed: np.ndarray | None = None,
    ) -> None:
        self.planes = planes
        self.image = image
        self.plane_map = plane_map
        self.failed = failed

    @classmethod
    def from_estimator(cls, estimator: Fuser | Pipeline, stack: Any, **plot_params: Any) -> Self:
        """Fuse one stack and plot it, with its planes as they were fused.

        Parameters
        ----------
        estimator : fuser, or a Pipeline that ends in one
        stack : ndarray of shape (planes, H, W), list of paths or Specimen
            One sample.
        **plot_params
            For :meth:`plot`.
        """
        X, fuser = [stack], estimator
        if isinstance(estimator, Pipeline):
            X, fuser = estimator[:-1].transform(X) if len(estimator) > 1 else X, estimator[-1]
        if not isinstance(fuser, Fuser):
            raise TypeError(f"A fuser, or a Pipeline that ends in one, is needed; got {fuser!r}.")
        fusion = fuser.fuse(X)[0]
        failed = fusion.alignment.failed if fusion.alignment else None
        display = cls(fusion.planes, fusion.image, plane_map=fusion.plane_map, failed=failed)
        return display.plot(**plot_params)

    @classmethod
    def from_predictions(
        cls,
        planes: np.ndarray,
        image: np.ndarray,
        *,
        plane_map: np.ndarray | None = None,
        **plot_params: Any,
    ) -> Self:
        """Plot planes with the image already fused from them. See :meth:`plot`."""
        return cls(planes, image, plane_map=plane_map).plot(**plot_params)

    def plot(self, *, figure: Any = None, cmap: str = "viridis") -> Self:
        """Draw the planes above the result, all on one grey scale.

        Parameters
        ----------
        figure : matplotlib Figure or SubFigure, optional
            Where to draw. By default a new figure.
        cmap : str, default="viridis"
            The colours of the plane map.
        """
        from matplotlib import colormaps
        from matplotlib.ticker import MaxNLocator

        planes = check_stack(self.planes)
        for name, picture in (("image", self.image), ("plane_map", self.plane_map)):
            if picture is not None and np.shape(picture) != planes.shape[1:]:
                raise ValueError(
                    f"{name} has shape {np.shape(picture)}, but the planes {planes.shape[1:]}."
                )
        rows = -(-len(planes) // _MAX_PER_ROW)
        columns = -(-len(planes) // rows)
        heights = np.array([1.7 * rows, 4.8])
        figure = figure_or_new(figure, (10, heights.sum()))
        top, bottom = figure.add_gridspec(2, 1, height_ratios=heights)
        top = top.subgridspec(rows, columns)
        bottom = bottom.subgridspec(1, 1 if self.plane_map is None else 2)

        def show(cell: Any, pixels: np.ndarray, title: str, **colours: Any) -> Any:
            ax = figure.add_subplot(cell)
            ax.imshow(pixels, **colours)
            ax.set_title(title, fontsize="medium")
            ax.set_axis_off()
            return ax

        grey = {"cmap": "gray", "vmin": float(planes.min()), "vmax": float(planes.max())}
        failed = np.zeros(len(planes), bool) if self.failed is None else self.failed
        self.plane_axes_ = [
            show(top[i], plane, f"{i}: not aligned" if failed[i] else f"Plane {i}", **grey)
            for i, plane in enumerate(planes)
        ]
        self.ax_ = show(bottom[0], self.image, "Fused", **grey)
        self.map_ax_ = None
        if self.plane_map is not None:
            colours = colormaps.get_cmap(cmap).resampled(len(planes))
            steps = {"cmap": colours, "interpolation": "nearest"}
            limits = {"vmin": -0.5, "vmax": len(planes) - 0.5}
            self.map_ax_ = show(bottom[1], self.plane_map, "Sharpest plane", **steps, **limits)
            ticks = MaxNLocator(integer=True, min_n_ticks=1)
            figure.colorbar(self.map_ax_.images[0], ax=self.map_ax_, ticks=ticks, shrink=0.8)
        self.figure_ = figure
        return self
