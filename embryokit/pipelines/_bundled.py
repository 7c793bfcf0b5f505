"""The trained models that come with the package: plain arrays, checked before use."""

import hashlib
from importlib import resources
from typing import Any

from ._grader import make_grader
from ._packing import unpack_model

# The SHA-256 of each model's file, which the script that trains it prints.
BUNDLED = {
    "bovine-iets": "f5be1437c0f9858028f3a7a8f638559bf803bd15d96c0ef4234138223a718af2",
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
