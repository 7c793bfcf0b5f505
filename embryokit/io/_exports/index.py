"""An export as a table, and choosing samples from it."""

import math
import warnings
from collections.abc import Callable, Iterable
from itertools import pairwise

import numpy as np
import pandas as pd

from ..._status import NO_FRAME, OK
from ..._typing import PathLike
from .._sources import Stack
from .export import Export

# The Istanbul consensus observes blastocysts at 116 ± 2 hours.
TOLERANCE_HOURS = 2.0


def index_export(paths: PathLike | Iterable[PathLike], pattern: str | None = None) -> pd.DataFrame:
    """List every image of an incubator's export, without reading pixels.

    Parameters
    ----------
    paths : path or list of paths
        Folders, which are searched with their subfolders, or files: images, multi-page TIFFs,
        EmbryoScope ``.pdb`` databases and videos.
    pattern : str, optional
        The end of each path, where the layout is not recognised without it, such as
        ``"{embryo}/{run}_z{plane}.png"``. ``{hours}`` is the time in hours. ``{patient}``,
        ``{slide}`` and ``{well}`` join the embryo's name. Any other field, or ``*``, is any text.

    Returns
    -------
    DataFrame
        One row for each image, sorted by embryo, time and plane.

        - ``embryo``: text. It is missing for a file that has no place in the export.
        - ``time``: in the ``unit``, which is ``"hours"`` or ``"run"``. Both may be missing.
        - ``plane``: a number.
        - ``source``: a path or a :class:`PackedImage`. Either is a sample of X.
        - ``status``: ``"ok"``, or what is wrong with the image's stack or name.

    Raises
    ------
    ValueError
        If no image has a place.

    Examples
    --------
    >>> index = index_export(["7_15_3AA.jpg", "7_-15_3AA.jpg", "7_0_3AA.jpg"])
    >>> index[["embryo", "plane", "source"]]
      embryo  plane         source
    0      7    -15  7_-15_3AA.jpg
    1      7      0    7_0_3AA.jpg
    2      7     15   7_15_3AA.jpg
    """
    export = Export(paths, pattern)
    index = export.to_frame()
    if index["embryo"].isna().all():
        export.check()
    faulty = index[index["status"] != OK]
    if len(faulty):
        source, status = faulty.iloc[0][["source", "status"]]
        message = f"{len(faulty)} of {len(index)} images have a fault in their status, such as"
        warnings.warn(f"{message} {source}: {status}", stacklevel=2)
    return index


def to_stacks(index: pd.DataFrame, *, allow_incomplete: bool = False) -> pd.Series:
    """Turn an index, or some of its rows, into one sample for each embryo and time.

    A stack with a fault, or a file that has no place, is a sample too: stages refuse it, and
    :func:`~embryokit.batch.run_batch` gives its reason.

    Parameters
    ----------
    index : DataFrame
        From :func:`index_export`.
    allow_incomplete : bool, default=False
        Use a stack that lacks planes, with those that it has.

    Returns
    -------
    Series of Stack
        Indexed by embryo and time, in the order of their first rows.

    Examples
    --------
    >>> to_stacks(index_export(["7_15_3AA.jpg", "7_-15_3AA.jpg", "7_0_3AA.jpg"])).tolist()
    [Stack('7', planes=3)]
    """
    alone = np.where(index["embryo"].isna(), np.arange(len(index)), -1)
    keys = [index["embryo"].array, index["time"].array, alone]
    groups = index.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    order = np.lexsort([index["plane"].to_numpy(float, na_value=np.nan), groups])
    bounds = np.flatnonzero(np.diff(groups[order], prepend=-1, append=-1))
    rows = index.iloc[order]
    firsts = rows.iloc[bounds[:-1]]
    planes, sources = _values(rows["plane"]), _values(rows["source"])
    heads = zip(*(_values(firsts[c]) for c in ("embryo", "time", "unit", "status")), strict=True)
    stacks = [
        Stack(embryo, time, unit, tuple(planes[a:b]), tuple(sources[a:b]), status)
        for (embryo, time, unit, status), (a, b) in zip(heads, pairwise(bounds), strict=True)
    ]
    if allow_incomplete:
        stacks = list(map(Stack.accept_incomplete, stacks))
    labels = pd.MultiIndex.from_frame(firsts[["embryo", "time"]])
    return pd.Series(stacks, labels, dtype=object, name="stack")


def nearest_frames(
    index: pd.DataFrame,
    hour: float,
    *,
    minutes_per_run: float | None = None,
    first_run_hour: float | None = None,
    tolerance: float = TOLERANCE_HOURS,
    on_note: Callable[[str], object] | None = None,
) -> pd.DataFrame:
    """Keep the planes of each embryo's frame nearest to ``hour``, the earlier if two are as near.

    Rows that have no time are kept.

    Parameters
    ----------
    index : DataFrame
        From :func:`index_export`.
    hour : float
    minutes_per_run : float, optional
        The time from one run, or frame of a video, to the next. It is required where the
        export has no hours.
    first_run_hour : float, optional
        The hour of run 1, or of a video's first frame. By default hours count from it.
    tolerance : float, default=2.0
        In hours. A nearest frame that is further off keeps its rows, with a ``status`` that
        says so, and stages refuse it.
    on_note : callable, optional
        Receives a sentence on the times that were taken.

    Examples
    --------
    >>> index = index_export(["7_1_95.2_B_0.jpg", "7_2_96.1_B_0.jpg", "7_3_96.8_B_0.jpg"])
    >>> nearest_frames(index, 96)["time"].tolist()
    [96.1]
    """
    given = [value for value in (hour, minutes_per_run, first_run_hour) if value is not None]
    if not all(map(math.isfinite, given)) or (minutes_per_run is not None and minutes_per_run <= 0):
        raise ValueError("Hours must be finite, and the minutes per run positive.")
    if not tolerance >= 0:
        raise ValueError("The tolerance must be zero or more hours.")
    frames = index[["embryo", "time", "unit"]].reset_index(drop=True).dropna(subset="time")
    if frames.empty:
        raise ValueError("No image has a time, so no hour can be chosen.")
    hours, is_run = frames["time"], frames["unit"] != "hours"
    if is_run.any():
        if minutes_per_run is None:
            raise ValueError(
                f"The frames of {frames['embryo'][is_run].iloc[0]} are numbered by run, not in "
                "hours. Give minutes_per_run (--minutes-per-run) and first_run_hour "
                "(--first-run-hour), or a pattern with {hours} if the names hold them."
            )
        hours = hours.mask(is_run, (first_run_hour or 0) + (hours - 1) * minutes_per_run / 60)
    frames = frames.assign(hours=hours, distance=(hours - hour).abs().round(9))
    nearest = frames.sort_values(["distance", "time"]).groupby("embryo").first()
    is_far = nearest["distance"] > tolerance
    if on_note is not None and not is_far.all():
        spans = nearest[~is_far].groupby("unit")["time"].agg(["min", "max"])
        taken = " and ".join(f"{unit} {a:g} to {b:g}" for unit, a, b in spans.itertuples())
        on_note(f"Taking each embryo's frame nearest to hour {hour:g}: {taken}.")
    is_nearest = index["time"].to_numpy() == index["embryo"].map(nearest["time"]).to_numpy(float)
    chosen = index[is_nearest | index["time"].isna().to_numpy()]
    reason = f"{NO_FRAME} within {tolerance:g} h of hour {hour:g}: the nearest is at "
    reasons = {embryo: f"{reason}{at:.1f} h" for embryo, at in nearest["hours"][is_far].items()}
    declined = chosen["embryo"].map(reasons).where(chosen["time"].notna())
    return chosen.assign(status=chosen["status"].mask(declined.notna(), declined))


def _values(column: pd.Series) -> list:
    return column.to_numpy(object, na_value=None).tolist()
