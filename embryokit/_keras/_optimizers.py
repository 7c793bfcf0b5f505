"""Optimizers with their schedules."""

from typing import Any

from ._backend import import_keras


def decaying_adam(learning_rate: float, n_steps: int) -> Any:
    """Adam, with a rate that rises for a twentieth of the steps and then falls as a cosine."""
    return import_keras().optimizers.Adam(cosine_schedule(learning_rate, n_steps))


def cosine_schedule(learning_rate: float, n_steps: int) -> Any:
    warmup = n_steps // 20
    return import_keras().optimizers.schedules.CosineDecay(
        learning_rate / 10, n_steps - warmup, warmup_target=learning_rate, warmup_steps=warmup
    )


def piecewise_schedule(learning_rate: float, factor: float, period: int) -> Any:
    """A rate that is multiplied by ``factor`` every ``period`` steps."""
    schedules = import_keras().optimizers.schedules
    return schedules.ExponentialDecay(learning_rate, period, factor, staircase=True)


def penalize_kernels(network: Any, l2: float) -> None:
    """Add ``l2 / 2`` times the sum of the squared kernels to the loss."""
    for variable in network.trainable_variables:
        if variable.ndim > 1:
            variable.regularizer = import_keras().regularizers.L2(l2 / 2)
