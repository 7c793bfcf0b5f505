"""The public names that must be timed."""

import inspect
from importlib import import_module

from sklearn.base import BaseEstimator

from embryokit.cli._parser import build_parser

STAGES = ("preprocessing", "fusion", "segmentation", "features", "selection", "classification")
BASES = {"Fuser", "KerasSegmenter"}


def untimed(timed):
    """The estimators, metrics, readers and commands that are not among the ``timed`` names."""
    estimators = {
        name
        for package in STAGES
        for name, value in _public(package)
        if inspect.isclass(value) and issubclass(value, BaseEstimator)
    }
    metrics = {name for name, value in _public("metrics") if inspect.isfunction(value)}
    readers = {name for name, _ in _public("io") if name.startswith(("read_", "decode_", "index_"))}
    (commands,) = (action.choices for action in build_parser()._actions if action.choices)
    required = (estimators - BASES) | metrics | readers | {f"embryokit {c}" for c in commands}
    return sorted(required - timed)


def _public(package):
    module = import_module(f"embryokit.{package}")
    return [(name, getattr(module, name)) for name in module.__all__]
