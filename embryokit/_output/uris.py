"""Pictures as data URIs, for pages that need no other file."""

import base64

import cv2
import numpy as np


def data_uri(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def jpeg_uri(picture: np.ndarray) -> str:
    """Compress a grey or RGB uint8 picture."""
    pixels = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    _, data = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])
    return data_uri("image/jpeg", data.tobytes())
