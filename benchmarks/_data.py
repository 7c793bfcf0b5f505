"""Where the real images are."""

import os
from pathlib import Path


def data_folder():
    """The folder of real images."""
    if "EMBRYOKIT_DATA" not in os.environ:
        raise SystemExit("Set EMBRYOKIT_DATA to the folder of real images (see datasets/).")
    return Path(os.environ["EMBRYOKIT_DATA"])
