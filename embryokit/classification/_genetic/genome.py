"""The chromosome, and the ranges of its genes."""

from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from .trainers import USES_LEARNING_RATE

MAX_LAYERS = 3
N_GENES = 10


class Architecture(TypedDict):
    """What a chromosome expresses. A plain dict, so that it can be stored and tabulated."""

    hidden_layer_sizes: tuple[int, ...]
    hidden_transfers: tuple[str, ...]
    output_transfer: str
    trainer: str
    learning_rate: float | None


@dataclass(frozen=True)
class Genome:
    """The values open to each gene.

    A chromosome holds one number in [0, 1) a gene, in the bovine paper's order: three layer
    sizes, three hidden transfers, the output transfer, the trainer and the number of layers. The
    human paper's learning rate comes last.
    """

    n_layers: range
    n_neurons: range
    transfers: tuple[str, ...]
    trainers: tuple[str, ...]
    learning_rates: tuple[float, ...]

    def express(self, chromosome: np.ndarray) -> Architecture:
        """Return the architecture, ignoring genes of absent layers and an unused learning rate."""
        alleles: list = [self.n_neurons] * MAX_LAYERS + [self.transfers] * (MAX_LAYERS + 1)
        alleles += [self.trainers, self.n_layers, self.learning_rates]
        *layers, output, trainer, n_layers, rate = (
            values[int(gene * len(values))]
            for gene, values in zip(chromosome, alleles, strict=True)
        )
        return Architecture(
            hidden_layer_sizes=tuple(layers[:n_layers]),
            hidden_transfers=tuple(layers[MAX_LAYERS:][:n_layers]),
            output_transfer=output,
            trainer=trainer,
            learning_rate=rate if trainer in USES_LEARNING_RATE else None,
        )
