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
        Where they stand in X, counted from 0. Within a search, X is one fold.
    reasons : list of str
        Why, one for each position.
    sources : list of str or None
        The file of each, where that is known.
    """

    def __init__(
        self, positions: Iterable[int], reasons: Iterable[str], sources: Iterable[str | None] = ()
    ) -> None:
        self.positions = list(positions)
        self.reasons = list(reasons)
        self.sources = list(sources) or [None] * len(self.positions)
        super().__init__(self.positions, self.reasons, self.sources)

    def __str__(self) -> str:
        faults = zip(self.positions[:_MAX_LISTED], self.reasons, self.sources, strict=False)
        listed = "; ".join(
            f"{f'{source} at ' if source else ''}position {position}: {reason}"
            for position, reason, source in faults
        )
        more = len(self.positions) - _MAX_LISTED
        return (
            f"{len(self.positions)} unusable sample(s): {listed}"
            f"{f'; and {more} more' if more > 0 else ''}. "
            "Before a fit or a search, keep the samples where embryokit.batch.usable(pipeline, X) "
            "is True. embryokit.batch.run_batch handles the rest and reports these."
        )
