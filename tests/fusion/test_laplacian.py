import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from embryokit.exceptions import UnusableImageError
from embryokit.fusion import LaplacianPyramidFuser, fuse_laplacian
from embryokit.metrics import psnr, rmse

BINOMIAL = np.array([1, 4, 6, 4, 1]) / 16


def smooth(images, mode):
    for axis in (-2, -1):
        images = ndimage.convolve1d(images, BINOMIAL, axis, mode=mode)
    return images


def enlarge(images):
    padded = np.pad(images, [(0, 0), (1, 1), (1, 1)], "edge")
    return smooth(np.kron(padded, [[4, 0], [0, 0]]), "constant")[:, 2:-2, 2:-2]


def plain_fusion(stack, n_levels, power=4):
    """The rule in whole-array NumPy, for sides that halve evenly."""
    if not n_levels:
        return stack.mean(axis=0)
    coarse = smooth(stack, "mirror")[:, ::2, ::2]
    detail = stack - enlarge(coarse)
    blocks = (detail**2).reshape(len(stack), coarse.shape[1], 2, -1, 2).sum(axis=(2, 4))
    weights = ndimage.uniform_filter(blocks, (1, 3, 3), mode="nearest") ** power
    weights = np.kron(weights / weights.sum(axis=0), np.ones((2, 2)))
    base = enlarge(plain_fusion(coarse, n_levels - 1, power=8)[None])[0]
    return (base + (weights * detail).sum(axis=0)).clip(stack.min(axis=0), stack.max(axis=0))


def test_the_compiled_code_follows_the_plain_rule(simulated):
    stack = simulated[0][0, :, 60:124, 70:166]
    expected = plain_fusion(stack.astype(float), 3)
    assert abs(fuse_laplacian(stack.astype(float), n_levels=3) - expected).max() < 0.01
    assert rmse(expected, fuse_laplacian(stack, n_levels=3)) < 0.6


@given(st.integers(1, 9), st.integers(1, 40), st.sampled_from([2, 5, 6, 17, 32, 35]))
def test_any_size_stays_within_the_planes_and_copies_fuse_to_themselves(n_planes, height, width):
    stack = np.random.default_rng(0).integers(0, 256, (n_planes, height, width), np.uint8)
    fused = fuse_laplacian(stack)
    assert (stack.min(axis=0) <= fused).all() and (fused <= stack.max(axis=0)).all()
    assert np.array_equal(fuse_laplacian(stack[[0] * n_planes]), stack[0])


@pytest.mark.parametrize("shape", [(64, 96), (63, 97)])
def test_each_part_comes_from_the_plane_that_is_sharp_there(shape):
    scene = ndimage.gaussian_filter(np.random.default_rng(0).normal(128, 100, shape), 1)
    third = np.arange(shape[1]) * 3 // shape[1]
    stack = np.where(third == np.arange(3)[:, None, None], scene, ndimage.gaussian_filter(scene, 3))
    fusion = LaplacianPyramidFuser(align=False).fuse([stack])[0]
    assert psnr(scene, fusion.image) > psnr(scene, stack.mean(axis=0)) + 12
    assert rmse(scene[-1:], fusion.image[-1:]) < 3
    assert rmse(scene[:, -1:], fusion.image[:, -1:]) < 3
    assert np.mean(fusion.plane_map == third) > 0.95


def test_noise_is_lowered_where_no_plane_has_detail():
    stack = np.random.default_rng(0).normal(100, 5, (7, 64, 64))
    assert fuse_laplacian(stack).std() < 4


def test_many_planes():
    stack = np.full((300, 16, 16), 100, np.uint8)
    stack[280, ::2], stack[280, 1::2] = 0, 200
    fusion = LaplacianPyramidFuser(align=False).fuse([stack])[0]
    assert np.array_equal(fusion.image, stack[280])
    assert (fusion.plane_map == 280).all()


def test_bad_input_is_explained():
    with pytest.raises(ValueError, match="n_levels"):
        LaplacianPyramidFuser(n_levels=0).fit([])
    with pytest.raises(TypeError, match="align"):
        LaplacianPyramidFuser(align="affine").fit([])
    with pytest.raises(ValueError, match="colour"):
        fuse_laplacian(np.zeros((20, 20, 3)))
    with pytest.raises(UnusableImageError, match="NaN"):
        fuse_laplacian(np.full((2, 9, 9), np.nan))
