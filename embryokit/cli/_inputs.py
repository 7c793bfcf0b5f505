"""Passing the options for IMAGES to the library, and printing its notes."""

from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..io import find_samples, nearest_frames
from ._messages import say


def find_table(arguments: Namespace, exclude: Sequence[Path] = ()) -> pd.DataFrame:
    """Return the table of samples that the command's options describe."""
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


def choose_hour(index: pd.DataFrame, arguments: Namespace) -> pd.DataFrame:
    if arguments.hour is None:
        raise ValueError("--minutes-per-run and --first-run-hour need --hour.")
    return nearest_frames(index, **_time_options(arguments), on_note=say)


def _time_options(arguments: Namespace) -> dict[str, float]:
    names = "hour", "minutes_per_run", "first_run_hour", "tolerance"
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}
