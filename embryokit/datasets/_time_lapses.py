"""Simulated time-lapses, with the true times of their events."""

from numbers import Integral, Real

import cv2
import numpy as np
import pandas as pd
from sklearn.utils import check_scalar

from .._specimen import Specimen
from .._typing import Seed
from ..timelapse import EVENTS, TimeLapse
from ._blastocysts import Blastocyst
from ._drawing import blur, spawn_generators
from ._embryos import EarlyEmbryo

# The hours from fertilisation to t2, and from each event to the next, as in human embryos.
_USUAL_INTERVALS = np.array([26, 11, 2, 11, 2.5, 2.5, 3, 27, 18])
_ZONA_SHARE = 0.27  # the zona's radius, of the frame's side
_GROWTH_PER_HOUR, _MAX_GROWTH = 0.012, 1.3
_HOURS_PER_JOLT = 25
_MAX_OFFSET = 0.1  # from the middle of the frame, of its side


def make_time_lapses(
    n_samples: int = 4,
    *,
    hours: tuple[float, float] = (18, 116),
    minutes_per_frame: float = 30,
    size: int = 320,
    arrests: float = 0.25,
    random_state: Seed = None,
) -> tuple[np.ndarray, pd.DataFrame]:
    """Simulate time-lapses of human embryos that drift, turn and are jolted as they develop.

    The cells are those of :func:`make_embryos`. They take their new places within one frame and
    then keep still, so these divisions are plainer than real ones.

    Parameters
    ----------
    n_samples : int, default=4
    hours : (float, float), default=(18, 116)
        The times of the first and the last frame, since fertilisation.
    minutes_per_frame : float, default=30
    size : int, default=320
        The side of each frame in pixels, at least 128. The frames are held in memory.
    arrests : float, default=0.25
        The chance that an embryo stops before it compacts, after one division or more.
    random_state : int or RandomState, optional

    Returns
    -------
    time_lapses : object array of TimeLapse
    events : DataFrame
        The time of the first frame that shows each of ``t2`` to ``t8``, ``tM`` and ``tB``. It is
        missing for an event that lies outside the frames, or never comes.

    Examples
    --------
    >>> time_lapses, events = make_time_lapses(1, hours=(20, 32), random_state=0)
    >>> time_lapses[0], events.columns[events.notna().all()].tolist()
    (TimeLapse('embryo0', frames=25, hours=20 to 32), ['t2'])
    """
    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    check_scalar(minutes_per_frame, "minutes_per_frame", Real, min_val=0.1)
    check_scalar(size, "size", Integral, min_val=128)
    check_scalar(arrests, "arrests", Real, min_val=0, max_val=1)
    times = np.arange(hours[0], hours[1] + 1e-6, minutes_per_frame / 60).round(4)
    lapses, rows = np.empty(n_samples, object), []
    for i, rng in enumerate(spawn_generators(n_samples, random_state)):
        pace = rng.lognormal(0, 0.07)
        events = np.cumsum(pace * _USUAL_INTERVALS * rng.lognormal(0, 0.07, len(EVENTS)))
        if rng.random() < arrests:
            events[rng.integers(1, 8) :] = np.inf
        lapses[i] = TimeLapse(_film(times, events, size, rng), times, embryo=f"embryo{i}")
        rows.append(np.r_[np.nan, times[1:], np.nan][times.searchsorted(events)])
    return lapses, pd.DataFrame(rows, columns=list(EVENTS))


def _film(
    times: np.ndarray, events: np.ndarray, size: int, rng: np.random.Generator
) -> list[np.ndarray]:
    seed, light = int(rng.integers(2**31)), rng.uniform(100, 170)
    n_passed = events.searchsorted(times, side="right")
    pictures = {n: _cut_out(_draw(n, size, seed)) for n in np.unique(n_passed).tolist()}
    frames, offset, angle = [], np.zeros(2), rng.uniform(0, 360)
    for time, n, hours in zip(times, n_passed, np.diff(times, prepend=times[0]), strict=True):
        offset = offset + rng.normal(0, 0.004, 2) * np.sqrt(hours)
        if rng.random() < hours / _HOURS_PER_JOLT:
            offset = rng.uniform(-_MAX_OFFSET, _MAX_OFFSET, 2)
        offset = offset.clip(-_MAX_OFFSET, _MAX_OFFSET)
        angle += rng.normal(0, 1.5) * np.sqrt(hours)
        picture, centre, radius = pictures[n]
        growth = np.clip(1 + _GROWTH_PER_HOUR * (time - events[-1]), 1, _MAX_GROWTH)
        warp = cv2.getRotationMatrix2D(centre.tolist(), angle, growth * _ZONA_SHARE * size / radius)
        warp[:, 2] += size * (0.5 + offset) - centre
        frame = cv2.warpAffine(picture, warp, (size, size), flags=cv2.INTER_CUBIC, borderValue=1)
        frame = light * frame + 1.5 * rng.standard_normal(frame.shape, np.float32)
        frames.append(frame.clip(0, 255).astype(np.uint8))
    return frames


def _draw(n_passed: int, size: int, seed: int) -> Specimen:
    """Draw an embryo after so many events. One seed gives the same zona and optics."""
    rng = np.random.default_rng(seed)
    if n_passed == len(EVENTS):
        return Blastocyst(size, rng.random(), rng).photograph("human")
    embryo = EarlyEmbryo(size, rng)
    before = rng.bit_generator.state
    rng.bit_generator.state = np.random.PCG64([seed, n_passed]).state
    if n_passed == 0:
        embryo.add_zygote()
    elif n_passed < len(EVENTS) - 1:
        embryo.add_blastomeres(n_passed + 1, 0)
    else:
        embryo.add_morula()
    rng.bit_generator.state = before
    return embryo.photograph()


def _cut_out(specimen: Specimen) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the embryo on a medium of brightness 1, with its centre and radius."""
    assert specimen.annotation is not None
    inside = specimen.annotation.region("embryo")
    weight = (4 * blur(inside.astype(np.float32), len(inside) / 100)).clip(0, 1)
    medium = np.median(specimen.image[(weight > 0.01) & (weight < 0.1)])
    picture = 1 + weight * (specimen.image / np.float32(medium) - 1)
    return picture, np.argwhere(inside).mean(axis=0)[::-1], np.sqrt(inside.sum() / np.pi)
