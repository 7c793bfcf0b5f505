"""One look at each image, whatever the pipeline: can it be read, is it a copy, what lies around."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from tqdm import tqdm

from ..._detection.embryo.outline import find_embryo
from ..._imaging.contrast import to_8_bits
from ..._jobs import map_in_threads
from ..._typing import Images
from ...base import as_samples, load_sample
from ...exceptions import UnusableImageError
from .background import describe_background
from .copies import embryo_thumbnail, frame_thumbnail, number_copies


@dataclass(frozen=True, eq=False)
class Survey:
    """What was seen, by position in X."""

    unreadable: dict[int, str]
    without_embryo: dict[int, str]
    backgrounds: dict[int, np.ndarray]
    copies: np.ndarray


def find_duplicates(X: Images, *, n_jobs: int | None = None) -> np.ndarray:
    """Number the images, so that copies of one image share a number.

    A copy may be saved again, resized, mirrored or turned by right angles. Where an embryo is
    found, it may also be turned by any angle, cropped or brightened, and a neighbouring focal
    plane may count as one.

    Parameters
    ----------
    X : images in any form that :func:`~embryokit.base.as_specimens` takes
        A stack is known by its middle plane.
    n_jobs : int, optional
        How many images to work on at once.

    Examples
    --------
    >>> from embryokit.datasets import make_blastocysts
    >>> one, other = (s.image for s in make_blastocysts(2, size=128, random_state=0)[0])
    >>> find_duplicates([one, other, one.T]).tolist()
    [0, 1, 0]
    """
    samples = as_samples(X)
    return survey_images(samples, range(len(samples)), n_jobs).copies


def survey_images(
    samples: list[Any], positions: Iterable[int], n_jobs: int | None, verbose: bool = False
) -> Survey:
    if not samples:
        raise ValueError("X holds no image.")
    unreadable: dict[int, str] = {}
    without_embryo: dict[int, str] = {}
    backgrounds: dict[int, np.ndarray] = {}
    frames: dict[int, np.ndarray] = {}
    embryos: dict[int, np.ndarray] = {}

    def look_at(position: int) -> None:
        bar.update()
        try:
            image = load_sample(samples[position]).image
        except UnusableImageError as error:
            unreadable[position] = str(error)
            return
        image = np.ascontiguousarray(to_8_bits(image[len(image) // 2] if image.ndim > 2 else image))
        frames[position] = frame_thumbnail(image)
        try:
            outline = find_embryo(image)
            embryos[position] = embryo_thumbnail(image, outline)
        except UnusableImageError as error:
            outline, without_embryo[position] = None, str(error)
        backgrounds[position] = describe_background(image, outline)

    positions = list(positions)
    with tqdm(total=len(positions), desc="Checking", unit="image", disable=not verbose) as bar:
        map_in_threads(look_at, positions, n_jobs)
    copies = number_copies(len(samples), frames, embryos, n_jobs)
    return Survey(unreadable, without_embryo, backgrounds, copies)
