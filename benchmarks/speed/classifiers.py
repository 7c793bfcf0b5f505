"""Feature selection and classifiers.

Tables are simulated, as rows × columns. Both genetic searches train 92 networks on each of two
tables, with the same depths, widths and transfer functions and their own solvers. Ours stops
networks that lag behind; the peer's stop early too and use one thread, as is fastest for it.
`python -m benchmarks.ga` compares their accuracy. The peers of the classifiers that tune themselves
tune and calibrate on as many folds and settings. The abstaining estimators and their peer are
timed without a model inside.
"""

import warnings
from contextlib import suppress
from functools import partial

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.covariance import ShrunkCovariance
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifierCV, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC

from embryokit._jobs import libraries_on_one_thread
from embryokit.classification import (
    AbstainingClassifier,
    AbstainingRegressor,
    GAMLPClassifier,
    GardnerClassifier,
    GradeClassifier,
    OrdinalClassifier,
    RecalibratedClassifier,
    RecalibratedRegressor,
    ScoreRegressor,
    TunedSVMClassifier,
)
from embryokit.selection import VIFSelector

from ..ga import Enough, fit_ours, fit_peer, simulate
from ..vif import collinear_features, statsmodels_loop
from ._cases import LARGE, USUAL, Race, case
from ._inputs import SEED

warnings.filterwarnings("ignore", "The design matrix is poorly conditioned")
warnings.filterwarnings("ignore", module="deap")
warnings.filterwarnings("ignore", category=ConvergenceWarning)

ROWS = (100, 400, 4000)
NARROW, WIDE = "100, 400, 4000 × 24", "100, 400, 4000 × 300"
SVM_ROWS, OOCYTES = (50, 200, 2000), "50, 200, 2000 × 24"


def graded(size, n_scales=1):
    """300 features, and grades from 1 to 3 on each scale."""
    rng = np.random.default_rng(SEED)
    hidden = rng.normal(size=(ROWS[size], 20))
    X = hidden @ rng.normal(size=(20, 300)) + 4 * rng.normal(size=(ROWS[size], 300))
    seen = hidden[:, :n_scales] + 0.5 * rng.normal(size=(ROWS[size], n_scales))
    return X, 1 + np.digitize(seen, [-0.5, 0.5]).squeeze()


def either_way(peers):
    """On so few cores, BLAS's threads slow some of scikit-learn's fits."""
    limited = {f"{name}, one thread": libraries_on_one_thread()(f) for name, f in peers.items()}
    return peers | limited


def fitting(ours, peers, X, y, peer_y=None):
    peer_y = y if peer_y is None else peer_y
    calls = {name: partial(peer.fit, X, peer_y) for name, peer in peers.items()}
    return Race(partial(ours.fit, X, y), either_way(calls))


def predicting(ours, peers, X, y, peer_y=None):
    """The models are fitted on at most 400 rows, so that they are alike at the larger sizes."""
    ours.fit(X[:400], y[:400])
    for peer in peers.values():
        peer.fit(X[:400], (y if peer_y is None else peer_y)[:400])
    calls = {name: partial(peer.predict_proba, X) for name, peer in peers.items()}
    return Race(partial(ours.predict_proba, X), calls)


def logistic():
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))


@case("`VIFSelector`", "482 × 36", target=300, sizes=(USUAL,))
def vif(size):
    X = collinear_features(482, 36, SEED)
    return Race(lambda: VIFSelector().fit(X), {"statsmodels loop": lambda: statsmodels_loop(X)})


def numpy_vif(X):
    correlation, kept = np.corrcoef(X.T), list(range(X.shape[1]))
    while (factors := np.linalg.inv(correlation[np.ix_(kept, kept)]).diagonal()).max() > 10:
        del kept[factors.argmax()]
    return kept


@case("`VIFSelector`", "100 × 12, 482 × 36, 2000 × 200", target=None, covers=("eliminate_by_vif",))
def wide_vif(size):
    X = collinear_features(*((100, 12), (482, 36), (2000, 200))[size], SEED)
    peers = {"NumPy inverses (no checks; fails on exact collinearity)": lambda: numpy_vif(X)}
    return Race(lambda: VIFSelector().fit(X), peers)


@case("`GAMLPClassifier`, per network", "400 × 24", target=10, sizes=(USUAL,), warm_up=False)
def networks(size):
    tables = [(*simulate(400, 24, seed)[:2], seed) for seed in (SEED, SEED + 1)]
    _, count = fit_ours(*tables[0])

    @libraries_on_one_thread()
    def peer():
        for table in tables:
            with suppress(Enough):
                fit_peer(*table, early_stopping=True, most=count)

    peers = {"sklearn-genetic-opt, `MLPClassifier`": peer}
    return Race(lambda: [fit_ours(*table) for table in tables], peers, per=count * len(tables))


def default_search(n_rows, n_columns, **options):
    X, y, *_ = simulate(n_rows, n_columns, SEED)
    GAMLPClassifier(n_generations=1, max_epochs=1, **options).fit(X[:100], y[:100])  # warms up
    return partial(GAMLPClassifier(random_state=SEED, **options).fit, X, y)


@case(
    "`GAMLPClassifier`, default fit",
    "400, 4000 × 24",
    limit=20,
    sizes=(USUAL, LARGE),
    warm_up=False,
)
def search(size):
    return Race(default_search(ROWS[size], 24))


@case("`GAMLPClassifier`, default fit", "2000 × 200", sizes=(LARGE,), warm_up=False)
def wide_search(size):
    return Race(default_search(2000, 200))


@case("`GAMLPClassifier`, two jobs", "400 × 24", target=1.7, sizes=(USUAL,), warm_up=False)
def search_on_two(size):
    peers = {"one job (workers already started)": default_search(400, 24)}
    return Race(default_search(400, 24, n_jobs=2), peers)


@case("`GAMLPClassifier`, predict", NARROW, target=None)
def search_predict(size):
    ours = GAMLPClassifier(population_size=3, n_generations=1, n_layers=(2, 2), n_neurons=(64, 64))
    peers = {"`MLPClassifier` (one network, not three)": MLPClassifier((64, 64), max_iter=5)}
    X, y, *_ = simulate(ROWS[size], 24, SEED)
    return predicting(ours.set_params(random_state=SEED), peers, X, y)


def calibrated_ridge():
    ridge = make_pipeline(StandardScaler(), RidgeClassifierCV(np.geomspace(1e-1, 1e4, 21)))
    return {"calibrated `RidgeClassifierCV`": CalibratedClassifierCV(ridge, cv=10, ensemble=False)}


@case("`OrdinalClassifier`, fit", WIDE)
def ordinal(size):
    return fitting(OrdinalClassifier(), calibrated_ridge(), *graded(size))


@case("`OrdinalClassifier`, predict", WIDE)
def ordinal_predict(size):
    peers = calibrated_ridge() | {"scaler and `LogisticRegression`": logistic()}
    return predicting(OrdinalClassifier(), peers, *graded(size))


@case("`ScoreRegressor`, fit", WIDE, target=None)
def regressor(size):
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.geomspace(1e-1, 1e4, 21)))
    peers = {"`RidgeCV` (leaves one row out, not groups)": ridge}
    return fitting(ScoreRegressor(), peers, *graded(size))


@case("`RecalibratedClassifier`, fit", WIDE, target=None)
def recalibrated(size):
    X, y = graded(size)
    old = FrozenEstimator(OrdinalClassifier().fit(X[:400], y[:400]))
    peers = {"`CalibratedClassifierCV`": CalibratedClassifierCV(old)}
    return fitting(RecalibratedClassifier(old), peers, X, y)


@case("`RecalibratedRegressor`, fit", WIDE, target=None)
def recalibrated_regressor(size):
    X, y = graded(size)
    old = FrozenEstimator(ScoreRegressor().fit(X[:400], y[:400]))
    peers = {"`LinearRegression`": lambda: LinearRegression().fit(old.predict(X)[:, None], y)}
    return Race(partial(RecalibratedRegressor(old).fit, X, y), peers)


def grade_race(race, size):
    return race(GradeClassifier(), {"its own estimator (thin call)": logistic()}, *graded(size))


def gardner_race(race, size):
    X, parts = graded(size, 3)
    y = np.array([f"{stage + 2}{'-ABC'[icm]}{'-ABC'[te]}" for stage, icm, te in parts])
    peers = {"`MultiOutputClassifier` (reads no grades)": MultiOutputClassifier(logistic())}
    return race(GardnerClassifier(), peers, X, y, parts)


grade = case("`GradeClassifier`, fit", WIDE, target=None)(partial(grade_race, fitting))
grade_predict = case("`GradeClassifier`, predict", WIDE, target=None)(
    partial(grade_race, predicting)
)
gardner = case("`GardnerClassifier`, fit", WIDE, target=None)(partial(gardner_race, fitting))
gardner_predict = case("`GardnerClassifier`, predict", WIDE, target=None)(
    partial(gardner_race, predicting)
)


def mahalanobis(X):
    """The distance from these rows, as a function."""
    scaler = StandardScaler().fit(X)
    covariance = ShrunkCovariance(shrinkage=0.85).fit(scaler.transform(X))
    return lambda new: covariance.mahalanobis(scaler.transform(new))


def novelty_detector(X):
    held_out = [mahalanobis(X[train])(X[test]) for train, test in KFold(5).split(X)]
    distance, limit = mahalanobis(X), np.quantile(np.concatenate(held_out), 0.98)
    return lambda new: distance(new) > limit


def abstaining_race(ours, size):
    X, y = graded(size)
    peers = either_way({"`ShrunkCovariance`": partial(novelty_detector, X)})
    return Race(partial(ours.fit, X, y), peers)


abstaining = case("`AbstainingClassifier`, fit", WIDE, target=None)(
    partial(abstaining_race, AbstainingClassifier(DummyClassifier()))
)
abstaining_regressor = case("`AbstainingRegressor`, fit", WIDE, target=None)(
    partial(abstaining_race, AbstainingRegressor(DummyRegressor()))
)


@case("`AbstainingClassifier`, reasons", WIDE)
def reasons(size):
    X, y = graded(size)
    ours = AbstainingClassifier(DummyClassifier()).fit(X[:400], y[:400]).abstention_reasons
    return Race(partial(ours, X), {"`ShrunkCovariance`": partial(novelty_detector(X[:400]), X)})


def oocytes(size):
    X, y = make_classification(SVM_ROWS[size], 24, n_informative=8, random_state=SEED)
    return scale(X), y


def calibrated_svm(**parameters):
    return CalibratedClassifierCV(SVC(**parameters), ensemble=False)


@case("`TunedSVMClassifier`, fit", OOCYTES, target=None)
def svm(size):
    (X, y), ours = oocytes(size), TunedSVMClassifier()

    def peer():
        search = GridSearchCV(SVC(), {"C": ours.Cs, "gamma": ours.gammas}, refit=False).fit(X, y)
        return calibrated_svm(**search.best_params_).fit(X, y)

    return Race(
        partial(ours.fit, X, y), {"`GridSearchCV`, `CalibratedClassifierCV` (thin call)": peer}
    )


@case("`TunedSVMClassifier`, two jobs", "2000 × 24", target=None, sizes=(LARGE,), warm_up=False)
def svm_on_two(size):
    one, two = (partial(TunedSVMClassifier(n_jobs=n).fit, *oocytes(size)) for n in (1, 2))
    return Race(two, {"one core": libraries_on_one_thread()(one)})


@case("`TunedSVMClassifier`, predict", OOCYTES, target=None)
def svm_predict(size):
    peers = {"calibrated `SVC` (thin call)": calibrated_svm(C=1, gamma=0.01)}
    return predicting(TunedSVMClassifier([1], [0.01]), peers, *oocytes(size))
