"""Passing the options for IMAGES to the library, and printing its notes."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import batch, timelapse
from .._steps import estimators_in
from ..io import find_samples, nearest_frames
from ._messages import say
from ._tables import running


def find_table(
    arguments: Namespace, exclude: Sequence[Path] = (), model: Any = None
) -> pd.DataFrame:
    """Return the table of samples that the command's options, or its model, call for."""
    names = getattr(arguments, "pipeline", None) or []
    takes_lapses = (getattr(step, "_takes_time_lapses", False) for step in estimators_in(model))
    if arguments.event or "timelapse" in np.atleast_1d(names).tolist() or any(takes_lapses):
        return _find_whole_embryos(arguments, exclude)
    if masks := getattr(arguments, "masks", None):
        # Masks and overlays in a folder among the images are no images.
        given = [Path(path).resolve() for path in arguments.images]
        is_apart = not any(path.is_relative_to(masks.resolve()) for path in given)
        exclude = [*exclude, masks] if is_apart else [*exclude, masks / "masks", masks / "overlays"]
    return find_samples(
        arguments.images,
        arguments.pattern,
        **_time_options(arguments),
        planes="apart" if arguments.no_stacks else "auto",
        allow_incomplete=arguments.allow_incomplete,
        exclude=exclude,
        on_note=say,
    )


def find_lapses(arguments: Namespace, exclude: Sequence[Path] = ()) -> pd.DataFrame:
    return timelapse.find_time_lapses(
        arguments.images,
        arguments.pattern,
        minutes_per_run=arguments.minutes_per_run,
        first_run_hour=arguments.first_run_hour,
        exclude=exclude,
        on_note=say,
    )


def _find_whole_embryos(arguments: Namespace, exclude: Sequence[Path]) -> pd.DataFrame:
    if arguments.hour is not None or arguments.no_stacks:
        raise ValueError("--hour and --no-stacks do not go with --event or a time-lapse model.")
    table = find_lapses(arguments, exclude)
    if not arguments.event:
        return table
    chosen = batch.choose_frames(table["image"], arguments.event, **running(arguments))
    times = [x.times[x.key_frame] if hasattr(x, "times") else None for x in chosen]
    return table.assign(image=chosen, time=pd.Series(times, dtype=float))


def choose_hour(index: pd.DataFrame, arguments: Namespace) -> pd.DataFrame:
    if arguments.hour is None:
        raise ValueError("--minutes-per-run and --first-run-hour need --hour.")
    return nearest_frames(index, **_time_options(arguments), on_note=say)


def _time_options(arguments: Namespace) -> dict[str, float]:
    names = "hour", "minutes_per_run", "first_run_hour", "tolerance"
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}
