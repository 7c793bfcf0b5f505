import numpy as np
import pytest
from scipy import ndimage
from scipy.special import expit
from sklearn.metrics import normalized_mutual_info_score

from embryokit.metrics import q_abf, q_mi, spatial_frequency


@pytest.fixture(scope="module")
def scene():
    noise = np.random.default_rng(0).normal(128, 120, (60, 80))
    return ndimage.gaussian_filter(noise, 1).clip(0, 255).astype(np.uint8)


@pytest.fixture(scope="module")
def stack(scene):
    blurred, left = ndimage.gaussian_filter(scene, 3), np.arange(80) < 40
    return np.stack([np.where(left, scene, blurred), np.where(left, blurred, scene)])


def test_q_abf_of_known_cases(scene):
    assert q_abf([scene] * 3, scene) == pytest.approx(0.9748, abs=1e-4)
    # Half the strength is the midpoint of its sigmoid, and the angles are all kept.
    expected = 0.9994 / 2 * 0.9879 / (1 + np.exp(-22 * 0.2))
    assert q_abf([scene], scene / 2) == pytest.approx(expected)
    assert q_abf([scene], 0 * scene) < 1e-3
    assert q_abf([0 * scene], scene) == 0


def test_q_abf_follows_its_definition(scene, stack):
    def edges(image):
        down, across = (ndimage.sobel(image, axis, float, "constant") for axis in (0, 1))
        return np.hypot(down, across) + 1e-30, np.arctan(down / np.where(across, across, 1e-12))

    (strength, angle), (fused_strength, fused_angle) = edges(stack[0]), edges(scene)
    same_strength = np.minimum(strength, fused_strength) / np.maximum(strength, fused_strength)
    same_angle = 1 - abs(angle - fused_angle) / (np.pi / 2)
    kept = 0.9994 * expit(15 * (same_strength - 0.5)) * 0.9879 * expit(22 * (same_angle - 0.8))
    assert q_abf(stack[:1], scene) == pytest.approx(np.average(kept, weights=strength))


def test_q_abf_counts_turned_edges_as_lost():
    stripes = np.tile(np.sin(np.arange(200)), (200, 1))
    assert q_abf([stripes], stripes.T) < 0.02


def test_q_abf_prefers_the_sharp_scene(scene, stack):
    assert q_abf(stack, scene) > max(q_abf(stack, stack[0]), q_abf(stack, stack.mean(axis=0)))


def test_q_abf_of_the_strongest_edges_ignores_weaker_planes(scene):
    stack = [scene / 4, scene, scene / 4, scene / 4, scene / 4, scene / 4]
    assert q_abf(stack, scene, strongest=True) == pytest.approx(0.9748, abs=1e-4)
    assert q_abf(stack, scene) < q_abf(stack, scene / 4)


def test_q_mi_is_the_mean_normalised_mutual_information(scene, stack):
    expected = np.mean([normalized_mutual_info_score(p.ravel(), scene.ravel()) for p in stack])
    assert q_mi(stack, scene) == pytest.approx(expected)


def test_q_mi_of_flat_images():
    assert q_mi(np.ones((2, 9, 9)), np.ones((9, 9))) == 1


@pytest.mark.parametrize("metric", [q_abf, q_mi])
def test_depth_does_not_change_a_score(metric, scene, stack):
    deep = [image.astype(np.uint16) * 257 for image in (stack, scene)]
    assert metric(*deep) == pytest.approx(metric(stack, scene))


def test_spatial_frequency_does_not_wrap_around_in_uint8():
    assert spatial_frequency(np.tile(np.uint8([200, 0]), (5, 5))) == 200


@pytest.mark.parametrize("metric", [q_abf, q_mi])
def test_swapped_arguments_are_explained(metric, scene, stack):
    with pytest.raises(ValueError, match="and then its fused image"):
        metric(scene, stack)
