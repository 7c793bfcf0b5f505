import json
from pathlib import Path

import numpy as np
import pytest
from roifile import ImagejRoi, roiwrite

from embryokit.cli import main
from embryokit.io import list_images, read_annotated, write_image
from embryokit.segmentation import HoughWatershedSegmenter

NAMES = ("background", "te", "icm")
IMAGE = np.random.default_rng(0).integers(0, 255, (20, 24), np.uint8)
# Names that begin alike, differ by a sign, hold dots, or are not ASCII.
STEMS = ["e1", "e1_2", "e10", "e1_-2", "Blast d5.17", "胚 é"]


def mask_of(number):
    mask = np.zeros(IMAGE.shape, np.uint8)
    mask[2:10, 2 : 8 + number] = 1
    mask[12:18, 2 : 2 + 2 * number] = 2  # The first has no ICM.
    return mask


def outlines(mask):
    for value in np.unique(mask)[1:]:
        (top, left), (bottom, right) = np.argwhere(mask == value)[[0, -1]].tolist()
        yield NAMES[value], np.array([[left, top], [right, top], [right, bottom], [left, bottom]])


def corners(points):
    return points + np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def write(folder, pattern, stem, mask):
    path = folder / pattern.format(x=stem, X=stem.upper(), r="{r}", R="{R}")
    if "{" in str(path):
        for value, name in enumerate(NAMES[1:], start=1):
            if (mask == value).any():
                file = str(path).format(r=name, R=name.upper())
                write_image(file, (mask == value) * np.uint8(255))
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".json":
        shapes = [{"label": name, "points": points.tolist()} for name, points in outlines(mask)]
        path.write_text(json.dumps({"shapes": shapes}))
    elif path.suffix == ".zip":
        roiwrite(path, [ImagejRoi.frompoints(corners(p), name=name) for name, p in outlines(mask)])
    else:
        write_image(path, mask)


@pytest.mark.parametrize(
    ("image", "mask", "folders"),
    [
        ("images/{x}.jpg", "masks/{x}.png", ("images", "masks")),
        ("images/{x}.jpg", "masks/{x}.png", (".", ".")),
        ("{x}.jpg", "truth/{X}.PNG", (".", "truth")),
        ("{x}.jpg", "{x}.png", (".", ".")),
        ("{x}.png", "{x}_mask.png", (".", ".")),
        ("{x}.png", "{x}_seg.tif", (".", ".")),
        ("{x}.png", "{x}_{r}.png", (".", ".")),
        ("{x}.png", "{x}.json", (".", ".")),
        ("{x}.tif", "{x}_RoiSet.zip", (".", ".")),
        ("a/{x}.png", "b/{x}_drawn.png", ("a", "b")),
        ("a/{x}.jpg", "b/{x}.jpg.png", ("a", "b")),
        ("a/img_{x}.png", "b/mask_{x}.png", ("a", "b")),
        ("a/{x}.bmp", "b/{x} {R}_Mask.bmp", ("a", "b")),
        ("a/{x}.bmp", "b/GT_{R}/{x} {R}_Mask.bmp", ("a", "b")),
        ("a/{x}.png", "b/{r}_{x}.png", ("a", "b")),
        ("a/{x}.png", "b/{r}/{x}.png", ("a", "b")),
        ("a/{x}.png", "b/{x}/{r}.png", ("a", "b")),
        ("a/{x}/1.png", "b/{x}/1.png", ("a", "b")),
        ("a/{x}/1.png", "b/{r}/{x}/1.png", ("a", "b")),
        ("{x}/image.png", "{x}/mask.png", (".", ".")),
    ],
)
def test_layouts(tmp_path, image, mask, folders):
    for number, stem in enumerate(STEMS):
        write(tmp_path, image, stem, IMAGE + number)
        write(tmp_path, mask, stem, mask_of(number))
    write(tmp_path, image, "e1_3", IMAGE)
    write(tmp_path, mask, "e1_4", mask_of(0))
    (tmp_path / folders[1] / "Thumbs.db").write_bytes(b"junk")
    (tmp_path / folders[1] / "._e1.png").write_bytes(b"junk")

    needs_names = not any(part in mask.lower() for part in ("{r}", "json", "zip"))
    found = read_annotated(*(tmp_path / f for f in folders), NAMES if needs_names else None)
    assert found.names == NAMES
    by_file = {Path(s.source): s.annotation for s in found.specimens}
    assert len(by_file) == len(STEMS)
    for number, stem in enumerate(STEMS):
        annotation = by_file[tmp_path / image.format(x=stem)]
        assert annotation.names == NAMES
        np.testing.assert_array_equal(annotation.mask, mask_of(number))
    assert found.images_without_mask == [str(tmp_path / image.format(x="e1_3"))]
    assert ["e1_4" in name.lower() for name in found.masks_without_image] == [True]


def test_masks_are_beside_their_images_by_default(tmp_path):
    for number, folder in enumerate(["train", "test", "single"], start=1):
        write(tmp_path, folder + "/{x}.png", "e1", IMAGE)
        write(tmp_path, folder + "/{x}.json", "e1", mask_of(number))
    write(tmp_path, "bare/{x}.png", "e1", IMAGE)
    found = read_annotated([tmp_path / p for p in ("train", "test", "single/e1.png", "bare")])
    masks = [specimen.annotation.mask for specimen in found.specimens]
    np.testing.assert_array_equal(masks, [mask_of(number) for number in (1, 2, 3)])
    assert found.images_without_mask == [str(tmp_path / "bare/e1.png")]
    assert found.masks_without_image == []


def test_a_list_of_images_and_a_coco_file(tmp_path):
    for stem in ("a", "b", "c"):
        write_image(tmp_path / f"{stem}.png", IMAGE)
    files = ["export/b.png", "a.png", "c.png", "gone.png"]
    record = {
        "images": [
            {"id": i, "file_name": name, "height": 20, "width": 24} for i, name in enumerate(files)
        ],
        "categories": [{"id": name, "name": name} for name in NAMES[1:]],
        "annotations": [
            {"image_id": i, "category_id": name, "segmentation": [corners(p).ravel().tolist()]}
            for i in (0, 1, 3)
            for name, p in outlines(mask_of(i))
        ],
    }
    (tmp_path / "all.json").write_text(json.dumps(record))
    for masks in (tmp_path / "all.json", tmp_path):
        found = read_annotated(list_images(tmp_path), masks)
        np.testing.assert_array_equal(
            [s.annotation.mask for s in found.specimens], [mask_of(1), mask_of(0)]
        )
        assert found.images_without_mask == [str(tmp_path / "c.png")]
        assert found.masks_without_image == [f"{tmp_path / 'all.json'} (gone.png)"]


def test_own_regions_are_told_from_the_names_of_absent_images(tmp_path):
    for stem in ("x", "y"):
        write_image(tmp_path / f"a/{stem}.png", IMAGE)
    for stem in ("x", "y", "x_b"):
        write_image(tmp_path / f"b/{stem}_cell.png", (mask_of(1) == 1) * np.uint8(255))
        write_image(tmp_path / f"b/{stem}_debris.png", (mask_of(1) == 2) * np.uint8(255))
    found = read_annotated(tmp_path / "a", tmp_path / "b")
    assert found.names == ("background", "cell", "debris")
    assert [Path(f).name for f in found.masks_without_image] == ["x_b_cell.png", "x_b_debris.png"]


def test_numbered_files_are_one_region(tmp_path):
    write_image(tmp_path / "x.png", IMAGE)
    for value in (1, 2):
        write_image(tmp_path / f"x_te_{value}.png", (mask_of(1) == value) * np.uint8(255))
    [specimen] = read_annotated(tmp_path, tmp_path).specimens
    np.testing.assert_array_equal(specimen.annotation.region("te"), mask_of(1) > 0)


@pytest.mark.parametrize(
    "name",
    [
        "task-71-annotation-76-by-1-tag-{r}-0.png",
        "task-1-annotation-9-by-4-{r}-2.png",
        "1-annotation-9-by-4-{r}.png",
        "patient_1_{r}.png",
        "{r}_5_1.png",
        "1/task-71-{r}-0.png",
    ],
)
def test_a_number_within_a_masks_name_is_not_its_image(tmp_path, name):
    for stem in (0, 1, 71):
        write_image(tmp_path / f"a/{stem}.jpg", IMAGE)
    write(tmp_path / "b", name, "", mask_of(1))
    with pytest.raises(ValueError, match="None of 3 images"):
        read_annotated(tmp_path / "a", tmp_path / "b")


def test_masks_in_another_days_folder_are_not_paired(tmp_path):
    write_image(tmp_path / "a/day6/e1.jpg", IMAGE)
    write(tmp_path / "b", "day5/e1_{r}.png", "", mask_of(1))
    with pytest.raises(ValueError, match="None of 1 images"):
        read_annotated(tmp_path / "a", tmp_path / "b")
    write(tmp_path / "b", "day6/Mask of e1_{r}.png", "", mask_of(2))
    [specimen] = read_annotated(tmp_path / "a", tmp_path / "b").specimens
    np.testing.assert_array_equal(specimen.annotation.mask, mask_of(2))


def test_labelme_files_go_by_their_name_and_then_by_the_image_that_they_state(tmp_path):
    stated = {"e1": "e2.png", "copy": "e1.png", "drawn": r"C:\old\e3.png", "e5": "e4.png"}
    for number, (stem, image) in enumerate(stated.items(), 1):
        write_image(tmp_path / f"e{number}.png", IMAGE)
        shapes = [{"label": n, "points": p.tolist()} for n, p in outlines(mask_of(number))]
        (tmp_path / f"{stem}.json").write_text(json.dumps({"shapes": shapes, "imagePath": image}))
    found = read_annotated(tmp_path)
    assert [Path(s.source).stem for s in found.specimens] == ["e1", "e3"]
    masks = [s.annotation.mask for s in found.specimens]
    np.testing.assert_array_equal(masks, [mask_of(1), mask_of(3)])
    assert [Path(file).stem for file in found.masks_without_image] == ["copy", "e5"]


def test_a_mask_from_another_patients_folder_is_not_taken(tmp_path):
    for name in ("a/ann/1.png", "a/bea/2.png"):
        write_image(tmp_path / name, IMAGE)
    for name in ("b/bea/1.png", "b/bea/2.png"):
        write_image(tmp_path / name, mask_of(1))
    found = read_annotated(tmp_path / "a", tmp_path / "b")
    assert found.masks_without_image == [str(tmp_path / "b/bea/1.png")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"b/y.png": mask_of(1)}, r"None of 1 images .* x\.png and .*y\.png"),
        ({"b/x.png": mask_of(1)[:9]}, r"b.x\.png: the mask is 24×9 pixels"),
        ({"b/x.png": mask_of(1), "b/x_mask.png": mask_of(2)}, r"x_mask\.png: .*not one for each"),
        ({"b/x.png": mask_of(1), "a/x.jpg": IMAGE}, r"fits both .*x\.jpg and .*x\.png"),
        ({"b/x.png": IMAGE}, "is it a photograph"),
        ({}, "b does not exist"),
    ],
)
def test_errors(tmp_path, files, message):
    for name, pixels in {"a/x.png": IMAGE, **files}.items():
        write_image(tmp_path / name, pixels)
    with pytest.raises(ValueError, match=message):
        read_annotated(tmp_path / "a", tmp_path / "b")


def test_the_output_of_segment(tmp_path, blastocysts):
    for name, specimen in zip(["p/x.png", "p/x.tif", "q/x.png"], blastocysts[0], strict=False):
        write_image(tmp_path / name, specimen.image)
    expected = list(HoughWatershedSegmenter().predict(list_images(tmp_path)))
    main(["segment", str(tmp_path), "--out", str(tmp_path / "out")])
    for masks in ("out", "out/masks"):
        found = read_annotated(tmp_path, tmp_path / masks)
        np.testing.assert_array_equal([s.annotation.mask for s in found.specimens], expected)
        assert not found.images_without_mask and not found.masks_without_image


def test_real_labelme_files(data):
    found = read_annotated(data / "labelme-cleavage", data / "labelme-cleavage")
    assert found.names == ("background", "cell", "fragment") and len(found.specimens) == 6
    for specimen in found.specimens:
        assert (
            0
            < specimen.annotation.region("fragment").sum()
            < specimen.annotation.region("cell").sum()
        )
