"""Finding image files."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from ._image import is_image

IMAGE_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp")

PathLike = str | os.PathLike[str]


def list_images(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """List the images in one or more folders and their subfolders, numbers in order.

    A file counts if its extension or its content is an image's; hidden files and folders are
    passed over. A path that is not a folder is listed as it is, so that a fault in it gets
    reported.
    """
    images: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        if not path.is_dir():
            images.append(path)
            continue
        found = filter(_counts_as_image, visible_files(path))
        images.extend(sorted(found, key=lambda file: natural_key(str(file))))
    return images


def visible_files(folder: Path) -> Iterable[Path]:
    """Every file below ``folder`` that is not hidden."""
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(parent, name) for name in files if not name.startswith("."))


def natural_key(text: str) -> tuple[list[str | int], str]:
    """A sort key that puts RUN9 before RUN10."""
    parts = re.split(r"(\d+)", text.casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], text


def _counts_as_image(file: Path) -> bool:
    return file.suffix.lower() in IMAGE_SUFFIXES or (file.is_file() and is_image(file))
