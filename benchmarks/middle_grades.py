"""The two rules by which the default grader turns probabilities into grades.

python -m benchmarks.middle_grades [FOLDER of the 109 human blastocysts] [CACHE FOLDER]

Both rules get the same five folds, in several shuffles. Each part of the human Gardner grades is
scored by itself. The simulated features have a weak signal and few middle grades, as the ICM has
in larger human sets.
"""

import sys

import joblib
import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import GroupKFold

from embryokit.batch import run_batch
from embryokit.datasets import load_bovine, load_human_grades
from embryokit.grades import split_gardner
from embryokit.pipelines import make_grader, steps_up_to

from ._data import data_folder

N_SHUFFLES = 5


def measure(files):
    features = steps_up_to(make_grader(), "features")
    return run_batch(features, files).drop(columns=["file", "status"])


def simulated():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(250, 50))).add_prefix("x")
    quality = X.iloc[:, :5].sum(axis=1) + rng.normal(0, 3, len(X))
    return X, pd.qcut(quality, [0, 0.65, 0.87, 1], list("ABC")).astype(str)


def out_of_fold(rule, X, y, groups, votes, seed):
    given = pd.Series(index=y.index, dtype=object)
    for train, test in GroupKFold(5, shuffle=True, random_state=seed).split(X, y, groups):
        model = make_grader()[-1].set_params(estimator__estimator__rule=rule)
        panel = None if votes is None else votes[train]
        model.fit(X.iloc[train], y.iloc[train], groups=groups[train], votes=panel)
        given.iloc[test] = model.predict(X.iloc[test])
    return given


def scores(true, given):
    scale = pd.Index(sorted(set(true)))
    true, given = scale.get_indexer(true), scale.get_indexer(given)
    is_middle = (true > 0) & (true < len(scale) - 1)
    middle = f"{np.mean((true == given)[is_middle]):.0%}" if is_middle.any() else "none"
    kappa = cohen_kappa_score(true, given, weights="quadratic")
    return f"accuracy {np.mean(true == given):.1%}, weighted kappa {kappa:.3f}, middle {middle}"


def compare(name, X, y, groups=None, votes=None):
    groups = np.arange(len(y)) if groups is None else groups
    for rule in ("most_probable", "thresholds"):
        runs = [out_of_fold(rule, X, y, groups, votes, seed) for seed in range(N_SHUFFLES)]
        true, given = pd.concat([y] * N_SHUFFLES), pd.concat(runs)
        if name == "human":
            for part, values in split_gardner(true).items():
                print(f"{name} {part}, {rule}:", scores(values, split_gardner(given)[part]))
        else:
            print(f"{name}, {rule}:", scores(true, given))


def main(human_folder=None, cache=None):
    measured = joblib.Memory(cache, verbose=0).cache(measure)
    compare("simulated", *simulated())
    bovine = load_bovine(data_folder() / "bovine")
    votes = bovine.filter(like="rater").to_numpy()
    compare("bovine", measured(list(bovine["image"])), bovine["grade"], votes=votes)
    if human_folder:
        human = load_human_grades(human_folder)
        X = measured([specimen.source for specimen in human["specimen"]])
        compare("human", X, human["grade"], human["patient"].to_numpy())


if __name__ == "__main__":
    main(*sys.argv[1:])
