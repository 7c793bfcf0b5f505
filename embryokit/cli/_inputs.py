"""Passing the options for IMAGES to the library, and printing its notes."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..io import PackedImage, Stack, find_samples, nearest_frames
from ._messages import say


def find_table(arguments: Namespace, exclude: Sequence[Path] = ()) -> pd.DataFrame:
    """Return the table of samples that the command's options describe."""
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
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}


# All that follows goes once the commands take the table.
PLACE_COLUMNS = ("embryo", "time", "unit")


@dataclass(frozen=True, slots=True)
class Input:
    sample: Path | PackedImage | Stack
    files: list[Path]
    embryo: str | None
    stack: Stack | None


def find_inputs(arguments: Namespace, exclude: Sequence[Path] = ()) -> list[Input]:
    inputs = []
    for image, files, embryo, time, unit, plane in find_table(arguments, exclude).values:
        planes = (None,) if pd.isna(plane) else (int(plane), None)
        stack = Stack(embryo, None if pd.isna(time) else time, unit, planes, (image,))
        inputs.append(Input(image, list(map(Path, files)), embryo, stack))
    return inputs


def files_of(inputs: Sequence[Input]) -> Iterator[Path]:
    return (file for found in inputs for file in found.files)


def with_embryos(table: pd.DataFrame, inputs: Sequence[Input], hour: float | None) -> pd.DataFrame:
    return table.assign(**place_columns(inputs, hour))


def place_columns(inputs: Sequence[Input], hour: float | None) -> dict[str, list]:
    if hour is None and all(isinstance(found.sample, Path) for found in inputs):
        return {}
    columns = {name: [getattr(found.stack, name) for found in inputs] for name in PLACE_COLUMNS}
    return {name: cells for name, cells in columns.items() if any(c is not None for c in cells)}
