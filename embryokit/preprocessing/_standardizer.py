"""One size, depth and contrast for images from any microscope."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_scalar

from .._arrays._contrast import rescale_levels, stretch_limits, to_8_bits
from .._specimen import Specimen, check_not_blank
from ..base import ImageStage
from ..exceptions import UnusableImageError
from ._geometry import cut, scale_to


def standardize_image(image: np.ndarray, **params: Any) -> np.ndarray:
    """Standardize one image or stack. ``params`` are those of :class:`ImageStandardizer`."""
    return ImageStandardizer(**params)._transform_one(Specimen(image)).image


class ImageStandardizer(ImageStage):
    """Resize to one resolution and stretch the contrast onto 8 bits.

    Proportions are kept, regions and scale follow, and the planes of a stack share one stretch.

    Parameters
    ----------
    size : int or None, default=640
        The longer side of the result. None keeps the size.
    saturation : float or None, default=0.01
        The share of pixels that saturate at each end, as in MATLAB's ``stretchlim``.
        None converts to 8 bits without stretching.
    region : str, optional
        Judge the contrast within this region of ``labels`` alone, so that nothing around the
        embryo, such as a rim or burnt-in text, affects it.
    floor : int, default=0
        The darkest level of the result. Rocha et al. keep 0 for the background, and use 10.
    aspect : float, optional
        Drop rows from the top of a landscape frame until width / height is this, as Rocha et
        al. do to reach 4/3. At most a tenth of the rows go; other frames stay whole.
    um_per_pixel : float, optional
        The pixel size of those inputs that don't state their own.
    memory : str, Path or joblib.Memory, optional
        Where to cache the result for each image.
    n_jobs : int, optional
        How many images to work on at once.

    Examples
    --------
    >>> import numpy as np
    >>> image = np.arange(80 * 100, dtype=np.uint16).reshape(80, 100)
    >>> ImageStandardizer(size=50, um_per_pixel=0.5).transform([image])[0]
    Specimen(uint8 (40, 50), um_per_pixel=1.0)
    """

    _takes_stacks = True

    def __init__(
        self,
        size: int | None = 640,
        *,
        saturation: float | None = 0.01,
        region: str | None = None,
        floor: int = 0,
        aspect: float | None = None,
        um_per_pixel: float | None = None,
        memory: Any = None,
        n_jobs: int | None = None,
    ):
        self.size = size
        self.saturation = saturation
        self.region = region
        self.floor = floor
        self.aspect = aspect
        self.um_per_pixel = um_per_pixel
        self.memory = memory
        self.n_jobs = n_jobs

    def _check_params(self) -> None:
        check_scalar(self.floor, "floor", Integral, min_val=0, max_val=254)
        if self.size is not None:
            check_scalar(self.size, "size", Integral, min_val=8)
        if self.saturation is not None:
            check_scalar(self.saturation, "saturation", Real, min_val=0, max_val=0.49)
        for name in ("aspect", "um_per_pixel"):
            if (value := getattr(self, name)) is not None:
                check_scalar(value, name, Real, min_val=0, include_boundaries="neither")

    def _transform_one(self, specimen: Specimen) -> Specimen:
        check_not_blank(specimen.image)
        specimen = replace(specimen, um_per_pixel=specimen.um_per_pixel or self.um_per_pixel)
        if self.aspect is not None:
            height, width = specimen.image.shape[-2:]
            surplus = height - round(width / self.aspect)
            if 0 < surplus <= height / 10:
                specimen = cut(specimen, surplus, 0, height - surplus, width)
        if self.saturation is None:
            specimen = replace(specimen, image=to_8_bits(specimen.image))
        if self.size is not None:
            specimen = scale_to(specimen, self.size)
        if self.saturation is not None:
            low, high = stretch_limits(self._judged_pixels(specimen), self.saturation)
        elif self.floor:
            low, high = 0, 255
        else:
            return specimen
        return replace(specimen, image=rescale_levels(specimen.image, low, high, self.floor))

    def _judged_pixels(self, specimen: Specimen) -> np.ndarray:
        if self.region is None:
            return specimen.image
        pixels = specimen.image[..., specimen.region(self.region)]
        if pixels.size == 0:
            raise UnusableImageError(f"no {self.region} found")
        return pixels
