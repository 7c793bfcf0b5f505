import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from embryokit._imaging.masks import box_of
from embryokit.features._anatomy.pieces import hull_of, largest_pieces


@pytest.mark.parametrize("level", [60, 130, 200, 254])
def test_the_largest_pieces_are_those_of_opencv(image, level):
    masks = np.pad([image > level, image[::-1] < level], ((0, 0), (1, 0), (0, 0))).view(np.uint8)
    contours, shapes = largest_pieces(masks)
    for index, mask in enumerate(masks):
        pieces, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        piece = max(pieces, key=cv2.contourArea)
        area, hull = cv2.contourArea(piece), cv2.contourArea(cv2.convexHull(piece))
        assert_array_equal(contours[index] - [0, index * len(mask)], piece)
        assert_allclose(
            shapes[index], [area / hull, 4 * np.pi * area / cv2.arcLength(piece, 1) ** 2]
        )


def test_a_line_encloses_nothing_and_an_empty_mask_has_no_piece():
    contours, shapes = largest_pieces(np.array([np.eye(5), np.zeros((5, 5))], np.uint8))
    assert len(contours) == 1
    assert not shapes.any()


def test_a_hull_joins_pieces_and_leaves_specks_out():
    mask = np.zeros((90, 120), np.uint8)
    mask[20:41, 10:51], mask[50:61, 10:51], mask[80:83, 100:103] = 1, 4, 2
    border, centre, radius = hull_of(mask)
    assert_allclose(centre, [30, 40])
    assert radius == pytest.approx(40 / np.sqrt(np.pi))
    assert_allclose(np.hypot(*(border - np.roll(border, 1, axis=0)).T), 160 / len(border))
    assert box_of(mask)[0] == np.s_[20:83, 10:103]
