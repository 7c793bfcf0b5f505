import numpy as np
import pytest
from scipy import ndimage

from embryokit.datasets import make_focal_stacks
from embryokit.metrics import rmse


@pytest.mark.parametrize("stage", [*range(1, 9), "blastocyst"])
def test_no_plane_is_as_sharp_as_the_truth(stage):
    (stack,), (truth,) = make_focal_stacks(
        1, size=(90, 121), n_planes=4, stage=stage, noise=0, random_state=0
    )
    assert (stack.shape, truth.shape, stack.dtype) == ((4, 90, 121), (90, 121), np.uint8)
    detail = [ndimage.laplace(image.astype(float)).std() for image in (truth, *stack)]
    assert detail[0] > max(detail[1:])


def test_each_flaw_can_be_turned_off():
    clean = {"size": 64, "blur": 0, "drift": 0, "random_state": 0}
    (stack,), (truth,) = make_focal_stacks(1, noise=0, **clean)
    assert abs(stack.astype(int) - truth).max() <= 1
    (noisy,), _ = make_focal_stacks(1, noise=5, **clean)
    assert rmse(truth, noisy[0]) == pytest.approx(5, rel=0.05)


def test_the_shifts_are_those_of_the_planes():
    (stack,), (truth,), (shifts,) = make_focal_stacks(
        1, size=128, blur=0, noise=0, drift=0.03, return_shifts=True, random_state=1
    )
    assert not shifts[3].any()
    assert 0.4 < np.linalg.norm(np.diff(shifts, axis=0), axis=1).max() <= 0.03 * 128
    inner = np.s_[16:-16, 16:-16]
    for plane, shift in zip(stack, shifts, strict=True):
        assert rmse(ndimage.shift(truth, shift, float)[inner], plane[inner]) < 1


def test_the_seed_decides_and_samples_differ():
    first, again, other = (make_focal_stacks(2, size=32, random_state=s)[0] for s in (0, 0, 1))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert not np.array_equal(first[0], first[1])


@pytest.mark.parametrize(
    "params", [{"stage": 9}, {"size": 8}, {"n_planes": 0}, {"noise": -1}, {"drift": 7}]
)
def test_bad_parameters_are_named(params):
    with pytest.raises(ValueError, match=next(iter(params))):
        make_focal_stacks(**params)
