"""What keeps a stored model readable by later releases."""

import sys
from typing import Any

FORMAT_VERSION = 1


class NewerFormatError(ValueError):
    """A model was stored by a later release, in a way that this one cannot read."""


class VersionedMixin:
    """Makes an estimator's pickle name its public path and the storage format. List it first."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        package = cls.__module__.rpartition(".")[0]
        public = getattr(sys.modules.get(package), "__all__", ())
        if package.startswith("embryokit.") and cls.__name__ in public:
            cls.__module__ = package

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
