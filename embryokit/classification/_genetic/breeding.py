"""The two papers' presets, and the step from one generation to the next."""

from typing import NamedTuple

import numpy as np


class Preset(NamedTuple):
    """What differs between the papers. Offspring fill the share left by elites and migrants."""

    elites: float
    migrants: float
    trainers: tuple[str, ...]
    learning_rates: tuple[float, ...]


PRESETS = {
    "bovine": Preset(
        elites=0.1,
        migrants=0.3,
        trainers=("trainrp", "trainscg", "traincgf", "traingdx", "traingdm"),
        learning_rates=(0.01,),
    ),
    "human": Preset(
        elites=0.2,
        migrants=0.2,
        trainers=("trainrp", "trainscg", "traincgb", "traincgf", "traincgp", "traingdm", "traingd"),
        learning_rates=(0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0),
    ),
}


def breed(
    ranked: np.ndarray, preset: Preset, mutation_rate: float, rng: np.random.Generator
) -> np.ndarray:
    """Return offspring, then migrants, to replace all but the elites. ``ranked`` is best first."""
    size, n_genes = ranked.shape
    n_migrants = round(preset.migrants * size)
    n_offspring = size - max(1, round(preset.elites * size)) - n_migrants
    # Each parent is the fittest of three drawn at random.
    mothers, fathers = ranked[rng.integers(size, size=(3, 2, n_offspring)).min(axis=0)]
    offspring = np.where(rng.random(mothers.shape) < 0.5, mothers, fathers)
    mutated = rng.random(offspring.shape) < mutation_rate
    offspring[mutated] = rng.random(mutated.sum())
    return np.vstack([offspring, rng.random((n_migrants, n_genes))])
