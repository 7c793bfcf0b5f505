"""Moving a bovine grader to a simulated other clinic, with 30 labels.

python -m benchmarks.recalibration [CACHE FOLDER]

The images are dealt into two halves, in several ways. A model learns one half with the median
grades. The other is the new clinic: its optics are altered, and its grades are those of the
strictest rater. Each fifth of it is graded in turn, after learning from 30 of the other images or
from all of them.
"""

import sys
from collections import defaultdict

import cv2
import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.metrics import cohen_kappa_score
from sklearn.model_selection import StratifiedKFold, train_test_split

from embryokit.batch import run_batch
from embryokit.classification import make_recalibrator
from embryokit.datasets import load_bovine
from embryokit.io import read_image
from embryokit.pipelines import make_grader, steps_up_to

from ._data import data_folder

N_LABELS, N_HALVINGS, N_DRAWS = 30, 4, 4


def other_optics(image, rng):
    """Fewer pixels, a softer lens, another tone curve, uneven light and sensor noise."""
    small = cv2.resize(image, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA)
    soft = cv2.GaussianBlur(small / 255, (0, 0), 0.9) ** 1.3
    lit = soft * np.linspace(0.8, 0.95, soft.shape[1]) + 0.05
    return (255 * lit + rng.normal(0, 2, lit.shape)).clip(0, 255).astype(np.uint8)


def poor_optics(image, rng):
    """Out of focus, washed out and noisy, so that much of the texture is lost."""
    soft = cv2.GaussianBlur(image / 255, (0, 0), 2.5) ** 0.6
    return (255 * (0.6 * soft + 0.25) + rng.normal(0, 6, soft.shape)).clip(0, 255).astype(np.uint8)


def measure(files, optics=None):
    rng, features = np.random.default_rng(0), steps_up_to(make_grader(), "features")
    images = [optics(read_image(file), rng) for file in files] if optics else files
    return run_batch(features, images).drop(columns=["file", "status"]).dropna()


def grade_new_clinic(old, X, y, seed):
    """Yield each way's name, and its grades and abstentions for each fifth of the images."""
    rng = np.random.default_rng(seed)
    for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
        models = [
            ("unchanged", old),
            ("trained on all", clone(old).fit(X.iloc[train], y.iloc[train])),
        ]
        for _ in range(N_DRAWS):
            few = rng.choice(train, N_LABELS, replace=False)
            known = X.iloc[few], y.iloc[few]
            models.append((f"recalibrated on {N_LABELS}", make_recalibrator(old).fit(*known)))
            models.append((f"trained on {N_LABELS}", clone(old).fit(*known)))
        for name, model in models:
            declined = pd.notna(model.abstention_reasons(X.iloc[test]))
            guesses = model.choose_grades(model.guess_proba(X.iloc[test]))
            yield name, np.c_[y.iloc[test], guesses, declined]


def report(table, plain, altered):
    strictest = table.filter(like="rater").mean().idxmax()
    print(f"{len(altered)} of {len(table)} altered images measured; grades of {strictest}.")
    found = defaultdict(list)
    for seed in range(N_HALVINGS):
        home, away = train_test_split(plain.index, test_size=0.5, random_state=seed)
        old = make_grader()[-1].fit(plain.loc[home], table["grade"][home])
        away = away.intersection(altered.index)
        for name, rows in grade_new_clinic(old, altered.loc[away], table[strictest][away], seed):
            found[name].append(rows)
    for name, pieces in found.items():
        true, given, declined = np.vstack(pieces).T
        kappa = cohen_kappa_score(true, given, weights="quadratic")
        print(
            f"{name:20} accuracy {np.mean(true == given):.1%}, weighted kappa {kappa:.2f}, "
            f"no grade {declined.mean():.1%}"
        )


def main(cache=None):
    table = load_bovine(data_folder() / "bovine")
    files, measured = list(table["image"]), joblib.Memory(cache, verbose=0).cache(measure)
    plain = measured(files)
    for optics in (other_optics, poor_optics):
        print(f"{optics.__name__}: ", end="")
        report(table, plain, measured(files, optics))


if __name__ == "__main__":
    main(*sys.argv[1:])
