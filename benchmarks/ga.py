"""GAMLPClassifier's test accuracy beside sklearn-genetic-opt's: python -m benchmarks.ga

Both search 1 to 3 hidden layers of 10 to 120 neurons, the three transfer functions that they
share, and their own solvers. Both score a network on one 25% validation split, scale the inputs
to [-1, 1], allow 100 epochs and train about as many networks. The tables are simulated.
"""

import random
import warnings
from functools import partial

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

from embryokit.classification import GAMLPClassifier

N_SEEDS = 3
N_TEST = 2000


def simulate(n_samples, n_features, seed):
    """Training features and labels, then test features and labels."""
    X, y = make_classification(
        n_samples + N_TEST, n_features, n_informative=8, n_classes=3, random_state=seed
    )
    return X[:n_samples], y[:n_samples], X[n_samples:], y[n_samples:]


class Enough(BaseException):
    """Ends the peer's search, which would swallow an Exception."""


class GeneMLP(ClassifierMixin, BaseEstimator):
    """MLPClassifier with one parameter a gene, as GASearchCV needs."""

    n_trained, most = 0, None

    def __init__(self, depth=1, n1=10, n2=10, n3=10, activation="tanh", solver="adam", stop=False):
        self.depth, self.n1, self.n2, self.n3 = depth, n1, n2, n3
        self.activation, self.solver, self.stop = activation, solver, stop

    def fit(self, X, y):
        if GeneMLP.n_trained == GeneMLP.most:
            raise Enough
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


def fit_peer(X, y, seed, early_stopping, most=None):
    """With ``most``, the search ends in ``Enough`` after exactly that many networks."""
    GeneMLP.n_trained, GeneMLP.most = 0, most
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
        generations=most or 2,
        verbose=False,
    )
    # The peer draws from the global generators.
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    return make_pipeline(MinMaxScaler((-1, 1)), search).fit(X, y), GeneMLP.n_trained


SEARCHES = {
    "embryokit": fit_ours,
    "embryokit, prune=False": partial(fit_ours, prune=False),
    "sklearn-genetic-opt": partial(fit_peer, early_stopping=False),
    "sklearn-genetic-opt, early_stopping=True": partial(fit_peer, early_stopping=True),
}


def main():
    warnings.filterwarnings("ignore", category=ConvergenceWarning)
    for name, fit in SEARCHES.items():
        n_trained, accuracies = 0, []
        for seed in range(N_SEEDS):
            X, y, X_test, y_test = simulate(400, 24, seed)
            model, count = fit(X, y, seed)
            n_trained += count
            accuracies.append(np.mean(model.predict(X_test) == y_test))
        each = np.round(accuracies, 3)
        print(f"{name}: {n_trained} networks, test accuracy {np.mean(accuracies):.3f} {each}")


if __name__ == "__main__":
    main()
