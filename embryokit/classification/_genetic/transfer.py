"""MATLAB's transfer functions. Compiled, because NumPy's tanh took a third of training."""

from collections.abc import Callable
from math import comb, perm
from typing import NamedTuple

import numpy as np

from ..._compiling import compiled

# Single-precision constants leave the arithmetic in the precision of the array.
_ZERO, _HALF, _ONE, _TWO = np.array([0, 0.5, 1, 2], dtype=np.float32)
# The Padé approximant of order 13 to exp(2n): its odd part over its even part is tanh(n).
_PADE = [np.float32(2**k * comb(13, k) / perm(26, k)) for k in range(13, -1, -1)]
_ODD, _EVEN = tuple(_PADE[0::2]), tuple(_PADE[1::2])
_TANH_IS_ONE = np.float32(9)

_kernel = compiled(error_model="numpy", fastmath={"contract"})


@_kernel
def _tanh(n: np.floating) -> np.floating:
    """Approximate tanh to 1e-6. Unlike a call of the C library, this vectorises."""
    n = min(max(n, -_TANH_IS_ONE), _TANH_IS_ONE)
    odd = even = _ZERO * n
    for i in range(len(_ODD)):
        odd = odd * (n * n) + _ODD[i]
        even = even * (n * n) + _EVEN[i]
    return min(max(n * odd / even, -_ONE), _ONE)


@_kernel
def _logsig(values: np.ndarray, slopes: np.ndarray) -> None:
    for i in range(len(values)):
        a = _HALF + _HALF * _tanh(_HALF * values[i])
        values[i], slopes[i] = a, a * (_ONE - a)


@_kernel
def _tansig(values: np.ndarray, slopes: np.ndarray) -> None:
    for i in range(len(values)):
        a = _tanh(values[i])
        values[i], slopes[i] = a, _ONE - a * a


@_kernel
def _radbas(values: np.ndarray, slopes: np.ndarray) -> None:
    for i in range(len(values)):
        n = values[i]
        t = _tanh(_HALF * n * n)
        a = (_ONE - t) / (_ONE + t)
        values[i], slopes[i] = a, -_TWO * n * a


@_kernel
def _tribas(values: np.ndarray, slopes: np.ndarray) -> None:
    for i in range(len(values)):
        n = values[i]
        a = max(_ZERO, _ONE - abs(n))
        values[i], slopes[i] = a, -np.sign(n) if a > _ZERO else _ZERO


@_kernel
def _satlin(values: np.ndarray, slopes: np.ndarray) -> None:
    for i in range(len(values)):
        n = values[i]
        a = min(max(n, _ZERO), _ONE)
        values[i], slopes[i] = a, _ONE if a == n else _ZERO


def _purelin(values: np.ndarray, slopes: np.ndarray) -> None:
    slopes.fill(1)


def _hardlim(values: np.ndarray, slopes: np.ndarray) -> None:
    values[:] = values >= 0
    slopes.fill(0)


class Transfer(NamedTuple):
    """A transfer function and the ranges that initialisation and targets need."""

    apply: Callable[[np.ndarray, np.ndarray], None]
    """Overwrites 1-D net inputs with the outputs, and a second array with the derivatives."""
    active: tuple[float, float] | None
    """The net inputs to which it responds; None if unbounded."""
    output: tuple[float, float]
    """The outputs that stand for "no" and "yes"."""


TRANSFERS = {
    "logsig": Transfer(_logsig, (-4, 4), (0, 1)),
    "tansig": Transfer(_tansig, (-2, 2), (-1, 1)),
    "purelin": Transfer(_purelin, None, (-1, 1)),
    "hardlim": Transfer(_hardlim, (-1, 1), (0, 1)),
    "tribas": Transfer(_tribas, (-1, 1), (0, 1)),
    "radbas": Transfer(_radbas, (-2, 2), (0, 1)),
    "satlin": Transfer(_satlin, (0, 1), (0, 1)),
}
