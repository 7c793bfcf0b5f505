import cv2
import numpy as np
import pytest
from scipy import ndimage

from benchmarks.alignment import real_stacks, with_known_shifts
from embryokit import RegionMap, Specimen
from embryokit.datasets import make_focal_stacks
from embryokit.metrics import rmse
from embryokit.preprocessing import StackAligner, align_stack


@pytest.fixture(scope="module")
def simulated():
    stacks, truths, shifts = make_focal_stacks(
        4, size=(225, 259), return_shifts=True, random_state=0
    )
    return list(zip(stacks, truths, shifts, strict=True))


@pytest.fixture(scope="module")
def real(data):
    return real_stacks()


def worst_error(stack, shifts, **params):
    alignment = StackAligner(**params).estimate([stack])[0]
    assert not alignment.failed.any()
    return np.linalg.norm(alignment.shifts - shifts, axis=1).max()


def test_simulated_drift_is_recovered(simulated):
    assert max(worst_error(stack, shifts) for stack, _, shifts in simulated) < 0.25


def test_things_at_other_depths_do_not_pull_a_large_stack():
    stacks, _, shifts = make_focal_stacks(2, size=512, return_shifts=True, random_state=5)
    assert max(map(worst_error, stacks, shifts)) < 0.07


def test_known_shifts_of_real_planes_are_recovered(real):
    rng = np.random.default_rng(0)
    assert max(worst_error(*with_known_shifts(stack[3], rng)) for stack in real[::2]) < 0.25


def test_aligned_real_stacks_stay(real):
    assert max(worst_error(align_stack(stack)[0], 0) for stack in real) < 0.5


@pytest.mark.parametrize("noise", [0, 3])
def test_planes_that_are_all_alike_stay(simulated, noise):
    discs = np.full((200, 200), 40, np.uint8)
    for centre in ((80, 90), (120, 100), (95, 125)):
        cv2.circle(discs, centre, 15, 200, -1)
    for image in (simulated[0][1], discs):
        stack = np.random.default_rng(0).normal([image] * 5, noise).clip(0, 255).astype(np.uint8)
        assert worst_error(stack, 0) < 0.25


@pytest.mark.parametrize("quality", [100, 80])
def test_burnt_in_text_does_not_pin_the_planes(simulated, quality):
    for stack, _, shifts in simulated:
        planes = []
        for plane in stack.copy():
            cv2.putText(plane, "Well 07  112.4 h", (5, 215), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 255, 2)
            encoded = cv2.imencode(".jpg", plane, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
            planes.append(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))
        assert worst_error(np.stack(planes), shifts) < 0.25


def test_the_embryo_is_followed_when_a_bright_rim_goes_elsewhere():
    rng = np.random.default_rng(0)
    y, x = np.mgrid[-200:200, -200:200]
    embryo = ndimage.gaussian_filter(rng.normal(0, 80, y.shape), 2) * (np.hypot(y, x) < 80)
    rim = 150 * np.exp(-(((np.hypot(y, x) - 170) / 4) ** 2))
    shifts = np.outer([-2, -1, 0, 1, 2], [1.5, -2.25])
    stack = [90 + ndimage.shift(embryo, s) + ndimage.shift(rim, -2 * s) for s in shifts]
    assert worst_error(np.stack(stack), shifts) < 0.25


@pytest.mark.parametrize(("white", "dtype"), [(4095, "u2"), (1, "f4"), (1, "f8"), (255, ">i2")])
def test_every_type_is_aligned_alike_and_kept(simulated, white, dtype):
    stack, _, shifts = simulated[0]
    deep = (stack * (white / 255)).astype(dtype)
    aligned, alignment = align_stack(deep)
    assert aligned.dtype == deep.dtype
    assert np.array_equal(aligned[3], deep[3])
    assert abs(alignment.shifts - shifts).max() < 0.25
    assert rmse(aligned[0] * (255 / white), align_stack(stack)[0][0]) < 0.6


def test_uncovered_borders_show_the_scene():
    scene = ndimage.gaussian_filter(np.random.default_rng(0).normal(128, 200, (200, 200)), 2)
    stack = np.stack([scene[40 + 6 * i :, 40 - 5 * i :][:128, :128] for i in range(-2, 3)])
    assert abs(align_stack(stack)[0] - stack[2]).max() < scene.std() / 5


def test_interpolation_does_not_overshoot():
    blocks = np.kron(np.random.default_rng(0).choice([60, 180], (20, 20)), np.ones((7, 7)))
    stack = np.stack([ndimage.shift(blocks, s, order=1, mode="nearest") for s in (-1.5, 0, 2.3)])
    for motion in ("translation", "affine"):
        aligned, alignment = align_stack(stack.astype(np.float32), motion=motion)
        assert not alignment.failed.any()
        assert 59.999 < aligned.min() < aligned.max() < 180.001


@pytest.mark.parametrize("motion", ["translation", "euclidean"])
@pytest.mark.parametrize("noise", [0, 30])
def test_a_plane_that_matches_nothing_stays_and_is_recorded(simulated, motion, noise):
    stack, _, shifts = simulated[1]
    stack = stack.copy()
    stack[4] = np.random.default_rng(0).normal(128, noise, stack[4].shape).clip(0, 255)
    aligned, alignment = align_stack(stack, motion=motion)
    assert list(np.flatnonzero(alignment.failed)) == [4]
    assert np.array_equal(aligned[4], stack[4])
    assert abs(alignment.shifts - shifts)[5:].max() < 0.5


def test_a_step_beyond_the_bound_fails(simulated):
    truth = simulated[0][1]
    stack = np.stack([np.roll(truth, 12, axis=1), truth, np.roll(truth, -4, axis=1)])
    assert list(align_stack(stack, max_step=8)[1].failed) == [True, False, False]
    assert worst_error(stack, [[0, 12], [0, 0], [0, -4]]) < 0.25


@pytest.mark.parametrize(("motion", "scale"), [("euclidean", 1), ("affine", 1.02)])
def test_rotation_and_scale_are_undone_on_request(simulated, motion, scale):
    truth = simulated[2][1]
    warp = cv2.getRotationMatrix2D((100, 90), 3, scale)
    turned = cv2.warpAffine(truth, warp, truth.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    aligned, alignment = align_stack(np.stack([turned, truth]), motion=motion)
    assert abs(alignment.warps[0] - warp)[:, :2].max() < 0.003
    assert rmse(truth, aligned[0]) < rmse(truth, align_stack([turned, truth])[0][0]) / 2


@pytest.mark.parametrize("shape", [(3, 1, 2), (3, 15, 300), (2, 16, 17), (3, 17, 5000), (1, 9, 9)])
def test_any_size_is_taken(shape):
    stack = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert np.array_equal(align_stack(stack)[0], stack)


def test_what_is_known_about_a_specimen_is_kept(simulated):
    stack, truth, _ = simulated[0]
    regions = RegionMap(truth > 100, ["background", "well"])
    aligner = StackAligner()
    aligned, single = aligner.transform([Specimen(stack, regions, regions, 0.5), truth])
    assert (aligned.labels, aligned.annotation, aligned.um_per_pixel) == (regions, regions, 0.5)
    assert np.array_equal(single.image, truth)
    assert vars(aligner) == vars(StackAligner())


@pytest.mark.parametrize("params", [{"motion": "rigid"}, {"max_step": 0}])
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        StackAligner(**params).fit([])
