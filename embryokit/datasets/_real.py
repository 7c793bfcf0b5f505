"""Public sets of real images, read from a folder. Their cards are under ``datasets/``."""

import os
import re
from pathlib import Path

import pandas as pd

from .._specimen import Specimen
from ..io import list_images, read_image, read_mask

_HUMAN_REGIONS = ("background", "te", "icm")


def load_bovine(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """The bovine blastocysts of Rocha et al. (2017), one row each, in the order of capture.

    The columns are ``image`` (a path), ``grade``, ``rater_1`` to ``rater_3`` and ``radius_er``.
    """
    table = pd.read_csv(Path(folder, "labels.csv"))
    return table.assign(image=[Path(folder, "images", name) for name in table["image"]])


def load_human_blastocysts(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """The human blastocysts of Saeedi et al. (2017) that have both an image and polygons.

    The columns are ``specimen``, with the TE and ICM as its annotation, and ``patient``.
    """
    images = [image for image in list_images(folder) if image.with_suffix(".json").exists()]
    if not images:
        raise ValueError(f"{folder} holds no image with a LabelMe file beside it.")
    # A patient's embryos differ only in a last letter or side.
    patients = [re.sub(r"(?i)([a-z]| left| right)$", "", image.stem) for image in images]
    return pd.DataFrame({"specimen": list(map(_annotated, images)), "patient": patients})


def _annotated(path: Path) -> Specimen:
    # Not the picture in the JSON file, which is blanked outside the TE.
    image = read_image(path)
    annotation = read_mask(path.with_suffix(".json"), _HUMAN_REGIONS, image=image)
    return Specimen(image, annotation=annotation, source=str(path))
