"""Making one time-lapse of each embryo in an export."""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from .._status import UNREADABLE
from .._typing import PathLike
from ..base import like_input
from ..io import Export, Stack, to_stacks
from ._time_lapse import TimeLapse


def to_time_lapses(
    index: pd.DataFrame,
    *,
    fuser: Any = None,
    minutes_per_run: float | None = None,
    first_run_hour: float | None = None,
) -> pd.Series:
    """Turn an index, or some of its rows, into one :class:`TimeLapse` for each embryo.

    No pixels are read. Files that have no embryo are left out.

    Parameters
    ----------
    index : DataFrame
        From :func:`~embryokit.io.index_export`.
    fuser : Fuser, optional
        See :class:`TimeLapse`.
    minutes_per_run, first_run_hour : float, optional
        Turn runs into hours, as in :func:`~embryokit.io.nearest_frames`.

    Returns
    -------
    Series of TimeLapse
        Indexed by embryo.

    Examples
    --------
    >>> from embryokit.io import index_export
    >>> index = index_export(["7_1_95.2_B_0.jpg", "7_2_96.1_B_0.jpg", "7_3_96.8_B_0.jpg"])
    >>> to_time_lapses(index)["7"]
    TimeLapse('7', frames=3, hours=95.2 to 96.8)
    """
    lapses = _join_frames(to_stacks(index), fuser, minutes_per_run, first_run_hour)
    embryos = pd.Index([lapse.embryo for lapse in lapses], name="embryo")
    return pd.Series(like_input(lapses, None), embryos, name="image")


def find_time_lapses(
    files: PathLike | Iterable[PathLike],
    pattern: str | None = None,
    *,
    fuser: Any = None,
    minutes_per_run: float | None = None,
    first_run_hour: float | None = None,
    exclude: Iterable[PathLike] = (),
    on_note: Callable[[str], object] = warnings.warn,
) -> pd.DataFrame:
    """Sort files into time-lapses, as the commands do. No pixels are read.

    The parameters are those of :func:`to_time_lapses` and :func:`~embryokit.io.find_samples`,
    and the table is like the latter's, with a row for each embryo. An unreadable video or
    database keeps a row too, and stages refuse it with the reason.
    """
    export = Export(files, pattern, exclude=exclude)
    stacks = list(export)
    if all(stack.time is None for stack in stacks):
        if not stacks or stacks[0].status.startswith(UNREADABLE):
            export.check()
        raise ValueError(
            f"No time-lapse found: names such as {stacks[0].source} give no embryo and time. "
            "Describe them with a pattern (--pattern), such as '{embryo}/Frame{run}.png' or "
            "'{embryo}_{hours}h.jpg'. A TIFF's pages are times only if it names their axis T, as "
            "ImageJ and OME files can."
        )
    lapses = _join_frames(stacks, fuser, minutes_per_run, first_run_hour)
    unplaced = [stack for stack in stacks if stack.embryo is None]
    lapses += [TimeLapse([s], embryo=s.source) for s in unplaced if s.status.startswith(UNREADABLE)]
    if others := [stack.source for stack in unplaced if not stack.status.startswith(UNREADABLE)]:
        on_note(f"Passed over {len(others)} files that fit no time-lapse, such as {others[0]}.")
    return pd.DataFrame(
        {
            "image": like_input(lapses, None),
            "files": [
                tuple(dict.fromkeys(file for stack in lapse.frames for file in stack.files))
                for lapse in lapses
            ],
            "embryo": [lapse.embryo for lapse in lapses],
            "time": np.nan,
            "unit": [lapse.unit for lapse in lapses],
            "plane": np.nan,
        }
    )


def _join_frames(
    stacks: Iterable[Stack], fuser: Any, minutes_per_run: float | None, first_hour: float | None
) -> list[TimeLapse]:
    if minutes_per_run is None and first_hour is not None:
        raise ValueError("first_run_hour (--first-run-hour) needs the minutes per run too.")
    if minutes_per_run is not None and not 0 < minutes_per_run < math.inf:
        raise ValueError(f"The minutes per run must be positive; got {minutes_per_run}.")
    by_embryo = defaultdict(list)
    for stack in stacks:
        if stack.embryo is not None:
            by_embryo[stack.embryo].append(stack)
    lapses = []
    for embryo, frames in by_embryo.items():
        timed = sorted(
            (frame for frame in frames if frame.time is not None), key=attrgetter("time")
        )
        if not timed:
            lapses.append(TimeLapse(frames, embryo=embryo))
            continue
        times, unit = np.array([frame.time for frame in timed]), timed[0].unit
        if unit == "run" and minutes_per_run is not None:
            times, unit = ((first_hour or 0) + (times - 1) * minutes_per_run / 60).round(6), "hours"
        lapses.append(TimeLapse(timed, times, unit=unit, embryo=embryo, fuser=fuser))
    return lapses
