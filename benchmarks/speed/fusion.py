"""Focal stacks.

Times are for a simulated stack of seven 8-bit planes. 480 to 720 px are the fusion paper's sizes,
and 1280×1024 its camera's. focusweave takes only RGB, so it works on three channels. ECC is
`cv2.findTransformECC` with its defaults, from neighbour to neighbour. The exports are colour JPEG
files of quality 95, fused to TIFF. The OpenCV and NumPy scores work in float32, on whole images.
"""

import itertools
import os
import tempfile
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from scipy.stats import entropy
from skimage.metrics import mean_squared_error, peak_signal_noise_ratio

from embryokit import metrics
from embryokit.batch import fuse_export
from embryokit.datasets import make_focal_stacks
from embryokit.fusion import BestFocusSelector, ECCFuser, LaplacianPyramidFuser
from embryokit.io import Export, read_stack
from embryokit.preprocessing import StackAligner

from .._data import data_folder
from ..alignment import full_size_ecc
from ..export import PLANES, link_export
from ..fusion import focusweave_call, plain_pyramid
from ._cases import LARGE, SMALL, USUAL, Race, case
from ._inputs import FOLDER, PIXELS, SEED, SIDES, stored

N_STACKS = (8, 80, 800)


@cache
def simulated(shape):
    """A stack and its all-in-focus picture."""
    stacks, truths = stored(make_focal_stacks)(1, size=shape, random_state=SEED)
    return stacks[0], truths[0]


def beside_focusweave(align, inputs, shapes):
    def race(size):
        stack, fuser = simulated(shapes[size])[0], LaplacianPyramidFuser(align=align)
        return Race(lambda: fuser.transform([stack]), {"focusweave": focusweave_call(stack, align)})

    title = f"`LaplacianPyramidFuser`, {'aligning' if align else 'not aligning'}"
    return case(title, inputs, target=40 if align else 20, sizes=tuple(shapes))(race)


ENDS = "480, 720, 2280 px", {SMALL: 480, USUAL: 720, LARGE: 2280}
BETWEEN = "512, 640 px", {SMALL: 512, USUAL: 640}
CAMERA = "1280×1024", {USUAL: (1024, 1280)}

aligning = beside_focusweave(True, *ENDS)
aligning_between = beside_focusweave(True, *BETWEEN)
aligning_camera = beside_focusweave(True, *CAMERA)
not_aligning = beside_focusweave(False, *ENDS)
not_aligning_between = beside_focusweave(False, *BETWEEN)
not_aligning_camera = beside_focusweave(False, *CAMERA)


def stage_beside(stage, side, name, peer):
    stack = simulated(side)[0]
    return Race(lambda: stage.transform([stack]), {name: lambda: peer(stack)})


@case("`LaplacianPyramidFuser`, not aligning", PIXELS)
def pyramid(size):
    fuser = LaplacianPyramidFuser(align=False)
    return stage_beside(fuser, SIDES[size], "float32 OpenCV pyramid", plain_pyramid)


def moved(plane, down, right):
    warp = np.float32([[1, 0, -right], [0, 1, -down]])
    return cv2.warpAffine(plane, warp, plane.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def ecc_align(stack):
    return [moved(p, *shift) for p, shift in zip(stack, full_size_ecc(stack), strict=True)]


@case("`StackAligner`", ENDS[0], target=10)
def aligner(size):
    return stage_beside(StackAligner(), ENDS[1][size], "full-size ECC", ecc_align)


@case("`ECCFuser`", PIXELS)
def ecc(size):
    def peer(stack):
        return np.mean(ecc_align(stack), axis=0, dtype=np.float32).round().astype(np.uint8)

    return stage_beside(ECCFuser(), SIDES[size], "full-size ECC, mean", peer)


def opencv_best_plane(stack):
    middle, side = stack[len(stack) // 2], min(stack.shape[1:])
    small = cv2.resize(middle, None, fx=240 / side, fy=240 / side, interpolation=cv2.INTER_AREA)
    circles = cv2.HoughCircles(small, cv2.HOUGH_GRADIENT, 1, 240, None, 40, 20, 40, 90)
    x, y, radius = np.int64(circles[0, 0] * side / 240).tolist()
    mask = cv2.circle(np.zeros_like(middle), (x, y), radius, 1, -1)
    details = (cv2.Laplacian(cv2.GaussianBlur(p, (5, 5), 1), cv2.CV_16S) for p in stack)
    best = stack[np.argmax([cv2.norm(detail, mask=mask) for detail in details])]
    (right, down), _ = cv2.phaseCorrelate(np.float32(middle), np.float32(best))
    return moved(best, round(down), round(right))


@case("`BestFocusSelector`", PIXELS)
def best_focus(size):
    name = "OpenCV Hough, Laplacian, phase correlation"
    return stage_beside(BestFocusSelector(), SIDES[size], name, opencv_best_plane)


def export_of(n_stacks):
    folder = FOLDER / f"export of {n_stacks}"
    if not folder.exists():
        stacks = stored(make_focal_stacks)(8, size=500, random_state=SEED)[0]
        with tempfile.TemporaryDirectory() as work:
            files = [[Path(work, f"{i}_{z}.jpg") for z in PLANES] for i in range(len(stacks))]
            for file, plane in zip(itertools.chain(*files), np.concatenate(stacks), strict=True):
                cv2.imwrite(file, cv2.cvtColor(plane, cv2.COLOR_GRAY2BGR))
            link_export(folder, files, (f"{i}_{{}}_A.jpg" for i in range(n_stacks)))
    return folder


def fusing(folder, n_jobs):
    """Each call has a new folder, since it would keep earlier results. They go with the call."""
    work = tempfile.TemporaryDirectory()
    return lambda: fuse_export(folder, tempfile.mkdtemp(dir=work.name), n_jobs=n_jobs)


def beside_decoding(folder, n_stacks):
    def decode():
        for file in folder.iterdir():
            simplejpeg.decode_jpeg(file.read_bytes(), colorspace="GRAY")

    return Race(fusing(folder, 1), {"only decoding, simplejpeg to grey": decode}, n_stacks)


@case("`fuse_export`", "8, 80, 800 stacks of 500 px", target=1 / 3)
def export(size):
    return beside_decoding(export_of(N_STACKS[size]), N_STACKS[size])


if "EMBRYOKIT_DATA" in os.environ:

    @case("`fuse_export`", "10 real stacks of 500 px, 8 times", target=1 / 3, sizes=(USUAL,))
    def real_export(size):
        folder = FOLDER / "real export"
        if not folder.exists():
            files = [stack.sources for stack in Export(data_folder() / "focal-stacks")]
            link_export(folder, files, (f"{i}_{{}}_A.jpg" for i in range(N_STACKS[size])))
        return beside_decoding(folder, N_STACKS[size])


@case("`fuse_export`, two jobs", "80, 800 stacks of 500 px", target=1.7, sizes=(USUAL, LARGE))
def export_on_two_cores(size):
    folder = export_of(N_STACKS[size])
    return Race(fusing(folder, 2), {"one job": fusing(folder, 1)}, N_STACKS[size])


@case("`read_stack`, seven MP4 videos", "60 frames of 480 px", target=None, sizes=(USUAL,))
def videos(size):
    folder, n_frames, stack = FOLDER / "videos", 60, simulated(480)[0]
    folder.mkdir(exist_ok=True)
    files = [str(folder / f"well01_zid{number}.mp4") for number in range(len(stack))]
    for file, plane in zip(files, stack, strict=True):
        writer = cv2.VideoWriter(file, cv2.VideoWriter_fourcc(*"mp4v"), 10, plane.shape)
        for shift in range(n_frames):
            writer.write(cv2.cvtColor(np.roll(plane, shift), cv2.COLOR_GRAY2BGR))
        writer.release()

    def decode():
        for file in files:
            capture = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
            while capture.read()[0]:
                pass

    peers = {"only decoding each video, OpenCV": decode}
    return Race(lambda: [read_stack(stack).shape for stack in Export(folder)], peers, n_frames)


def against_truth(size, metric, peers):
    stack, truth = simulated(SIDES[size])
    calls = {name: partial(peer, truth, stack[3]) for name, peer in peers.items()}
    return Race(partial(metric, truth, stack[3]), calls)


def against_planes(size, metric, name, peer):
    images = simulated(SIDES[size])
    return Race(partial(metric, *images), {name: partial(peer, *images)})


@case("`rmse`", PIXELS, target=None)
def rmse(size):
    return against_truth(size, metrics.rmse, {"scikit-image": mean_squared_error})


@case("`psnr`", PIXELS, target=None)
def psnr(size):
    return against_truth(size, metrics.psnr, {"scikit-image": peak_signal_noise_ratio})


def numpy_sam(x, y):
    x, y = np.float32(x).ravel(), np.float32(y).ravel()
    return np.arccos(x @ y / np.sqrt((x @ x) * (y @ y)))


@case("`sam`", PIXELS, target=None)
def sam(size):
    return against_truth(size, metrics.sam, {"NumPy": numpy_sam})


def opencv_terms(x, y, mean, c1, c2):
    x, y = np.float32(x), np.float32(y)
    mean_x, mean_y = mean(x), mean(y)
    shared, power = mean_x * mean_y, mean_x**2 + mean_y**2
    structure = (2 * (mean(x * y) - shared) + c2) / (mean(x * x + y * y) - power + c2)
    return np.mean(structure * (2 * shared + c1) / (power + c1)), np.mean(structure)


opencv_ssim = partial(
    opencv_terms, mean=lambda image: cv2.GaussianBlur(image, (11, 11), 1.5), c1=6.5, c2=58.5
)
opencv_uqi = partial(opencv_terms, mean=lambda image: cv2.blur(image, (8, 8)), c1=1e-3, c2=1e-3)


def opencv_ms_ssim(x, y):
    score, pair = 1, [np.float32(x), np.float32(y)]
    for exponent in (0.0448, 0.2856, 0.3001, 0.2363):
        score *= opencv_ssim(*pair)[1] ** exponent
        pair = [cv2.resize(p, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for p in pair]
    return score * opencv_ssim(*pair)[0] ** 0.1333


@case("`ssim`", PIXELS, target=None)
def ssim(size):
    return against_truth(size, metrics.ssim, {"OpenCV": opencv_ssim})


@case("`ms_ssim`", PIXELS, target=None)
def ms_ssim(size):
    return against_truth(size, metrics.ms_ssim, {"OpenCV": opencv_ms_ssim})


@case("`uqi`", PIXELS, target=None)
def uqi(size):
    return against_truth(size, metrics.uqi, {"OpenCV": opencv_uqi})


def opencv_q_abf(stack, fused):
    def edges(image):
        across, down = (cv2.Sobel(image, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
        strength, angle = cv2.cartToPolar(np.abs(across), np.abs(down))
        return strength, np.copysign(angle, across * down)

    (fused_strength, fused_angle), kept, total = edges(fused), 0, 0
    for strength, angle in map(edges, stack):
        same = np.minimum(strength, fused_strength) / (np.maximum(strength, fused_strength) + 1e-9)
        turn = np.abs(angle - fused_angle) * (2 / np.pi)
        kept += np.sum(strength / ((1 + cv2.exp(7.5 - 15 * same)) * (1 + cv2.exp(22 * turn - 4.4))))
        total += strength.sum()
    return 0.9994 * 0.9879 * kept / total


@case("`q_abf`", PIXELS, target=None)
def q_abf(size):
    return against_planes(size, metrics.q_abf, "OpenCV", opencv_q_abf)


def opencv_q_mi(stack, fused):
    joints = (cv2.calcHist([p, fused], [0, 1], None, [256] * 2, [0, 256] * 2) for p in stack)
    shares = [entropy(j.ravel()) / (entropy(j.sum(0)) + entropy(j.sum(1))) for j in joints]
    return 2 * (1 - np.mean(shares))


@case("`q_mi`, a thin call of `cv2.calcHist`", PIXELS, target=None)
def q_mi(size):
    return against_planes(size, metrics.q_mi, "`cv2.calcHist`, SciPy", opencv_q_mi)


@case("`spatial_frequency`", PIXELS, target=None)
def spatial_frequency(size):
    image = simulated(SIDES[size])[1]

    def peer():
        return np.sqrt(sum(np.mean(np.diff(np.float32(image), axis=a) ** 2) for a in (0, 1)))

    return Race(partial(metrics.spatial_frequency, image), {"NumPy": peer})
