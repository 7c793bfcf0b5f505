"""Fitted estimators as plain arrays and JSON, which no version of any library can outdate."""

import io
import json
from importlib import import_module
from typing import Any

import numpy as np

from .._storage import VersionedMixin


def pack_model(model: VersionedMixin) -> bytes:
    """Return one of this package's estimators, with those inside it, as an .npz file."""
    arrays: list[np.ndarray] = []
    state = json.dumps(_encode(model, arrays))
    buffer = io.BytesIO()
    np.savez_compressed(buffer, *arrays, state=state)
    return buffer.getvalue()


def unpack_model(data: bytes) -> Any:
    """Open what :func:`pack_model` returned."""
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        return _decode(json.loads(arrays["state"].item()), arrays)


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    match value:
        case None | bool() | int() | float() | str():
            return value
        case list():
            return [_encode(item, arrays) for item in value]
        case tuple():
            return {"tuple": _encode(list(value), arrays)}
        case dict():
            return {"dict": _encode([list(pair) for pair in value.items()], arrays)}
        case np.ndarray() if value.dtype == object:
            return {"objects": _encode(value.tolist(), arrays)}
        case np.ndarray():
            arrays.append(value)
            return {"array": f"arr_{len(arrays) - 1}"}
        case VersionedMixin():
            name = [type(value).__module__.split(".")[1], type(value).__name__]
            return {"estimator": [*name, _encode(value.__getstate__(), arrays)]}
    raise TypeError(f"A bundled model cannot hold a {type(value).__name__}.")


def _decode(value: Any, arrays: Any) -> Any:
    match value:
        case list():
            return [_decode(item, arrays) for item in value]
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
        case {"dict": pairs}:
            return dict(_decode(pairs, arrays))
        case {"objects": items}:
            return np.array(_decode(items, arrays), dtype=object)
        case {"array": key}:
            return arrays[key]
        case {"estimator": [package, name, state]}:
            model = getattr(import_module(f"embryokit.{package}"), name)()
            model.__setstate__(_decode(state, arrays))
            return model
    return value
