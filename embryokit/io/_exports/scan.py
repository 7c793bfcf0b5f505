"""Going through the files of an export, without reading pixels."""

import mimetypes
import os
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from ...exceptions import UnusableImageError
from .._files import TIFF_SUFFIXES, common_start, counts_as_image
from .._image import count_pages
from .._limits import MAX_PLANES, check_limit
from .._sources import PackedImage, Source
from .database import list_rows
from .layouts import GUESSES, Layouts, Place
from .pattern import Pattern
from .video import VIDEO_SUFFIXES, count_frames

_NO_LAYOUT = "matches no known layout"
_WHOLE_FILES = "whole files"

# An image and its place, or a file and the reason that it has none.
Finding = tuple[Source, Place | str]


def scan(
    paths: list[Path], pattern: str | None, search: Callable[[Path], Iterable[str]]
) -> Iterator[Finding]:
    """Find every image, in no order. Embryos are named from the folder that holds all paths.

    ``search`` gives the files below a folder.
    """
    named = [(str(path), os.path.isdir(path)) for path in paths]
    roots = {name if is_folder else os.path.dirname(name) for name, is_folder in named}
    scanner = _Scanner(pattern, depth=common_start(list(map(_parts, roots))))
    for path, (name, is_folder) in zip(paths, named, strict=True):
        for file in search(path) if is_folder else [name]:
            try:
                yield from scanner.examine(file, was_named=not is_folder)
            except UnusableImageError as error:
                yield file, str(error)


class _Scanner:
    def __init__(self, pattern: str | None, depth: int) -> None:
        self.depth = depth
        self.has_pattern = pattern is not None
        self.layouts = Layouts(depth) if pattern is None else Pattern(pattern, depth)
        self.folders_of = lru_cache(64)(_parts)

    def examine(self, file: str, was_named: bool) -> Iterator[Finding]:
        folder, name = os.path.split(file)
        folders = self.folders_of(folder)
        stem, dot, suffix = name.rpartition(".")
        suffix = dot + suffix.lower()
        if suffix == ".pdb":
            yield from _rows(file, slide=self._name(folders, stem))
            return
        is_video = suffix in VIDEO_SUFFIXES
        if not (is_video or was_named or counts_as_image(file)):
            _check_is_no_image(file)
            return
        place = self.layouts.place(folders, name)
        n_pages = count_pages(file) if suffix in TIFF_SUFFIXES else 1
        check_limit(n_pages, MAX_PLANES, "planes")
        if not self.has_pattern and (is_video or n_pages > 1):
            is_guess = place is None or place.layout in GUESSES
            place = Place(self._name(folders, stem), 0, _WHOLE_FILES) if is_guess else place
        if place is None:
            yield file, "does not match the pattern" if self.has_pattern else _NO_LAYOUT
        elif is_video:
            yield from _frames(file, place)
        elif n_pages > 1 and place.plane == 0:
            for page in range(n_pages):
                yield PackedImage(file, "page", page), place._replace(plane=page, layout="")
        else:
            yield file, place

    def _name(self, folders: tuple[str, ...], stem: str) -> str:
        return "/".join((*folders[self.depth :], stem))


def _parts(folder: str) -> tuple[str, ...]:
    return Path(os.path.abspath(folder)).parts


def _rows(file: str, slide: str) -> Iterator[Finding]:
    row = None
    for row, well, run, plane, hours in list_rows(file):
        embryo = f"{slide}_WELL{well:0>2}"
        yield PackedImage(file, "row", row), Place(embryo, plane, slide + ".pdb", run, hours)
    if row is None:
        raise UnusableImageError("unreadable: the database holds no images")


def _frames(file: str, place: Place) -> Iterator[Finding]:
    try:
        count = count_frames(file)
    except UnusableImageError as error:
        yield file, str(error)
        # One frame holds the place of a plane, or the other planes would pass as whole stacks.
        count = int(place.layout != _WHOLE_FILES)
    for frame in range(count):
        yield PackedImage(file, "frame", frame), place._replace(run=frame + 1, hours=None)


def _check_is_no_image(file: str) -> None:
    """Notes and sheets are passed over, but nothing that may hold images."""
    if os.path.isdir(file):
        raise UnusableImageError("not searched: a link to a folder, or a folder closed to you")
    if (mimetypes.guess_type(file)[0] or "").startswith(("image/", "video/")):
        raise UnusableImageError("unreadable: not a supported kind of image or video")
