"""Frames of videos, numbered by their time stamps and decoded in order.

Nothing here seeks, since a seek decodes again from the last key frame. Each thread keeps its
latest videos open at their position instead.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np

from ..._pixels import to_grey
from .._formats import unreadable
from .._limits import MAX_FRAMES, MAX_PIXELS, check_limit, check_size

VIDEO_SUFFIXES = (".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm", ".wmv")

# Any other kind, such as a playlist, could lead FFmpeg to other files or to the network.
_CONTAINERS = "asf,avi,matroska,mov,mpeg,mpegts"
# More than the planes of a stack, which are read in turn.
_OPEN_VIDEOS = 32


def list_frames(path: str) -> list[int]:
    """Return the numbers of the frames, from 0. Those of dropped frames are left out."""
    with _errors_as_status():
        return _read_timeline(path)[0]


def read_frame(path: str, number: int, n_planes: int) -> np.ndarray:
    """Decode one frame, unless a stack of ``n_planes`` like it would be too large."""
    with _errors_as_status():
        state = os.stat(path)
        player = _thread.player(os.path.abspath(path), (state.st_size, state.st_mtime_ns))
        return player.read(number, n_planes)


class _Player:
    """A video that stays open at the frame that was read last."""

    position: int
    frame: Any

    def __init__(self, path: str, version: tuple[int, int]) -> None:
        """``version`` only keeps the cache from serving a file that has been replaced."""
        from av.video.reformatter import VideoReformatter

        self.path, self.reformatter = path, VideoReformatter()
        self.numbers, self.number_of_stamp = _read_timeline(path)
        self._rewind()

    def read(self, number: int, n_planes: int) -> np.ndarray:
        if number < self.position:
            self._rewind()
        while self.position < number and (following := next(self.frames, None)):
            self.position, self.frame = following
        if self.position != number or self.frame.is_corrupt:
            raise unreadable("the video is damaged or cut short")
        check_size(self.frame.width, self.frame.height, n_planes)
        is_deep = self.frame.format.components[0].bits > 8
        rgb = self.reformatter.reformat(self.frame, format="rgb48le" if is_deep else "rgb24")
        grey = to_grey(rgb.to_ndarray())
        return np.ascontiguousarray(np.rot90(grey, round(self.frame.rotation / 90)))

    def _rewind(self) -> None:
        self.frames = _decode(self.path, self.numbers, self.number_of_stamp)
        self.position, self.frame = -1, None


class _Thread(threading.local):
    def __init__(self) -> None:
        self.player = lru_cache(_OPEN_VIDEOS)(_Player)


_thread = _Thread()


@contextmanager
def _errors_as_status() -> Iterator[None]:
    import av

    try:
        yield
    except OSError as error:
        raise unreadable(str(error.strerror)) from error
    except av.FFmpegError as error:
        raise unreadable("not a video, or cut short") from error


@contextmanager
def _open(path: str) -> Iterator[Any]:
    """Yield the video stream of a file."""
    import av

    options = {"format_whitelist": _CONTAINERS}
    # An absolute path, because FFmpeg would take the start of "rtp:1.avi" for a protocol.
    with av.open(os.path.abspath(path), options=options) as container:
        stream: Any = container.streams.best("video")
        if stream is None or stream.codec_context is None:
            raise unreadable("the file holds no video in a known codec")
        check_size(stream.codec_context.width, stream.codec_context.height)
        stream.codec_context.thread_count = 1
        # By default FFmpeg paints over damage.
        stream.codec_context.options = {"err_detect": "explode", "max_pixels": str(MAX_PIXELS)}
        yield stream


def _read_timeline(path: str) -> tuple[list[int], dict[int, int] | None]:
    """Return the frames' numbers, and the number for each stamp if decoded frames carry one."""
    with _open(path) as stream:
        packets = (p for p in stream.container.demux(stream) if p.size and not p.is_discard)
        times = [(packet.pts, packet.dts) for packet in islice(packets, MAX_FRAMES + 1)]
        is_avi, delay = stream.container.format.name == "avi", stream.codec_context.reorder_depth
        start, rate = stream.start_time, stream.guessed_rate
        stated_step = float(1 / (rate * stream.time_base)) if rate else 0
    check_limit(len(times), MAX_FRAMES, "frames")
    if not times:
        raise unreadable("the video holds no frames")
    shown, decoded = zip(*times, strict=True)
    # AVI has only stamps of decoding, which B-frames put ``delay`` frames ahead of showing.
    if not (is_avi and delay) and None not in shown and len(set(shown)) == len(shown):
        numbers = _number_stamps(sorted(shown), start, stated_step)
        return numbers, dict(zip(sorted(shown), numbers, strict=True))
    if None not in decoded and len(set(decoded)) == len(decoded) > delay:
        numbers = _number_stamps(sorted(decoded)[delay:], None, stated_step)
        return numbers + [numbers[-1] + 1 + i for i in range(delay)], None
    return list(range(len(times))), None


def _number_stamps(stamps: list[int], start: int | None, stated_step: float) -> list[int]:
    """Count ascending stamps in the usual step between them, so that a dropped frame is a gap."""
    steps = np.diff(stamps)
    if not steps.size:
        return [0]
    # Stamps are rounded: the steps are 33, 34 and 33 ms at 30 frames a second.
    if abs(steps.min() - stated_step) < 1:
        step = stated_step
    elif steps.min() > 1 and not (steps % steps.min()).any():
        step = steps.min()
    else:
        step = steps[steps < 1.5 * np.quantile(steps, 0.25, method="lower")].mean()
    first = 0 if start is None else max(0, round((stamps[0] - start) / step))
    return np.cumsum([first, *np.maximum(1, np.rint(steps / step))]).astype(int).tolist()


def _decode(
    path: str, numbers: list[int], number_of_stamp: dict[int, int] | None
) -> Iterator[tuple[int, Any]]:
    """Yield frames with their numbers. After damage, go on from the next key frame."""
    import av

    in_order, is_damaged = iter(numbers), False
    with _open(path) as stream:
        for packet in stream.container.demux(stream):
            is_damaged = packet.is_corrupt or (is_damaged and not packet.is_keyframe)
            try:
                frames = [] if is_damaged else packet.decode()
            except av.FFmpegError:
                frames, is_damaged = [], True
            if number_of_stamp is not None:
                yield from ((number_of_stamp.get(frame.pts, -1), frame) for frame in frames)
            elif is_damaged:
                return
            else:
                yield from ((next(in_order, -1), frame) for frame in frames)
