"""How many stacks a fuser refuses as not one embryo: python -m benchmarks.mismatch"""

from itertools import combinations, pairwise, permutations

import cv2
import numpy as np

from benchmarks._data import data_folder
from benchmarks.alignment import real_stacks
from embryokit.datasets import make_focal_stacks
from embryokit.exceptions import SampleError
from embryokit.fusion import LaplacianPyramidFuser
from embryokit.io import list_images, read_image


def is_refused(stack, fuser):
    try:
        fuser.transform([np.array(stack)])
    except SampleError:
        return True
    return False


def replaced(stack, index, plane):
    return np.array([*stack[:index], plane, *stack[index + 1 :]])


def blurred(plane, sigma, noise=2):
    smooth = cv2.GaussianBlur(plane.astype(np.float32), (0, 0), sigma)
    return np.random.default_rng(0).normal(smooth, noise).clip(0, 255).astype(np.uint8)


def cases(stacks):
    yield "clean", stacks
    for step in (1, 2, 3, 6):
        pairs = (stack[[i, i + step]] for stack in stacks for i in range(7 - step))
        yield f"two planes, {step} apart", pairs
    yield "in the order of their names", (stack[[2, 1, 0, 3, 4, 5, 6]] for stack in stacks)
    yield "shuffled", (np.random.default_rng(i).permutation(s) for i, s in enumerate(stacks))
    yield "planes 1, 4 and 7", (stack[::3] for stack in stacks)
    for index in (0, 3):
        planes = ((s, blurred(s[index], sigma)) for s in stacks for sigma in (3, 6, 12, 30))
        yield f"plane {index + 1} blurred", (replaced(s, index, plane) for s, plane in planes)
    pairs = enumerate(permutations(stacks, 2))
    yield "a foreign plane", (replaced(a, i % 7, b[i % 7]) for i, (a, b) in pairs)
    yield "two stacks as one", ([*a, *b] for a, b in combinations(stacks, 2))
    yield "two embryos", ([a[i], b[i]] for a, b in combinations(stacks, 2) for i in (0, 3, 6))


def report(title, stacks, fuser):
    refused = [is_refused(stack, fuser) for stack in stacks]
    print(f"{title}: {sum(refused)} of {len(refused)} refused")


if __name__ == "__main__":
    fuser = LaplacianPyramidFuser()
    simulated = make_focal_stacks(10, random_state=2027)[0]
    for source, stacks in (("Real", real_stacks()), ("Simulated", simulated)):
        for title, some in cases(stacks):
            report(f"{source}, {title}", some, fuser)
    images = map(read_image, list_images(data_folder() / "bovine/images"))
    report("Bovine, two consecutive files", pairwise(images), fuser)
