"""Finding image files."""

import os
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from .._typing import PathLike
from ._image import count_pages
from ._sources import File, Upload

IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")
MASK_SUFFIXES = (*IMAGE_SUFFIXES, ".json", ".roi", ".zip")
TIFF_SUFFIXES = (".tif", ".tiff")


_DIGITS = re.compile(r"0*(\d+)")


def list_images(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """List the images in one or more folders and their subfolders, numbers in order.

    A file counts if its extension or its content is an image's; hidden files and folders are
    passed over. A path that is not a folder is listed as it is, so that a fault in it gets
    reported.
    """
    return [
        image
        for path in as_paths(paths)
        for image in (map(Path, images_among(visible_files(path))) if path.is_dir() else [path])
    ]


def images_among(files: Iterable[str]) -> list[str]:
    return sorted(filter(counts_as_image, files), key=natural_key)


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    return list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))


def as_files(files: PathLike | Iterable[PathLike | Upload]) -> list[Path | Upload]:
    given = [files] if isinstance(files, str | os.PathLike) else files
    return [file if isinstance(file, Upload) else Path(file) for file in given]


def visible_files(folder: PathLike, excluded: Container[str] = ()) -> Iterator[str]:
    """Every file below ``folder`` that is not hidden, and each folder that was not entered.

    Unlike ``os.walk``, this holds no listing in memory. ``excluded`` holds real paths of folders.
    """
    if excluded and os.path.realpath(folder) in excluded:
        return
    try:
        entries = os.scandir(folder)
    except PermissionError:
        yield os.fspath(folder)
        return
    with entries:
        for entry in entries:
            if entry.name.startswith("."):
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from visible_files(entry.path, excluded)
            else:
                yield entry.path


def natural_key(text: str) -> str:
    """A sort key that puts RUN9 before RUN10. It is text, so that SQLite can sort by it too."""
    folder, separator, name = text.rpartition(os.sep)
    return f"{_folder_key(folder)}{separator}{_with_lengths(name)}\0{text}"


def common_start(sequences: Sequence[Sequence[str]]) -> int:
    """How many leading items all of the sequences share."""
    columns = zip(*sequences, strict=False)
    return sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, columns))


def counts_as_image(file: File) -> bool:
    if str(file).lower().endswith(IMAGE_SUFFIXES):
        return True
    return (isinstance(file, Upload) or os.path.isfile(file)) and count_pages(file) > 0


def _with_lengths(text: str) -> str:
    pieces = _DIGITS.split(text.casefold())
    for i in range(1, len(pieces), 2):
        pieces[i] = f"\1{chr(len(pieces[i]))}{pieces[i]}"
    return "".join(pieces)


_folder_key = lru_cache(64)(_with_lengths)
