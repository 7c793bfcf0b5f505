"""Random changes to what a network learns from."""

from dataclasses import dataclass

import cv2
import numpy as np

# The share of images that are blurred, and of those that get noise.
_DEGRADED_SHARE = 0.3


@dataclass(frozen=True)
class Augmenter:
    """The largest change of each kind. Grey levels are in deviations, lengths in sides."""

    rotate: bool = False
    mirror: bool = False
    shift: float = 0
    zoom: float = 0
    stretch: float = 0
    contrast: float = 0
    brightness: float = 0
    shading: float = 0
    blur: float = 0
    noise: float = 0

    def __call__(
        self, image: np.ndarray, mask: np.ndarray, side: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return both, changed at random, in a square that is unlabelled (-1) beyond the frame.

        ``mask`` covers the same frame as ``image``, with any number of pixels.
        """

        def within(limit: float, count: int | None = None) -> np.ndarray:
            return np.asarray(rng.uniform(-limit, limit, count))

        angle = within(np.pi if self.rotate else 0)
        scales = np.exp(within(self.zoom) + within(self.stretch, 2))
        scales[0] *= rng.choice([-1, 1]) if self.mirror else 1
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        middle = (side - 1) / 2 + within(self.shift, 2) * side
        if not self.shift:
            # Whole pixels, where an odd margin would otherwise blur the image.
            middle -= (side - np.array(image.shape[::-1])) % 2 / 2

        def warp(source: np.ndarray, interpolation: int, outside: int) -> np.ndarray:
            extent = np.array(source.shape[::-1])
            scaled = turn * scales * (image.shape[::-1] / extent)
            matrix = np.column_stack([scaled, middle - scaled @ (extent - 1) / 2])
            return cv2.warpAffine(
                source, matrix, (side, side), flags=interpolation, borderValue=outside
            )

        changed = image * np.exp(within(self.contrast)) + within(self.brightness)
        changed += cv2.resize(within(self.shading, 9).reshape(3, 3), image.shape[::-1])
        if self.blur and rng.random() < _DEGRADED_SHARE:
            changed = cv2.GaussianBlur(changed, (0, 0), rng.uniform(0.2, 1) * self.blur * side)
        if self.noise and rng.random() < _DEGRADED_SHARE:
            changed += rng.normal(0, rng.uniform(0, self.noise), image.shape)
        square = warp(changed.astype(np.float32), cv2.INTER_CUBIC, 0)
        return square, warp(mask, cv2.INTER_NEAREST, -1)


AUGMENTERS = {
    None: Augmenter(),
    "default": Augmenter(
        rotate=True,
        mirror=True,
        shift=0.06,
        zoom=0.15,
        stretch=0.08,
        contrast=0.25,
        brightness=0.25,
        shading=0.3,
        blur=0.004,
        noise=0.12,
    ),
    "oocyte-segmentation": Augmenter(rotate=True, mirror=True, shift=0.05),
    "oocyte-potential": Augmenter(
        rotate=True, shift=0.05, contrast=0.2, brightness=0.2, blur=0.005
    ),
}
