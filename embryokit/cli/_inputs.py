"""Turning IMAGES into samples: single images, and the stacks among them."""

import os
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..io import Export, PackedImage, Stack, list_images, nearest_frames, to_stacks
from ..io._export import DOUBTFUL, index_of
from ..io._sources import INCOMPLETE, file_of
from ._messages import say

PLACE_COLUMNS = ("embryo", "time", "unit")


@dataclass(frozen=True, slots=True)
class Input:
    """One row of the output: what the model is given, and the stack that it is or is from."""

    sample: Path | PackedImage | Stack
    stack: Stack | None = None

    @property
    def embryo(self) -> str | None:
        return None if self.stack is None else self.stack.embryo

    @property
    def files(self) -> list[Path]:
        if isinstance(self.sample, Stack):
            return list(map(Path, self.sample.files))
        return [self.sample if isinstance(self.sample, Path) else Path(self.sample.path)]


def find_inputs(arguments: Namespace, exclude: Sequence[Path] = ()) -> list[Input]:
    """The images in the order given, with each stack in the place of its first file."""
    excluded = {folder.resolve() for folder in exclude}
    images = list_images(arguments.images)
    images = [i for i in images if not excluded or excluded.isdisjoint(i.resolve().parents)]
    export = Export(arguments.images, arguments.pattern, exclude=exclude)
    if arguments.pattern is not None or arguments.hour is not None:
        export.check()
    placed = index_of([stack for stack in export if stack.embryo is not None])
    stacks = to_stacks(choose_hour(placed, arguments), allow_incomplete=arguments.allow_incomplete)

    taken: dict[str, list[Input]] = {_key(file_of(source)): [] for source in placed["source"]}
    chosen = [found for stack in stacks for found in _inputs_of(stack, arguments.no_stacks)]
    for found in chosen:
        taken[_key(found.files[0])].append(found)
    inputs = [found for image in images for found in _at(image, taken)]
    # Videos and databases, which list_images does not find in a folder.
    listed = set(map(_key, images))
    packed = [found for found in chosen if _key(found.files[0]) not in listed]
    if inputs and arguments.pattern is None and arguments.hour is None:
        packed = _without_films(packed)
    inputs += packed

    _explain((stack for stack in export if stack.embryo is None), listed, arguments)
    if not any(file.exists() for found in inputs for file in found.files):
        raise ValueError(f"No images found in {', '.join(map(str, arguments.images))}.")
    _announce(inputs, arguments)
    return inputs


def files_of(inputs: Sequence[Input]) -> Iterator[Path]:
    return (file for found in inputs for file in found.files)


def choose_hour(index: pd.DataFrame, arguments: Namespace) -> pd.DataFrame:
    clock = {name: getattr(arguments, name) for name in ("minutes_per_run", "first_run_hour")}
    if arguments.hour is None:
        if any(value is not None for value in clock.values()):
            raise ValueError("--minutes-per-run and --first-run-hour need --hour.")
        return index
    chosen = nearest_frames(index, arguments.hour, **clock)
    spans = chosen.groupby("unit")["time"].agg(["min", "max"])
    taken = " and ".join(f"{unit} {a:g} to {b:g}" for unit, a, b in spans.itertuples())
    say(f"Taking each embryo's frame nearest to hour {arguments.hour:g}: {taken}.")
    return chosen


def with_embryos(table: pd.DataFrame, inputs: Sequence[Input], hour: float | None) -> pd.DataFrame:
    return table.assign(**place_columns(inputs, hour))


def place_columns(inputs: Sequence[Input], hour: float | None) -> dict[str, list]:
    """``embryo``, ``time`` and ``unit``, unless ``file`` says all that there is to say."""
    if hour is None and all(isinstance(found.sample, Path) for found in inputs):
        return {}
    columns = {
        name: [getattr(found.stack, name, None) for found in inputs] for name in PLACE_COLUMNS
    }
    return {name: cells for name, cells in columns.items() if any(c is not None for c in cells)}


def _inputs_of(stack: Stack, no_stacks: bool) -> list[Input]:
    first = stack.sources[0]
    if isinstance(first, PackedImage) and first.part == "page" and len(stack.files) == 1:
        return [Input(Path(first.path), stack)]
    if not no_stacks and (len(set(stack.planes)) > 1 or stack.status.startswith(INCOMPLETE)):
        return [Input(stack, stack)]
    singles = (
        source
        if isinstance(source, PackedImage) and source.part != "page"
        else Path(file_of(source))
        for source in stack.sources
    )
    return [Input(single, stack) for single in dict.fromkeys(singles)]


def _at(image: Path, taken: dict[str, list[Input]]) -> list[Input]:
    found = taken.get(_key(image), [Input(image)])
    return [Input(image, one.stack) if isinstance(one.sample, Path) else one for one in found]


def _without_films(inputs: list[Input]) -> list[Input]:
    """A video of one plane that lies among images is not what the command was meant for."""

    def is_film(found: Input) -> bool:
        is_frame = isinstance(found.sample, PackedImage) and found.sample.part == "frame"
        return is_frame and found.stack is not None and len(found.stack.planes) == 1

    for film in dict.fromkeys(found.files[0] for found in filter(is_film, inputs)):
        say(f"Passed over the video {film}. To use it, name it, or give --hour.")
    return [found for found in inputs if not is_film(found)]


def _explain(unplaced: Iterable[Stack], listed: set[str], arguments: Namespace) -> None:
    doubtful = []
    for stack in unplaced:
        if _key(stack.source) not in listed:
            say(f"Passed over {stack.source}: {stack.status}")
        if stack.status.startswith(DOUBTFUL):
            doubtful.append(stack.source)
    if len(doubtful) > 1 and not arguments.no_stacks:
        say(
            f"Each of {len(doubtful)} files named like {doubtful[0]} is taken as an embryo of its "
            "own. If they are focal planes, give --pattern."
        )


def _announce(inputs: Sequence[Input], arguments: Namespace) -> None:
    stacks = [found.sample for found in inputs if isinstance(found.sample, Stack)]
    if stacks:
        say(
            f"Taking {sum(len(stack.sources) for stack in stacks)} images as {len(stacks)} focal "
            "stacks, one row each. With --no-stacks, each image has its own row."
        )
    if (stacks or arguments.pattern or arguments.hour is not None) and (
        alone := [found.sample for found in inputs if found.stack is None]
    ):
        say(f"Taking {len(alone)} files that fit no stack as single images, such as {alone[0]}.")


def _key(file: str | Path) -> str:
    return os.path.abspath(file)
