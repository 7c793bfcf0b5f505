"""Accuracy of StackAligner beside full-size ECC: python -m benchmarks.alignment"""

from contextlib import suppress

import cv2
import numpy as np
from scipy import ndimage

from benchmarks._data import data_folder
from embryokit.datasets import make_focal_stacks
from embryokit.io import Export, read_stack
from embryokit.preprocessing import StackAligner

# Width and height: the four sizes of the fusion paper, and its camera's.
SIZES = [(480, 480), (512, 512), (640, 640), (720, 720), (1280, 1024)]


def real_stacks():
    return list(map(read_stack, Export(data_folder() / "focal-stacks")))


def resized(stack, size):
    return np.stack([cv2.resize(plane, size, interpolation=cv2.INTER_CUBIC) for plane in stack])


def full_size_ecc(stack):
    """Each plane's shift (down, right), chained through its neighbours, by OpenCV's defaults."""
    steps = np.zeros((len(stack), 2))
    for plane in range(1, len(stack)):
        with suppress(cv2.error):
            start = np.eye(2, 3, dtype=np.float32)
            pair = stack[plane - 1], stack[plane]
            steps[plane] = cv2.findTransformECC(*pair, start, cv2.MOTION_TRANSLATION)[1][::-1, 2]
    path = np.cumsum(steps, axis=0)
    return path - path[len(stack) // 2]


def with_known_shifts(image, rng):
    """Seven copies of a real plane, moved up to 7 px a step, defocused, and with new noise."""
    path = np.cumsum(rng.uniform(-7, 7, (7, 2)), axis=0)
    shifts = path - path[3]
    planes = [
        ndimage.gaussian_filter(ndimage.shift(image, shift, float, mode="nearest"), abs(i - 3))
        for i, shift in enumerate(shifts)
    ]
    return np.rint(rng.normal(planes, 2)).clip(0, 255).astype(np.uint8), shifts


def our_shifts(stack):
    return StackAligner().estimate([stack])[0].shifts


def report_errors(title, cases):
    print(f"{title}: each stack's worst error in px, median and maximum of {len(cases)}")
    for name, find in (("embryokit", our_shifts), ("full-size ECC", full_size_ecc)):
        errors = [np.linalg.norm(find(stack) - shifts, axis=1).max() for stack, shifts in cases]
        print(f"    {name}: {np.median(errors):.2f}, {max(errors):.2f}")


if __name__ == "__main__":
    stacks, rng = real_stacks(), np.random.default_rng(2021)
    report_errors("Real planes", [with_known_shifts(stack[3], rng) for stack in stacks])
    large = [resized(stack, SIZES[-1])[3] for stack in stacks[:3]]
    report_errors("Real planes at 1280×1024", [with_known_shifts(image, rng) for image in large])
    for width, height in (SIZES[0], *SIZES[-2:]):
        simulated, _, shifts = make_focal_stacks(
            20, size=(height, width), return_shifts=True, random_state=2027
        )
        report_errors(f"Simulated {width}×{height}", list(zip(simulated, shifts, strict=True)))
    aligned = [specimen.image for specimen in StackAligner().transform(stacks)]
    report_errors("Real stacks, aligned a second time", [(stack, 0) for stack in aligned])
