"""Finding image files."""

import os
import re
import warnings
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from pathlib import Path

from .._typing import PathLike
from ._formats import FORMATS, find_format, open_file, unread_status
from ._sources import File, Upload

_FORMAT_OF_SUFFIX = {f".{name.lower()}": name for name in FORMATS} | {
    ".jpg": "JPEG",
    ".tif": "TIFF",
}
IMAGE_SUFFIXES = tuple(sorted(_FORMAT_OF_SUFFIX))
MASK_SUFFIXES = (*IMAGE_SUFFIXES, ".json", ".geojson", ".roi", ".zip")

_DIGITS = re.compile(r"0*(\d+)")


def list_images(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """List the images in one or more folders and their subfolders, numbers in order.

    A file counts if its extension or its content is an image's; hidden files and folders are
    passed over, and with a warning so are images in a format that is not read. A path that is not a
    folder is listed as it is, so that a fault in it gets reported.
    """
    images, unread = [], []
    for path in as_paths(paths):
        if not path.is_dir():
            images.append(path)
            continue
        for file in sorted(visible_files(path), key=natural_key):
            format = likely_format(file)
            if format in FORMATS:
                images.append(Path(file))
            elif format is not None:
                unread.append(f"{file}: {unread_status(format)}")
    if unread:
        warnings.warn(f"Passed over {len(unread)} images, such as {unread[0]}", stacklevel=2)
    return images


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    return list(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths))


def as_files(files: PathLike | Iterable[PathLike | Upload]) -> list[Path | Upload]:
    given = [files] if isinstance(files, str | os.PathLike) else files
    return [file if isinstance(file, Upload) else Path(file) for file in given]


def visible_files(folder: PathLike, excluded: Container[str] = ()) -> Iterator[str]:
    """Yield every file below ``folder`` that is not hidden, and each folder that was not entered.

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


def visible_images(folder: PathLike, excluded: Container[str] = ()) -> Iterator[str]:
    """As :func:`visible_files`, without the masks and overlays that ``segment`` wrote in it."""

    @lru_cache(64)
    def holds_results(parent: str) -> bool:
        above, name = os.path.split(parent)
        is_found = name in ("masks", "overlays") and parent != os.fspath(folder)
        return is_found and os.path.isdir(os.path.join(above, ".embryokit", "segment"))

    files = visible_files(folder, excluded)
    return (file for file in files if not holds_results(file.rpartition(os.sep)[0]))


def natural_key(text: str) -> str:
    """Return a sort key that puts RUN9 before RUN10. It is text, so that SQLite can use it too."""
    folder, separator, name = text.rpartition(os.sep)
    return f"{_folder_key(folder)}{separator}{_with_lengths(name)}\0{text}"


def common_start(sequences: Sequence[Sequence[str]]) -> int:
    """Count the leading items that all of the sequences share."""
    columns = zip(*sequences, strict=False)
    return sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, columns))


def likely_format(file: File) -> str | None:
    """Return an image's format, or None for another file. A usual extension spares opening it."""
    name = str(file)
    if format := _FORMAT_OF_SUFFIX.get(name[name.rfind(".") :].lower()):
        return format
    # A pipe would block.
    if isinstance(file, Upload) or os.path.isfile(file):
        with suppress(OSError), open_file(file) as stream:
            return find_format(stream, name)
    return None


def _with_lengths(text: str) -> str:
    """Put its length before each number, so that numbers sort as text."""
    pieces = _DIGITS.split(text.casefold())
    for i in range(1, len(pieces), 2):
        pieces[i] = f"\1{chr(len(pieces[i]))}{pieces[i]}"
    return "".join(pieces)


_folder_key = lru_cache(64)(_with_lengths)
