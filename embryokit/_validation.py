"""Parameter checks. For numeric ranges use ``sklearn.utils.check_scalar``."""

from collections.abc import Collection


def check_option(value: object, name: str, options: Collection[object]) -> None:
    """Raise unless ``value`` is one of ``options``."""
    if value not in list(options):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")
