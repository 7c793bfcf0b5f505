import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from skimage import metrics as skimage_metrics
from skimage.transform import downscale_local_mean

from embryokit.metrics import ms_ssim, psnr, rmse, sam, ssim, uqi


@pytest.fixture(scope="module")
def pair():
    rng = np.random.default_rng(0)
    scene = ndimage.gaussian_filter(rng.normal(128, 300, (208, 400)), 3)
    return [rng.normal(scene, noise).clip(0, 255).astype(np.uint8) for noise in (0, 12)]


def skimage_ssim(x, y, **params):
    return skimage_metrics.structural_similarity(
        x, y, gaussian_weights=True, use_sample_covariance=False, data_range=255, **params
    )


def test_rmse_psnr_and_ssim_match_scikit_image(pair):
    assert rmse(*pair) ** 2 == pytest.approx(skimage_metrics.mean_squared_error(*pair))
    assert psnr(*pair) == pytest.approx(skimage_metrics.peak_signal_noise_ratio(*pair))
    assert ssim(*pair) == pytest.approx(skimage_ssim(*pair))


@pytest.mark.parametrize("white", [15, 255])
def test_dim_8_bit_images_score_as_floats_do(pair, white):
    x, y = (image // 16 for image in pair)
    expected = ssim(x.astype(float), y.astype(float), data_range=white)
    assert ssim(x, y, data_range=white) == pytest.approx(expected, rel=1e-5)


def test_ms_ssim_is_the_weighted_product_over_scales(pair):
    expected = 1
    for scale, exponent in enumerate([0.0448, 0.2856, 0.3001, 0.2363, 0.1333]):
        x, y = (downscale_local_mean(image, 2**scale) for image in pair)
        # A huge K1 turns the luminance term off.
        expected *= skimage_ssim(x, y, K1=0.01 if scale == 4 else 1e6) ** exponent
    assert ms_ssim(*pair) == pytest.approx(expected)


def test_ms_ssim_of_small_and_of_opposite_images(pair):
    x, y = (image[:20, :20] for image in pair)
    assert ms_ssim(x, y) == pytest.approx(ssim(x, y), abs=1e-3)
    assert ms_ssim(pair[0], 255 - pair[0]) == 0


def test_uqi_follows_its_definition(pair):
    x, y = (sliding_window_view(image[:40].astype(float), (8, 8)).reshape(-1, 64) for image in pair)
    mean_x, mean_y = x.mean(axis=1), y.mean(axis=1)
    covariance = (x * y).mean(axis=1) - mean_x * mean_y
    spread = (x.var(axis=1) + y.var(axis=1)) * (mean_x**2 + mean_y**2)
    expected = np.mean(4 * covariance * mean_x * mean_y / spread)
    assert uqi(pair[0][:40], pair[1][:40]) == pytest.approx(expected)


def test_uqi_counts_flat_areas_beside_texture_as_equal(pair):
    image = np.pad(pair[0] / 255, 40, constant_values=((0, 0.3), (0.7, 0)))
    assert uqi(image, image) == pytest.approx(1)


def test_uqi_of_independent_noise_is_zero():
    assert abs(uqi(*np.random.default_rng(0).integers(0, 256, (2, 128, 128)))) < 0.03


@pytest.mark.parametrize(("x", "y", "expected"), [(0, 0, 1), (0.3, 0.3, 1), (0.1, 0.3, 0.6)])
def test_uqi_of_flat_images(x, y, expected):
    assert uqi(np.full((9, 9), x), np.full((9, 9), y)) == pytest.approx(expected)


def test_sam_is_the_angle_between_whole_images(pair):
    x, y = (image.ravel().astype(float) for image in pair)
    assert sam(*pair) == pytest.approx(np.arccos(x @ y / np.sqrt((x @ x) * (y @ y))))
    assert sam(pair[0], pair[0] / 3) == pytest.approx(0, abs=1e-12)
    assert sam(pair[0], 0 * pair[0]) == pytest.approx(np.pi / 2)


@pytest.mark.parametrize("metric", [ssim, ms_ssim, uqi])
def test_missing_pixels_are_no_perfect_match(pair, metric):
    assert np.isnan(metric(pair[0], pair[0] * np.nan))


@pytest.mark.parametrize("metric", [rmse, sam, ssim])
def test_memory_layout_does_not_change_a_score(pair, metric):
    assert metric(*(image.T[::-1] for image in pair)) == pytest.approx(metric(*pair))


def test_equal_images_have_infinite_psnr(pair):
    assert psnr(pair[0], pair[0]) == np.inf


@pytest.mark.parametrize("metric", [psnr, ssim, ms_ssim, uqi, sam])
@pytest.mark.parametrize(("white", "dtype"), [(4095, "u2"), (65535, "u2"), (1, "f4")])
def test_depth_does_not_change_a_score(pair, metric, white, dtype):
    deep = [(image * (white / 255)).astype(dtype) for image in pair]
    assert metric(*deep) == pytest.approx(metric(*pair), rel=2e-3)


def test_bad_input_is_explained(pair):
    with pytest.raises(ValueError, match="one shape"):
        rmse(pair[0], pair[1][:1])
    with pytest.raises(ValueError, match="at least 11×11"):
        ssim(np.eye(10), np.eye(10))
    with pytest.raises(ValueError, match="data_range"):
        psnr(*pair, data_range=0)
