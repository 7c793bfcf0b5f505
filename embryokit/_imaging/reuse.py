"""Letting two callers that look at the same image share one costly result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np
import xxhash

Function = TypeVar("Function", bound=Callable[..., Any])

_RESULTS: ContextVar[dict | None] = ContextVar("results", default=None)


@contextmanager
def reusing_results() -> Iterator[None]:
    """Keep the results of ``shared_per_image`` functions, in this thread, until the block ends."""
    token = _RESULTS.set({})
    try:
        yield
    finally:
        _RESULTS.reset(token)


def shared_per_image(function: Function) -> Function:
    """Run a function once for equal pixels and options, within ``reusing_results``.

    Callers must not change what it returns.
    """

    @wraps(function)
    def shared(image: np.ndarray, *args: Any, **kwargs: Any) -> Any:
        if (results := _RESULTS.get()) is None:
            return function(image, *args, **kwargs)
        pixels = xxhash.xxh3_128_digest(np.ascontiguousarray(image).data)
        key = function, pixels, image.shape, image.dtype, args, tuple(kwargs.items())
        if key not in results:
            results[key] = function(image, *args, **kwargs)
        return results[key]

    return cast(Function, shared)
