from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.frozen import FrozenEstimator

from embryokit import RegionMap
from embryokit.base import Segmenter
from embryokit.datasets import make_oocyte_frames
from embryokit.exceptions import SampleError
from embryokit.io import read_image, write_image
from embryokit.localization import extract_oocytes, locate_oocytes
from embryokit.regions import BLASTOCYST_REGIONS, OOCYTE_REGIONS, OOCYTE_STRUCTURES


class Painted(Segmenter):
    """Takes the pixels for the mask."""

    def __init__(self, names=("background", "oocyte")):
        self.names = names

    def _segment(self, specimen):
        return RegionMap(specimen.image, self.names)


def discs(circles, shape=(480, 640), inside=40, outside=190):
    image = np.full(shape, outside, np.uint8)
    for x, y, radius in circles:
        cv2.circle(image, (x, y), radius, inside, -1)
    return image


def mask_of(circles):
    return discs(circles, (1040, 1392), inside=1, outside=0)


def counts(table):
    return table["frame"].value_counts(sort=False).tolist()


def assert_found(found, circles, tolerance=2):
    assert len(found) == len(circles)
    assert cdist(circles, found).min(axis=1).max() < tolerance


@pytest.fixture(scope="module")
def simulated():
    frames, truth = make_oocyte_frames(10, random_state=1)
    return frames, truth, *extract_oocytes(frames)


def test_simulated_counts_and_centres(simulated):
    _, truth, crops, table = simulated
    assert counts(table) == counts(truth)
    assert 0 in counts(table) and len(crops) == len(table)
    assert truth["radius"].min() < 45 < 110 < truth["radius"].max()
    assert_found(table[["x", "y"]], truth[["x", "y"]], tolerance=10)


def test_a_crop_is_its_box_of_the_frame_with_regions_and_scale(simulated):
    frames, _, crops, table = simulated
    for crop, row in zip(crops, table.itertuples(), strict=True):
        frame, side = frames[row.frame], row.size
        box = np.s_[row.top + 300 :, row.left + 300 :]
        image = np.pad(frame.image, 300, mode="edge")[box][:side, :side]
        np.testing.assert_array_equal(crop.image, image)
        mask = np.pad(frame.annotation.mask, 300)[box][:side, :side]
        np.testing.assert_array_equal(crop.annotation.mask, mask)
        assert crop.um_per_pixel == frame.um_per_pixel
        assert abs(row.left + (side - 1) / 2 - row.x) <= 0.5
    assert 416 in table["size"].tolist()


def test_neither_annotations_nor_jobs_change_the_table(simulated):
    frames, *_, table = simulated
    _, again = extract_oocytes([replace(f, annotation=None) for f in frames[:2]], n_jobs=2)
    np.testing.assert_array_equal(again[["x", "y"]], table[["x", "y"]][table["frame"] < 2])


def test_touching_discs_are_split_and_a_cut_one_is_skipped():
    whole = [(200, 200, 30), (260, 200, 30), (230, 252, 30)]
    assert_found(locate_oocytes(discs([*whole, (630, 300, 30), (400, 22, 30)])), whole)


def test_many():
    circles = [(x, y, 18) for x in range(40, 620, 70) for y in range(40, 460, 70)]
    assert_found(locate_oocytes(discs(circles)), circles)


def test_a_bubble_is_no_oocyte_but_what_lies_in_a_drop_is():
    image = discs([(330, 240, 30)])
    cv2.circle(image, (380, 240), 200, 20, 16)
    cv2.circle(image, (80, 90), 30, 15, 44)
    assert_found(locate_oocytes(cv2.GaussianBlur(image, (0, 0), 1)), [(330, 240, 30)])


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image // 8,
        lambda image: image.astype(np.uint16) * 16,
        lambda image: image / 255,
        lambda image: (image - image.mean()) / image.std(),
        lambda image: np.random.default_rng(0).normal(image, 15),
        lambda image: image[None],
    ],
)
def test_exposure_depth_and_noise(change):
    circles = [(200, 200, 30), (400, 300, 33)]
    _, table = extract_oocytes([change(discs(circles))])
    assert_found(table[["x", "y", "radius"]], circles)


def test_frames_without_oocytes_are_counted():
    noise = np.random.default_rng(0).normal(128, 30, (200, 300))
    y, x = np.ogrid[:400, :400]
    distance = np.hypot(x - 200, y - 200)
    shadow = 200 - 150 * np.exp(-((distance / 40) ** 2))
    well = np.interp(distance, (150, 157, 175, 185), (150, 250, 250, 40))
    frames = [np.zeros((99, 99)), np.eye(5), noise, cv2.blur(noise, (9, 9)), shadow, well]
    crops, table = extract_oocytes(frames)
    assert len(crops) == 0 and counts(table) == [0] * 6
    assert list(table) == ["frame", "file", "x", "y", "radius", "left", "top", "size"]
    assert counts(extract_oocytes([])[1]) == []


def test_files_are_named_and_unusable_ones_listed(tmp_path):
    write_image(tmp_path / "a.png", discs([(200, 200, 30)]))
    crops, table = extract_oocytes([tmp_path / "a.png"], size=100)
    assert table["file"].tolist() == [crops[0].source] == [str(tmp_path / "a.png")]
    assert crops[0].image.shape == (100, 100)
    with pytest.raises(SampleError, match="fuse it first") as caught:
        extract_oocytes([tmp_path / "a.png", tmp_path / "absent.png", np.zeros((2, 50, 50))])
    assert caught.value.positions == [1, 2]


def test_real_frames(data):
    folder = data / "oocyte-frames/run2"
    _, table = extract_oocytes([folder / f"final_Oocyte_{n}.jpg" for n in range(7, 13)])
    assert counts(table) == [2, 0, 1, 2, 2, 2]  # model-labelled; a bubble, then cumulus


def test_real_grey_cells_side_by_side(data):
    cell = read_image(data / "cleavage-crops/timelapse/1cell.png")
    frame = np.pad(np.hstack([cell, cell[:, ::-1]]), 150, mode="edge")
    assert locate_oocytes(frame)[:, 2] == pytest.approx([70, 70], abs=4)


@pytest.mark.parametrize(
    ("names", "value"), [(("background", "oocyte"), 1), (OOCYTE_REGIONS, 2), (OOCYTE_STRUCTURES, 5)]
)
def test_a_segmenter_localizes_by_the_papers_rules(names, value):
    whole = [(300, 300, 115), (520, 300, 115), (410, 490, 115), (1000, 700, 110)]
    mask = mask_of([*whole, (900, 200, 54), (1380, 300, 115)]) * np.uint8(value)
    cv2.circle(mask, (1010, 700), 30, 0, -1)
    if len(names) > 2:
        mask[900:1000, 100:400] = len(names) - 1
    crops, table = extract_oocytes([mask, mask * 0], FrozenEstimator(Painted(names)))
    assert_found(table[["x", "y", "radius"]], whole, tolerance=3)
    assert counts(table) == [4, 0]
    assert {crop.image.shape for crop in crops} == {(416, 416)}


def test_a_segmenters_small_oocytes_count_if_round():
    small = [(300, 300, 25), (348, 300, 25)]
    mask = mask_of([*small, (600, 600, 6)])
    mask[800:815, 200:320] = 1
    assert_found(extract_oocytes([mask], Painted())[1][["x", "y", "radius"]], small)


def test_an_unsuitable_localizer_is_refused():
    with pytest.raises(ValueError, match="must find the cytoplasm"):
        extract_oocytes([np.eye(64, dtype=np.uint8)], Painted(BLASTOCYST_REGIONS))
    with pytest.raises(TypeError, match="fitted Segmenter"):
        extract_oocytes([mask_of([])], "unet")
