"""Pickling classes and functions under their public paths, so that their files can move."""

import copyreg
import sys
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar

Class = TypeVar("Class", bound=type)

# Format 1 named a function by its file. These files are gone, and their package stands in.
_FORMER_MODULES = {
    "evaluation": "_agreement _bootstrap _scores _survey",
    "features": "_cooccurrence _haralick",
    "io": "_annotated _export _index _mask _mask_names _mask_pictures _matching _output _sheet",
    "report": "_explain _meanings _ranking",
    "segmentation": "_fitting",
}


def public(package: str) -> Callable[[Class], Class]:
    """Make a class's instances pickle under ``package``, which exports the class.

    Setting ``__module__`` would do that too, but hide the class's source from ``inspect``.
    """

    def register(cls: Any) -> Any:
        # Stored models call this by name, and then load their state into what it returns.
        def from_pickle(*arguments: Any) -> Any:
            return cls.__new__(cls, *arguments)

        def reduce(instance: Any) -> tuple:
            _, (_, *arguments), *state = instance.__reduce_ex__(2)
            return from_pickle, tuple(arguments), *state

        from_pickle.__module__, from_pickle.__qualname__ = package, f"{cls.__name__}.from_pickle"
        cls.from_pickle = staticmethod(from_pickle)
        copyreg.pickle(cls, reduce)
        return cls

    return register


class TopPackage(ModuleType):
    """The type of ``embryokit``, which Python hands each subpackage once that is imported."""

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if isinstance(value, ModuleType) and not name.startswith("_"):
            _publish_functions(value)
            for former in _FORMER_MODULES.get(name, "").split():
                sys.modules[f"{value.__name__}.{former}"] = value

    def __reduce__(self) -> tuple:
        # joblib's workers are sent the modules that a function uses, and know only plain ones.
        return import_module, (self.__name__,)


def _publish_functions(package: ModuleType) -> None:
    """Give the functions that a package exports its name as their module, lazy ones on loading."""

    def publish(value: Any) -> Any:
        is_function = hasattr(value, "__qualname__") and not isinstance(value, type)
        if is_function and value.__module__.startswith("embryokit") and "._" in value.__module__:
            value.__module__ = package.__name__
        return value

    members = vars(package)
    for name in members.keys() & members.get("__all__", ()):
        publish(members[name])
    if load := members.get("__getattr__"):
        members["__getattr__"] = lambda name: publish(load(name))
