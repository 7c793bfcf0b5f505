import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from embryokit.classification._genetic.breeding import PRESETS, breed
from embryokit.classification._genetic.evolution import evolve
from embryokit.classification._genetic.genome import N_GENES, Genome
from embryokit.classification._genetic.trainers import TRAINERS
from embryokit.classification._genetic.training import Trained
from embryokit.classification._held_out import validation_rows

GENOME = Genome(range(1, 4), range(10, 121), ("logsig", "tribas"), ("trainrp", "traingd"), (0.1, 1))


def test_genes_reach_both_ends_of_their_ranges():
    lowest, highest = (GENOME.express(np.full(N_GENES, gene)) for gene in (0, 0.999))
    assert list(lowest.values()) == [(10,), ("logsig",), "logsig", "trainrp", None]
    assert list(highest.values()) == [(120,) * 3, ("tribas",) * 3, "tribas", "traingd", 1]


def test_the_presets_cover_all_eight_trainers():
    assert {*PRESETS["bovine"].trainers, *PRESETS["human"].trainers} == set(TRAINERS)
    assert len(TRAINERS) == 8


@pytest.mark.parametrize(("preset", "n_migrants"), [("bovine", 30), ("human", 20)])
def test_shares_of_a_generation(preset, n_migrants):
    rng = np.random.default_rng(0)
    ranked = rng.random((100, N_GENES))
    newcomers = breed(ranked, PRESETS[preset], 0, rng)
    sources = newcomers[:, None] == ranked
    assert sources.any(axis=1).sum(axis=1).tolist() == [N_GENES] * 60 + [0] * n_migrants
    n_parents = sources[:60].any(axis=2).sum(axis=1)
    assert n_parents.max() == np.median(n_parents) == 2
    assert sources.nonzero()[1].mean() < 35


def test_mutation_rate():
    offspring = breed(np.ones((1000, N_GENES)), PRESETS["bovine"], 0.05, np.random.default_rng(0))
    assert (offspring[:600] != 1).mean() == pytest.approx(0.05, abs=0.01)


def test_evolution_finds_a_planted_optimum_and_never_loses_its_best():
    def train(architecture, seed, limits):
        sizes = (*architecture["hidden_layer_sizes"], 0, 0)[:3]
        distance = abs(np.subtract(sizes, (30, 100, 60))).sum()
        return Trained(architecture, None, 0, None, distance, 0, {})

    options = {"size": 50, "mutation_rate": 0.05, "n_best": 3, "deadline": np.inf, "n_jobs": None}
    search = evolve(
        train, GENOME, PRESETS["bovine"], prune=True, rng=np.random.default_rng(0), **options
    )
    ensembles, history = zip(*(next(search) for _ in range(30)), strict=True)
    errors = [generation["best_error"] for generation in history]
    assert errors == sorted(errors, reverse=True)
    # As many random draws would come within about 12.
    assert errors[-1] == ensembles[-1][0].error <= 6
    assert history[-1]["median_error"] < history[0]["median_error"] / 4
    assert len({str(member.architecture) for member in ensembles[-1]}) == 3


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 8)), min_size=1), st.floats(0.01, 0.99))
def test_split_keeps_groups_whole_and_every_class_in_training(rows, fraction):
    classes, groups = (np.unique(codes, return_inverse=True)[1] for codes in np.transpose(rows))
    rng = np.random.default_rng(0)
    if all(set(classes[groups != group]) != set(classes) for group in groups):
        with pytest.raises(ValueError, match="No validation rows"):
            validation_rows(classes, groups, fraction, rng)
        return
    held = validation_rows(classes, groups, fraction, rng)
    assert held.any()
    assert not set(groups[held]) & set(groups[~held])
    assert set(classes[~held]) == set(classes)


def test_split_is_stratified():
    classes = np.repeat([0, 1, 2], [200, 40, 8])
    held = validation_rows(classes, np.arange(248), 0.25, np.random.default_rng(0))
    assert np.bincount(classes[held]).tolist() == [50, 10, 2]
