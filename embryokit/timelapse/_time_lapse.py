"""One embryo's frames, which are read only when they are needed."""

import math
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from statistics import mode
from typing import Any

import numpy as np
import xxhash

from .._pixels import single_plane
from .._public import public
from .._specimen import Specimen
from .._status import OK
from .._validation import check_option
from ..base import as_samples, load_sample, source_of
from ..exceptions import SampleError, UnusableImageError
from ..io import Stack

UNITS = ("hours", "run")
_N_FOCUS_FRAMES, _N_LIGHT_FRAMES = 3, 5
_DARK = 0.3  # a dark frame has under this share of the usual light


@public("embryokit.timelapse")
@dataclass(frozen=True, eq=False, repr=False)
class TimeLapse:
    """The frames of one embryo, with their times. It is one sample of X.

    A stage that takes single images is given the last frame that shows the embryo.

    Parameters
    ----------
    frames : sequence
        Images or focal stacks, in any form that :func:`~embryokit.base.as_specimens` takes.
        Files are not read until a frame is needed, and no pixels are kept.
    times : array-like, optional
        One for each frame, ascending. By default the frames are runs 1, 2 and so on.
    unit : {"hours", "run"}, optional
        By default hours if ``times`` are given.
    embryo : str, optional
        Its name in tables.
    fuser : Fuser, optional
        Turns each stack into one image. By default the embryo's sharpest plane is taken: the
        same one throughout, since a change of focus would look like a division.
    key_frame : int, optional
        The position of the frame for stages that take single images, in place of the last.

    Examples
    --------
    >>> TimeLapse(["a.png", "b.png", "c.png"], [20.0, 20.25, 20.5], embryo="e1")
    TimeLapse('e1', frames=3, hours=20 to 20.5)
    """

    frames: Sequence[Any]
    times: Any = None
    _: KW_ONLY
    unit: str | None = None
    embryo: str | None = None
    fuser: Any = None
    key_frame: int | None = None

    def __post_init__(self) -> None:
        frames = tuple(as_samples(self.frames))
        unit = self.unit or ("run" if self.times is None else "hours")
        times = np.array(range(1, len(frames) + 1) if self.times is None else self.times, float)
        check_option(unit, "unit", UNITS)
        if not frames or times.shape != (len(frames),):
            raise ValueError(
                f"A time-lapse needs frames, and a time for each; got {len(frames)} frames and "
                f"{times.size} times."
            )
        if not np.isfinite(times).all() or (np.diff(times) <= 0).any():
            raise ValueError("The times of a time-lapse must be finite and ascending.")
        vars(self).update(frames=frames, times=times, unit=unit)

    def __len__(self) -> int:
        return len(self.frames)

    def __repr__(self) -> str:
        span = f"{self.unit}={self.times[0]:g} to {self.times[-1]:g}"
        return f"TimeLapse({self.embryo!r}, frames={len(self)}, {span})"

    @property
    def source(self) -> str | None:
        """The name of the time-lapse in a table: the file of its key frame, or of its first."""
        return source_of(self.frames[self.key_frame or 0]) or self.embryo

    def read(self, position: int) -> np.ndarray:
        """Return one frame as a grey image (H, W), or raise ``UnusableImageError``."""
        frame = self.frames[position]
        if isinstance(frame, Stack) and self.fuser is None:
            frame = frame.accept_incomplete()
            if frame.status == OK:  # so that only one plane is decoded
                frame = frame.sources[self._best_plane_of(frame.planes)]
        image = load_sample(frame).image
        if image.ndim == 2 or len(image) == 1:
            return single_plane(image)
        if self.fuser is None:
            return image[self._best_plane_of(range(len(image)))]
        try:
            return self.fuser.transform([image])[0].image
        except SampleError as error:
            raise UnusableImageError(error.reasons[0]) from error

    def read_lit(self, position: int) -> np.ndarray:
        """Return one frame as ``read`` does, but refuse it if it is far darker than is usual."""
        (usual_mean, usual_spread), image = self._usual_light, self.read(position)
        mean, spread = _light(image)
        # Most frames may be plain white, if the dish was taken out early.
        if 0 <= mean < _DARK * usual_mean and spread < usual_spread:
            raise UnusableImageError("dark frame")
        return image

    def to_specimen(self) -> Specimen:
        """Return the key frame with all its planes, and with this as its ``time_lapse``."""
        position = self.last_with_embryo() if self.key_frame is None else self.key_frame
        try:
            specimen = load_sample(self.frames[position])
        except UnusableImageError:  # as where another of its planes is missing
            specimen = Specimen(self.read(position))
        return replace(specimen, source=self.source, time_lapse=self)

    def last_with_embryo(self) -> int:
        """Return the position of the last frame that shows the embryo, without reading them all."""
        from ._finding import trace_own_embryo  # slow to load, and the runner only needs the class

        faults: dict[int, str] = {}

        def first_with_embryo(positions: Sequence[int]) -> int | None:
            for position in positions:
                try:
                    trace_own_embryo(self.read_lit(position))
                except UnusableImageError as error:
                    faults[position] = str(error)
                else:
                    return position
            return None

        stride = math.isqrt(len(self))
        found = first_with_embryo([*range(len(self) - 1, 0, -stride), 0])
        if found is None:
            raise UnusableImageError(mode(faults.values()))
        return first_with_embryo(range(min(faults, default=0) - 1, found, -1)) or found

    def digest(self, salt: str = "") -> str:
        """Return a key that is equal for time-lapses of equal content, wherever they lie."""
        digest = xxhash.xxh3_128(f"{salt} {self.unit}".encode() + self.times.tobytes())
        for position in range(len(self)):
            try:
                digest.update(np.ascontiguousarray(self.read(position)).data)
            except UnusableImageError as error:
                digest.update(os.fsencode(str(error)))
        return digest.hexdigest()

    def _spaced(self, n_frames: int) -> list[int]:
        """Return the positions in the middle of so many equal parts."""
        return np.linspace(0, len(self), 2 * n_frames + 1)[1::2].astype(int).tolist()

    @cached_property
    def _usual_light(self) -> np.ndarray:
        """The median over the whole recording, which may begin in the dark or stay so for long."""
        lights = []
        for position in self._spaced(_N_LIGHT_FRAMES):
            with suppress(UnusableImageError):
                lights.append(_light(self.read(position)))
        return np.median(lights or [(0, 0)], axis=0)

    def _best_plane_of(self, planes: Sequence[Any]) -> int:
        if len(planes) == 1:
            return 0
        return int(np.abs(np.subtract(planes, self._best_plane)).argmin())

    @cached_property
    def _best_plane(self) -> float:
        """The number of the plane that is sharpest within the embryo, over a few frames."""
        from .._detection.embryo.outline import embryo_mask
        from ..fusion import sharpest_plane

        sharpest: list[Any] = []
        for position in self._spaced(_N_FOCUS_FRAMES):
            frame = self.frames[position]
            try:
                stack = load_sample(frame).image
                stack = stack.reshape(-1, *stack.shape[-2:])
                best = sharpest_plane(stack, embryo_mask(stack[len(stack) // 2]))
            except UnusableImageError:
                continue
            sharpest.append(frame.planes[best] if isinstance(frame, Stack) else best)
        return float(np.median(sharpest or [0]))


def _light(image: np.ndarray) -> tuple[float, float]:
    sampled = image[::16, ::16]
    return float(sampled.mean()), float(sampled.std())
