import numpy as np
import pytest
from scipy import ndimage

from benchmarks.alignment import real_stacks
from embryokit import RegionMap, Specimen
from embryokit.datasets import make_focal_stacks
from embryokit.fusion import (
    BestFocusSelector,
    ECCFuser,
    LaplacianPyramidFuser,
    fuse_ecc,
    sharpest_plane,
)
from embryokit.metrics import psnr, q_abf, rmse
from embryokit.preprocessing import align_stack

each_fuser = pytest.mark.parametrize("kind", [LaplacianPyramidFuser, ECCFuser, BestFocusSelector])


def fuse(fuser, stack):
    return fuser.transform([stack])[0].image


def test_the_pyramid_is_nearest_the_truth(simulated):
    others = [LaplacianPyramidFuser(align=False), ECCFuser(), BestFocusSelector()]
    for stack, truth in zip(*simulated, strict=True):
        best_other = max(psnr(truth, fuse(other, stack)) for other in others)
        assert psnr(truth, fuse(LaplacianPyramidFuser(), stack)) > best_other + 3


def test_the_pyramid_keeps_more_edges_of_real_stacks_than_the_best_plane(data):
    for stack in real_stacks()[::2]:
        fusion = LaplacianPyramidFuser().fuse([stack])[0]
        assert not fusion.alignment.failed.any()
        baseline = q_abf(fusion.planes, fuse(BestFocusSelector(), stack), strongest=True)
        assert q_abf(fusion.planes, fusion.image, strongest=True) > baseline


@each_fuser
def test_single_images_pass_through(kind, simulated):
    image = simulated[1][0]
    assert np.array_equal(fuse(kind(), image), image)
    assert np.array_equal(fuse(kind(), image[None]), image)
    assert np.array_equal(kind().fuse([image])[0].image, image)


@each_fuser
@pytest.mark.parametrize(("white", "dtype"), [(4095, "u2"), (65535, "u2"), (1, "f4"), (255, "i8")])
def test_type_and_depth_are_kept(kind, white, dtype, simulated):
    stack = simulated[0][0]
    fused = fuse(kind(), (stack * (white / 255)).astype(dtype))
    assert fused.dtype == dtype
    assert rmse(fused * (255 / white), fuse(kind(), stack)) < 0.7


@each_fuser
def test_memory_layout_does_not_matter(kind, simulated):
    strided = simulated[0][0].transpose(0, 2, 1)[:, ::-1]
    assert np.array_equal(fuse(kind(), strided), fuse(kind(), strided.copy()))


@each_fuser
@pytest.mark.parametrize("shape", [(2, 1, 2), (3, 5, 7), (7, 33, 47)])
def test_blank_and_tiny_stacks_are_fused_unaligned(kind, shape):
    fusion = kind().fuse([np.full(shape, 9, np.uint8)])[0]
    assert np.array_equal(fusion.image, np.full(shape[1:], 9))
    assert fusion.alignment.failed.sum() == shape[0] - 1


@each_fuser
def test_what_is_known_about_a_specimen_is_kept(kind, simulated):
    regions = RegionMap(simulated[1][0] > 100, ["background", "well"])
    fused = kind().transform([Specimen(simulated[0][0], regions, regions, 0.5)])[0]
    assert (fused.labels, fused.annotation, fused.um_per_pixel) == (regions, regions, 0.5)


@each_fuser
def test_the_result_lies_on_the_middle_plane(kind):
    _, (truth,) = make_focal_stacks(1, stage=4, random_state=0)
    blurred = ndimage.gaussian_filter(truth, 1.5)
    stack = np.stack([np.roll(truth, (4, -6), (0, 1)), blurred, np.roll(blurred, -5, 0)])
    fusion = kind().fuse([stack])[0]
    assert np.array_equal(fusion.image, fuse(kind(), stack))
    assert abs(align_stack([fusion.image, truth])[1].shifts).max() < 0.1
    assert rmse(truth, fusion.image) < rmse(truth, blurred)


def test_ecc_averages_the_aligned_planes(simulated):
    stack = simulated[0][0]
    for motion in ("translation", "euclidean"):
        expected = np.rint(align_stack(stack, motion=motion)[0].mean(axis=0))
        assert np.array_equal(fuse(ECCFuser(motion=motion), stack), expected)
        assert np.array_equal(fuse_ecc(stack, motion=motion), expected)


def test_best_focus_is_judged_on_the_embryo_and_not_on_the_rim():
    (stack,), _ = make_focal_stacks(1, size=300, stage=1, drift=0, random_state=0)
    fusion = BestFocusSelector().fuse([stack])[0]
    assert sharpest_plane(stack) == 0
    assert (fusion.plane_map == 3).all()
    assert np.array_equal(fusion.image, stack[3])


def test_an_empty_mask_is_refused():
    with pytest.raises(ValueError, match="at least one true pixel"):
        sharpest_plane(np.ones((2, 9, 9)), np.zeros((9, 9), bool))
