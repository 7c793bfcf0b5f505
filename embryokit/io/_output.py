"""Writing results, so that an interruption never leaves half a file."""

import os
import uuid
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from ._files import PathLike

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_bytes(path: PathLike, data: bytes) -> None:
    """Replace a file in one step, making its folder if need be."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(data)
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def write_image(path: PathLike, image: np.ndarray) -> None:
    """Write a grey or RGB image in the format of the path's extension."""
    _, data = cv2.imencode(Path(path).suffix, image if image.ndim == 2 else image[..., ::-1])
    write_bytes(path, data.tobytes())


def write_table(path: PathLike, table: pd.DataFrame) -> None:
    """Write a UTF-8 CSV file. Text that a spreadsheet would run gets a leading apostrophe."""
    safe = table.rename(columns=_as_text)
    for column in safe.select_dtypes(exclude="number"):
        safe[column] = safe[column].astype(object).map(_as_text)
    write_bytes(path, safe.to_csv(index=False).encode(errors="surrogateescape"))


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
