"""Going through the files of an export, without reading pixels."""

import mimetypes
import os
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import lru_cache
from pathlib import Path

from ...exceptions import UnusableImageError
from .._files import TIFF_SUFFIXES, common_start, counts_as_image, visible_files
from .._image import count_pages
from .._limits import MAX_PLANES, check_limit
from .._sources import File, PackedImage, Source, Upload
from .database import list_rows
from .layouts import GUESSES, Folders, Layouts, Place
from .pattern import Pattern
from .video import VIDEO_SUFFIXES, count_frames

_NO_LAYOUT = "matches no known layout"
_WHOLE_FILES = "whole files"
# Stands above the folders in uploads' names, where a path on disk has its root.
_UPLOADS = "uploads"

# An image and its place, or a file and the reason that it has none.
Finding = tuple[Source, Place | str]


def is_container(file: File) -> bool:
    """Return whether a file is a video or a database. An upload can only be an image."""
    return isinstance(file, str) and file.lower().endswith((".pdb", *VIDEO_SUFFIXES))


class Scanner:
    """Finds the images of an export. Embryos are named from the folder that holds all paths."""

    def __init__(self, paths: list[Path | Upload], pattern: str | None) -> None:
        self.folder_parts = lru_cache(64)(lambda folder: Path(os.path.abspath(folder)).parts)
        self.uploaded_folders: dict[Folders, set[str]] = defaultdict(set)
        roots = set()
        for path in paths:
            if isinstance(path, Upload):
                folders, _ = self._split(path)
                for i in range(1, len(folders)):
                    self.uploaded_folders[folders[:i]].add(folders[i])
                roots.add(folders)
            else:
                roots.add(self.folder_parts(str(path if os.path.isdir(path) else path.parent)))
        self.depth = common_start(list(roots))
        self.has_pattern = pattern is not None
        self.layouts = (
            Layouts(self.depth, self._subfolders)
            if pattern is None
            else Pattern(pattern, self.depth)
        )

    def scan(self, path: Path | Upload, excluded: Container[str]) -> Iterator[Finding]:
        """Yield every image at or below one of the paths, in no order."""
        files: Iterable[File]
        if isinstance(path, Upload):
            was_named, files = False, [] if self._split(path)[1].startswith(".") else [path]
        elif os.path.isdir(path):
            was_named, files = False, visible_files(path, excluded)
        else:
            was_named, files = True, [str(path)]
        for file in files:
            try:
                if was_named or is_container(file) or counts_as_image(file):
                    yield from self._examine(file)
                elif isinstance(file, str):
                    _check_holds_no_images(file)
            except UnusableImageError as error:
                yield file, str(error)

    def _examine(self, file: File) -> Iterator[Finding]:
        folders, name = self._split(file)
        stem, suffix = os.path.splitext(name)
        own_name = "/".join((*folders[self.depth :], stem))
        if is_container(file) and suffix.lower() == ".pdb":
            yield from _rows(str(file), slide=own_name)
            return
        place, is_video = self.layouts.place(folders, name), is_container(file)
        n_pages = count_pages(file) if suffix.lower() in TIFF_SUFFIXES else 1
        check_limit(n_pages, MAX_PLANES, "planes")
        is_guess = place is None or place.layout in GUESSES
        if is_guess and not self.has_pattern and (is_video or n_pages > 1):
            place = Place(own_name, 0, _WHOLE_FILES)
        if place is None:
            yield file, "does not match the pattern" if self.has_pattern else _NO_LAYOUT
        elif is_video:
            yield from _frames(str(file), place)
        elif n_pages > 1 and place.plane == 0:
            for page in range(n_pages):
                yield PackedImage(file, "page", page), place._replace(plane=page, layout="")
        else:
            yield file, place

    def _split(self, file: File) -> tuple[Folders, str]:
        """Return the folders that lead to a file, and its name."""
        if isinstance(file, Upload):
            *folders, name = re.split(r"[/\\\0]", file.name)
            return (_UPLOADS, *(folder for folder in folders if folder.strip(". "))), name
        folder, name = os.path.split(file)
        return self.folder_parts(folder), name

    def _subfolders(self, folders: Folders) -> set[str]:
        if folders[0] == _UPLOADS:
            return self.uploaded_folders[folders]
        try:
            with os.scandir(os.path.join(*folders)) as entries:
                return {entry.name for entry in entries if entry.is_dir()}
        except OSError:  # a file that was named but does not exist is reported when it is read
            return set()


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


def _check_holds_no_images(file: str) -> None:
    """Pass over notes and sheets, but nothing that may hold images."""
    if os.path.isdir(file):
        raise UnusableImageError("not searched: a link to a folder, or a folder closed to you")
    if (mimetypes.guess_type(file)[0] or "").startswith(("image/", "video/")):
        raise UnusableImageError("unreadable: not a supported kind of image or video")
