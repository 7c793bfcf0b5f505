"""References to pixels that have not been read: small, and fit to send to another process."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .._status import INCOMPLETE, OK

PLACE_COLUMNS = ("embryo", "time", "unit")


@dataclass(frozen=True, slots=True)
class PackedImage:
    """One image in a file that holds many. It is a sample of X, as a path is.

    Attributes
    ----------
    path : str
    part : {"page", "row", "frame"}
        Of a TIFF, of a ``.pdb`` database, or of a video.
    number : int
        Pages and frames count from 0; a row is named by its ``rowid``.
    """

    __module__ = "embryokit.io"

    path: str
    part: Literal["page", "row", "frame"]
    number: int

    def __str__(self) -> str:
        return f"{self.path} [{self.part} {self.number}]"


Source = str | PackedImage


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
    sources : tuple of str or PackedImage
        One for each plane.
    status : str
        ``"ok"``, or the reason that reading the stack will give for refusing it.
    """

    __module__ = "embryokit.io"

    embryo: str | None
    time: float | None
    unit: str | None
    planes: tuple[float | None, ...]
    sources: tuple[Source, ...]
    status: str = OK

    @property
    def files(self) -> list[str]:
        """The files that hold the planes, each once."""
        return list(dict.fromkeys(map(file_of, self.sources)))

    @property
    def source(self) -> str:
        """The name of the stack in a table: its first plane, or its TIFF."""
        first = self.sources[0]
        return first.path if isinstance(first, PackedImage) and first.part == "page" else str(first)

    def __repr__(self) -> str:
        when = "" if self.time is None else f", {self.unit}={self.time:g}"
        return f"Stack({self.embryo!r}{when}, planes={len(self.sources)})"


def file_of(source: Source) -> str:
    return source.path if isinstance(source, PackedImage) else source


def is_focal_stack(stack: Stack) -> bool:
    """Whether its images are one sample, rather than one sample each."""
    return len(set(stack.planes)) > 1 or stack.status.startswith(INCOMPLETE)


def known_places(stacks: Sequence[Stack | None]) -> dict[str, list]:
    """The columns ``embryo``, ``time`` and ``unit``, as far as any sample has them."""
    columns = {name: [getattr(stack, name, None) for stack in stacks] for name in PLACE_COLUMNS}
    return {name: cells for name, cells in columns.items() if any(c is not None for c in cells)}
