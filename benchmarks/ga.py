"""GAMLPClassifier beside sklearn-genetic-opt, on simulated data: python -m benchmarks.ga

Both search 1 to 3 hidden layers of 10 to 120 neurons, the three transfer functions that they
share, and their own solvers. Both score a network on one 25% validation split, scale the inputs
to [-1, 1], allow 100 epochs, train about as many networks, and use one thread.

With --large, it only times a default fit of 2000x200.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
import warnings

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn_genetic import GASearchCV
from sklearn_genetic.space import Categorical, Integer
from threadpoolctl import threadpool_limits

from embryokit.classification import GAMLPClassifier

N_SEEDS = 3
N_TEST = 2000


def simulate(n_samples, n_features, seed):
    """Training features and labels, then test features and labels."""
    X, y = make_classification(
        n_samples + N_TEST, n_features, n_informative=8, n_classes=3, random_state=seed
    )
    return X[:n_samples], y[:n_samples], X[n_samples:], y[n_samples:]


class GeneMLP(ClassifierMixin, BaseEstimator):
    """MLPClassifier with one parameter a gene, as GASearchCV needs."""

    n_trained = 0

    def __init__(self, depth=1, n1=10, n2=10, n3=10, activation="tanh", solver="adam", stop=False):
        self.depth, self.n1, self.n2, self.n3 = depth, n1, n2, n3
        self.activation, self.solver, self.stop = activation, solver, stop

    def fit(self, X, y):
        GeneMLP.n_trained += 1
        self.network_ = MLPClassifier(
            (self.n1, self.n2, self.n3)[: self.depth],
            self.activation,
            solver=self.solver,
            max_iter=100,
            early_stopping=self.stop,
            random_state=GeneMLP.n_trained,
        ).fit(X, y)
        self.classes_ = self.network_.classes_
        return self

    def predict(self, X):
        return self.network_.predict(X)


def fit_ours(X, y, seed, prune=True):
    model = GAMLPClassifier(
        population_size=20,
        n_generations=5,
        transfers=["logsig", "tansig", "purelin"],
        prune=prune,
        random_state=seed,
    ).fit(X, y)
    return model, sum(generation["n_trained"] for generation in model.history_)


def fit_peer(X, y, seed, early_stopping):
    GeneMLP.n_trained = 0
    search = GASearchCV(
        GeneMLP(stop=early_stopping),
        param_grid={
            "depth": Integer(1, 3),
            **{size: Integer(10, 120) for size in ("n1", "n2", "n3")},
            "activation": Categorical(["logistic", "tanh", "identity"]),
            "solver": Categorical(["lbfgs", "sgd", "adam"]),
        },
        cv=StratifiedShuffleSplit(1, test_size=0.25, random_state=seed),
        population_size=20,
        generations=2,
        verbose=False,
    )
    # The peer draws from the global generators.
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    return make_pipeline(MinMaxScaler((-1, 1)), search).fit(X, y), GeneMLP.n_trained


def measure(name, fit, **options):
    """Print and return the networks trained per second of processor time."""
    seconds, n_trained, accuracies = 0, 0, []
    for seed in range(N_SEEDS):
        X, y, X_test, y_test = simulate(400, 24, seed)
        start = time.process_time()
        model, count = fit(X, y, seed, **options)
        seconds += time.process_time() - start
        n_trained += count
        accuracies.append(np.mean(model.predict(X_test) == y_test))
    print(
        f"{name}: {n_trained} networks, {n_trained / seconds:.1f} a second, "
        f"test accuracy {np.mean(accuracies):.3f} {np.round(accuracies, 3)}"
    )
    return n_trained / seconds


def time_default_fit(n_samples, n_features):
    X, y, X_test, y_test = simulate(n_samples, n_features, 0)
    start = time.perf_counter()
    model = GAMLPClassifier(random_state=0).fit(X, y)
    seconds, accuracy = time.perf_counter() - start, model.score(X_test, y_test)
    print(f"Default fit, {n_samples}x{n_features}: {seconds:.1f} s, test accuracy {accuracy:.3f}")


def main():
    if "--large" in sys.argv:
        return time_default_fit(2000, 200)
    warnings.filterwarnings("ignore", category=ConvergenceWarning)
    print("In a new process, with nothing compiled:", flush=True)
    with tempfile.TemporaryDirectory() as cache:
        command = "from benchmarks.ga import time_default_fit; time_default_fit(400, 24)"
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        subprocess.run([sys.executable, "-c", command], env=environment, check=True)

    with threadpool_limits(1):
        fit_ours(*simulate(50, 24, 0)[:2], seed=0)
        ours = measure("embryokit", fit_ours)
        unpruned = measure("embryokit, prune=False", fit_ours, prune=False)
        for stop in (False, True):
            peer = measure(
                f"sklearn-genetic-opt, early_stopping={stop}", fit_peer, early_stopping=stop
            )
            print(f"    embryokit: {ours / peer:.1f}x as many, {unpruned / peer:.1f}x unpruned")


if __name__ == "__main__":
    main()
