import numpy as np
import pytest
from scipy import stats

from embryokit.features import intensity_features


def test_statistics_match_numpy_and_scipy(image, mask):
    greys = image[mask].astype(int)
    assert (greys == 0).any()
    percentiles = np.percentile(greys, [5, 25, 50, 75, 95], method="inverted_cdf")
    expected = {
        "mean": greys.mean(),
        "std": greys.std(),
        "skewness": stats.skew(greys),
        "kurtosis": stats.kurtosis(greys),
        "entropy": stats.entropy(np.bincount(greys), base=2),
        **dict(zip(["p5", "p25", "median", "p75", "p95"], percentiles, strict=True)),
        "mode": stats.mode(greys).mode,
        "dark": np.mean(greys <= 25),
        "near_mean": np.mean(abs(greys - greys.mean()) <= 10),
        "bright": np.mean(greys >= 230),
    }
    assert intensity_features(image, mask) == pytest.approx(expected)


def test_a_flat_region_has_no_spread():
    found = intensity_features(np.full((7, 7), 201, np.uint8))
    assert [found[name] for name in ("std", "skewness", "kurtosis", "entropy")] == [0, 0, 0, 0]
