"""Compiling loops with Numba, once for each installation."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(*, nogil: bool = True, **options: Any) -> Callable[[Callable[..., Any]], Any]:
    """As ``numba.njit``, but by default without the GIL, and cached on disk."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(function, cache=True, nogil=nogil, **options)
        except RuntimeError:  # no folder to write in, as in some containers
            return numba.njit(function, nogil=nogil, **options)

    return decorate
