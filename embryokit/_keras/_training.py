"""The training loop."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from tqdm import tqdm

from ._backend import import_keras, keras_turn


def decaying_adam(learning_rate: float, n_steps: int) -> Any:
    """Adam, with a rate that rises for a twentieth of the steps and then falls as a cosine."""
    optimizers = import_keras().optimizers
    warmup = n_steps // 20
    schedule = optimizers.schedules.CosineDecay(
        learning_rate / 10, n_steps - warmup, warmup_target=learning_rate, warmup_steps=warmup
    )
    return optimizers.Adam(schedule)


def train(
    network: Any,
    batches: Iterator[tuple[Any, np.ndarray]],
    *,
    loss: Any,
    optimizer: Any,
    epochs: int,
    steps_per_epoch: int,
    verbose: bool,
) -> list[float]:
    """Train ``network`` in place on pairs of inputs and targets. Return each epoch's mean loss."""
    network.compile(optimizer=optimizer, loss=loss)
    curve: list[float] = []
    with tqdm(total=epochs * steps_per_epoch, unit="step", disable=not verbose) as bar:
        for epoch in range(1, epochs + 1):
            losses = []
            for inputs, targets in islice(batches, steps_per_epoch):
                with keras_turn():
                    # Some releases of Keras would report the mean of all steps so far.
                    network.reset_metrics()
                    losses.append(float(network.train_on_batch(inputs, targets)))
                if not np.isfinite(losses[-1]):
                    raise ValueError(f"Training diverged in epoch {epoch}: lower learning_rate.")
                bar.set_postfix(epoch=epoch, loss=np.mean(losses), refresh=False)
                bar.update()
            curve.append(float(np.mean(losses)))
    return curve
