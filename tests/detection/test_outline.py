import json

import cv2
import numpy as np
import pytest

from embryokit._detection.border import picture_box
from embryokit._detection.embryo.outline import embryo_mask, trace_embryo
from embryokit._detection.embryo.review import inner_zona, review_reasons, zona_thickness
from embryokit.datasets import make_blastocysts
from embryokit.exceptions import UnusableImageError
from embryokit.io import list_images, read_image

INNER, OUTER = 68, 85
# Each cell's offset and radius, within a zona of those two radii.
CELLS = {
    1: [(6, 0, 56)],
    2: [(-30, -8, 36), (30, 8, 36)],
    3: [(-32, -16, 31), (32, -16, 31), (0, 34, 31)],
    4: [(x, y, 29) for x in (-27, 27) for y in (-27, 27)],
}


def disc(shape, x, y, radius):
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    return np.hypot(columns - x, rows - y) < radius


def draw(*embryos, shape=(300, 300), optics="bright"):
    """Draw embryos, each given as (x, y, n_cells), and return the first one's cells too."""
    rng = np.random.default_rng(0)
    grain = cv2.GaussianBlur(rng.normal(0, 30, shape), (0, 0), 1.2)
    density, masks = np.zeros(shape), []
    for x, y, n_cells in embryos:
        density += (disc(shape, x, y, OUTER) & ~disc(shape, x, y, INNER)) * (12 + grain / 5)
        masks.append(np.zeros(shape, bool))
        for dx, dy, radius in CELLS[n_cells]:
            cell = disc(shape, x + dx, y + dy, radius)
            density[cell] = 20 + grain[cell]
            density[cell & ~disc(shape, x + dx, y + dy, radius - 2)] = 70
            masks[-1] |= cell
    density = cv2.GaussianBlur(density, (0, 0), 1)
    relief = 120 + 5 * np.gradient(density, axis=0) - density / 3
    image = {"bright": 180 - density, "dark": 30 + density, "relief": relief}[optics]
    return (image + rng.normal(0, 1, shape)).clip(0, 255).astype(np.uint8), masks[0]


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def jpeg(image):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 90])[1], 0)


@pytest.fixture(scope="module")
def blastocyst():
    return make_blastocysts(1, random_state=5)[0][0]


@pytest.mark.parametrize("optics", ["bright", "dark", "relief"])
@pytest.mark.parametrize("n_cells", CELLS)
def test_loose_cells_and_both_faces_of_the_zona_are_traced(n_cells, optics):
    image, cells = draw((150, 150, n_cells), optics=optics)
    embryo = trace_embryo(image, alone=True)
    assert iou(embryo.in_image(embryo.cells).mask(image.shape), cells) > 0.85
    assert embryo.in_image(embryo.zona).radius == pytest.approx(OUTER, rel=0.05)
    assert embryo.in_image(inner_zona(embryo)).radius == pytest.approx(INNER, rel=0.05)
    assert zona_thickness(embryo) == pytest.approx(OUTER - INNER, rel=0.3)
    assert review_reasons(embryo) == []


def test_neighbours_that_the_frame_cuts_are_passed_over():
    image, cells = draw((170, 150, 2), (10, 80, 1), (300, 280, 4), optics="dark")
    embryo = trace_embryo(image, alone=True)
    assert iou(embryo.in_image(embryo.cells).mask(image.shape), cells) > 0.85


@pytest.mark.parametrize("distance", [2 * OUTER, 2.6 * OUTER], ids=["touching", "apart"])
@pytest.mark.parametrize("n_cells", [(1, 1), (2, 4), (3, 1)])
def test_two_whole_embryos_are_declined_where_one_is_wanted(n_cells, distance):
    image, _ = draw((110, 140, n_cells[0]), (110 + distance, 150, n_cells[1]), shape=(300, 460))
    with pytest.raises(UnusableImageError, match="several embryos"):
        trace_embryo(image, alone=True)
    assert "several embryos in the frame" in review_reasons(trace_embryo(image))


@pytest.mark.parametrize("taut", [False, True])
def test_two_blastocysts_are_several(blastocyst, taut):
    assert trace_embryo(blastocyst.image, taut=taut).is_alone
    assert not trace_embryo(np.hstack([blastocyst.image] * 2), taut=taut).is_alone


def test_a_bubble_is_no_second_embryo():
    image, cells = draw((110, 150, 4), shape=(300, 460))
    bubble = cv2.GaussianBlur(cv2.circle(np.zeros(image.shape), (340, 150), 50, 0.9, 30), (0, 0), 2)
    embryo = trace_embryo((image * (1 - bubble)).astype(np.uint8), alone=True)
    assert iou(embryo.in_image(embryo.cells).mask(image.shape), cells) > 0.85


def test_a_hatching_blastocyst_is_one_embryo_and_is_marked(blastocyst):
    cells = blastocyst.annotation.mask > 1
    radius = np.sqrt(cells.sum() / np.pi)
    image = np.pad(blastocyst.image, ((0, 0), (0, 200)), mode="edge")
    middle = np.argwhere(cells).mean(axis=0)[::-1]
    move = np.c_[0.7 * np.eye(2), 0.3 * middle + (1.55 * radius, 0)]
    lobe, inside = (
        cv2.warpAffine(a, move, image.shape[::-1]) for a in (blastocyst.image, np.uint8(cells))
    )
    embryo = trace_embryo(np.where(inside, lobe, image), alone=True)
    assert any("hatching" in reason for reason in review_reasons(embryo))


def test_a_cut_embryo_and_a_missing_zona_are_marked(blastocyst):
    image, _ = draw((45, 150, 1))
    assert "embryo cut by the frame" in review_reasons(trace_embryo(image))
    is_cells = blastocyst.annotation.mask > 1
    medium = np.median(blastocyst.image[blastocyst.annotation.mask == 0])
    bare = np.where(is_cells, blastocyst.image, np.uint8(medium))
    assert any("zona" in reason for reason in review_reasons(trace_embryo(bare)))


@pytest.mark.parametrize("grey", [0, 255])
@pytest.mark.parametrize("widths", [((20, 20), (20, 20)), ((0, 0), (70, 70)), ((0, 9), (0, 150))])
def test_a_plain_border_changes_nothing(blastocyst, widths, grey):
    for image in (blastocyst.image, draw((150, 150, 2))[0]):
        padded = np.pad(image, widths, constant_values=grey)
        np.testing.assert_array_equal(embryo_mask(padded), np.pad(embryo_mask(image), widths))


def test_a_compressed_border_is_found(blastocyst):
    height, width = blastocyst.image.shape
    box = picture_box(jpeg(np.pad(blastocyst.image, 20)))
    assert box == np.s_[20 : 20 + height, 20 : 20 + width]


def test_a_plain_ground_is_no_border():
    rows, columns = picture_box(np.uint8(disc((300, 300), 150, 150, 100)))
    assert rows.start < 10 and columns.stop > 290


def test_a_caption_does_not_move_the_outline():
    image, _ = draw((150, 130, 4), optics="dark")
    captioned = cv2.putText(image.copy(), "Well 7  43.2 h", (8, 285), 0, 0.7, 255, 2)
    assert iou(embryo_mask(captioned), embryo_mask(image)) > 0.95


def test_real_blastomeres_are_hugged(data):
    for path in data.glob("labelme-cleavage/*.JPG"):
        image = read_image(path)
        cells = np.zeros_like(image)
        for shape in json.loads(path.with_suffix(".json").read_bytes())["shapes"]:
            cv2.fillPoly(cells, [np.int32(shape["points"])], 1)
        embryo = trace_embryo(image, alone=True)
        assert iou(embryo.in_image(embryo.cells).mask(image.shape), cells > 0) > 0.8, path


def test_real_cleavage_embryos_have_a_thick_zona(data):
    for path in list_images(data / "cleavage-crops"):
        embryo = trace_embryo(read_image(path), alone=True)
        assert 0.1 < zona_thickness(embryo) * embryo.factor / embryo.zona.radius < 0.32, path


def test_real_frames_with_two_oocytes_are_several(data):
    found = []
    for path in list_images(data / "oocyte-frames")[12:]:
        try:
            found.append(1 if trace_embryo(read_image(path)).is_alone else 2)
        except UnusableImageError:
            found.append(0)
    # The counts are model-labelled. The first oocyte is deep in cumulus, and may be missed.
    assert found[1:] == [2, 2, 2, 1, 0, 2, 0, 1, 2, 2, 2]


def test_real_pairs_are_several(data):
    for folder in ("bovine/images", "time-lapse", "labelme-cleavage"):
        first, *_, last = list_images(data / folder)
        assert not trace_embryo(np.hstack([read_image(first), read_image(last)])).is_alone, folder
