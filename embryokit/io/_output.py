"""Writing results, so that an interruption never leaves half a file."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np
import pandas as pd

from ._files import PathLike

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def replacing(path: PathLike, workspace: Path | None = None) -> Iterator[BinaryIO]:
    """Write a file that takes the place of ``path`` once it is complete.

    Until then it is hidden in ``workspace``, by default the folder of ``path``.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = (workspace or path.parent) / f".{uuid.uuid4().hex}.partial"
    try:
        with partial.open("wb") as file:
            yield file
        os.replace(partial, path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def write_bytes(path: PathLike, data: bytes) -> None:
    """Replace a file in one step, making its folder if need be."""
    with replacing(path) as file:
        file.write(data)


def write_image(path: PathLike, image: np.ndarray) -> None:
    """Write a grey or RGB image in the format of the path's extension."""
    _, data = cv2.imencode(Path(path).suffix, image if image.ndim == 2 else image[..., ::-1])
    write_bytes(path, data.tobytes())


def write_table(path: PathLike, table: pd.DataFrame) -> None:
    """Write a UTF-8 CSV file. Text that a spreadsheet would run gets a leading apostrophe."""
    write_bytes(path, encode_table(table))


def encode_table(table: pd.DataFrame, header: bool = True) -> bytes:
    safe = table.rename(columns=_as_text)
    for column in safe.select_dtypes(exclude="number"):
        safe[column] = safe[column].astype(object).map(_as_text)
    return safe.to_csv(index=False, header=header).encode(errors="surrogateescape")


def _as_text(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
