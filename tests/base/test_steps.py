from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from embryokit._steps import estimators_in, named_steps_of, parts_of, steps_of


def test_steps_come_flat_and_in_order():
    scaler, last = StandardScaler().fit([[0], [1]]), LogisticRegression()
    frozen = FrozenEstimator(scaler)
    model = Pipeline([("a", frozen), ("b", "passthrough"), ("c", Pipeline([("d", last)]))])
    assert named_steps_of(model) == [("a", frozen), ("c_d", last)]
    assert steps_of(model) == [scaler, last]
    assert parts_of(FeatureUnion([("a", scaler), ("b", "drop")])) == {"a": scaler}
    assert estimators_in(model, skip=FrozenEstimator) == [model, model[-1], last]


def test_fitted_copies_are_found_past_a_lambda():
    steps = [("same", FunctionTransformer(lambda X: X)), ("last", LogisticRegression())]
    model = CalibratedClassifierCV(Pipeline(steps), cv=2).fit([[0], [1], [2], [3]], [0, 1, 0, 1])
    assert sum(hasattr(inner, "coef_") for inner in estimators_in(model)) == 2
