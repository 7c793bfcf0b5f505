"""Public sets of real images, read from a folder. Their cards are under ``datasets/``."""

import re
from pathlib import Path

import pandas as pd

from .._specimen import Specimen
from .._typing import PathLike
from ..grades import split_gardner
from ..io import list_images, match_labels, read_image, read_mask

_HUMAN_REGIONS = ("background", "te", "icm")
_HUMAN_SHEET = "MasterlistAug30-2017.xlsx"


def load_bovine(folder: PathLike) -> pd.DataFrame:
    """The bovine blastocysts of Rocha et al. (2017), one row each, in the order of capture.

    The columns are ``image`` (a path), ``grade``, ``rater_1`` to ``rater_3`` and ``radius_er``.
    """
    table = pd.read_csv(Path(folder, "labels.csv"))
    return table.assign(image=[Path(folder, "images", name) for name in table["image"]])


def load_human_blastocysts(folder: PathLike) -> pd.DataFrame:
    """The human blastocysts of Saeedi et al. (2017) that have both an image and polygons.

    The columns are ``specimen``, with the TE and ICM as its annotation, and ``patient``.
    """
    images = [image for image in list_images(folder) if image.with_suffix(".json").exists()]
    if not images:
        raise ValueError(f"{folder} holds no image with a LabelMe file beside it.")
    # A patient's embryos differ only in a last letter or side.
    patients = [re.sub(r"(?i)([a-z]| left| right)$", "", image.stem) for image in images]
    return pd.DataFrame({"specimen": list(map(_annotated, images)), "patient": patients})


def load_human_grades(folder: PathLike) -> pd.DataFrame:
    """The rows of :func:`load_human_blastocysts`, with the Gardner grades of the set's sheet.

    The further columns are ``grade``, such as ``"4AA"``, and its parts ``expansion``, ``icm``
    and ``te``. They are missing for an image that the sheet does not grade.
    """
    table = load_human_blastocysts(folder)
    images = [specimen.source for specimen in table["specimen"]]
    labels = match_labels(images, Path(folder, _HUMAN_SHEET), "GRADE", id="File Name").table
    return table.assign(grade=labels["grade"], **split_gardner(labels["grade"]))


def _annotated(path: Path) -> Specimen:
    # Not the picture in the JSON file, which is blanked outside the TE.
    image = read_image(path)
    annotation = read_mask(path.with_suffix(".json"), _HUMAN_REGIONS, image=image)
    return Specimen(image, annotation=annotation, source=str(path))
