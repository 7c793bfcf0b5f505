import numpy as np
from scipy import ndimage
from skimage import segmentation

from embryokit._imaging.basins import label_basins, largest_basin, watershed


def test_basins_match_scikit_image_and_are_parted_by_ridges(image):
    relief = ndimage.gaussian_filter(image, 1.5)
    found, expected = watershed(relief), segmentation.watershed(relief, connectivity=2)
    pairs = np.zeros((found.max() + 1, expected.max() + 1))
    np.add.at(pairs, (found, expected), 1)
    assert found.max() == expected.max() == ndimage.label(found, np.ones((3, 3)))[1]
    assert pairs[1:].max(axis=1).sum() > 0.95 * pairs[1:].sum()
    assert 0 < np.mean(found == 0) < 0.25


def test_the_largest_basin_is_not_the_ground():
    rows, columns = np.indices((90, 140))
    small, large = np.hypot(rows - 45, columns - 35) < 10, np.hypot(rows - 45, columns - 90) < 30
    embryo = np.pad(np.ones((80, 130), bool), 5)
    image = np.uint8(200 - 150 * small - 80 * large)
    icm = largest_basin(image, embryo)
    assert icm[ndimage.binary_erosion(large)].all()
    assert not icm[small | ~embryo].any()
    assert len(np.unique(label_basins(image, embryo))) == 3


def test_no_embryo_or_a_flat_one_has_no_basin(image, mask):
    assert not largest_basin(image, np.zeros_like(mask)).any()
    assert not largest_basin(np.zeros_like(image), mask).any()
