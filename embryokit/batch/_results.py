"""A folder of fused images, each of which records what it was made from.

The record is inside the image, so no interruption can leave the two out of step.
"""

import io
import os
import shutil
import uuid
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin, TiffImagePlugin

from .._output.writing import replacing
from ..exceptions import UnusableImageError
from ..io import PackedImage, Stack
from ..io._naming import digest, file_state, result_name

FORMATS = ("tif", "png")

_MARK = "embryokit"


@dataclass(frozen=True)
class Stamp:
    """Digests, so that no result holds a file's name.

    ``version`` covers the fuser and the state of each plane. ``files`` tells an earlier result
    of this stack from the result of a namesake in another export.
    """

    version: str
    files: frozenset[str]

    @classmethod
    def of(cls, stack: Stack, fuser_digest: str) -> "Stamp":
        files = list(map(os.path.abspath, stack.files))
        parts = [source.number for source in stack.sources if isinstance(source, PackedImage)]
        state = fuser_digest, files, [file_state(file)[:2] for file in files], parts
        return cls(digest(repr(state)), frozenset(map(digest, files)))

    @classmethod
    def read(cls, image: Image.Image) -> "Stamp | None":
        tags = getattr(image, "tag_v2", {})
        words = str(tags.get(TiffImagePlugin.SOFTWARE) or image.info.get("Software")).split()
        return cls(words[1], frozenset(words[2:])) if words[2:] and words[0] == _MARK else None

    def __str__(self) -> str:
        return " ".join([_MARK, self.version, *sorted(self.files)])


@dataclass(frozen=True)
class ResultFolder:
    """Where the images of :func:`fuse_export` go."""

    root: Path
    format: str
    overwrite: bool
    run: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def workspace(self) -> Path:
        """Its presence marks the folder as one of results."""
        return self.root / ".embryokit"

    @property
    def partials(self) -> Path:
        """One for each run, so that workers which outlive a killed run can write no more."""
        return self.workspace / "partial" / self.run

    def prepare(self) -> None:
        """Make the folder, and clear away what a killed run was writing."""
        shutil.rmtree(self.partials.parent, ignore_errors=True)
        self.partials.mkdir(parents=True)

    def path_of(self, stack: Stack) -> Path:
        # The ending lets index_export tell which fused frames are of one embryo.
        ending = "" if stack.time is None else "_fused"
        return self.root / f"{result_name(stack)}{ending}.{self.format}"

    def is_current(self, path: Path, stamp: Stamp) -> bool:
        """Whether ``path`` holds this very result. Raise if it holds what must not be replaced."""
        is_input = digest(os.path.abspath(path)) in stamp.files
        # A power cut can leave a renamed file empty.
        if not is_input and not (os.path.lexists(path) and path.lstat().st_size):
            return False
        found, is_whole = _inspect(path)
        if found is None or is_input:
            raise UnusableImageError("not written: its name is taken by a file that is no result")
        if found.files.isdisjoint(stamp.files) and not self.overwrite:
            raise UnusableImageError(
                "not written: its name is taken by the result of other files (use --overwrite)"
            )
        return is_whole and found == stamp

    def set_aside(self, path: Path) -> None:
        """Hide a result that is out of date and cannot be made again."""
        if path.is_file():
            hidden = self.workspace / "stale" / path.relative_to(self.root)
            hidden.parent.mkdir(parents=True, exist_ok=True)
            path.replace(hidden)

    def write(self, path: Path, image: np.ndarray, stamp: Stamp) -> None:
        buffer = io.BytesIO()
        if self.format == "tif":
            Image.fromarray(image).save(buffer, "TIFF", software=str(stamp))
        elif image.dtype in (np.uint8, np.uint16):
            text = PngImagePlugin.PngInfo()
            text.add_text("Software", str(stamp))
            Image.fromarray(image).save(buffer, "PNG", pnginfo=text, compress_type=zlib.Z_RLE)
        else:
            raise UnusableImageError(f"not written: PNG cannot hold {image.dtype} pixels")
        with replacing(path, self.partials) as file:
            file.write(buffer.getbuffer())


def _inspect(path: Path) -> tuple[Stamp | None, bool]:
    """A file's stamp, and whether all of its pixels are there."""
    stamp = None
    try:
        with path.open("rb") as file, Image.open(file, formats=("TIFF", "PNG")) as image:
            if stamp := Stamp.read(image):
                image.load()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return stamp, False
    return stamp, True
