"""Finding the one course of development that best fits a whole time-lapse.

It is a hidden Markov model whose states can only go forward. Peaks of change say when the state
may step, and the states that single frames seem to show say whether it did.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter
from scipy.signal import find_peaks, peak_widths

from ._finding import BLASTOCYST, MORULA

#: The events, and the state with which each begins.
EVENTS = {**{f"t{n}": n for n in range(2, 9)}, "tM": MORULA, "tB": BLASTOCYST}

_TOLERANCE = 3  # a confidence is the probability that the event lies within so many frames
_STATES = np.arange(1, BLASTOCYST + 1)
# The constants were set on the five time-lapses that benchmarks/timelapse.py scores.
_CHANGE_FLOOR = 0.03  # about the change of an embryo at rest
# A peak rises from halfway between the median of many frames around it and the least of a few
# before it. The latter keeps the fits in which cells settle from passing for divisions.
_N_AROUND, _N_BEFORE = 81, 4
# In the log of the change. A rise of _EVEN_RISE speaks neither for a division nor against.
_MIN_PROMINENCE, _EVEN_RISE, _MAX_RISE = 0.45, 0.2, 1.2
_RESTLESS = 2  # a rise must also exceed so many of the usual steps between frames nearby
_ONSET, _END = 0.7, 0.4  # the shares of its height at which a peak begins and ends

# Gains and costs are in log odds.
_RISE_GAIN = 5.0
_LATER_SHARE = 0.3  # of a peak's gain, which uncounted divisions after the eighth explain
_UNSEEN_COST = 4.0  # of a division without a peak
_SHARED_COST = 0.8  # of each further division in one peak
_SKIP_COST = 1.5  # of each step after the eighth cell, and each division that it overtakes
# Of each state at the start or after a gap. Most start at one cell, and few in a brief state.
_START_COSTS = np.array([0, 1.5, 3, 1.5, 3, 3, 3, 1.5, 1.5, 1.5, 1.5])

# A miscount is e times rarer for each so many cells too many, too few, or hidden.
_TOO_MANY, _TOO_FEW, _HIDDEN = 1.3, 0.25, 30
_BLUNDERS = 0.002  # times the state: how often a frame seems to be in any one wrong state
_SHARED_ERRORS = 0.4  # n frames between the same two peaks weigh n ** (1 - this)
_BUSY = 0.1  # at this change, cells are so deformed that their count weighs half


class Step(NamedTuple):
    """A place where the state may change, in positions among the frames that show the embryo."""

    first: int
    last: int  # where the last division falls, if there are several
    gain: float  # of one division
    is_gap: bool = False


class Course(NamedTuple):
    states: np.ndarray  # for each frame
    starts: dict[int, int]  # the frame at which each state was seen to begin
    confidence: dict[int, float]


def usual_confusion() -> np.ndarray:
    """Return how often a frame in each state (row) seems to be in each state (column)."""
    true, seen = np.meshgrid(_STATES, _STATES, indexing="ij")
    # Fragments pass for cells, but a zygote has none. From the fifth on, cells hide behind others.
    too_many = np.maximum(seen - true, 0) / np.where(true == 1, _TOO_FEW / 2, _TOO_MANY)
    too_few = np.maximum(np.minimum(true, 4) - seen, 0) / _TOO_FEW
    hidden = np.maximum(true - np.maximum(seen, 4), 0) / _HIDDEN
    table = np.exp(-too_many - too_few - hidden) * (seen < MORULA)
    # A crowd of cells may look compacted, and a morula like a blastocyst.
    table[5 : MORULA - 1, MORULA - 1 :] = [[0.1], [0.2], [0.3], [0.6]]
    table[MORULA - 1 :] = 0.05
    table[MORULA - 1 :, MORULA - 1 :] = [[2, 0.6], [0.2, 4]]
    table = table / table.sum(axis=1, keepdims=True) + _BLUNDERS * true
    return table / table.sum(axis=1, keepdims=True)


def find_steps(change: np.ndarray, gaps: np.ndarray) -> list[Step]:
    """Return the peaks of change, and the frames that follow a gap."""
    # A peak that a gap cuts belongs to the gap, but a recording may begin or end in one.
    usual = np.median(change)
    level = np.r_[usual, np.where(gaps, np.roll(change, -1), change)[1:], usual]
    logs = np.log(level + _CHANGE_FLOOR)
    peaks, _ = find_peaks(logs, prominence=_MIN_PROMINENCE)
    before = logs[np.maximum(peaks[:, None] - np.arange(1, _N_BEFORE + 1), 0)].min(axis=1)
    bases = (before + median_filter(logs, _N_AROUND, mode="mirror")[peaks]) / 2
    unrest = median_filter(np.abs(np.diff(logs)), _N_AROUND, mode="mirror")[peaks]
    rises = (logs[peaks] - bases - _RESTLESS * unrest).clip(max=_MAX_RISE)
    gains = _RISE_GAIN * (rises - _EVEN_RISE)
    onsets = np.ceil(peak_widths(level, peaks, 1 - _ONSET)[2]).astype(int)
    ends = peak_widths(level, peaks, 1 - _END)[3].astype(int)
    steps = {step.first: step for step in map(Step, onsets.tolist(), ends.tolist(), gains.tolist())}
    for position in np.flatnonzero(gaps).tolist():
        is_still = change[position] < 2 * _CHANGE_FLOOR
        steps[position] = Step(position, position, -_UNSEEN_COST if is_still else 0, True)
    return sorted(steps.values())


def decode(
    change: np.ndarray, steps: list[Step], seen: dict[int, int], confusion: np.ndarray
) -> Course:
    """Return the likeliest course, given the state ``seen`` in some frames."""
    # Within a peak the cells are still dividing, so a frame shows neither state.
    sighted = sorted(i for i in seen if not any(s.first <= i < s.last for s in steps)) or [*seen]
    # Frames between the same two peaks look alike, and so share their errors.
    periods = np.searchsorted([s.first for s in steps if s.gain >= 0], sighted, side="right")
    weights = np.bincount(periods)[periods] ** -_SHARED_ERRORS / (1 + change[sighted] / _BUSY)
    by_start = {step.first: step for step in steps}
    for before, after in pairwise(sighted):
        if not any(before < start <= after for start in by_start):
            start = before + 1 + int(change[before + 1 : after + 1].argmax())
            by_start[start] = Step(start, start, -_UNSEEN_COST)
    steps = sorted(by_start.values())
    firsts = [step.first for step in steps]

    evidence = np.zeros((len(steps) + 1, len(_STATES)))
    evidence[0] = -_START_COSTS
    likelihoods = np.log(confusion[:, [seen[position] - 1 for position in sighted]]) * weights
    np.add.at(evidence, np.searchsorted(firsts, sighted, side="right"), likelihoods.T)
    moves = [_log_moves(step) for step in steps]
    path = _best_path(evidence, moves) + 1
    reached = _posterior(evidence, moves)[:, ::-1].cumsum(axis=1)[:, ::-1]
    return _time_states(steps, path, reached, len(change), seen)


def _time_states(
    steps: list[Step], path: np.ndarray, reached: np.ndarray, n_frames: int, seen: dict[int, int]
) -> Course:
    """Time each change of ``path``. ``reached`` is the chance of each state or a later one."""
    bounds = [*(step.first for step in steps), n_frames]
    course = Course(np.repeat(path, np.diff([0, *bounds])), {}, {})
    found_at = _count_on_resuming(seen, 0)
    for i in np.flatnonzero(np.diff(path)):
        step, old, new = steps[i], path[i], path[i + 1]
        if step.is_gap:
            found_at = _count_on_resuming(seen, step.first)
            continue
        end = min(step.last, bounds[i + 1] - 1)
        entered = [int(new)] if new >= MORULA else range(old + 1, new + 1)
        for state, place in zip(entered, np.linspace(step.first, end, len(entered)), strict=True):
            start = round(place)
            course.states[start : end + 1] = state
            near = np.searchsorted(bounds[:-1], [step.first - _TOLERANCE, start + _TOLERANCE + 1])
            chance = float(np.diff(reached[near, state - 1])[0])
            # Past four cells counts are unsure, so after a late start a peak's number is too.
            if found_at <= 4 or state >= MORULA or (chance > 0.5 and state > found_at):
                course.starts[state], course.confidence[state] = start, chance
    return course


def _count_on_resuming(seen: dict[int, int], start: int) -> float:
    """Return the state that the first few sightings from ``start`` on show."""
    return float(np.median([seen[i] for i in sorted(seen) if i >= start][:3] or 0))


def _log_moves(step: Step) -> np.ndarray:
    """Return the log odds of going from each state (row) to each (column) at one step."""
    old, new = np.meshgrid(_STATES, _STATES, indexing="ij")
    if step.is_gap:
        moves = step.gain - _START_COSTS[new - 1] + _START_COSTS[1]
    else:
        divided = step.gain - _SHARED_COST * (new - old - 1)
        skipped = np.maximum(8 - old, 0) + 1 + 2 * ((old < MORULA) & (new > MORULA))
        moves = np.where((old < 8) & (new < MORULA), divided, -_SKIP_COST * skipped)
    moves = np.where(new > old, moves, np.where(new == old, 0, -np.inf))
    return moves + (old >= 8) * _LATER_SHARE * max(step.gain, 0)


def _best_path(evidence: np.ndarray, moves: list[np.ndarray]) -> np.ndarray:
    score, origins = evidence[0], []
    for move, here in zip(moves, evidence[1:], strict=True):
        options = score[:, None] + move
        origins.append(options.argmax(axis=0))
        score = options.max(axis=0) + here
    path = [score.argmax()]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return np.array(path[::-1])


def _posterior(evidence: np.ndarray, moves: list[np.ndarray]) -> np.ndarray:
    """Return the probability of each state (column) between each two steps (row)."""
    forward, backward = evidence.copy(), np.zeros_like(evidence)
    for i, move in enumerate(moves):
        forward[i + 1] += np.logaddexp.reduce(forward[i][:, None] + move, axis=0)
    for i, move in reversed(list(enumerate(moves))):
        backward[i] = np.logaddexp.reduce(move + evidence[i + 1] + backward[i + 1], axis=1)
    return np.exp(forward + backward - np.logaddexp.reduce(forward[-1]))
