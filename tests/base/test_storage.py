import pickle
from typing import ClassVar

from sklearn.base import BaseEstimator, clone

from embryokit import _storage


class Parent(_storage.VersionedMixin, BaseEstimator):
    _added_in_format: ClassVar = {2: {"stage": False, "seen_": []}}


class Child(Parent):
    _added_in_format: ClassVar = {1: {"size": 0}, 2: {"best": None}}

    def __init__(self, size=3, stage=True, best=1, colour="red"):
        self.size, self.stage, self.best, self.colour = size, stage, best, colour


def opened(monkeypatch, **state):
    old = Child.__new__(Child)
    vars(old).update(state)
    with monkeypatch.context() as patch:
        patch.setattr(_storage, "FORMAT_VERSION", 1)
        stored = pickle.dumps(old)
    return pickle.loads(stored)


def test_an_old_model_gets_the_declared_values_and_else_the_defaults(monkeypatch):
    model = opened(monkeypatch, best=7)
    assert clone(model).get_params() == {"size": 3, "stage": False, "best": 7, "colour": "red"}
    assert repr(model) == "Child(best=7, stage=False)"
    assert model.seen_ == [] and model.seen_ is not opened(monkeypatch).seen_


def test_a_model_of_this_format_is_not_migrated():
    assert vars(pickle.loads(pickle.dumps(Child()))) == vars(Child())
