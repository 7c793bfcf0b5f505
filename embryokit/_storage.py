"""What keeps a stored model readable by later releases."""

import sys
from typing import Any

FORMAT_VERSION = 1


class NewerFormatError(ValueError):
    """A model was stored by a later release, in a way that this one cannot read."""


def publish(package: str) -> None:
    """Make pickles name the classes in ``package.__all__`` by that public path."""
    module = sys.modules[package]
    for name in module.__all__:
        member = getattr(module, name)
        if isinstance(member, type):
            member.__module__ = package


class VersionedMixin:
    """Stamps an estimator's pickled state with the storage format. List it first."""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_format_version")
        if version > FORMAT_VERSION:
            raise NewerFormatError(
                f"This {type(self).__name__} was stored in format {version}, and this embryokit "
                f"reads formats up to {FORMAT_VERSION}. Upgrade embryokit."
            )
        vars(self).update(state)
