import numpy as np
import pytest

from embryokit.datasets import make_blastocysts
from embryokit.exceptions import UnusableImageError
from embryokit.io import list_images, read_image
from embryokit.metrics import iou_by_region
from embryokit.regions import BLASTOCYST_REGIONS
from embryokit.segmentation import GaborSegmenter, segment_by_gabor


@pytest.fixture(scope="module")
def humans():
    return make_blastocysts(6, species="human", random_state=3)[0]


def overlap(a, b):
    return (a & b).sum() / (a | b).sum()


def test_the_regions_of_simulated_human_blastocysts(humans):
    found = GaborSegmenter().transform(humans)
    scores = iou_by_region([s.annotation for s in found], [s.labels for s in found])
    assert found[0].labels.names == BLASTOCYST_REGIONS
    assert scores["icm"] > 0.75
    assert scores["te"] > 0.65
    assert scores["cavity"] > 0.85


def test_the_icm_is_found_by_its_grain_alone():
    y, x = np.ogrid[-160:160, -160:160]
    radius, icm = np.hypot(x, y), np.hypot(x - 35, y + 20) < 35
    grainy = icm | (np.abs(radius - 93) < 7)
    noise = np.random.default_rng(0).normal(size=radius.shape)
    image = 140 + noise * np.select([grainy, radius < 100], [20, 4], 1)
    image -= 70 * (np.abs(radius - 101) < 1.5)
    assert overlap(segment_by_gabor(image.clip(0, 255).astype(np.uint8)).region("icm"), icm) > 0.75


def test_depth_changes_nothing_and_a_turn_little(humans):
    image = humans[0].image
    icm = segment_by_gabor(image).region("icm")
    assert overlap(segment_by_gabor(image.astype(np.uint16) * 16).region("icm"), icm) > 0.97
    assert overlap(segment_by_gabor(np.rot90(image)).region("icm"), np.rot90(icm)) > 0.85


def test_a_blank_image_is_refused():
    with pytest.raises(UnusableImageError, match="blank"):
        segment_by_gabor(np.zeros((99, 99), np.uint8))


@pytest.mark.filterwarnings("error")
def test_every_real_embryo_gets_every_region(data):
    paths = list_images(data / "focal-stacks")[3::7] + list_images(data / "cleavage-crops")[::4]
    for path in paths:
        assert np.unique(segment_by_gabor(read_image(path)).mask).tolist() == [0, 1, 2, 3, 4]
