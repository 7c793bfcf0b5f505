"""Pictures and tables in the forms that a web page takes."""

import base64
from typing import Any

import cv2
import numpy as np
import pandas as pd


def table_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return the rows as plain Python values, with None for an empty cell."""
    columns = {name: column.to_numpy(object, na_value=None) for name, column in table.items()}
    return [{name: cells[i] for name, cells in columns.items()} for i in range(len(table))]


def data_uri(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def jpeg_uri(picture: np.ndarray) -> str:
    """Compress a grey or RGB uint8 picture."""
    pixels = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    _, data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])
    return data_uri("image/jpeg", data.tobytes())
