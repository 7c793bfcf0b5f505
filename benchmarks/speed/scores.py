"""Scores and validation.

Masks are those of simulated blastocysts and shifted copies, and times are per pair. Their peers
take both to have one coding, where ours match regions by name. Grades are random, of three classes
and from three raters. Intervals use 1,000 resamples; the peer of `grading_scores` gives one for
accuracy, kappa and AUC, and ours one for each of 23 scores.
"""

import hashlib
import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from scipy.stats import bootstrap, rankdata
from sklearn.calibration import calibration_curve
from sklearn.inspection import permutation_importance
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from statsmodels.stats import inter_rater

from embryokit import evaluation, metrics
from embryokit.classification import OrdinalClassifier
from embryokit.datasets import make_blastocysts
from embryokit.io import match_labels

from ..segmentation_metrics import BOUNDARY_PEERS, shifted
from ._cases import Race, case
from ._inputs import PIXELS, SEED, blastocysts, stored

N_SAMPLES, SAMPLES = (200, 2000, 20000), "200, 2000, 20000"
N_STUDIED, STUDIED = (100, 400, 4000), "100, 400, 4000"
N_IMAGES, IMAGES = (10, 40, 400), "10, 40, 400 of 128 px"


def counted(truth, found):
    n = len(truth[0].names)
    pairs = zip(truth, found, strict=True)
    cells = sum(np.bincount((t.mask * n + f.mask).ravel(), minlength=n * n) for t, f in pairs)
    return cells.reshape(n, n)


def histogram(truth, found):
    n = len(truth[0].names)
    pairs = zip(truth, found, strict=True)
    return sum(cv2.calcHist([t.mask, f.mask], [0, 1], None, [n, n], [0, n] * 2) for t, f in pairs)


def iou(count, truth, found):
    counts = count(truth, found)
    return (counts.diagonal() / (counts.sum(axis=0) + counts.sum(axis=1) - counts.diagonal()))[1:]


COUNTERS = {"`np.bincount`": counted, "`cv2.calcHist`": histogram}
IOU_PEERS = {name: partial(iou, count) for name, count in COUNTERS.items()}
F1_PEERS = {name: peer for name, peer in BOUNDARY_PEERS.items() if name.startswith("OpenCV")}


def masks_case(name, peers):
    def prepare(size):
        truth = [specimen.labels for specimen in blastocysts(size)]
        pair = truth, shifted(truth)
        calls = {label: partial(peer, *pair) for label, peer in peers.items()}
        return Race(partial(getattr(metrics, name), *pair), calls, per=len(truth))

    return case(f"`{name}`", PIXELS, target=None)(prepare)


def with_overlaps(f1, truth, found):
    return f1(truth, found), iou(histogram, truth, found)


pixels = masks_case("pixel_confusion_matrix", COUNTERS)
regions = masks_case("iou_by_region", IOU_PEERS)
mean_iou = masks_case("mean_iou", IOU_PEERS)
boundaries = masks_case("boundary_f1", F1_PEERS)
all_scores = masks_case(
    "segmentation_scores", {name: partial(with_overlaps, f1) for name, f1 in F1_PEERS.items()}
)


def guesses(n):
    """Three raters' grades from 0 to 2, and a model's probabilities."""
    rng = np.random.default_rng(SEED)
    return rng.integers(3, size=(n, 3)), rng.dirichlet([1, 1, 1], n)


def statsmodels_kappa(votes):
    return inter_rater.fleiss_kappa(inter_rater.aggregate_raters(votes)[0])


@case("`fleiss_kappa`", SAMPLES, target=None)
def fleiss(size):
    votes, _ = guesses(N_SAMPLES[size])
    peers = {"statsmodels": partial(statsmodels_kappa, votes)}
    return Race(partial(metrics.fleiss_kappa, votes), peers)


@case("`pairwise_agreement`", SAMPLES, target=None)
def pairwise(size):
    votes, _ = guesses(N_SAMPLES[size])
    peers = {
        "NumPy (full panels only)": lambda: np.mean(votes[:, [0, 0, 1]] == votes[:, [1, 2, 2]])
    }
    return Race(partial(metrics.pairwise_agreement, votes), peers)


@case("`calibration_error`", SAMPLES)
def calibration(size):
    votes, p = guesses(N_SAMPLES[size])

    def peer():
        confidence = p.max(axis=1)
        right, said = calibration_curve(p.argmax(axis=1) == votes[:, 0], confidence, n_bins=10)
        counts = np.bincount((confidence * 10).astype(int))
        return np.average(np.abs(right - said), weights=counts[counts > 0])

    return Race(partial(metrics.calibration_error, votes[:, 0], p), {"`calibration_curve`": peer})


@case("`serious_error_rate`", SAMPLES, target=None)
def serious(size):
    true, called, _ = guesses(N_SAMPLES[size])[0].T
    peers = {"NumPy (numbers only, no checks)": lambda: np.mean(np.abs(true - called) >= 2)}
    return Race(partial(metrics.serious_error_rate, true, called), peers)


def scipy_intervals(statistic, n):
    """Of a statistic that takes the drawn positions, with a row for each resample."""
    options = {"n_resamples": 1000, "batch": 50, "method": "percentile", "vectorized": True}
    return bootstrap([np.arange(n)], lambda drawn, axis: statistic(drawn), **options)


def kappa(one, other, pooled=False):
    rates = [np.array([(side == grade).mean(-1) for grade in range(3)]) for side in (one, other)]
    chance = (np.square(sum(rates) / 2) if pooled else rates[0] * rates[1]).sum(axis=0)
    agreement = (one == other).mean(axis=-1)
    return agreement, (agreement - chance) / (1 - chance)


@case("`grading_scores`", STUDIED)
def grading(size):
    votes, p = guesses(N_STUDIED[size])
    truth, called = votes[:, 0], p.argmax(axis=1)

    def scores(drawn):
        areas = []
        for grade in range(3):
            ranks, is_positive = rankdata(p[drawn, grade], axis=-1), truth[drawn] == grade
            n = is_positive.sum(axis=-1)
            areas.append(((ranks * is_positive).sum(-1) / n - (n + 1) / 2) / (len(truth) - n))
        return np.array([*kappa(truth[drawn], called[drawn]), np.mean(areas, axis=0)])

    peers = {"`scipy.stats.bootstrap`": partial(scipy_intervals, scores, len(truth))}
    return Race(partial(evaluation.grading_scores, truth, p, [0, 1, 2]), peers)


@case("`bootstrap_intervals`, of ten means", SAMPLES, target=None)
def intervals(size):
    n = N_SAMPLES[size]
    values = np.random.default_rng(SEED).random((10, n))

    def means(weights):
        return dict(enumerate(values @ weights.T / n))

    def drawn_means(drawn):
        return np.array([row.take(drawn).mean(axis=-1) for row in values])

    peers = {"`scipy.stats.bootstrap`": partial(scipy_intervals, drawn_means, n)}
    return Race(partial(evaluation.bootstrap_intervals, means, np.arange(n)), peers)


@case("`rater_agreement`", STUDIED)
def raters(size):
    votes, p = guesses(N_STUDIED[size])
    columns = np.c_[p.argmax(axis=1), votes].T

    def scores(drawn):
        grades = columns[:, drawn]
        pairs = zip(*np.triu_indices(4, 1), strict=True)
        return np.concatenate([kappa(grades[i], grades[j], pooled=True) for i, j in pairs])

    peers = {"`scipy.stats.bootstrap`": partial(scipy_intervals, scores, len(votes))}
    return Race(partial(evaluation.rater_agreement, columns[0], votes), peers)


@case("`PatientFolds`", STUDIED, target=None)
def folds(size):
    y = guesses(N_STUDIED[size])[0][:, 0]
    given = y, y, np.arange(len(y)) // 3
    peer = StratifiedGroupKFold(shuffle=True, random_state=0)
    peers = {"`StratifiedGroupKFold` (thin call)": lambda: list(peer.split(*given))}
    return Race(lambda: list(evaluation.PatientFolds().split(*given)), peers)


def as_rows(images):
    return np.stack(list(images)).reshape(len(images), -1).astype(float)


@case("`feature_importance`", f"{STUDIED} × 64")
def importance(size):
    images = np.random.default_rng(SEED).integers(256, size=(N_STUDIED[size], 8, 8), dtype=np.uint8)
    X, y = as_rows(images), images[:, 0, 0] // 86
    pipeline = make_pipeline(FunctionTransformer(as_rows), OrdinalClassifier())
    training = evaluation.train_grader(pipeline, images, y, cv=3)
    folds = training.study.folds
    fitted = [(OrdinalClassifier().fit(X[train], y[train]), test) for train, test in folds]

    def merit(model, X, y):
        return model.predict_proba(X)[np.arange(len(y)), y].mean()

    def peer():
        options = {"scoring": merit, "n_repeats": (5, 2, 1)[size]}  # as many as ours
        return [permutation_importance(m, X[test], y[test], **options) for m, test in fitted]

    peers = {"`permutation_importance` (no intervals)": peer}
    return Race(partial(evaluation.feature_importance, training), peers)


def small_images(size):
    specimens, grades = stored(make_blastocysts)(N_IMAGES[size], size=128, random_state=SEED)
    return [specimen.image for specimen in specimens], grades


def hashed(images):
    return pd.Series([hashlib.sha1(image.tobytes()).digest() for image in images]).duplicated()


@case("`find_duplicates`, per image", IMAGES, target=None)
def duplicates(size):
    images, _ = small_images(size)
    peers = {"SHA-1 (unaltered copies only)": partial(hashed, images)}
    return Race(partial(evaluation.find_duplicates, images), peers, per=len(images))


@case("`audit_labels`, per image", IMAGES, target=None)
def audit(size):
    images, grades = small_images(size)
    folder = tempfile.TemporaryDirectory()
    names = pd.Series([f"{number}.png" for number in range(len(images))], name="image")
    paths, sheet = [Path(folder.name, name) for name in names], Path(folder.name, "labels.csv")
    for path, image in zip(paths, images, strict=True):
        cv2.imwrite(str(path), image)
    names.to_frame().assign(grade=grades).to_csv(sheet, index=False)
    labels, table = match_labels(paths, sheet, "grade"), pd.read_csv(sheet)

    def peer():
        copies = hashed(cv2.imread(str(Path(folder.name, name)), 0) for name in names)
        return copies, table.merge(names, "outer", indicator=True), table["grade"].value_counts()

    peers = {"pandas and SHA-1 (seeks no embryo or altered copy)": peer}
    return Race(partial(evaluation.audit_labels, paths, labels), peers, per=len(paths))
