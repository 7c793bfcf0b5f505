"""Training one architecture, with MATLAB's validation stopping."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from ._genome import Architecture
from ._network import Network
from ._trainers import TRAINERS

_MAX_FAIL = 6


class Batch(NamedTuple):
    """Inputs as a network reads them, and the boolean (classes, samples) truth."""

    inputs: np.ndarray
    members: np.ndarray


class Trained(NamedTuple):
    """A network at its best validation epoch, with its scores on the validation rows."""

    architecture: Architecture
    weights: np.ndarray
    n_epochs: int
    scores: np.ndarray
    error: float
    accuracy: float


def build_network(
    architecture: Architecture,
    n_classes: int,
    inputs: np.ndarray,
    members: np.ndarray | None = None,
) -> Network:
    """The network that an architecture describes."""
    sizes = (*architecture["hidden_layer_sizes"], n_classes)
    transfers = (*architecture["hidden_transfers"], architecture["output_transfer"])
    return Network(sizes, transfers, inputs, members)


def stop_early(
    start: np.ndarray,
    epochs: Iterable[np.ndarray],
    validation_loss: Callable[[np.ndarray], float],
    deadline: float,
) -> tuple[np.ndarray, int]:
    """The weights with the lowest validation loss, and their epoch."""
    best, lowest, failures = (start, 0), validation_loss(start), 0
    for epoch, weights in enumerate(epochs, 1):
        loss = validation_loss(weights)
        if loss < lowest:
            best, lowest, failures = (weights, epoch), loss, 0
        elif loss != lowest:
            failures += 1
        if failures == _MAX_FAIL or time.time() > deadline:
            break
    return best


_thread_pools = cache(ThreadpoolController)


@contextmanager
def _training_arithmetic() -> Iterator[None]:
    # One BLAS thread rounds the same whatever n_jobs is. A network that diverges overflows, and
    # validation stopping discards those epochs.
    with _thread_pools().limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
        yield


def train(
    training: Batch,
    validation: Batch,
    max_epochs: int,
    architecture: Architecture,
    seed: int,
    deadline: float,
) -> Trained:
    """Train from the weights that ``seed`` draws. ``deadline`` is a ``time.time()``."""
    n_classes = len(training.members)
    network = build_network(architecture, n_classes, *training)
    judge = build_network(architecture, n_classes, *validation)
    with _training_arithmetic():
        start = network.initial_weights(np.random.default_rng(seed))
        trainer = TRAINERS[architecture["trainer"]]
        epochs = islice(trainer(network, start, architecture["learning_rate"] or 0), max_epochs)
        weights, n_epochs = stop_early(start, epochs, judge.loss, deadline)
        scores = judge.scores(weights).astype(float)
    truth = validation.members.T
    error = np.square(scores - truth).mean()
    accuracy = (scores.argmax(axis=1) == truth.argmax(axis=1)).mean()
    return Trained(architecture, weights, n_epochs, scores, float(error), float(accuracy))


def fine_tune(trained: Trained, batch: Batch, share: float) -> np.ndarray:
    """The weights after ``share`` as many epochs again, on ``batch``.

    Nothing is left to stop on, so this uses trainscg, which never raises the loss.
    """
    network = build_network(trained.architecture, len(batch.members), *batch)
    epochs = TRAINERS["trainscg"](network, trained.weights, 0)
    with _training_arithmetic():
        return [trained.weights, *islice(epochs, round(share * trained.n_epochs))][-1]
