"""Bovine accuracy when the grader's features and classifier are chosen inside each fold.

make_grader's own were chosen with all the images in view. Here no test image has a part in that.
"""

from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

from embryokit.batch import run_batch
from embryokit.datasets import load_bovine
from embryokit.pipelines import make_grader

from .timing import data_folder

COLUMNS = (".", "^intensity", "^(?!glcm)", "^(?!haar)", "^(?!geometry)", "^(?!.*_zona_)")
CLASSIFIERS = [
    *(LogisticRegression(C=c, max_iter=1000) for c in (0.01, 0.03, 0.1)),
    LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5),
    CalibratedClassifierCV(SVC(), ensemble=False),
]


def main():
    table, grader = load_bovine(data_folder() / "bovine"), make_grader()
    n_fixed = list(grader.named_steps).index("features") + 1
    X = run_batch(grader[:n_fixed], table["image"], n_jobs=-1).drop(columns=["file", "status"])
    grid = {
        "columns": [
            make_column_transformer(("passthrough", make_column_selector(c))) for c in COLUMNS
        ],
        "ranker": [grader["ranker"], "passthrough"],
        "classifier": CLASSIFIERS,
    }
    search = GridSearchCV(Pipeline([("columns", None), *grader.steps[n_fixed:]]), grid, cv=KFold(4))
    shuffles = RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0)
    for title, folds in (("shuffled", shuffles), ("blocked", KFold(5))):
        scores = cross_val_score(search, X, table["grade"], cv=folds, n_jobs=-1)
        each = ", ".join(f"{score:.1%}" for score in scores.reshape(-1, 5).mean(axis=1))
        print(f"{title}: {scores.mean():.1%} ({each})")


if __name__ == "__main__":
    main()
