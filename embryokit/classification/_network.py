"""A multilayer perceptron on one fixed batch: outputs, loss and gradient.

Samples are columns. Each layer's input ends in a row of ones, so its biases are the last column
of its weight matrix, and all the matrices lie end to end in one weight vector.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ._transfer import TRANSFERS


def as_inputs(X: np.ndarray, dtype: type) -> np.ndarray:
    """Lay out scaled rows as a network reads them."""
    inputs = np.ones((X.shape[1] + 1, len(X)), dtype)
    inputs[:-1] = X.T
    return inputs


class Network:
    """Layers of ``sizes`` units, the last being the output, with buffers for ``inputs``.

    ``members`` is the boolean (classes, samples) truth; only the loss needs it.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        transfers: Sequence[str],
        inputs: np.ndarray,
        members: np.ndarray | None = None,
    ) -> None:
        dtype, n_samples = inputs.dtype, inputs.shape[1]
        self._transfers = [TRANSFERS[name] for name in transfers]
        self._shapes = [(units, fed + 1) for fed, units in pairwise([len(inputs) - 1, *sizes])]
        self._weights = np.empty(sum(units * fed for units, fed in self._shapes), dtype)
        self._gradient = np.empty_like(self._weights)
        self._matrices = self._split(self._weights)
        self._gradient_matrices = self._split(self._gradient)

        self._inputs = [inputs, *(np.ones((units + 1, n_samples), dtype) for units in sizes)]
        self._outputs = [padded[:-1] for padded in self._inputs[1:]]
        self._slopes = [np.empty_like(output) for output in self._outputs]
        self._no, self._yes = self._transfers[-1].output
        if members is not None:
            self._targets = np.where(members, self._yes, self._no).astype(dtype)

    def _split(self, vector: np.ndarray) -> list[np.ndarray]:
        matrices = []
        for units, fed in self._shapes:
            matrices.append(vector[: units * fed].reshape(units, fed))
            vector = vector[units * fed :]
        return matrices

    def initial_weights(self, rng: np.random.Generator) -> np.ndarray:
        """Nguyen–Widrow weights, which spread the units' active ranges over their inputs."""
        weights = np.empty_like(self._weights)
        low, high = -1.0, 1.0
        for matrix, transfer in zip(self._split(weights), self._transfers, strict=True):
            units, fed = len(matrix), matrix.shape[1] - 1
            matrix[:] = rng.uniform(-1, 1, matrix.shape)
            rows, biases = matrix[:, :-1], matrix[:, -1]
            if transfer.active is not None:
                start, stop = transfer.active
                length = 0.7 * units ** (1 / fed) * (stop - start) / 2
                rows *= length / np.linalg.norm(rows, axis=1, keepdims=True)
                spread = np.linspace(-1, 1, units) if units > 1 else 0
                biases[:] = length * spread * np.sign(rows[:, 0]) + (start + stop) / 2
                rows *= 2 / (high - low)
                biases -= rows.sum(axis=1) * (low + high) / 2
            low, high = transfer.output
        return weights

    def _forward(self, weights: np.ndarray) -> np.ndarray:
        self._weights[:] = weights
        for matrix, transfer, fed, output, slope in zip(
            self._matrices, self._transfers, self._inputs, self._outputs, self._slopes, strict=False
        ):
            np.dot(matrix, fed, out=output)
            transfer.apply(output.ravel(), slope.ravel())
        return output

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """The (samples, classes) outputs, rescaled so that 0 is "no" and 1 is "yes"."""
        return (self._forward(weights).T - self._no) / (self._yes - self._no)

    def loss(self, weights: np.ndarray) -> float:
        """The mean squared error."""
        self._errors = self._forward(weights) - self._targets
        return float(np.vdot(self._errors, self._errors)) / self._errors.size

    def gradient(self) -> np.ndarray:
        """The gradient of the latest ``loss``. Line searches often have no use for it."""
        delta = self._errors * (2 / self._errors.size)
        for layer in reversed(range(len(self._matrices))):
            delta *= self._slopes[layer]
            np.dot(delta, self._inputs[layer].T, out=self._gradient_matrices[layer])
            if layer:
                delta = self._matrices[layer][:, :-1].T @ delta
        return self._gradient.copy()
