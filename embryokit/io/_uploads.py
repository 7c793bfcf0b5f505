"""To be deleted: the page's view of :func:`find_samples`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from . import _samples
from ._files import counts_as_image
from ._sources import Stack, Upload, file_of
from ._stack import read_image, read_stack

refused = Stack.refused


@dataclass(frozen=True)
class UploadedSample:
    row: dict[str, Any]

    @property
    def files(self) -> list[Any]:
        image = self.row["image"]
        return list(map(file_of, getattr(image, "sources", [image])))

    def read(self) -> np.ndarray:
        image = self.row["image"]
        return read_stack(image) if isinstance(image, Stack) else read_image(image)


def is_uploaded_image(upload: Upload) -> bool:
    return not upload.name.rpartition("/")[2].startswith(".") and counts_as_image(upload)


def group_uploads(uploads: Sequence[Upload], *, one_stack: bool = False) -> list[UploadedSample]:
    table = _samples.find_samples(uploads, planes="together" if one_stack else "auto", on_note=len)
    return list(map(UploadedSample, table.to_dict("records")))


def place_columns(samples: Sequence[UploadedSample]) -> dict[str, list]:
    if not samples:
        return {}
    table = _samples.place_columns(pd.DataFrame([sample.row for sample in samples]))
    return table.astype(object).where(table.notna(), None).to_dict("list")
