"""Training one architecture."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

import numpy as np

from ..._jobs import libraries_on_one_thread
from .genome import Architecture
from .network import Network
from .stopping import Limits, Progress, stop_early
from .trainers import TRAINERS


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
    progress: Progress


def build_network(
    architecture: Architecture,
    n_classes: int,
    inputs: np.ndarray,
    members: np.ndarray | None = None,
) -> Network:
    """Return the network that an architecture describes."""
    sizes = (*architecture["hidden_layer_sizes"], n_classes)
    transfers = (*architecture["hidden_transfers"], architecture["output_transfer"])
    return Network(sizes, transfers, inputs, members)


@contextmanager
def _training_arithmetic() -> Iterator[None]:
    # One BLAS thread rounds the same whatever n_jobs is. A network that diverges overflows, and
    # validation stopping discards those epochs.
    with libraries_on_one_thread(), np.errstate(all="ignore"):
        yield


def train(
    training: Batch,
    validation: Batch,
    max_epochs: int,
    architecture: Architecture,
    seed: int,
    limits: Limits,
) -> Trained:
    """Train from the weights that ``seed`` draws."""
    n_classes = len(training.members)
    network = build_network(architecture, n_classes, *training)
    judge = build_network(architecture, n_classes, validation.inputs)
    truth = validation.members.T.astype(validation.inputs.dtype)

    def error(weights: np.ndarray) -> float:
        misses = (judge.scores(weights) - truth).ravel("K")
        return float(misses.dot(misses)) / misses.size

    with _training_arithmetic():
        start = network.initial_weights(np.random.default_rng(seed))
        trainer = TRAINERS[architecture["trainer"]]
        epochs = islice(trainer(network, start, architecture["learning_rate"] or 0), max_epochs)
        weights, n_epochs, progress = stop_early(start, epochs, error, limits)
        scores = judge.scores(weights).astype(float)
        accuracy = float(np.mean(scores.argmax(axis=1) == truth.argmax(axis=1)))
        return Trained(architecture, weights, n_epochs, scores, error(weights), accuracy, progress)


def fine_tune(trained: Trained, batch: Batch, share: float) -> np.ndarray:
    """Return the weights after ``share`` as many epochs again, on ``batch``.

    Nothing is left to stop on, so this uses trainscg, which never raises the loss.
    """
    network = build_network(trained.architecture, len(batch.members), *batch)
    epochs = TRAINERS["trainscg"](network, trained.weights, 0)
    with _training_arithmetic():
        return [trained.weights, *islice(epochs, round(share * trained.n_epochs))][-1]
