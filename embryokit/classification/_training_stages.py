"""The stages that a model was trained on: which columns suit them, and which samples do not."""

import re

import numpy as np

from ..regions import STAGES

# The untrained stage call errs mostly below this probability.
_MIN_CONFIDENCE = 0.8
# Up to 5% of earlier embryos are called blastocysts, and a few true ones teach little of the ICM.
_MIN_BLASTOCYST_SHARE = 0.15
_MIN_PART_SIZE = 5  # fewer samples give no limit of their own
# The dark masses stand for the ICM, and the rings for the TE.
_OF_BLASTOCYSTS = re.compile("morphology_(icm|te|cavity|lining|near_icm|polar_te|dark|ring)")
_OF_EARLIER_STAGES = re.compile("cleavage_")


def count_stages(probabilities: np.ndarray) -> dict[str, float] | None:
    """Return each stage's share of the samples that have a call, or None if none has."""
    calls = probabilities[probabilities.any(axis=1)].argmax(axis=1)
    if not len(calls):
        return None
    shares = np.bincount(calls, minlength=len(STAGES)) / len(calls)
    return dict(zip(STAGES, shares.tolist(), strict=True))


def rare_stages(
    probabilities: np.ndarray, shares: dict[str, float], min_share: float
) -> np.ndarray:
    """Return each sample's stage if it is confidently among the rare ones, and else None."""
    is_rare = np.array([shares[stage] < min_share for stage in STAGES])
    calls = np.array(STAGES, object)[probabilities.argmax(axis=1)]
    calls[probabilities @ is_rare <= _MIN_CONFIDENCE] = None
    return calls


def suit_stages(names: np.ndarray, shares: dict[str, float], min_share: float) -> np.ndarray:
    """Return the mask of the columns that mean something at the stages of training."""
    unsuited = []
    if shares["blastocyst"] < _MIN_BLASTOCYST_SHARE:
        unsuited.append(_OF_BLASTOCYSTS)
    if 1 - shares["blastocyst"] < min_share:
        unsuited.append(_OF_EARLIER_STAGES)
    suits = np.array([not any(kind.match(name) for kind in unsuited) for name in names], bool)
    return suits if suits.any() else ~suits


def split_by_stage(probabilities: np.ndarray, min_share: float) -> list[np.ndarray | slice]:
    """Return the rows of the blastocysts and of the earlier embryos, or all unless both are usual.

    Limits must hold for each of the two, or the smaller would take all the abstentions.
    """
    is_blastocyst = probabilities.argmax(axis=1) == STAGES.index("blastocyst")
    parts = [is_blastocyst, ~is_blastocyst]
    min_count = max(_MIN_PART_SIZE, min_share * len(probabilities))
    return [*parts] if all(part.sum() >= min_count for part in parts) else [slice(None)]
