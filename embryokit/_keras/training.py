"""The training loop."""

import gc
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from tqdm import tqdm

from .._typing import Seed
from .backend import keras_lock
from .optimizers import joined

Scores = dict[str, float]


@dataclass
class Progress:
    """All that training needs to go on after an epoch."""

    history: list[Scores] = field(default_factory=list)
    variables: list[np.ndarray] = field(default_factory=list)
    best_weights: list[np.ndarray] = field(default_factory=list)

    @property
    def epochs_since_best(self) -> int:
        losses = [scores["validation_loss"] for scores in self.history]
        return len(losses) - 1 - losses.index(min(losses)) if losses else 0


def draw_seeds(random_state: Seed, count: int) -> list[int]:
    # None would draw from NumPy's global generator.
    seeds = np.random.RandomState() if random_state is None else check_random_state(random_state)
    return seeds.randint(2**31, size=count).tolist()


def train(
    network: Any,
    batches_of: Callable[[int], Iterable[tuple[Any, np.ndarray]]],
    *,
    loss: Any,
    optimizer: Any,
    epochs: int,
    verbose: bool,
    validate: Callable[[], Scores] | None = None,
    patience: int | None = None,
    resumed: Progress | None = None,
    save: Callable[[Progress], None] | None = None,
) -> list[Scores]:
    """Train ``network`` in place on each epoch's inputs and targets. Return each epoch's scores.

    With ``patience``, stop after that many epochs without a lower ``validation_loss`` from
    ``validate``, and go back to the best weights.
    """
    # Old networks lie in cycles, and would pile up in a grid search.
    gc.collect()
    optimizer = joined(optimizer, network.trainable_variables)
    network.compile(optimizer=optimizer, loss=loss)
    variables = [*network.variables, *optimizer.variables]
    progress = resumed or Progress()
    for variable, value in zip(variables, progress.variables, strict=False):
        variable.assign(value)
    done = len(progress.history)
    with tqdm(
        range(done, epochs), total=epochs, initial=done, unit="epoch", disable=not verbose
    ) as bar:
        for epoch in bar:
            if patience and progress.epochs_since_best >= patience:
                break
            scores = {"loss": _mean_loss(network, batches_of(epoch))}
            progress.history.append(scores | (validate() if validate else {}))
            bar.set_postfix(progress.history[-1], refresh=False)
            if patience and not progress.epochs_since_best:
                progress.best_weights = network.get_weights()
            if save:
                progress.variables = [variable.numpy() for variable in variables]
                save(progress)
    if progress.best_weights:
        network.set_weights(progress.best_weights)
    return progress.history


def _mean_loss(network: Any, batches: Iterable[tuple[Any, np.ndarray]]) -> float:
    losses = []
    for inputs, targets in batches:
        with keras_lock():
            # Some releases of Keras would report the mean of all steps so far.
            network.reset_metrics()
            losses.append(float(network.train_on_batch(inputs, targets)))
        if not np.isfinite(losses[-1]):
            raise ValueError("Training diverged: lower learning_rate.")
    return float(np.mean(losses))
