"""Going through the files of an export, without reading pixels."""

import mimetypes
import os
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ...exceptions import UnusableImageError
from .._decoding import list_tiff_pages
from .._files import common_start, likely_format, visible_images
from .._formats import FORMATS, unread_status, unreadable
from .._sources import File, PackedImage, Source, Upload
from .database import list_rows
from .layouts import GUESSES, Folders, Layouts, Place
from .pattern import Pattern
from .video import VIDEO_SUFFIXES, list_frames

_NO_LAYOUT = "matches no known layout"
_WHOLE_FILES = "whole files"
# Stands above the folders in uploads' names, where a path on disk has its root.
_UPLOADS = "uploads"
# Geri puts this video beside those of the planes. What it shows is not confirmed.
_GERI_EXTRA = re.compile("_zid0*99$", re.IGNORECASE)

# An image and its place, or a file and the reason that it has none.
Finding = tuple[Source, Place | str]


def is_container(file: File) -> bool:
    """Return whether a file is a video or a database. An upload can only be an image."""
    return isinstance(file, str) and file.lower().endswith((".pdb", *VIDEO_SUFFIXES))


class Scanner:
    """Find the images of an export. Embryos are named from the folder that holds all paths."""

    def __init__(self, paths: list[Path | Upload], pattern: str | None) -> None:
        self.folder_parts = lru_cache(64)(lambda folder: Path(os.path.abspath(folder)).parts)
        self.searched: set[Folders] = set()
        # What lies in each folder, as far as the named files and the uploads show it.
        self.named: dict[Folders, set[str]] = defaultdict(set)
        roots = set()
        for path in paths:
            if isinstance(path, Path) and os.path.isdir(path):
                self.searched.add(self.folder_parts(str(path)))
                continue
            folders, name = self._split(path if isinstance(path, Upload) else str(path))
            self.named[folders].add(name)
            roots.add(folders)
        for folders in roots | self.searched:
            for i in range(1, len(folders)):
                self.named[folders[:i]].add(folders[i] + "/")
        self.depth = common_start(list(roots | self.searched))
        self.has_pattern = pattern is not None
        self.layouts = (
            Layouts(self.depth, self._list_folder)
            if pattern is None
            else Pattern(pattern, self.depth)
        )

    def scan(self, path: Path | Upload, excluded: Container[str]) -> Iterator[Finding]:
        """Yield every image at or below one of the paths, in no order."""
        files: Iterable[File]
        if isinstance(path, Upload):
            was_named, files = False, [] if self._split(path)[1].startswith(".") else [path]
        elif os.path.isdir(path):
            was_named, files = False, visible_images(path, excluded)
        else:
            was_named, files = True, [str(path)]
        for file in files:
            try:
                format = None if is_container(file) else likely_format(file)
                if format is not None and format not in FORMATS:
                    yield file, unread_status(format)
                elif format or was_named or is_container(file):
                    yield from self._examine(file, is_tiff=format == "TIFF")
                elif isinstance(file, str):
                    _check_holds_no_images(file)
            except UnusableImageError as error:
                yield file, str(error)

    def _examine(self, file: File, is_tiff: bool) -> Iterator[Finding]:
        folders, name = self._split(file)
        stem, suffix = os.path.splitext(name)
        own_name = "/".join((*folders[self.depth :], stem))
        if is_container(file) and suffix.lower() == ".pdb":
            yield from _rows(str(file), slide=own_name)
            return
        place, is_video = self.layouts.place(folders, name), is_container(file)
        try:
            pages = list_tiff_pages(file) if is_tiff else []
        except UnusableImageError:
            if place is None:
                raise
            pages = []  # a plane keeps its place, and reading its stack gives the reason
        is_guess = place is None or place.layout in GUESSES
        if is_guess and not self.has_pattern and (is_video or len(pages) > 1):
            place = Place(own_name, 0, _WHOLE_FILES)
        has_planes = len({plane for *_, plane in pages}) > 1
        if _GERI_EXTRA.search(stem):
            yield file, "not a focal plane: Geri writes zid99 beside the planes"
        elif place is None:
            yield file, "does not match the pattern" if self.has_pattern else _NO_LAYOUT
        elif is_video:
            yield from _frames(str(file), place)
        elif len(pages) > 1 and not (has_planes and place.plane != 0):
            for number, time, plane in pages:
                at = place._replace(plane=plane, layout="") if has_planes else place
                at = at if time is None else at._replace(run=time + 1, hours=None)
                yield PackedImage(file, "page", number), at
        else:
            yield file, place

    def _split(self, file: File) -> tuple[Folders, str]:
        """Return the folders that lead to a file, and its name."""
        if isinstance(file, Upload):
            *folders, name = re.split(r"[/\\\0]", file.name)
            return (_UPLOADS, *(folder for folder in folders if folder.strip(". "))), name
        folder, name = os.path.split(file)
        return self.folder_parts(folder), name

    def _list_folder(self, folders: Folders) -> Iterator[str]:
        """Yield the names that were given or lie in a searched folder. Folders end in a slash."""
        if self.searched.isdisjoint(folders[: i + 1] for i in range(len(folders))):
            yield from self.named[folders]
            return
        with suppress(OSError), os.scandir(os.path.join(*folders)) as entries:
            yield from (entry.name + "/" if entry.is_dir() else entry.name for entry in entries)


def _rows(file: str, slide: str) -> Iterator[Finding]:
    row = None
    for row, well, run, plane, hours in list_rows(file):
        embryo = f"{slide}_WELL{well:0>2}"
        yield PackedImage(file, "row", row), Place(embryo, plane, slide + ".pdb", run, hours)
    if row is None:
        raise unreadable("the database holds no images")


def _frames(file: str, place: Place) -> Iterator[Finding]:
    try:
        numbers = list_frames(file)
    except UnusableImageError as error:
        yield file, str(error)
        # One frame holds the place of a plane, or the other planes would pass as whole stacks.
        numbers = [] if place.layout == _WHOLE_FILES else [0]
    for frame in numbers:
        yield PackedImage(file, "frame", frame), place._replace(run=frame + 1, hours=None)


def _check_holds_no_images(file: str) -> None:
    """Raise if a file that is passed over may hold images, unlike a note or a sheet."""
    if os.path.isdir(file):
        raise UnusableImageError("not searched: a link to a folder, or a folder closed to you")
    if (mimetypes.guess_type(file)[0] or "").startswith(("image/", "video/")):
        raise unreadable("not a supported kind of image or video")
