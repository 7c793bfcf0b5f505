"""Checks of parameters and extras. For numeric ranges use ``sklearn.utils.check_scalar``."""

import importlib
from collections.abc import Collection
from typing import Any


def check_option(value: object, name: str, options: Collection[object]) -> None:
    """Raise unless ``value`` is one of ``options``."""
    if value not in list(options):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")


def import_extra(module: str, extra: str = "deep") -> Any:
    """A module of an optional extra, or an error that says how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f'This needs {module} ({error}). In a clone of embryokit, run: pip install ".[{extra}]"'
        ) from error
