"""One embryo's development at a glance."""

from typing import Any

import cv2
import numpy as np

from .._imaging.contrast import stretch, to_8_bits
from .._imaging.resize import resize
from .._output.literal import literal
from .._status import OK
from ..timelapse import TimeLapse, Timeline

_SIDE = 120
_MARGIN = 1.1
# Cells are deformed while they divide, so frames a little before and after are shown too.
_N_AROUND = 2
_LEVELS = {2: "2", 4: "4", 8: "8", 10: "morula", 12: "blastocyst"}


def plot_timeline(time_lapse: TimeLapse, timeline: Timeline, figure: Any = None) -> Any:
    """Draw an embryo's curves, and its frames at each event, as ``embryokit timeline`` does.

    Parameters
    ----------
    time_lapse : TimeLapse
    timeline : Timeline
        From :func:`~embryokit.timelapse.find_timeline`.
    figure : matplotlib Figure, optional
        Where to draw, such as ``plt.figure(figsize=(13, 8))``. A new one is unknown to pyplot.

    Returns
    -------
    Figure

    Examples
    --------
    >>> from embryokit.datasets import make_time_lapses
    >>> from embryokit.timelapse import find_timeline
    >>> (lapse,), _ = make_time_lapses(1, hours=(20, 32), random_state=0)
    >>> plot_timeline(lapse, find_timeline(lapse)).get_suptitle()
    'embryo0'
    """
    from matplotlib.figure import Figure

    figure = figure or Figure(figsize=(13, 8.5), dpi=100)
    figure.suptitle(literal(time_lapse.embryo or ""))
    layout = {"left": 0.07, "right": 0.99, "top": 0.92, "bottom": 0.51, "hspace": 0.1}
    _draw_curves(figure.subplots(3, sharex=True, gridspec_kw=layout), timeline)
    _draw_frames(figure.add_axes((0.07, 0, 0.92, 0.39)), time_lapse, timeline)
    return figure


def _draw_curves(axes: np.ndarray, timeline: Timeline) -> None:
    frames, events = timeline.frames, timeline.events.dropna()
    times = frames["time"].to_numpy()
    later = frames["stage"].map({name: level for level, name in _LEVELS.items()})
    axes[0].step(times, frames["n_cells"].astype(float).fillna(later), where="post")
    seen = np.array(list(timeline.sightings.values()))
    label = "a frame judged alone"
    axes[0].plot(times[list(timeline.sightings)], seen + (seen > 10), "k.", alpha=0.4, label=label)
    axes[0].set(yticks=list(_LEVELS), yticklabels=_LEVELS.values(), ylim=(0, 13))
    axes[1].plot(times, frames["change"], linewidth=1)
    axes[1].set(ylabel="change", ylim=(0, 1))
    axes[2].plot(times, frames["diameter"])
    axes[2].set(ylabel="diameter (px)", xlabel=timeline.unit)
    axes[2].set_ylim(0.8 * frames["diameter"].min(), 1.2 * frames["diameter"].max())
    for marked, style, label in (
        (frames["status"] != OK, "r|", "frame not used"),
        (frames["note"].notna(), "kv", "jolt or gap"),
    ):
        if marked.any():
            axes[1].plot(times[marked], np.full(marked.sum(), 0.9), style, label=label)
    axes[0].figure.legend(loc="upper right", ncols=3, fontsize="small")
    for i, (event, time) in enumerate(events["time"].items()):
        axes[0].text(time, 13.3 + 1.5 * (i % 2), event, ha="center", fontsize="small")
        for ax in axes:
            ax.axvline(time, color="0.6", linewidth=0.6, zorder=0)


def _draw_frames(ax: Any, time_lapse: TimeLapse, timeline: Timeline) -> None:
    """Draw a column for the first frame, each event and the last, each between its neighbours."""
    shown = timeline.frames[timeline.frames["status"] == OK]
    columns = [
        (0, f"first\n{shown['time'].iloc[0]:g}"),
        *(
            (shown.index.get_loc(frame), f"{event}: {time:g}\nconf. {confidence:.2f}")
            for event, time, frame, confidence in timeline.events.dropna().itertuples()
        ),
        (len(shown) - 1, f"last\n{shown['time'].iloc[-1]:g}"),
    ]
    places, titles = zip(*columns, strict=True)
    grid = np.add.outer([-_N_AROUND, 0, _N_AROUND], places).clip(0, len(shown) - 1)
    tiles = {}
    for place in np.unique(grid):  # in order, as a video is best read
        x, y, diameter = shown[["x", "y", "diameter"]].iloc[place]
        image = to_8_bits(time_lapse.read(shown.index[place]))
        crop = cv2.getRectSubPix(image, (round(_MARGIN * diameter),) * 2, (x, y))
        tiles[place] = np.pad(stretch(resize(crop, _SIDE, _SIDE), 0.002), 2, constant_values=255)
    ax.imshow(np.block([[tiles[place] for place in row] for row in grid]), "gray", vmin=0, vmax=255)
    middles = (_SIDE + 4) * (np.arange(max(3, len(titles))) + 0.5)
    ax.set_xticks(middles[: len(titles)], titles, fontsize="small")
    ax.set_yticks(middles[:3], [f"{_N_AROUND} before", "frame", f"{_N_AROUND} after"])
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.set(frame_on=False, anchor="NW")
