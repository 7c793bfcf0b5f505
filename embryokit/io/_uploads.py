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

from .._status import OK
from ..exceptions import UnusableImageError
from ._exports.export import Export
from ._files import IMAGE_SUFFIXES, TIFF_SUFFIXES
from ._image import count_pages, decode_plane
from ._sources import Stack, is_focal_stack, known_places
from ._stack import join_files, start_of_difference


class Upload(NamedTuple):
    """A file's name, which is only text, and its bytes."""

    name: str
    data: bytes


@dataclass(frozen=True)
class UploadedSample:
    """One embryo's file, or the files of its planes, and what their names say about it."""

    files: Sequence[Upload] = field(repr=False)
    stack: Stack | None = None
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
    return path.suffix.lower() in IMAGE_SUFFIXES or count_pages(io.BytesIO(upload.data)) > 0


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
        if name.lower().endswith(TIFF_SUFFIXES) and count_pages(io.BytesIO(data)) > 1:
            pages = Stack(PurePosixPath(name).stem, None, None, (), ())
            samples[i] = UploadedSample([uploads[i]], pages)
        else:
            positions[os.sep.join([nowhere, *(parts or "_")]) + f".upload{i}"] = i
    for stack in Export(list(positions)) if positions else ():
        if stack.embryo is None:
            continue
        members = [positions[file] for file in stack.files]
        if not is_focal_stack(stack):
            samples |= {i: UploadedSample([uploads[i]], stack) for i in members}
            continue
        status = stack.status
        for file in stack.files:
            status = status.replace(file, uploads[positions[file]].name)
        for i in members[1:]:
            del samples[i]
        samples[members[0]] = UploadedSample([uploads[i] for i in members], stack, status)
    return list(samples.values())


def place_columns(samples: Sequence[UploadedSample]) -> dict[str, list]:
    """Each sample's ``embryo``, ``time`` and ``unit``, if there are stacks of several files."""
    if all(len(sample.files) == 1 and sample.status == OK for sample in samples):
        return {}
    return known_places([sample.stack for sample in samples])


def refused(reason: str) -> Stack:
    """A sample to which every stage answers with ``reason``."""
    return Stack(None, None, None, (None,), ("",), reason)


def _in_plane_order(uploads: Sequence[Upload]) -> list[Upload]:
    start = start_of_difference([upload.name for upload in uploads])

    def key(upload: Upload) -> list[Any]:
        pieces = re.split(r"((?:(?<!\d)[+-])?\d+(?:\.\d+)?)", upload.name[start:].casefold())
        return [float(piece) if i % 2 else piece for i, piece in enumerate(pieces)]

    return sorted(uploads, key=key)
