"""Turning IMAGES into samples: single images, and the stacks among them."""

from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from os.path import abspath
from pathlib import Path

import pandas as pd

from ..io import Export, PackedImage, Stack, nearest_frames, to_stacks
from ..io._exports.export import DOUBTFUL, index_of
from ..io._exports.index import accept_incomplete
from ..io._files import images_among
from ..io._sources import PLACE_COLUMNS as PLACE_COLUMNS
from ..io._sources import file_of, is_focal_stack, known_places
from ._messages import say

_CLOCK = ("minutes_per_run", "first_run_hour")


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


class _ListingExport(Export):
    """An export that also lists the images of its folders, so that they are searched once."""

    def __init__(self, paths: list[Path], pattern: str | None, exclude: Sequence[Path]) -> None:
        self._below: dict[Path, list[str]] = {}
        super().__init__(paths, pattern, exclude=exclude)

    def images(self) -> list[str]:
        return [image for path in self.paths for image in self._below.get(path, [str(path)])]

    def _search(self, folder: Path) -> list[str]:
        files = list(super()._search(folder))
        self._below[folder] = images_among(files)
        return files


def find_inputs(arguments: Namespace, exclude: Sequence[Path] = ()) -> list[Input]:
    """The images in the order given, with each stack in the place of its first file."""
    excluded = {folder.resolve() for folder in exclude}
    paths = [
        p for p in arguments.images if not excluded or excluded.isdisjoint(p.resolve().parents)
    ]
    export = _ListingExport(paths, arguments.pattern, exclude)
    if arguments.pattern is not None or arguments.hour is not None:
        export.check()
    stacks = list(export)
    placed = [stack for stack in stacks if stack.embryo is not None]

    taken: dict[str, list[Input]] = {abspath(file): [] for stack in placed for file in stack.files}
    images = export.images()
    listed = set(map(abspath, images))
    packed: list[Input] = []  # videos and databases in a folder, which are no images
    for stack in _chosen(placed, arguments):
        for found in _inputs_of(stack, arguments.no_stacks):
            first = abspath(found.files[0])
            (taken[first] if first in listed else packed).append(found)
    inputs = [found for image in images for found in _at(image, taken.get(abspath(image)))]
    if inputs and arguments.pattern is None and arguments.hour is None:
        packed = _without_films(packed)
    inputs += packed

    unplaced = [stack for stack in stacks if stack.embryo is None]
    for stack in unplaced:
        if abspath(stack.source) not in listed:
            say(f"Passed over {stack.source}: {stack.status}")
    _warn_of_doubt(unplaced, arguments)
    if not any(file.exists() for found in inputs for file in found.files):
        raise ValueError(f"No images found in {', '.join(map(str, arguments.images))}.")
    _announce(inputs, arguments)
    return inputs


def files_of(inputs: Sequence[Input]) -> Iterator[Path]:
    return (file for found in inputs for file in found.files)


def choose_hour(index: pd.DataFrame, arguments: Namespace) -> pd.DataFrame:
    if not _has_hour(arguments):
        return index
    clock = {name: getattr(arguments, name) for name in _CLOCK}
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
    return known_places([found.stack for found in inputs])


def _has_hour(arguments: Namespace) -> bool:
    if arguments.hour is None and any(getattr(arguments, name) is not None for name in _CLOCK):
        raise ValueError("--minutes-per-run and --first-run-hour need --hour.")
    return arguments.hour is not None


def _chosen(stacks: list[Stack], arguments: Namespace) -> Iterable[Stack]:
    if _has_hour(arguments):
        stacks = list(to_stacks(choose_hour(index_of(stacks), arguments)))
    return map(accept_incomplete, stacks) if arguments.allow_incomplete else stacks


def _inputs_of(stack: Stack, no_stacks: bool) -> list[Input]:
    first = stack.sources[0]
    if isinstance(first, PackedImage) and first.part == "page" and len(stack.files) == 1:
        return [Input(Path(first.path), stack)]
    if not no_stacks and is_focal_stack(stack):
        return [Input(stack, stack)]
    singles = (
        source
        if isinstance(source, PackedImage) and source.part != "page"
        else Path(file_of(source))
        for source in stack.sources
    )
    return [Input(single, stack) for single in dict.fromkeys(singles)]


def _at(image: str, found: list[Input] | None) -> list[Input]:
    """The inputs that stand in a file's place: None if it belongs to no stack."""
    if found is None:
        return [Input(Path(image))]
    return [Input(Path(image), f.stack) if isinstance(f.sample, Path) else f for f in found]


def _without_films(inputs: list[Input]) -> list[Input]:
    """A video of one plane that lies among images is not what the command was meant for."""

    def is_film(found: Input) -> bool:
        is_frame = isinstance(found.sample, PackedImage) and found.sample.part == "frame"
        return is_frame and found.stack is not None and len(found.stack.planes) == 1

    for film in dict.fromkeys(found.files[0] for found in filter(is_film, inputs)):
        say(f"Passed over the video {film}. To use it, name it, or give --hour.")
    return [found for found in inputs if not is_film(found)]


def _warn_of_doubt(unplaced: list[Stack], arguments: Namespace) -> None:
    doubtful = [stack.source for stack in unplaced if stack.status.startswith(DOUBTFUL)]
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
