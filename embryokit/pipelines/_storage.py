"""Saving and opening models."""

import errno
import io
import os
from typing import Any

import joblib

from ..io import write_bytes
from ._bundled import BUNDLED, load_bundled


def save_model(model: Any, path: str | os.PathLike[str]) -> None:
    """As ``joblib.dump``, but the file appears only once it is complete."""
    buffer = io.BytesIO()
    joblib.dump(model, buffer)
    write_bytes(path, buffer.getvalue())


def load_model(name_or_file: str | os.PathLike[str]) -> Any:
    """Open a bundled model, or one that ``embryokit train`` or ``joblib.dump`` stored.

    Opening a joblib file runs the code in it, so open only files that you trust.

    Parameters
    ----------
    name_or_file : "bovine-iets", "unet-fuser" or path
        A file that has a bundled model's name is given as a ``Path``, or as ``"./unet-fuser"``.

    Examples
    --------
    >>> load_model("bovine-iets").classes_.tolist()
    [1, 2, 3]
    """
    if isinstance(name_or_file, str) and name_or_file in BUNDLED:
        return load_bundled(name_or_file)
    if not os.path.exists(name_or_file):
        message = f"No such file, and no such bundled model (there are: {', '.join(BUNDLED)})"
        raise FileNotFoundError(errno.ENOENT, message, os.fspath(name_or_file))
    with open(name_or_file, "rb") as file:
        try:
            model = joblib.load(file)
        # Unpickling bytes that are no pickle can raise anything.
        except Exception as error:
            raise ValueError(f"{name_or_file} cannot be opened as a model: {error!r}") from error
    if not hasattr(model, "fit"):
        raise ValueError(f"{name_or_file} holds a {type(model).__name__}, not a model.")
    return model
