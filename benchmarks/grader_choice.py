"""Bovine accuracy when the grader's features and classifier are chosen inside each fold.

make_grader's own were chosen with all the images in view. Here no test image has a part in that.
"""

from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from embryokit.classification import OrdinalClassifier
from embryokit.datasets import load_bovine
from embryokit.pipelines import make_grader

from ._data import data_folder
from .grading import measured

COLUMNS = ("^morphology", "^morphology_dark", "^morphology_(?!dark)", "^morphology_(?!ring|zona)")
CLASSIFIERS = [OrdinalClassifier(), *(LogisticRegression(C=c) for c in (0.003, 0.03)), SVC()]


def main():
    table = load_bovine(data_folder() / "bovine")
    X = measured(make_grader(), table["image"])
    columns = [
        make_column_transformer((StandardScaler(), make_column_selector(c))) for c in COLUMNS
    ]
    grid = {"columns": columns, "classifier": CLASSIFIERS}
    steps = [(name, candidates[0]) for name, candidates in grid.items()]
    search = GridSearchCV(Pipeline(steps), grid, cv=KFold(3))
    shuffles = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
    for title, folds in (("shuffled", shuffles), ("blocked", KFold(5))):
        scores = cross_val_score(search, X, table["grade"], cv=folds)
        each = ", ".join(f"{score:.1%}" for score in scores.reshape(-1, 5).mean(axis=1))
        print(f"{title}: {scores.mean():.1%} ({each})")


if __name__ == "__main__":
    main()
