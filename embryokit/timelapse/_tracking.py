"""Following an embryo from frame to frame, and tracing it in full only now and then."""

from collections import deque
from contextlib import suppress

import cv2
import numpy as np

from .._imaging.contrast import to_8_bits
from .._imaging.resize import resize
from .._status import OK
from ..exceptions import UnusableImageError
from ._finding import BLASTOCYST, Sighting, sight_embryo
from ._matching import Match, View
from ._time_lapse import TimeLapse

_N_SIGHTINGS, _MAX_STRIDE = 8, 60  # a full tracing costs as much as following 60 frames
_BLASTOCYST_RATE = 4  # times as often, since it is quick to trace and its size changes
_REACH = 1.1  # of the cells' radius, since they spread when they divide
# Changes, as one minus the correlation. At rest it is under the first, and a division's stays
# under the last.
_CALM, _SURE, _UNRELATED = 0.08, 0.25, 0.75
_MAX_SLIP = 0.15  # in radii: an unsure match that moves further may have followed one cell
_MAX_CONTRAST_STEP = 1.6  # no embryo's contrast changes so much between frames
_MAX_SIZE_STEP = 1.8  # nor its size, even where a blastocyst collapses
_SAME_GREY = 6  # an embryo's arrival changes some pixel of a thumbnail by more
_JOLT = 0.25  # in radii, and twice that where the cells have changed too


class Track:
    """What one pass over a time-lapse shows. Arrays have an entry for each frame.

    Attributes
    ----------
    status : object ndarray
        ``"ok"``, or why the frame does not show the embryo.
    centres : ndarray of shape (n_frames, 2)
    change : ndarray
        One minus the correlation with the last frame that showed the embryo.
    jolts : bool ndarray
    sightings : dict of int to Sighting or None
        For each frame in which the embryo was sought in full.
    """

    def __init__(self, lapse: TimeLapse) -> None:
        self.lapse, self.sightings = lapse, dict[int, Sighting | None]()
        self.status = np.full(len(lapse), OK, object)
        self.centres, self.change = np.full((len(lapse), 2), np.nan), np.zeros(len(lapse))
        self.jolts = np.zeros(len(lapse), bool)
        self._views: deque[tuple[int, View]] = deque(maxlen=2)
        self._empty: tuple[np.ndarray | None, str] = None, ""
        stride, due = min(len(lapse) // _N_SIGHTINGS, _MAX_STRIDE), 0
        for position in range(len(lapse)):
            try:
                self._follow(position, to_8_bits(lapse.read_lit(position)), is_due=position >= due)
            except UnusableImageError as error:
                self.status[position] = str(error)
            if position in self.sightings:
                is_growing = (found := self.sightings[position]) and found.state == BLASTOCYST
                due = position + stride // (_BLASTOCYST_RATE if is_growing else 1)

    def sight(self, position: int, image: np.ndarray | None = None) -> None:
        """Trace the embryo in full in a frame in which it has been followed."""
        if position in self.sightings:
            return
        self.sightings[position] = None
        with suppress(UnusableImageError):
            found = sight_embryo(self.lapse.read(position) if image is None else image)
            if np.hypot(*(found.centre - self.centres[position])) < found.radius:
                self.sightings[position] = found

    def _follow(self, position: int, image: np.ndarray, is_due: bool) -> None:
        if self._is_still_empty(image):
            raise UnusableImageError(self._empty[1])
        match = self._match(image) if self._views else None
        if match is None:
            try:
                found = sight_embryo(image)
            except UnusableImageError as error:
                self._empty = _thumbnail(image), str(error)
                raise
            if self._views:
                view = self._views[-1][1]
                if _ratio(found.radius * _REACH, view.radius) > _MAX_SIZE_STEP:
                    raise UnusableImageError("no embryo found")
                match = view.find(image, found.centre)
            self.sightings[position] = found
        if match is not None:
            self._note(position, image, match)
            view = match.view
        if is_due:
            self.sight(position, image)
        if traced := self.sightings.get(position):
            self.centres[position] = traced.centre
            view = View.cut(image, traced.centre, traced.radius * _REACH)
        self._views.append((position, view))
        self._empty = None, ""

    def _is_still_empty(self, image: np.ndarray) -> bool:
        """Tell whether a frame looks like the last in which a full search found nothing."""
        last = self._empty[0]
        return last is not None and cv2.norm(last, _thumbnail(image), cv2.NORM_INF) < _SAME_GREY

    def _match(self, image: np.ndarray) -> Match | None:
        """Find the last view again. Return None if only a full search can tell."""
        last, view = self._views[-1]
        near = view.find(image, self.centres[last])
        has_slipped = np.hypot(*(near.centre - self.centres[last])) > _MAX_SLIP * view.radius
        if near.change < _SURE:
            return near
        if (far := view.find(image, near.centre, anywhere=True)).change < _SURE:
            return far
        is_alike = _ratio(near.view.contrast, view.contrast) < _MAX_CONTRAST_STEP
        is_best = near.change < min(far.change + _CALM, _UNRELATED)
        return near if is_alike and is_best and not has_slipped else None

    def _note(self, position: int, image: np.ndarray, match: Match) -> None:
        last, view = self._views[-1]
        self.centres[position], self.change[position] = match.centre, match.change
        step = np.hypot(*(match.centre - self.centres[last])) / view.radius
        self.jolts[position] = step > (_JOLT if match.change < _SURE else 2 * _JOLT)
        # A change that is undone at once, as by one blurred frame, was none of the embryo's.
        if (both := self.change[[last, position]].min()) > _CALM:
            lasting = self._views[0][1].find(image, match.centre).change
            if lasting < both / 2:
                self.change[[last, position]] = lasting


def _thumbnail(image: np.ndarray) -> np.ndarray:
    return resize(image, 50, 50)


def _ratio(a: float, b: float) -> float:
    return max(a, b) / max(min(a, b), 1e-9)
