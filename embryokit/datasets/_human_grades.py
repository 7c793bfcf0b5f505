"""The Gardner grades of the human blastocysts. Their card is ``datasets/human-blastocysts.md``."""

import os
from pathlib import Path

import pandas as pd

from ..grades import split_gardner
from ..io import match_labels
from ._real import load_human_blastocysts

_SHEET = "MasterlistAug30-2017.xlsx"


def load_human_grades(folder: str | os.PathLike[str]) -> pd.DataFrame:
    """The rows of :func:`load_human_blastocysts`, with the Gardner grades of the set's sheet.

    The further columns are ``grade``, such as ``"4AA"``, and its parts ``expansion``, ``icm``
    and ``te``. They are missing for an image that the sheet does not grade.
    """
    table = load_human_blastocysts(folder)
    images = [specimen.source for specimen in table["specimen"]]
    grades = match_labels(images, Path(folder, _SHEET), "GRADE", id="File Name").table["grade"]
    return table.assign(grade=grades, **split_gardner(grades))
