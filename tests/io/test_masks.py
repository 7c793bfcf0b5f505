import base64
import io
import json
import struct
import zipfile
import zlib
from itertools import groupby, permutations

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi, roiwrite
from skimage.draw import polygon2mask

from embryokit import RegionMap
from embryokit.io import parse_regions, read_image, read_mask, write_mask

NAMES = ("background", "te", "icm")
SIZE = (40, 50)
MASK = np.zeros(SIZE, np.uint8)
MASK[4:30, 6:44], MASK[10:20, 12:22] = 1, 2
COLOURS = np.array([(0, 0, 0), (0, 128, 0), (255, 0, 0)], np.uint8)
GREYS = np.array([0, 128, 255], np.uint8)
masks = arrays(
    np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9)), elements=st.integers(0, 2)
)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("masks")


def save(path, pixels, palette=None, **options):
    picture = Image.fromarray(pixels)
    if palette is not None:
        picture.putpalette(np.ravel(palette).tolist())
    picture.save(path, **options)
    return path


def png_text(pixels):
    return base64.b64encode(save(io.BytesIO(), pixels, format="PNG").getvalue()).decode()


def box(top, left, bottom, right):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def labelme(path, *shapes, size=SIZE, **fields):
    shapes = [dict(zip(["label", "points", "shape_type", "mask"], s, strict=False)) for s in shapes]
    height, width = size or (None, None)
    record = {"shapes": shapes, "imageHeight": height, "imageWidth": width, **fields}
    path.write_text(json.dumps(record), encoding="utf-8-sig")
    return path


def coco(path, *outlines, size=SIZE, files=("x.jpg",)):
    record = {
        "images": [
            {"id": i, "file_name": name, "height": size[0], "width": size[1]}
            for i, name in enumerate(files)
        ],
        "categories": [{"id": 7, "name": "ICM"}, {"id": 3, "name": "TE"}],
        "annotations": [
            {"image_id": 0, "category_id": {"icm": 7, "te": 3}[name], "segmentation": outline}
            for name, outline in outlines
        ],
    }
    path.write_text(json.dumps(record))
    return path


def assert_is(regions, mask, names=NAMES):
    assert regions.names == names
    np.testing.assert_array_equal(regions.mask, mask)


@pytest.mark.parametrize(
    ("name", "pixels", "palette", "names"),
    [
        ("index.png", lambda m: m, None, NAMES),
        ("index.BMP", lambda m: m, None, NAMES[1:]),
        ("palette.png", lambda m: m, COLOURS, NAMES),
        ("palette.tif", lambda m: m, COLOURS, {1: "te", 2: "icm"}),
        ("shuffled.png", lambda m: 2 - m, COLOURS[::-1], {"#008000": "te", (255, 0, 0): "icm"}),
        ("greys.png", lambda m: 2 - m, GREYS[::-1].repeat(3), {128: "te", 255: "icm"}),
        ("colour.png", lambda m: COLOURS[m], None, parse_regions(["0,128,0=te", "#F00=icm"])),
        ("grey.png", lambda m: GREYS[m], None, parse_regions(["128=te", "255=icm"])),
        ("rgb.bmp", lambda m: np.dstack([GREYS[m]] * 3), None, {128: "te", "#ffffff": "icm"}),
        ("clear.png", lambda m: np.dstack([m + 9] * 3 + [GREYS[m]]), None, {10: "te", 11: "icm"}),
        ("deep.png", lambda m: m * np.uint16(3000), None, {3000: "te", 6000: "icm"}),
        ("deep.tif", lambda m: m.astype(np.uint16), None, NAMES),
        ("float.tif", lambda m: m.astype(np.float32), None, NAMES),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@given(mask=masks)
def test_pictures_round_trip(scratch, name, pixels, palette, names, mask):
    assert_is(read_mask(save(scratch / name, pixels(mask), palette), names), mask)


@given(mask=masks)
def test_written_masks_keep_their_names(scratch, mask):
    write_mask(scratch / "named.png", RegionMap(mask, NAMES))
    assert_is(read_mask(scratch / "named.png"), mask)
    other = ("background", "icm", "te")
    assert_is(read_mask(scratch / "named.png", other), -mask.astype(int) % 3, other)


@given(mask=masks)
def test_one_binary_file_for_each_region_round_trips(scratch, mask):
    icm = save(scratch / "x ICM_Mask.bmp", mask == 2)
    te = save(scratch / "x TE_Mask.bmp", (mask == 1).astype(np.uint8))
    assert_is(read_mask([icm, te]), mask)
    assert_is(read_mask({"te": icm, "icm": te}), -mask.astype(int) % 3)


@given(mask=masks)
def test_coco_runs_round_trip(scratch, mask):
    def runs(region):
        counts = [len(list(run)) for _, run in groupby([False, *region.T.flat])]
        return {"size": mask.shape, "counts": [counts[0] - 1, *counts[1:]]}

    outlines = [("icm", runs(mask == 2)), ("te", runs(mask == 1))]
    assert_is(read_mask(coco(scratch / "runs.json", *outlines, size=mask.shape)), mask)


@given(mask=masks, top=st.integers(0, 30), left=st.integers(0, 40))
def test_labelme_masks_round_trip(scratch, mask, top, left):
    corners = [[left, top], [left + mask.shape[1] - 1, top + mask.shape[0] - 1]]
    shapes = [(NAMES[value], corners, "mask", png_text(mask == value)) for value in (1, 2)]
    expected = np.zeros(SIZE, int)
    expected[top : top + mask.shape[0], left : left + mask.shape[1]] = mask
    assert_is(read_mask(labelme(scratch / "patch.json", *shapes)), expected)


@given(seed=st.integers(0, 999))
def test_outlines_cover_the_pixel_centres_within_them(scratch, seed):
    points = np.random.default_rng(seed).uniform(-5, 50, (7, 2)).astype(np.float32)
    expected = polygon2mask(SIZE, points[:, ::-1] - 0.5)
    ImagejRoi.frompoints(points, name="icm").tofile(scratch / "outline.roi", mode="w")
    for path in (
        coco(scratch / "a.json", ("icm", [points.ravel().tolist()])),
        scratch / "outline.roi",
    ):
        assert_is(read_mask(path, image=MASK), expected, ("background", "icm"))


@given(order=st.permutations(range(4)), names=st.permutations(["icm", "te", "zona", "spot"]))
def test_drawing_order_erases_no_nested_region(scratch, order, names):
    shapes = [(names[i], box(4 * i, 4 * i, 39 - 4 * i, 49 - 4 * i)) for i in order]
    regions = read_mask(labelme(scratch / "nested.json", *shapes))
    assert [regions.names[regions.mask[4 * i, 25]] for i in range(4)] == names


def test_pictures_need_no_names(tmp_path):
    numbered = ("background", "region_1", "region_2")
    assert_is(read_mask(save(tmp_path / "a.png", MASK)), MASK, numbered)
    assert_is(read_mask(save(tmp_path / "a.png", MASK, COLOURS)), MASK, numbered)
    on = MASK > 0
    for path in (
        save(tmp_path / "bits.png", on),
        save(tmp_path / "bytes.bmp", on * np.uint8(255)),
        save(tmp_path / "words.png", on * np.uint16(65535)),
        save(tmp_path / "lossy.jpg", on * np.uint8(255), quality=60),
        save(tmp_path / "swapped.png", (~on).view(np.uint8), [255] * 3 + [0] * 3),
        save(tmp_path / "layer.png", np.dstack([MASK * 0, on * np.uint8(200)])),
    ):
        assert_is(read_mask(path), on, ("background", "embryo"))
        assert_is(read_mask(path, ["icm"]), on, ("background", "icm"))
    assert_is(read_mask(save(tmp_path / "x ICM_Mask.bmp", on)), on, ("background", "icm"))


def test_filled_binary_masks_keep_what_lies_within(tmp_path):
    files = [save(tmp_path / "x_cell.png", MASK > 0), save(tmp_path / "x_nucleus.png", MASK > 1)]
    for order in permutations(files):
        assert_is(read_mask(order), MASK, ("background", "cell", "nucleus"))


def test_labelme_shapes_and_labels(tmp_path):
    shapes = [
        ("ICM ", [[21, 19], [12, 10]], "rectangle"),
        ("te_1", box(4, 6, 29, 25), "polygon"),
        ("TE2", box(4, 26, 29, 43)),
        ("scale", [[0, 0], [9, 0]], "line"),
    ]
    assert_is(read_mask(labelme(tmp_path / "a.json", *shapes)), MASK)
    assert_is(read_mask(tmp_path / "a.json", {"TE": "background"}), MASK > 1, NAMES[::2])
    disc = read_mask(labelme(tmp_path / "b.json", ("__ignore__", [[30, 20], [33, 24]], "circle")))
    y, x = np.indices(SIZE)
    assert_is(disc, np.hypot(x - 30, y - 20) <= 5, ("background", "unlabelled"))


def test_the_icm_lies_over_a_smaller_te_cell_that_it_meets(tmp_path):
    for shapes in permutations([("icm", box(0, 0, 20, 20)), ("te_1", box(18, 18, 25, 25))]):
        assert read_mask(labelme(tmp_path / "a.json", *shapes)).region("icm").sum() == 21 * 21


def test_the_image_beside_a_labelme_file_wins(tmp_path):
    fields = {"imagePath": "..\\old\\b.png", "imageData": png_text(MASK[:9, :9])}
    path = labelme(tmp_path / "a.json", ("te", box(1, 1, 5, 5)), size=None, **fields)
    assert read_mask(path).mask.shape == (9, 9)
    save(tmp_path / "b.png", MASK[:20])
    assert read_mask(path).mask.shape == (20, 50)
    save(tmp_path / "a.JPG", MASK)
    assert read_mask(path).mask.shape == SIZE
    with pytest.raises(ValueError, match=r"a\.json: the mask is 9×9 pixels, but its image .*50×40"):
        read_mask(labelme(path, size=(9, 9)))


def test_coco_packed_runs_and_several_images(tmp_path):
    # As pycocotools encodes these two rectangles.
    packed = {"size": SIZE, "counts": "e<n0:000003VOg0000PY1"}
    expected = np.zeros(SIZE, bool)
    expected[5:35, 10:14] = expected[8:12, 14:17] = True
    path = coco(tmp_path / "all.json", ("icm", packed), files=["img\\x.jpg", "x_2.jpg"])
    assert_is(read_mask(path, image=save(tmp_path / "x.jpg", MASK)), expected, NAMES[::2])
    with pytest.raises(ValueError, match=r"all\.json: it holds 2 images"):
        read_mask(path)


def test_imagej_sets(tmp_path):
    inner = ImagejRoi.frompoints(box(10, 12, 20, 22), name="ICM-1")
    outer = ImagejRoi(roitype=ROI_TYPE.RECT, top=4, left=6, bottom=30, right=44, name="te")
    path = tmp_path / "RoiSet.zip"
    roiwrite(path, [inner, outer])
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("__MACOSX/._te.roi", b"junk")
    with pytest.raises(ValueError, match=r"RoiSet\.zip: .*Pass image="):
        read_mask(path)
    save(tmp_path / "x.tif", MASK)
    assert_is(read_mask(path), MASK)

    oval = ImagejRoi(roitype=ROI_TYPE.OVAL, top=4, left=6, bottom=30, right=44, name="0017-0025")
    oval.tofile(tmp_path / "x.roi")
    inside = read_mask(tmp_path / "x.roi").region("embryo")
    assert inside.sum() == pytest.approx(np.pi * 13 * 19, rel=0.02)
    np.testing.assert_allclose(np.argwhere(inside).mean(axis=0), [16.5, 24.5])


def test_an_imagej_ring_keeps_its_hole(tmp_path):
    def path(corners):
        return [*np.c_[[0, 1, 1, 1], corners].flat, 4]

    steps = np.array(path(box(4, 6, 30, 44)) + path(box(10, 12, 20, 22)), np.float32)
    ring = ImagejRoi(roitype=ROI_TYPE.RECT, multi_coordinates=steps, shape_roi_size=len(steps))
    ring.tofile(tmp_path / "x_te.roi")
    assert_is(read_mask(tmp_path / "x_te.roi", image=MASK), MASK == 1, NAMES[:2])


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        ((MASK == 2) * np.uint8(255), {}),
        ((MASK == 2) * np.uint16(65535), {"byteorder": ">"}),
        (MASK == 2, {}),
        (MASK != 2, {}),
    ],
)
def test_an_inverting_lut_does_not_swap_region_and_background(tmp_path, stored, options):
    tifffile.imwrite(tmp_path / "x_icm.tif", stored, photometric="miniswhite", **options)
    assert_is(read_mask(tmp_path / "x_icm.tif"), MASK == 2, NAMES[::2])


def test_an_inverting_lut_keeps_indices(tmp_path):
    tifffile.imwrite(tmp_path / "x.tif", MASK, photometric="miniswhite")
    assert_is(read_mask(tmp_path / "x.tif", NAMES), MASK)
    for name in ("x_icm.png", "x_icm.bmp"):
        path = save(tmp_path / name, (MASK == 2) * np.uint8(255), np.arange(256)[::-1].repeat(3))
        assert_is(read_mask(path), MASK == 2, NAMES[::2])


def drawn(tmp_path, roi):
    roi.tofile(tmp_path / "x.roi", mode="w")
    return read_mask(tmp_path / "x.roi", image=np.zeros((120, 120))).mask > 0


def test_imagej_curves(tmp_path):
    disc = np.hypot(*np.indices((120, 120)) + 0.5 - 60) <= 50
    angles = np.radians(range(0, 360, 60))
    spline = ImagejRoi.frompoints(60 + 50 * np.c_[np.cos(angles), np.sin(angles)])
    spline.roitype, spline.name = ROI_TYPE.POLYGON, ""
    spline.options |= ROI_OPTIONS.SPLINE_FIT
    assert (drawn(tmp_path, spline) != disc).sum() < 0.01 * disc.sum()

    quarter = np.array([1 + 0.5523j, 0.5523 + 1j, 1j])
    turns = [60 + 60j + 50 * quarter * 1j**k for k in range(4)]
    steps = np.r_[0, 110, 60, *(np.r_[3, turn.view(float)] for turn in turns), 4].astype("f4")
    curves = ImagejRoi(roitype=ROI_TYPE.RECT, multi_coordinates=steps, shape_roi_size=len(steps))
    assert (drawn(tmp_path, curves) != disc).sum() < 0.003 * disc.sum()


@pytest.mark.parametrize(("arc", "radii"), [(0, 0), (40, 20 * 20), (80, 40 * 30), (500, 50 * 30)])
def test_imagej_rounded_rectangles(tmp_path, arc, radii):
    sides = {"top": 10, "left": 10, "bottom": 70, "right": 110}
    inside = drawn(tmp_path, ImagejRoi(roitype=ROI_TYPE.RECT, rounded_rect_arc_size=arc, **sides))
    assert inside.sum() == pytest.approx(6000 - (4 - np.pi) * radii, rel=0.004)


def test_a_dropped_label_needs_no_outline(tmp_path):
    corners, dropped = box(4, 6, 30, 44), {"icm": "background"}
    line = ImagejRoi.frompoints(box(9, 9, 15, 15), name="icm")
    line.roitype = ROI_TYPE.POLYLINE
    roiwrite(tmp_path / "c.zip", [ImagejRoi.frompoints(corners, name="te"), line])
    for path in (
        coco(tmp_path / "a.json", ("te", [np.ravel(corners).tolist()]), ("icm", [])),
        labelme(tmp_path / "b.json", ("te", box(4, 6, 29, 43)), ("icm", corners, "linestrip")),
        tmp_path / "c.zip",
    ):
        assert_is(read_mask(path, dropped, image=MASK), MASK > 0, NAMES[:2])


@pytest.mark.parametrize("name", ["A.json", "a_mask.json", "a.Jpg.json"])
def test_a_stale_image_path_does_not_hide_the_image_beside_it(tmp_path, name):
    save(tmp_path / "a.Jpg", MASK)
    save(tmp_path / "old.png", MASK[:9])
    path = labelme(tmp_path / name, ("te", box(1, 1, 5, 5)), size=None, imagePath="D:\\old.png")
    assert read_mask(path).mask.shape == SIZE


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".png", ".tif", ".jpg", ".webp"])
def test_exif_rotation_lines_up(tmp_path, orientation, suffix):
    exif = Image.Exif()
    exif[274] = orientation
    options = {"exif": exif, "quality": 100} if suffix == ".jpg" else {"exif": exif, "lossless": 1}
    stored = (MASK == 1) * np.uint8(255)
    image = save(tmp_path / f"x{suffix}", stored, **options)
    upright = read_image(save(tmp_path / "y.jpg", stored, exif=exif, quality=100)) > 127
    np.testing.assert_array_equal(read_image(image) > 127, upright)
    for mask in (
        save(tmp_path / f"m{suffix}", stored, **options),
        save(tmp_path / "n.png", upright),
    ):
        np.testing.assert_array_equal(read_mask(mask, image=image).mask, upright)


def huge_png(path):
    data = bytearray(save(path, MASK).read_bytes())
    data[16:24] = struct.pack(">II", 9000, 9000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("suffix", "write", "names", "message"),
    [
        ("png", lambda p: save(p, COLOURS[MASK]), {"#ff0000": "icm"}, "unknown colour #008000"),
        ("png", lambda p: save(p, COLOURS[MASK]), None, "unknown colour #008000, #ff0000"),
        ("png", lambda p: save(p, GREYS[MASK]), None, "unknown value 128, 255"),
        ("png", lambda p: save(p, MASK), ["te"], "unknown value 2"),
        ("png", lambda p: save(p, MASK.T.copy()), None, "the mask is 40×50 .*EXIF"),
        ("png", lambda p: p.write_bytes(save(p, MASK).read_bytes()[:60]), None, "truncated"),
        ("png", lambda p: p.write_text("hello"), None, "not a picture"),
        ("png", lambda p: None, None, "No such file"),
        ("png", huge_png, None, "more than .* pixels"),
        ("jpg", lambda p: save(p, GREYS[MASK]), None, "JPEG blurs"),
        ("jpg", lambda p: save(p, MASK), None, "JPEG blurs"),
        ("tif", lambda p: save(p, MASK / np.float32(2)), None, "whole numbers"),
        ("tif", lambda p: tifffile.imwrite(p, np.stack([MASK] * 2)), None, "several pages"),
        ("tif", lambda p: tifffile.imwrite(p, COLOURS[MASK] * np.uint16(1)), None, "16 bits"),
        ("json", lambda p: labelme(p, size=(10**5, 10**5)), None, "more than .* pixels"),
        ("json", lambda p: labelme(p, ("zp", box(1, 1, 5, 5))), NAMES, "unknown label zp"),
        ("json", lambda p: labelme(p, ("te", box(1, 1, 5, 5), "linestrip")), None, "encloses"),
        ("json", lambda p: labelme(p, ("te",)), None, "damaged"),
        ("json", lambda p: p.write_text('{"a": 1}'), None, "neither"),
        ("json", lambda p: coco(p, ("te", [])), None, "no outline"),
        ("json", lambda p: coco(p, ("te", {"size": SIZE, "counts": [10**12]})), None, "run-length"),
        ("roi", lambda p: p.write_bytes(b"Iout"), None, ""),
        ("zip", lambda p: p.write_bytes(b"PK\3\4"), None, "damaged"),
    ],
)
def test_errors_name_the_file(tmp_path, suffix, write, names, message):
    write(tmp_path / f"bad.{suffix}")
    with pytest.raises(ValueError, match=rf"bad\.{suffix}.*{message}"):
        read_mask(tmp_path / f"bad.{suffix}", names, image=MASK)


def test_mistaken_names():
    with pytest.raises(TypeError, match="maps values, colours or labels to regions"):
        read_mask("x.png", {"icm": 255})
    with pytest.raises(ValueError, match="'background' first"):
        read_mask("x.png", ["icm", "background"])
    with pytest.raises(ValueError, match="only CODE=NAME"):
        parse_regions(["te", "255=icm"])
