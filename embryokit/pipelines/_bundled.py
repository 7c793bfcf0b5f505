"""The trained models that come with the package: plain arrays, checked before use."""

import hashlib
from importlib import resources
from typing import Any

from ._grader import make_grader
from ._packing import unpack_model

# The SHA-256 of each model's file, which the script that trains it prints.
BUNDLED = {
    "bovine-iets": "94924c270c979468a5ecbaf2d8aec9e711b3b271bdb94fae6ec731dd41625144",
    "unet-fuser": "62f0dc1f71f335822cc732f275b9d4e7928fb4634f829da0e6bc8884e00dc20e",
}
_FOLDER = resources.files(__package__)


def load_bundled(name: str) -> Any:
    """Return a new, fitted estimator from the file ``<name>.npz`` of this package."""
    data = (_FOLDER / f"{name}.npz").read_bytes()
    if hashlib.sha256(data).hexdigest() != BUNDLED[name]:
        raise ValueError(f"The bundled model {name!r} fails its checksum. Reinstall embryokit.")
    model = unpack_model(data)
    if name == "bovine-iets":
        # Only the last step of a grader learns, so only that is stored.
        card = vars(model).pop("embryokit_card")
        model = make_grader().set_params(classifier=model)
        model.embryokit_best, model.embryokit_target, model.embryokit_card = 1, card["target"], card
    return model
