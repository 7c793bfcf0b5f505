"""Quality of LaplacianPyramidFuser beside its peers: python -m benchmarks.fusion"""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import cv2
import focusweave
import numpy as np

from benchmarks.alignment import SIZES, real_stacks, resized
from embryokit.datasets import make_focal_stacks
from embryokit.fusion import BestFocusSelector, ECCFuser, LaplacianPyramidFuser
from embryokit.metrics import psnr, q_abf
from embryokit.preprocessing import align_stack


def focusweave_call(stack, align):
    """Focusweave takes only RGB. The conversion is made here, outside its time."""
    planes = [cv2.cvtColor(plane, cv2.COLOR_GRAY2RGB) for plane in stack]
    config = focusweave.FocusStackConfig(images=planes, no_align=not align, keep_size=True)
    return lambda: focusweave.run(config).image[..., 1]


def plain_pyramid(stack, n_levels=5):
    """The usual recipe in float32: the largest coefficient wins, and the base is averaged."""
    planes, bands = stack.astype(np.float32), []
    for _ in range(n_levels):
        halved = [cv2.pyrDown(plane) for plane in planes]
        size = planes[0].shape[::-1]
        details = np.stack(
            [p - cv2.pyrUp(h, dstsize=size) for p, h in zip(planes, halved, strict=True)]
        )
        high, low = details.max(axis=0), details.min(axis=0)
        bands.append(np.where(high > -low, high, low))
        planes = halved
    fused = np.mean(planes, axis=0)
    for band in reversed(bands):
        fused = cv2.pyrUp(fused, dstsize=band.shape[::-1]) + band
    return np.rint(fused).clip(0, 255).astype(np.uint8)


def enfuse(stack):
    """Enfuse with its manual's settings for focus stacks. It works on uncompressed files."""
    with tempfile.TemporaryDirectory() as folder:
        *inputs, output = (str(Path(folder, f"{i}.tif")) for i in range(len(stack) + 1))
        for path, plane in zip(inputs, stack, strict=True):
            cv2.imwrite(path, plane, [cv2.IMWRITE_TIFF_COMPRESSION, 1])
        weights = ["--exposure-weight=0", "--saturation-weight=0", "--contrast-weight=1"]
        command = ["enfuse", *weights, "--hard-mask", "--compression=none", "-o", output, *inputs]
        subprocess.run(command, check=True, capture_output=True)
        return cv2.imread(output, cv2.IMREAD_GRAYSCALE)


OTHER_PEERS = {"plain OpenCV pyramid": plain_pyramid} | (
    {"enfuse": enfuse} if shutil.which("enfuse") else {}
)


def through(fuser):
    return lambda stack: fuser.transform([stack])[0].image


def report(title, metric, stacks, references, *, align=False, everyone=True):
    fusers = {
        "LaplacianPyramidFuser": through(LaplacianPyramidFuser(align=align)),
        "focusweave": lambda stack: focusweave_call(stack, align)(),
    }
    if everyone:
        fusers |= {k.__name__: through(k(align=align)) for k in (ECCFuser, BestFocusSelector)}
        fusers |= {} if align else OTHER_PEERS
    print(title)
    for name, fuse in fusers.items():
        scores = [metric(r, fuse(stack)) for stack, r in zip(stacks, references, strict=True)]
        print(f"    {name}: {np.mean(scores):.4g}")


def measure_quality(stacks):
    aligned = [align_stack(stack)[0] for stack in stacks]
    report("Q_AB/F, real stacks, each fuser aligning", q_abf, stacks, aligned, align=True)
    report("Q_AB/F, real stacks aligned beforehand", q_abf, aligned, aligned)
    report(
        "The same, against the strongest edges", partial(q_abf, strongest=True), aligned, aligned
    )
    simulate = partial(make_focal_stacks, random_state=2021)
    report("PSNR, simulated 480×480 with drift", psnr, *simulate(10, size=480), align=True)
    report("PSNR, simulated 480×480", psnr, *simulate(10, size=480, drift=0))
    for width, height in SIZES[1:]:
        simulated = simulate(2, size=(height, width), drift=0)
        report(f"PSNR, simulated {width}×{height}", psnr, *simulated, everyone=False)
        large = [resized(stack, (width, height)) for stack in aligned[:2]]
        report(f"Q_AB/F, real, enlarged to {width}×{height}", q_abf, large, large, everyone=False)


if __name__ == "__main__":
    measure_quality(real_stacks())
