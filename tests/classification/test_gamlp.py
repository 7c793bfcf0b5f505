import pickle
import re
import threading
from itertools import count

import numpy as np
import pytest
import sklearn
from joblib import Parallel, delayed
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_circles, make_classification
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from embryokit.classification import GAMLPClassifier, _gamlp


def quick(**parameters):
    small = {"population_size": 8, "n_generations": 2, "n_neurons": (4, 16), "max_epochs": 30}
    return GAMLPClassifier(**{**small, "random_state": 0, **parameters})


@pytest.fixture(scope="module")
def table():
    X, y = make_classification(120, 6, n_informative=4, n_classes=3, random_state=0)
    return X, np.array(["good", "fair", "poor"])[y]


@parametrize_with_checks([quick()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("preset", ["bovine", "human"])
def test_learns_a_curved_boundary(preset):
    X, y = make_circles(600, noise=0.1, factor=0.4, random_state=0)
    X = X * [1e-6, 1e6] + [5, 1e9]
    model = quick(preset=preset, population_size=20).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.95


def test_probabilities_are_close_to_the_true_ones():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    truth = 1 / (1 + np.exp(-2 * X[:, 0]))
    y = rng.random(3000) < truth
    predicted = quick(population_size=20).fit(X[:600], y[:600]).predict_proba(X[600:])[:, 1]
    assert log_loss(y[600:], predicted) < log_loss(y[600:], truth[600:]) + 0.03


def test_a_few_separable_rows_give_no_certainty():
    X, y = np.r_[0:6, 20:26][:, None], np.repeat([0, 1], 6)
    assert 0.6 < quick().fit(X, y).predict_proba(X).max(axis=1).mean() < 0.95


def test_the_ensemble_is_the_mean_of_three_distinct_networks(table):
    model = quick().fit(*table)
    members = model.predict_member_proba(table[0])
    assert members.shape == (120, 3, 3)
    assert len(set(map(str, model.architectures_))) == 3
    assert_allclose(members.sum(axis=2), 1)
    assert_allclose(model.predict_proba(table[0]), members.mean(axis=1))
    assert_array_equal(model.predict(table[0]), model.classes_[members.sum(axis=1).argmax(axis=1)])


@pytest.mark.parametrize(("preset", "n_new"), [("bovine", 9), ("human", 8)])
def test_history(table, preset, n_new):
    model = quick(preset=preset, population_size=10, n_generations=3).fit(*table)
    counts = [(row["generation"], row["n_trained"]) for row in model.history_]
    assert counts == [(1, 10), (2, n_new), (3, n_new)]
    assert model.history_[-1]["best_accuracy"] == model.validation_accuracies_[0]


def test_the_search_space_can_be_narrowed(table):
    space = {"n_layers": (2, 2), "n_neurons": (5, 5), "transfers": ["tansig"]}
    [architecture] = quick(trainers=["traingdx"], **space).fit(*table).architectures_
    assert list(architecture.values()) == [(5, 5), ("tansig",) * 2, "tansig", "traingdx", 0.01]


def test_only_the_seed_decides_the_result(table):
    one, two, other = (
        quick(**parameters).fit(*table).predict_proba(table[0])
        for parameters in ({}, {"n_jobs": 2}, {"random_state": 1})
    )
    assert_array_equal(one, two)
    assert not np.allclose(one, other)


def test_pruning_saves_epochs(table, monkeypatch):
    epochs = []

    def spy(*arguments, train=_gamlp.train):
        trained = train(*arguments)
        epochs[-1] += trained.n_epochs
        return trained

    monkeypatch.setattr(_gamlp, "train", spy)
    for prune in (False, True):
        epochs.append(0)
        quick(prune=prune, population_size=40, n_generations=1, max_epochs=100).fit(*table)
    assert epochs[1] < 0.7 * epochs[0]


def test_refit_learns_from_the_held_out_rows(table):
    plain, refitted = (quick(refit=refit).fit(*table) for refit in (False, True))
    X, y = table
    assert plain.architectures_ == refitted.architectures_
    assert log_loss(y, refitted.predict_proba(X)) < log_loss(y, plain.predict_proba(X))


def test_groups_keep_copies_of_an_embryo_from_inflating_the_fitness():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(80), 4)
    X, y = rng.normal(size=(80, 30))[groups], rng.integers(2, size=80)[groups]
    model = quick(n_neurons=(20, 30))
    assert model.fit(X, y).validation_accuracies_.min() > 0.9
    assert model.fit(X, y, [f"patient {g}" for g in groups]).validation_accuracies_.max() < 0.8


def test_routed_groups_never_straddle_the_inner_split(monkeypatch):
    groups = np.repeat(np.arange(20), 3)
    splits = []

    def spy(training, validation, *arguments, train=_gamlp.train):
        splits.append([set(batch.inputs[0]) for batch in (training, validation)])
        return train(training, validation, *arguments)

    monkeypatch.setattr(_gamlp, "train", spy)
    pipeline = make_pipeline(StandardScaler(), quick(n_generations=1))
    with sklearn.config_context(enable_metadata_routing=True):
        options = {"cv": GroupKFold(2), "params": {"groups": groups}, "error_score": "raise"}
        cross_val_score(pipeline, groups[:, None], groups // 10, **options)
    assert len(splits) == 16
    assert all(validation and not training & validation for training, validation in splits)


@pytest.mark.parametrize("budget", [1, 1000])
def test_max_time_ends_the_search_with_an_ensemble(table, monkeypatch, budget):
    ticks = count()
    monkeypatch.setattr("time.time", lambda: next(ticks))
    model = quick(n_generations=10**6, max_time=budget).fit(*table)
    assert next(ticks) < budget + 200
    assert (len(model.history_) > 1) == (budget > 1)
    assert model.predict_member_proba(table[0]).shape == (120, 3, 3)


@pytest.mark.parametrize("verbose", [False, True])
def test_progress_bar(table, capsys, verbose):
    quick(verbose=verbose).fit(*table)
    assert ("2/2" in capsys.readouterr().err) == verbose


def test_a_class_of_one_and_two_groups():
    X, y = np.arange(7)[:, None], list("abababc")
    model = quick().fit(X, y, groups=[0, 0, 1, 1, 1, 1, 1])
    assert model.predict_proba(X).shape == (7, 3)


def test_a_feature_that_was_constant_is_ignored_and_wild_values_are_safe(table):
    X = np.column_stack([np.ones(120), table[0]])
    X[::40, 1] = 1e200
    model = quick().fit(X, table[1])
    assert_array_equal(model.predict_proba(X), model.predict_proba(X + np.eye(7)[0]))
    assert np.isfinite(model.predict_proba(X * 1e100)).all()


def test_hardlim_in_the_ensemble_is_warned_of(table):
    with pytest.warns(UserWarning, match="hardlim"):
        quick(transfers=["hardlim"]).fit(*table)


def test_the_default_search_leaves_out_hardlim(table, monkeypatch):
    tried = set()

    def spy(*arguments, train=_gamlp.train):
        trained = train(*arguments)
        tried.update(trained.architecture["hidden_transfers"])
        return trained

    monkeypatch.setattr(_gamlp, "train", spy)
    quick(population_size=40, n_generations=1, max_epochs=1).fit(*table)
    assert tried == {"logsig", "tansig", "purelin", "tribas", "radbas", "satlin"}


def test_inside_a_parallel_loop_one_worker_trains(table, monkeypatch):
    threads = set()

    def spy(*arguments, train=_gamlp.train):
        threads.add(threading.get_ident())
        return train(*arguments)

    def fit():
        quick(n_jobs=2).fit(*table)
        return threading.get_ident()

    monkeypatch.setattr(_gamlp, "train", spy)
    assert set(Parallel(2, backend="threading")([delayed(fit)()])) == threads


def test_a_pickle_holds_no_private_name_training_row_or_group(table):
    X, y = table
    space = {"n_layers": (1, 1), "n_neurons": (5, 5), "transfers": ["tansig"]}
    model = quick(trainers=["trainrp"], **space)
    stored = pickle.dumps(model.fit(X, y, groups=[f"patient {i}" for i in range(120)]))
    assert set(re.findall(rb"embryokit[\w.]*", stored)) == {b"embryokit.classification"}
    assert b"patient" not in stored
    assert_array_equal(pickle.loads(stored).predict_proba(X), model.predict_proba(X))
    assert len(pickle.dumps(model.fit(np.tile(X, (5, 1)), np.tile(y, 5)))) == len(stored)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ([0] * 120, "No validation rows"),
        ([0, 1], "2 values for 120 samples"),
        (["a", None] * 60, "missing value, first at position 1"),
        ([1, np.nan] * 60, "missing value"),
    ],
)
def test_bad_groups(table, groups, message):
    with pytest.raises(ValueError, match=message):
        quick().fit(*table, groups=groups)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("preset", "mouse"),
        ("population_size", 2),
        ("n_generations", 0),
        ("mutation_rate", 5),
        ("n_layers", (1, 4)),
        ("n_neurons", 50),
        ("n_neurons", (20, 10)),
        ("transfers", "tansig"),
        ("transfers", []),
        ("trainers", ["adam"]),
        ("max_epochs", 0),
        ("validation_fraction", 1),
        ("max_time", 0),
    ],
)
def test_bad_parameters(table, name, value):
    with pytest.raises(ValueError, match=name):
        quick(**{name: value}).fit(*table)
