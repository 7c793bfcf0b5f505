"""The genetic search."""

import time
from collections.abc import Callable, Iterator

import numpy as np
from joblib import Parallel, delayed

from ..._jobs import count_workers
from .breeding import Preset, breed
from .genome import N_GENES, Architecture, Genome
from .stopping import Limits, Progress, median_pace
from .training import Trained

Train = Callable[[Architecture, int, Limits], Trained]

# With pruning, this many networks train in full before the rest, to set the first pace.
_N_UNPRUNED = 8
# Enough to even out the load. Sending each network alone costs a tenth of training it.
_BATCHES_PER_WORKER = 6


def evolve(
    train: Train,
    genome: Genome,
    preset: Preset,
    *,
    size: int,
    mutation_rate: float,
    n_best: int,
    prune: bool,
    deadline: float,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> Iterator[tuple[list[Trained], dict[str, float]]]:
    """Yield, each generation until the deadline, the best distinct networks so far and a summary.

    ``train`` takes an architecture, a seed and its limits. Elites keep their trained weights.
    """
    elites: list[tuple[np.ndarray, Trained]] = []
    best: list[Trained] = []
    earlier: list[Progress] = []
    newcomers = rng.random((size, N_GENES))
    n_workers = count_workers(n_jobs)
    batch_size = max(1, size // (_BATCHES_PER_WORKER * n_workers))
    with Parallel(n_workers, batch_size=batch_size, pre_dispatch="all") as parallel:

        def train_together(chromosomes: np.ndarray) -> list[tuple[np.ndarray, Trained]]:
            # The pace comes only from finished batches, so n_jobs cannot change it.
            pace = median_pace(earlier) if prune else {}
            # However short the budget, there must be an ensemble to return.
            n_exempt = n_best - len(earlier)
            tasks = []
            for i, chromosome in enumerate(chromosomes):
                seed = int(rng.integers(2**32))
                limits = Limits(np.inf if i < n_exempt else deadline, pace)
                tasks.append((genome.express(chromosome), seed, limits))
            # The largest first, so that no worker is left alone with one at the end.
            turns = np.argsort([-sum(task[0]["hidden_layer_sizes"]) for task in tasks])
            found = parallel(delayed(_train_in_time)(train, *tasks[turn]) for turn in turns)
            results = (found[place] for place in turns.argsort())
            trained = [pair for pair in zip(chromosomes, results, strict=True) if pair[1]]
            earlier.extend(network.progress for _, network in trained)
            return trained

        while True:
            batches = np.split(newcomers, [_N_UNPRUNED] if prune and not earlier else 1)
            trained = [pair for batch in batches for pair in train_together(batch)]
            if not trained:
                return

            population = sorted(elites + trained, key=lambda pair: pair[1].error)
            best = _best_distinct(best + [network for _, network in trained], n_best)
            yield best, _summarise([network for _, network in population], len(trained))
            if time.time() > deadline:
                return

            ranked = np.array([chromosome for chromosome, _ in population])
            newcomers = breed(ranked, preset, mutation_rate, rng)
            elites = population[: size - len(newcomers)]


def _train_in_time(
    train: Train, architecture: Architecture, seed: int, limits: Limits
) -> Trained | None:
    return None if time.time() > limits.deadline else train(architecture, seed, limits)


def _best_distinct(networks: list[Trained], count: int) -> list[Trained]:
    distinct: dict[tuple, Trained] = {}
    for network in sorted(networks, key=lambda network: network.error):
        distinct.setdefault(tuple(network.architecture.values()), network)
    return list(distinct.values())[:count]


def _summarise(ranked: list[Trained], n_trained: int) -> dict[str, float]:
    return {
        "n_trained": n_trained,
        "best_error": ranked[0].error,
        "median_error": float(np.median([network.error for network in ranked])),
        "best_accuracy": ranked[0].accuracy,
        "median_accuracy": float(np.median([network.accuracy for network in ranked])),
    }
