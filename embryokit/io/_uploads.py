"""Files that exist only in memory, sorted into samples as files on disk are."""

import io
import os
import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, UnidentifiedImageError

from ..exceptions import UnusableImageError
from ._export import Export
from ._files import IMAGE_SUFFIXES, common_start
from ._image import FORMATS, decode_plane, page_sizes
from ._sources import INCOMPLETE, OK, Stack
from ._stack import _START_OF_NUMBER, join_files


class Upload(NamedTuple):
    """A file's name, which is only text, and its bytes."""

    name: str
    data: bytes


@dataclass(frozen=True)
class UploadedSample:
    """One embryo's file, or the files of its planes, and what their names say about it."""

    files: Sequence[Upload] = field(repr=False)
    place: dict[str, Any] = field(default_factory=dict)
    status: str = OK

    def read(self) -> np.ndarray:
        """Decode the pixels, unless the headers show that there are too many."""
        if self.status != OK:
            raise UnusableImageError(self.status)
        images = [decode_plane(io.BytesIO(file.data), len(self.files)) for file in self.files]
        return images[0] if len(images) == 1 else join_files(images)


def is_uploaded_image(upload: Upload) -> bool:
    """Whether :func:`list_images` would list this file if it lay in a folder."""
    path = PurePosixPath(upload.name)
    if path.name.startswith("."):
        return False
    return path.suffix.lower() in IMAGE_SUFFIXES or _count_pages(upload.data) > 0


def group_uploads(uploads: Sequence[Upload], *, one_stack: bool = False) -> list[UploadedSample]:
    """The samples in the order given, with each stack in the place of its first plane.

    With ``one_stack``, all files are the planes of one embryo, in the order of their numbers.
    """
    if len(uploads) == 1 or (one_stack and uploads):
        return [UploadedSample(_in_plane_order(uploads))]
    samples = {i: UploadedSample([upload]) for i, upload in enumerate(uploads)}
    # Export sees only paths in a folder that does not exist, each with its position for an
    # extension. So no name can lead it to a file of this computer, and namesakes stay apart.
    nowhere = os.path.abspath(f"/{uuid.uuid4().hex}")
    positions = {}
    for i, (name, data) in enumerate(uploads):
        stem = name.rpartition(".")[0] or name
        parts = [part for part in re.split(r"[/\\\0]", stem) if part.strip(". ")]
        if name.lower().endswith((".tif", ".tiff")) and _count_pages(data) > 1:
            samples[i] = UploadedSample([uploads[i]], {"embryo": PurePosixPath(name).stem})
        else:
            positions[os.sep.join([nowhere, *(parts or "_")]) + f".upload{i}"] = i
    for stack in Export(list(positions)) if positions else ():
        if stack.embryo is None:
            continue
        members = [positions[file] for file in stack.files]
        time = None if stack.time is None else float(stack.time)
        place = {"embryo": stack.embryo, "time": time, "unit": stack.unit}
        if len(set(stack.planes)) == 1 and not stack.status.startswith(INCOMPLETE):
            samples |= {i: UploadedSample([uploads[i]], place) for i in members}
            continue
        status = stack.status
        for file in stack.files:
            status = status.replace(file, uploads[positions[file]].name)
        for i in members[1:]:
            del samples[i]
        samples[members[0]] = UploadedSample([uploads[i] for i in members], place, status)
    return list(samples.values())


def place_columns(samples: Sequence[UploadedSample]) -> list[dict[str, Any]]:
    """Each sample's ``embryo``, ``time`` and ``unit``, if there are stacks of several files."""
    if all(len(sample.files) == 1 and sample.status == OK for sample in samples):
        return [{} for _ in samples]
    known = [
        name
        for name in ("embryo", "time", "unit")
        if any(sample.place.get(name) is not None for sample in samples)
    ]
    return [{name: sample.place.get(name) for name in known} for sample in samples]


def refused(reason: str) -> Stack:
    """A sample to which every stage answers with ``reason``."""
    return Stack(None, None, None, (None,), ("",), reason)


def _in_plane_order(uploads: Sequence[Upload]) -> list[Upload]:
    names = [upload.name for upload in uploads]
    start = len(_START_OF_NUMBER.sub("", names[0][: common_start(names)]))

    def key(upload: Upload) -> list[Any]:
        pieces = re.split(r"((?:(?<!\d)[+-])?\d+(?:\.\d+)?)", upload.name[start:].casefold())
        return [float(piece) if i % 2 else piece for i, piece in enumerate(pieces)]

    return sorted(uploads, key=key)


def _count_pages(data: bytes) -> int:
    """0 if the bytes are no image. Any other fault is left for the decoder to name."""
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as header:
            return len(page_sizes(header))
    except UnidentifiedImageError:
        return 0
    except (OSError, ValueError, TypeError, SyntaxError, Image.DecompressionBombError):
        return 1
