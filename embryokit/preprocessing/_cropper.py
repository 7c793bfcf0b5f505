"""A square around the embryo."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import cv2
import numpy as np
from sklearn.utils import check_scalar

from .._arrays._embryo import embryo_mask
from .._specimen import Specimen
from ..base import ImageStage
from ..exceptions import UnusableImageError
from ._geometry import cut, scale_to


def crop_embryo(image: np.ndarray, **params: Any) -> np.ndarray:
    """Crop one image or stack. ``params`` are those of :class:`EmbryoCropper`."""
    return EmbryoCropper(**params)._transform_one(Specimen(image)).image


class EmbryoCropper(ImageStage):
    """Cut out a square centred on the embryo, with its regions and scale.

    The embryo is the one in ``labels``, or else it is found, in the middle plane of a stack.
    Where the square leaves the frame, the edge pixels repeat.

    Parameters
    ----------
    size : int, optional
        Resize the square to this side. By default the pixels keep their size.
    margin : float, default=0.1
        The room on each side, as a share of the embryo's radius.
    isolate : bool, default=False
        Paint all around the embryo in its own mean grey, so that no rim, text or lighting is left.
    memory : str, Path or joblib.Memory, optional
        Where to cache the result for each image.
    n_jobs : int, optional
        How many images to work on at once.

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> specimens, _ = make_blastocysts(1, random_state=0)
    >>> EmbryoCropper(size=128).transform(specimens)[0].annotation.mask.shape
    (128, 128)
    """

    _takes_stacks = True

    def __init__(
        self,
        size: int | None = None,
        *,
        margin: float = 0.1,
        isolate: bool = False,
        memory: Any = None,
        n_jobs: int | None = None,
    ):
        self.size = size
        self.margin = margin
        self.isolate = isolate
        self.memory = memory
        self.n_jobs = n_jobs

    def _check_params(self) -> None:
        check_scalar(self.margin, "margin", Real, min_val=0, max_val=10)
        check_scalar(self.isolate, "isolate", (bool, np.bool_))
        if self.size is not None:
            check_scalar(self.size, "size", Integral, min_val=8)

    def _transform_one(self, specimen: Specimen) -> Specimen:
        image = specimen.image
        if specimen.labels is not None:
            embryo = specimen.region("embryo")
        else:
            embryo = embryo_mask(image if image.ndim == 2 else image[len(image) // 2])
        left, top, width, height = cv2.boundingRect(embryo.view(np.uint8))
        if width == 0:
            raise UnusableImageError("no embryo found")
        if self.isolate:
            grey = image[..., embryo].mean().astype(image.dtype)
            specimen = replace(specimen, image=np.where(embryo, image, grey))
        side = round(max(width, height) * (1 + self.margin))
        square = cut(specimen, top - (side - height) // 2, left - (side - width) // 2, side, side)
        return square if self.size is None else scale_to(square, self.size)
