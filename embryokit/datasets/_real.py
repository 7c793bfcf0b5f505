"""Public sets of real images, read from a folder. Their cards are under ``datasets/``."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd

from .._specimen import Specimen
from .._typing import PathLike
from ..grades import split_gardner
from ..io import list_images, match_labels, read_image, read_mask

_HUMAN_REGIONS = ("background", "te", "icm")
_HUMAN_SHEET = "MasterlistAug30-2017.xlsx"
_NYU_SHEET = "parsed_trajectories_NYU_mouse.csv"
_NYU_COLUMNS = {"video": "embryo", "number_of_cells_corrected": "n_cells"}


def load_bovine(folder: PathLike) -> pd.DataFrame:
    """Return the bovine blastocysts of Rocha et al. (2017), one row each, in the order of capture.

    The columns are ``image`` (a path), ``grade``, ``rater_1`` to ``rater_3`` and ``radius_er``.
    """
    table = pd.read_csv(Path(folder, "labels.csv"))
    return table.assign(image=[Path(folder, "images", name) for name in table["image"]])


def load_human_blastocysts(folder: PathLike) -> pd.DataFrame:
    """Return the human blastocysts of Saeedi et al. (2017) that have both an image and polygons.

    The columns are ``specimen``, with the TE and ICM as its annotation, and ``patient``.
    """
    images = [image for image in list_images(folder) if image.with_suffix(".json").exists()]
    if not images:
        raise ValueError(f"{folder} holds no image with a LabelMe file beside it.")
    # A patient's embryos differ only in a last letter or side.
    patients = [re.sub(r"(?i)([a-z]| left| right)$", "", image.stem) for image in images]
    return pd.DataFrame({"specimen": list(map(_annotated, images)), "patient": patients})


def load_human_grades(folder: PathLike) -> pd.DataFrame:
    """Return the rows of :func:`load_human_blastocysts`, with the set's Gardner grades.

    The further columns are ``grade``, such as ``"4AA"``, and its parts ``expansion``, ``icm``
    and ``te``. They are missing for an image that the sheet does not grade.
    """
    table = load_human_blastocysts(folder)
    images = [specimen.source for specimen in table["specimen"]]
    labels = match_labels(images, Path(folder, _HUMAN_SHEET), "GRADE", id="File Name").table
    return table.assign(grade=labels["grade"], **split_gardner(labels["grade"]))


def load_nyu_mouse(folder: PathLike) -> pd.DataFrame:
    """Return the frames of the NYU mouse time-lapses in a folder, by embryo and in order of time.

    The columns are ``image`` (a path), ``embryo``, ``frame``, ``n_cells`` and ``circles``: an
    array with a row (x, y, radius) for each cell, which is empty after the four-cell stage.
    """
    labels = pd.read_csv(Path(folder, _NYU_SHEET)).rename(columns=_NYU_COLUMNS)
    paths = pd.DataFrame(
        (
            (path, path.relative_to(folder).parts[0], int(path.stem.removeprefix("Frame")))
            for path in Path(folder).glob("E*/**/Frame*.png")
        ),
        columns=["image", "embryo", "frame"],
    )
    table = paths.merge(labels).sort_values(["embryo", "frame"], ignore_index=True)
    # The sheet's x is the row.
    lists = table[["centers_y", "centers_x", "radius"]].fillna("[]").map(json.loads)
    circles = [np.array(row, float).T for row in lists.itertuples(index=False)]
    return table[["image", "embryo", "frame", "n_cells"]].assign(circles=circles)


def load_nantes(folder: PathLike) -> pd.DataFrame:
    """Return the frames of the Nantes time-lapses in a folder, by embryo and in order of time.

    Each embryo has a folder of frames, and ``<embryo>_phases.csv`` beside it. The columns are
    ``image`` (a path), ``embryo``, ``frame`` and ``phase``, such as ``"t4"``, which is missing for
    a frame outside the annotated runs.
    """
    rows = []
    for sheet in sorted(Path(folder).glob("*_phases.csv")):
        embryo = sheet.name.removesuffix("_phases.csv")
        phases = {
            run: phase
            for phase, first, last in pd.read_csv(sheet, header=None).itertuples(index=False)
            for run in range(first, last + 1)
        }
        paths = {int(p.stem.rpartition("RUN")[2]): p for p in list_images(Path(folder, embryo))}
        rows += [(paths[run], embryo, run, phases.get(run)) for run in sorted(paths)]
    return pd.DataFrame(rows, columns=["image", "embryo", "frame", "phase"])


def _annotated(path: Path) -> Specimen:
    # Not the picture in the JSON file, which is blanked outside the TE.
    image = read_image(path)
    annotation = read_mask(path.with_suffix(".json"), _HUMAN_REGIONS, image=image)
    return Specimen(image, annotation=annotation, source=str(path))
