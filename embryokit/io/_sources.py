"""References to pixels that have not been decoded."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self, TypeGuard

from .._public import public
from .._status import INCOMPLETE, OK


@public("embryokit.io")
@dataclass(frozen=True, slots=True, eq=False)
class Upload:
    """A file that exists only in memory. It stands wherever the path of an image does.

    Attributes
    ----------
    name : str
        Only text: it may hold folders, but is never looked up on this computer.
    data : bytes
    """

    name: str
    data: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.name


File = str | Upload


@public("embryokit.io")
@dataclass(frozen=True, slots=True)
class PackedImage:
    """One image in a file that holds many. It is a sample of X, as a path is.

    Attributes
    ----------
    path : str or Upload
    part : {"page", "row", "frame"}
        Of a TIFF, of a ``.pdb`` database, or of a video.
    number : int
        Pages and frames count from 0; a row is named by its ``rowid``.
    """

    path: File
    part: Literal["page", "row", "frame"]
    number: int

    def __str__(self) -> str:
        return f"{self.path} [{self.part} {self.number}]"


Source = File | PackedImage


@public("embryokit.io")
@dataclass(frozen=True, slots=True, repr=False)
class Stack:
    """The planes of one embryo at one time. It is a sample of X, read when a stage needs it.

    Attributes
    ----------
    embryo : str or None
        None for a file that has no place in the export.
    time : float or None
    unit : {"hours", "run"} or None
        What ``time`` counts.
    planes : tuple of numbers
        Ascending.
    sources : tuple of str, Upload or PackedImage
        One for each plane.
    status : str
        ``"ok"``, or the reason that reading the stack will give for refusing it.
    """

    embryo: str | None
    time: float | None
    unit: str | None
    planes: tuple[float | None, ...]
    sources: tuple[Source, ...]
    status: str = OK

    @classmethod
    def refused(cls, reason: str, source: Source = "") -> Self:
        """Return a sample that every stage refuses with ``reason``."""
        return cls(None, None, None, (None,), (source,), reason)

    @property
    def files(self) -> list[str]:
        """The files that hold the planes, each once."""
        return list(map(str, dict.fromkeys(map(file_of, self.sources))))

    @property
    def source(self) -> str:
        """The name of the stack in a table: its first plane, or its TIFF."""
        first = self.sources[0]
        return str(file_of(first) if is_page(first) else first)

    def accept_incomplete(self) -> Self:
        """Return the stack with the status ``"ok"`` if missing planes are its only fault."""
        return replace(self, status=OK) if self.status.startswith(INCOMPLETE) else self

    def __repr__(self) -> str:
        when = "" if self.time is None else f", {self.unit}={self.time:g}"
        return f"Stack({self.embryo!r}{when}, planes={len(self.sources)})"


def file_of(source: Source) -> File:
    return source.path if isinstance(source, PackedImage) else source


def is_page(source: object) -> TypeGuard[PackedImage]:
    return isinstance(source, PackedImage) and source.part == "page"
