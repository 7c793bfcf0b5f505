"""The trained models that come with the package: plain arrays, checked before use."""

import hashlib
import io
import json
from importlib import resources
from typing import Any

import numpy as np

from ..fusion import KerasUNetFuser

# Each model's class, and the SHA-256 of its file, which the script that trains it prints.
BUNDLED = {
    "unet-fuser": (
        KerasUNetFuser,
        "27513699b4b7ae379b506c070b8f062ec9a6b8623ab6f02519c75ccd8053c88a",
    ),
}
_FOLDER = resources.files(__package__)


def load_bundled(name: str) -> Any:
    """A new, fitted estimator from the file ``<name>.npz`` of this package."""
    kind, checksum = BUNDLED[name]
    data = (_FOLDER / f"{name}.npz").read_bytes()
    if hashlib.sha256(data).hexdigest() != checksum:
        raise ValueError(f"The bundled model {name!r} fails its checksum. Reinstall embryokit.")
    return unpack_network(kind, data)


def pack_network(model: Any) -> bytes:
    """A fitted deep stage as an .npz file: its ``weights_``, and all else as JSON."""
    state = model.__getstate__()
    weights = state.pop("weights_")
    buffer = io.BytesIO()
    np.savez_compressed(buffer, *weights, state=json.dumps(state))
    return buffer.getvalue()


def unpack_network(kind: type, data: bytes) -> Any:
    """The inverse of :func:`pack_network`."""
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        state = json.loads(arrays["state"].item())
        state["weights_"] = [arrays[f"arr_{index}"] for index in range(len(arrays) - 1)]
    model = kind()
    model.__setstate__(state)
    # JSON has no tuples.
    model.filters_ = tuple(model.filters_)
    return model
