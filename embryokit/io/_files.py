"""Finding image files."""

import os
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from ._image import is_image

IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")

PathLike = str | os.PathLike[str]

_DIGITS = re.compile(r"0*(\d+)")


def list_images(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """List the images in one or more folders and their subfolders, numbers in order.

    A file counts if its extension or its content is an image's; hidden files and folders are
    passed over. A path that is not a folder is listed as it is, so that a fault in it gets
    reported.
    """
    images: list[Path] = []
    for path in as_paths(paths):
        if not path.is_dir():
            images.append(path)
            continue
        found = filter(counts_as_image, map(Path, visible_files(path)))
        images.extend(sorted(found, key=lambda file: natural_key(str(file))))
    return images


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    return list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))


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
    return f"{_DIGITS.sub(_with_length, text.casefold())}\0{text}"


def common_start(sequences: Sequence[Sequence[str]]) -> int:
    """How many leading items all of the sequences share."""
    columns = zip(*sequences, strict=False)
    return sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, columns))


def counts_as_image(file: Path) -> bool:
    return file.suffix.lower() in IMAGE_SUFFIXES or (file.is_file() and is_image(file))


def _with_length(number: re.Match[str]) -> str:
    return f"\1{len(number[1]):03}{number[1]}"
