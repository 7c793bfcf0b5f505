"""Errors about images, as opposed to errors in how the library is called."""

from collections.abc import Iterable

__all__ = ["SampleError", "UnusableImageError"]

_MAX_LISTED = 5


class UnusableImageError(ValueError):
    """One image cannot be used. The message is the reason, fit for a ``status`` column."""


class SampleError(ValueError):
    """Some samples of a batch cannot be used.

    Attributes
    ----------
    positions : list of int
        Where they stand in X, counted from 0.
    reasons : list of str
        Why, one for each position.
    """

    def __init__(self, positions: Iterable[int], reasons: Iterable[str]) -> None:
        self.positions = list(positions)
        self.reasons = list(reasons)
        super().__init__(self.positions, self.reasons)

    def __str__(self) -> str:
        pairs = zip(self.positions[:_MAX_LISTED], self.reasons, strict=False)
        listed = "; ".join(f"position {position}: {reason}" for position, reason in pairs)
        more = len(self.positions) - _MAX_LISTED
        return (
            f"{len(self.positions)} unusable sample(s): {listed}"
            f"{f'; and {more} more' if more > 0 else ''}. "
            "embryokit.batch.run_batch handles the rest and reports these."
        )
