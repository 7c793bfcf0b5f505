"""The trained models that come with the package: plain arrays, checked before use."""

import hashlib
from importlib import resources
from typing import Any

from ._graders import make_grader
from ._packing import pack_model as pack_network  # noqa: F401
from ._packing import unpack_model

# The SHA-256 of each model's file, which the script that trains it prints.
BUNDLED = {
    "bovine-iets": "f2ac57306fe4a12dff4abc97d076d4b5e7a470855da7f0e08dad3bcf6da0bbe5",
    "unet-fuser": "62f0dc1f71f335822cc732f275b9d4e7928fb4634f829da0e6bc8884e00dc20e",
}
_FOLDER = resources.files(__package__)


def load_bundled(name: str) -> Any:
    """A new, fitted estimator from the file ``<name>.npz`` of this package."""
    data = (_FOLDER / f"{name}.npz").read_bytes()
    if hashlib.sha256(data).hexdigest() != BUNDLED[name]:
        raise ValueError(f"The bundled model {name!r} fails its checksum. Reinstall embryokit.")
    model = unpack_model(data)
    # Only the last step of a grader learns, so only that is stored.
    return make_grader().set_params(classifier=model) if name == "bovine-iets" else model
