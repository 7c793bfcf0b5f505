"""What the fusion networks learn from: standardized crops of stacks and of their targets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ..._keras.padding import pad_to, round_up
from ..._pixels import full_scale


def mean_and_scale(planes: np.ndarray) -> tuple[np.float32, np.float32]:
    """Return a stack's mean and standard deviation, which remove its depth and exposure."""
    # Every third pixel is enough, and is out of step with JPEG's blocks.
    sample = planes[:, ::3, ::3].astype(np.float64)
    return np.float32(sample.mean()), np.float32(sample.std() or 1)


def standardize(pixels: np.ndarray, mean: np.float32, deviation: np.float32) -> np.ndarray:
    return np.subtract(pixels, mean, dtype=np.float32, order="C") / deviation


class Example:
    """Aligned planes (planes, H, W), and the image that they should give."""

    def __init__(self, planes: np.ndarray, target: np.ndarray) -> None:
        if target.dtype != planes.dtype:
            target = target * np.float32(full_scale(planes) / full_scale(target))
        self.planes, self.target, self.scale = planes, target, mean_and_scale(planes)

    def crop(self, side: int, rng: np.random.Generator) -> np.ndarray:
        """Cut a random square from the planes and the target, turned and mirrored at random."""
        top, left = (rng.integers(max(length - side, 0) + 1) for length in self.target.shape)
        box = np.s_[:, top : top + side, left : left + side]
        square = pad_to(np.concatenate([self.planes[box], self.target[None][box]]), side, side)
        turned = np.rot90(square, int(rng.integers(4)), axes=(1, 2))
        return standardize(turned[..., :: rng.choice([-1, 1])], *self.scale)


def draw_batches(
    examples: Sequence[Example], batch_size: int, crop_size: int, multiple: int, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield stacks (batch, planes, side, side) and targets (batch, side, side, 1) without end."""
    rng = np.random.default_rng(seed)
    side = round_up(min(crop_size, max(max(e.target.shape) for e in examples)), multiple)
    by_planes = defaultdict(list)
    for example in examples:
        by_planes[len(example.planes)].append(example)
    while True:
        candidates = by_planes[len(examples[int(rng.integers(len(examples)))].planes)]
        chosen = rng.integers(len(candidates), size=batch_size)
        crops = np.stack([candidates[index].crop(side, rng) for index in chosen])
        yield crops[:, :-1], crops[:, -1, ..., None]
