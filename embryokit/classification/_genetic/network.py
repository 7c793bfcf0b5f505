"""A multilayer perceptron on one fixed batch: outputs, loss and gradient.

Samples are columns. Each layer's input ends in a row of ones, so its biases are the last column
of its weight matrix, and all the matrices lie end to end in one weight vector.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .transfer import TRANSFERS, Transfer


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
        dtype = inputs.dtype
        self._transfers = [TRANSFERS[name] for name in transfers]
        self._shapes = [(units, fed + 1) for fed, units in pairwise([len(inputs) - 1, *sizes])]
        self._weights = np.empty(sum(units * fed for units, fed in self._shapes), dtype)
        self._gradient = np.empty_like(self._weights)
        self._layers: list[_Layer] = []
        views = zip(self._split(self._weights), self._split(self._gradient), strict=True)
        factors: list[tuple[np.ndarray, np.ndarray]] = []
        for pair, name, units, n_next in zip(views, transfers, sizes, [*sizes[1:], 0], strict=True):
            factors.append(pair)
            # Folding a linear layer into the next saves work, unless it is a bottleneck.
            if not (
                name == "purelin" and 0 < len(inputs) * n_next < units * (len(inputs) + n_next)
            ):
                self._layers.append(_Layer(factors, TRANSFERS[name], inputs))
                inputs, factors = self._layers[-1].padded_output, []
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
        """Draw Nguyen–Widrow weights, which spread the units' active ranges over their inputs."""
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
        for layer in self._layers:
            output = layer.forward()
        return output

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """Return the (samples, classes) outputs, rescaled so that 0 is "no" and 1 is "yes"."""
        return (self._forward(weights).T - self._no) / (self._yes - self._no)

    def loss(self, weights: np.ndarray) -> float:
        """Return the mean squared error."""
        self._errors = self._forward(weights) - self._targets
        return float(np.vdot(self._errors, self._errors)) / self._errors.size

    def gradient(self) -> np.ndarray:
        """Return the gradient of the latest ``loss``. Line searches often have no use for it."""
        delta = self._errors * (2 / self._errors.size)
        for layer in self._layers[:0:-1]:
            layer.backward(delta)
            delta = layer.matrix[:, :-1].T @ delta
        self._layers[0].backward(delta)
        return self._gradient.copy()


class _Layer:
    """A weight matrix and its transfer, with any linear layers before it folded in.

    ``factors`` holds the weights of each, and where their gradients go.
    """

    def __init__(
        self, factors: list[tuple[np.ndarray, np.ndarray]], transfer: Transfer, inputs: np.ndarray
    ) -> None:
        self._factors, self._apply, self._inputs = factors, transfer.apply, inputs
        self.padded_output = np.ones((len(factors[-1][0]) + 1, inputs.shape[1]), inputs.dtype)
        self._output = self.padded_output[:-1]
        self._slopes = np.empty_like(self._output)
        self._flat = self._output.ravel(), self._slopes.ravel()
        # The product so far before each further factor, over a row that passes the ones on.
        self._products = [np.zeros((m.shape[1], len(inputs)), m.dtype) for m, _ in factors[1:]]
        for product in self._products:
            product[-1, -1] = 1

    def forward(self) -> np.ndarray:
        self.matrix = self._factors[0][0]
        for (weights, _), product in zip(self._factors[1:], self._products, strict=True):
            product[:-1] = self.matrix
            self.matrix = weights @ product
        self.matrix.dot(self._inputs, self._output)
        self._apply(*self._flat)
        return self._output

    def backward(self, delta: np.ndarray) -> None:
        """Fill in the gradients. ``delta``, that of the output, becomes that of the net input."""
        delta *= self._slopes
        slope = delta.dot(self._inputs.T)
        for (weights, gradient), product in zip(
            self._factors[:0:-1], self._products[::-1], strict=True
        ):
            slope.dot(product.T, gradient)
            slope = weights[:, :-1].T @ slope
        self._factors[0][1][:] = slope
