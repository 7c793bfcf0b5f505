"""One size, depth and contrast for images from any microscope."""

from dataclasses import replace
from numbers import Integral, Real

import numpy as np
from sklearn.utils import check_scalar

from .._detection.border import picture_box
from .._imaging.contrast import rescale_levels, stretch_limits, to_8_bits
from .._imaging.geometry import Box, check_image, check_mask, cut, replace_image, scale_to
from .._specimen import Specimen, check_not_blank
from .._typing import Cache
from ..base import ImageStage
from ..exceptions import UnusableImageError

# A frame that would lose more of its rows to `aspect` has another format, and stays whole.
_MAX_DROPPED = 1 / 10


def standardize_image(
    image: np.ndarray,
    size: int | None = 640,
    *,
    saturation: float | None = 0.01,
    floor: int = 0,
    aspect: float | None = None,
    mask: np.ndarray | None = None,
) -> np.ndarray:
    """Resize one image or stack, and stretch its contrast onto 8 bits.

    The contrast is judged within the bool ``mask``, if there is one. See
    :class:`ImageStandardizer` for the other parameters.

    Raises
    ------
    UnusableImageError
        If the image is blank, or the mask empty.
    """
    _check_settings(size, saturation, floor, aspect)
    image = check_image(image)
    check_not_blank(image)
    box = _kept_rows(image, aspect)
    result = box.cut(image) if saturation is not None else to_8_bits(box.cut(image))
    if size is not None:
        result = scale_to(result, size)
    if saturation is None:
        return rescale_levels(result, 0, 255, floor) if floor else result
    reference = result
    if mask is not None:
        within = box.cut_mask(check_mask(mask, image).view(np.uint8), result.shape[-2:])
        reference = result[..., within.view(bool)]
        if reference.size == 0:
            raise UnusableImageError("the region that sets the contrast is empty")
    return rescale_levels(result, *stretch_limits(reference, saturation), floor)


def _check_settings(
    size: int | None, saturation: float | None, floor: int, aspect: float | None
) -> None:
    check_scalar(floor, "floor", Integral, min_val=0, max_val=254)
    if size is not None:
        check_scalar(size, "size", Integral, min_val=8)
    if saturation is not None:
        check_scalar(saturation, "saturation", Real, min_val=0, max_val=0.49)
    if aspect is not None:
        check_scalar(aspect, "aspect", Real, min_val=0, include_boundaries="neither")


def _kept_rows(image: np.ndarray, aspect: float | None) -> Box:
    height, width = image.shape[-2:]
    surplus = height - round(width / aspect) if aspect else 0
    top = surplus if 0 < surplus <= _MAX_DROPPED * height else 0
    return Box(top, 0, height - top, width)


def _without_border(specimen: Specimen) -> Specimen:
    planes = specimen.image.reshape(-1, *specimen.image.shape[-2:])
    box = picture_box(planes[len(planes) // 2])
    shape = planes[0][box].shape
    is_whole = shape == planes[0].shape
    return specimen if is_whole else cut(specimen, box[0].start, box[1].start, *shape)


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
    trim : bool, default=False
        First cut away a border of one grey, such as the padding of an export, which would
        otherwise change the scale and the contrast.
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
        trim: bool = False,
        um_per_pixel: float | None = None,
        memory: Cache = None,
        n_jobs: int | None = None,
    ):
        self.size = size
        self.saturation = saturation
        self.region = region
        self.floor = floor
        self.aspect = aspect
        self.trim = trim
        self.um_per_pixel = um_per_pixel
        self.memory = memory
        self.n_jobs = n_jobs

    def _check_params(self) -> None:
        _check_settings(self.size, self.saturation, self.floor, self.aspect)
        if (scale := self.um_per_pixel) is not None and not (
            isinstance(scale, Real) and 0 < float(scale) < np.inf
        ):
            raise ValueError(f"um_per_pixel must be a positive number; got {scale!r}.")

    def _transform_one(self, specimen: Specimen) -> Specimen:
        if self.trim:
            specimen = _without_border(specimen)
        mask = None
        if self.region is not None and self.saturation is not None:
            mask = specimen.region(self.region)
            if not mask.any():
                raise UnusableImageError(f"no {self.region} found")
        image = standardize_image(
            specimen.image,
            self.size,
            saturation=self.saturation,
            floor=self.floor,
            aspect=self.aspect,
            mask=mask,
        )
        specimen = replace(specimen, um_per_pixel=specimen.um_per_pixel or self.um_per_pixel)
        return replace_image(specimen, image, _kept_rows(specimen.image, self.aspect))
