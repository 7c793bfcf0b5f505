"""The times of an embryo's divisions, and the intervals between them, as features."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_consistent_length

from .._specimen import Specimen
from .._typing import Cache, Images, Targets
from .._validation import check_option
from ..base import FeatureExtractor, as_samples
from ..exceptions import UnusableImageError
from ._decoding import EVENTS, usual_confusion
from ._time_lapse import UNITS
from ._timeline import CONFIDENCES, MEASURES, Timeline, find_timeline

_HEADERS = {name.lower(): name for name in ("embryo", *EVENTS)}
_MIN_ANNOTATED = 3  # a median of fewer could be one blunder
_PRIOR_FRAMES = 20  # the usual miscounts weigh as much as so many annotated frames of each state


class MorphokineticFeatures(FeatureExtractor):
    """Time the development of each :class:`TimeLapse`. It needs no training.

    The columns, in the time-lapses' own unit, are:

    - ``t2`` to ``t8``, when the embryo first has so many cells; ``tM``, when it is a morula; and
      ``tB``, when it is a blastocyst.
    - The cycles ``cc2`` (t3 - t2), ``cc3`` (t5 - t3), ``ecc2`` (t4 - t2) and ``ecc3`` (t8 - t4),
      and the synchronies ``s2`` (t4 - t3) and ``s3`` (t8 - t5).
    - ``direct_cleavage``: 1 if ``cc2`` is under 5 hours, or under 15 runs, and otherwise 0.
    - ``expansion_rate``: the blastocyst's growth per unit of time, as a share of its diameter.
    - ``t2_confidence`` and so on: see :class:`Timeline`.

    An event that was not reached, or lies before the first frame or in a gap, is NaN, and so is
    all that is made from it.

    Parameters
    ----------
    confidence : bool, default=True
        Whether to give the confidences.
    unit : {"hours", "run"}, optional
        Refuse time-lapses in the other unit. By default, that of those given to ``fit``.
    memory : str or joblib.Memory, optional
        Where to cache the result of each time-lapse.
    n_jobs : int, optional
        How many time-lapses to work on at once.

    Attributes
    ----------
    unit_ : str or None
    offsets_ : ndarray of shape (9,)
        What is added to each event's time, to mark it as the annotator does.
    confusion_ : ndarray of shape (11, 11)
        How often a frame in each state seems to be in each other. See :class:`Timeline`.

    Examples
    --------
    >>> from embryokit.datasets import make_time_lapses
    >>> X, truth = make_time_lapses(1, hours=(20, 32), random_state=0)
    >>> table = MorphokineticFeatures().set_output(transform="pandas").transform(X)
    >>> bool(table["t2"][0] == truth["t2"][0]), bool(table["t8"].isna()[0])
    (True, True)
    """

    _takes_stacks: ClassVar = True
    _takes_time_lapses: ClassVar = True

    def __init__(
        self,
        *,
        confidence: bool = True,
        unit: str | None = None,
        memory: Cache = None,
        n_jobs: int | None = None,
    ) -> None:
        self.confidence = confidence
        self.unit = unit
        self.memory = memory
        self.n_jobs = n_jobs

    def fit(self, X: Images, y: Targets = None) -> Self:
        """Learn from annotated times, if ``y`` holds any. Grades are ignored, and no file is read.

        Annotated times are a DataFrame with any of the columns ``t2`` to ``t8``, ``tM`` and
        ``tB``, in any letter case. Cells may be empty. Its rows are in the order of X, unless it
        has a column ``embryo``, as a corrected ``events.csv`` does.
        """
        self._check_params()
        samples = as_samples(X)
        lapses = [getattr(sample, "time_lapse", sample) for sample in samples]
        units = {lapse.unit for lapse in lapses if hasattr(lapse, "times")}
        if self.unit is None and len(units) > 1:
            raise ValueError("X mixes hours and runs: give to_time_lapses the minutes_per_run.")
        self.unit_ = self.unit or next(iter(units), None)
        self.offsets_, self.confusion_ = np.zeros(len(EVENTS)), usual_confusion()
        if isinstance(y, pd.DataFrame):
            y = y.rename(columns=lambda name: _HEADERS.get(str(name).strip().lower(), name))
        if isinstance(y, pd.DataFrame) and y.columns.isin(list(EVENTS)).any():
            if "embryo" in y:
                names = [getattr(lapse, "embryo", None) for lapse in lapses]
                y = y.set_index(y["embryo"].astype(str)).reindex(names)
            check_consistent_length(samples, y)
            self._learn(samples, y.reindex(columns=list(EVENTS)).astype(float).to_numpy())
        return self

    def timelines(self, X: Images) -> list[Timeline]:
        """Return the :class:`Timeline` of each sample, from which the features are made."""
        return self._map(self._find_timeline, X)

    def _learn(self, samples: list, annotated: np.ndarray) -> None:
        rows = np.flatnonzero(~np.isnan(annotated).all(axis=1))
        if not len(rows):
            raise ValueError("No time-lapse has an annotated time. Do the embryos' names agree?")
        timelines, annotated = self.timelines([samples[i] for i in rows]), annotated[rows]
        errors = pd.DataFrame(annotated - [timeline.events["time"] for timeline in timelines])
        pooled = np.nanmedian(errors) if errors.count().sum() >= _MIN_ANNOTATED else 0.0
        self.offsets_ = errors.median().where(errors.count() >= _MIN_ANNOTATED, pooled).to_numpy()

        counts = _PRIOR_FRAMES * self.confusion_
        for timeline, times in zip(timelines, annotated - self.offsets_, strict=True):
            # A state is known between two annotated events. Nothing marks the end of eight cells.
            starts = np.r_[-np.inf, times[:7], np.nan, times[7:], np.inf]
            for position, seen in timeline.sightings.items():
                time = timeline.frames["time"][position]
                counts[(starts[:-1] <= time) & (time < starts[1:]), seen - 1] += 1
        self.confusion_ = counts / counts.sum(axis=1, keepdims=True)

    def _check_params(self) -> None:
        check_option(self.confidence, "confidence", (True, False))
        check_option(self.unit, "unit", (None, *UNITS))

    def _find_timeline(self, specimen: Specimen) -> Timeline:
        lapse, unit = specimen.time_lapse, self.unit or getattr(self, "unit_", None)
        if lapse is None:
            raise UnusableImageError("not a time-lapse")
        if unit not in (None, lapse.unit):
            raise UnusableImageError(
                f"wrong unit of time: {lapse.unit!r}, where the model knows {unit!r} "
                "(--minutes-per-run turns runs into hours)"
            )
        timeline = find_timeline(lapse, getattr(self, "confusion_", None))
        times = timeline.events["time"] + getattr(self, "offsets_", 0)
        return replace(timeline, events=timeline.events.assign(time=times.cummax()))

    def _measure(self, specimen: Specimen) -> np.ndarray:
        return self._find_timeline(specimen).measures[self._feature_names()].to_numpy()

    def _feature_names(self) -> Sequence[str]:
        return [*MEASURES, *CONFIDENCES] if self.confidence else list(MEASURES)
