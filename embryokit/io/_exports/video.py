"""Frames of videos, decoded in order.

Nothing here seeks: a seek decodes again from the last key frame, and lands on the wrong frame
where the frame rate varies. Each thread keeps its latest videos open at their position instead.
"""

import os
import threading
from functools import lru_cache

import cv2
import numpy as np

from ...exceptions import UnusableImageError
from .._limits import MAX_FRAMES, check_limit, check_size

VIDEO_SUFFIXES = (".avi", ".m4v", ".mov", ".mp4")

# More than the planes of a stack, which are read in turn.
_OPEN_VIDEOS = 32


def count_frames(path: str) -> int:
    count = int(_open(path).get(cv2.CAP_PROP_FRAME_COUNT))
    if count < 1:
        raise UnusableImageError("unreadable: the video states no length")
    check_limit(count, MAX_FRAMES, "frames")
    return count


def read_frame(path: str, number: int, n_planes: int) -> np.ndarray:
    """``n_planes`` is the size of the stack that the frame is for."""
    try:
        state = os.stat(path)
    except OSError as error:
        raise UnusableImageError(f"unreadable: {error.strerror}") from error
    player = _thread.player(os.path.abspath(path), (state.st_size, state.st_mtime_ns))
    _check_frame_size(player.capture, n_planes)
    return player.read(number)


class _Player:
    def __init__(self, path: str, version: tuple[int, int]) -> None:
        """``version`` only keeps the cache from serving a file that has been replaced."""
        self.path = path
        self.capture, self.position = _open(path), 0

    def read(self, number: int) -> np.ndarray:
        if number < self.position:
            self.capture, self.position = _open(self.path), 0
        while self.position <= number and self.capture.grab():
            self.position += 1
        frame = self.capture.retrieve()[1] if self.position > number else None
        if frame is None:
            raise UnusableImageError("unreadable: the video is damaged or cut short")
        return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)


class _Thread(threading.local):
    def __init__(self) -> None:
        self.player = lru_cache(_OPEN_VIDEOS)(_Player)


_thread = _Thread()


def _open(path: str) -> cv2.VideoCapture:
    # An absolute path, because FFmpeg would take the start of "rtp:1.avi" for a protocol.
    capture = cv2.VideoCapture(os.path.abspath(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    if not capture.isOpened():
        raise UnusableImageError("unreadable: not a video, or cut short")
    _check_frame_size(capture, 1)
    return capture


def _check_frame_size(capture: cv2.VideoCapture, n_planes: int) -> None:
    width, height = map(capture.get, (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT))
    check_size(int(width), int(height), n_planes)
