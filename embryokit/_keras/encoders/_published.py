"""Published weights, in Keras's layout and for grey images."""

import numpy as np

from ..._typing import PathLike
from ..._validation import import_extra

_FILE = "model.safetensors"
REPOSITORIES = {
    "resnet18": "timm/resnet18.a1_in1k",
    "resnet50": "timm/resnet50.a1_in1k",
    "mobilenetv2": "timm/mobilenetv2_100.ra_in1k",
    "vgg16": "timm/vgg16.tv_in1k",
    "vgg19": "timm/vgg19.tv_in1k",
    "xception": "timm/legacy_xception.tf_in1k",
    "inception_resnet_v2": "timm/inception_resnet_v2.tf_in1k",
    "dinov2": "facebook/dinov2-small",
}


def load_published(encoder: str, source: PathLike) -> dict[str, np.ndarray]:
    """Read a safetensors file, which ``"imagenet"`` fetches or finds in the cache."""
    path = _download(REPOSITORIES[encoder]) if source == "imagenet" else source
    safetensors = import_extra("safetensors")
    try:
        with safetensors.safe_open(path, "np") as file:
            return {key: _convert(key, file.get_tensor(key)) for key in file.keys()}  # noqa: SIM118
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is no safetensors file: {error}") from error


def _download(repository: str) -> str:
    hub = import_extra("huggingface_hub")
    cached = hub.try_to_load_from_cache(repository, _FILE)
    try:
        return cached if isinstance(cached, str) else hub.hf_hub_download(repository, _FILE)
    except OSError as error:
        raise OSError(
            f"The weights of {repository} could not be fetched from huggingface.co. Give a copy "
            f'of its {_FILE} as weights=, or ask for weights="random".'
        ) from error


def _convert(key: str, array: np.ndarray) -> np.ndarray:
    if not key.endswith(".weight") or array.ndim == 1:
        return array
    if array.ndim == 2:
        return array.T
    kernel = array.transpose(2, 3, 1, 0)
    # A grey image is the same in all three colours.
    return kernel.sum(axis=2, keepdims=True) if kernel.shape[2] == 3 else kernel
