"""Files as users bring them give the same results in Python and on the command line."""

import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
import skimage.data
from PIL import Image, ImageOps
from roifile import ImagejRoi

from embryokit.batch import run_batch
from embryokit.cli import main
from embryokit.datasets import make_blastocysts
from embryokit.io import list_images, read_image, read_mask, write_image
from embryokit.pipelines import load_model, save_model
from embryokit.segmentation import HoughWatershedSegmenter, KerasUNetSegmenter

SPECIMEN = make_blastocysts(1, size=192, random_state=1)[0][0]
IMAGE, EMBRYO = SPECIMEN.image, SPECIMEN.annotation.region("embryo")
ROOMY = np.pad(IMAGE, 64, mode="edge")
UNDO_EXIF = {6: 8, 8: 6}


def encoded(pixels, format="PNG", mode=None, **options):
    buffer = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(buffer, format, **options)
    return buffer.getvalue()


def tiff(planes):
    return encoded(planes[0], "TIFF", save_all=True, append_images=map(Image.fromarray, planes[1:]))


def turned(orientation, format):
    """A file that shows IMAGE upright once its tag is obeyed."""
    picture = Image.fromarray(IMAGE)
    picture.getexif()[0x0112] = UNDO_EXIF.get(orientation, orientation)
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(np.asarray(ImageOps.exif_transpose(picture)), format, exif=exif, quality=100)


def captioned(text):
    image = cv2.rectangle(ROOMY.copy(), (0, 298), (110, 320), 255, -1)
    return encoded(cv2.putText(image, text, (3, 315), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 0))


def focal(n_planes):
    return [cv2.GaussianBlur(IMAGE, (0, 0), 0.3 + abs(z - n_planes // 2)) for z in range(n_planes)]


def in_well(image):
    y, x = np.ogrid[: len(image), : len(image)]
    return np.where(np.hypot(y - 160, x - 160) > 150, 25, image).astype(np.uint8)


X, Y, WIDTH, HEIGHT = cv2.boundingRect(EMBRYO.view(np.uint8))
JPEG = encoded(IMAGE, "JPEG", quality=100)
SAME = {
    "plain.png": encoded(IMAGE),
    "RGB.BMP": encoded(IMAGE, "BMP", "RGB"),
    "rgba.png": encoded(IMAGE, mode="RGBA"),
    "lossless.webp": encoded(IMAGE, "WEBP", lossless=True),
    "really a tiff.jpg": encoded(IMAGE, "TIFF"),
    "no extension": encoded(IMAGE),
    "jour 5 é/胚 1.png": encoded(IMAGE),
    "12 bits.png": encoded(IMAGE.astype(np.uint16) << 4),
    "12 bits.tif": encoded(np.rint(IMAGE * (4095 / 255)).astype(np.uint16), "TIFF"),
    "16 bits.tif": encoded(IMAGE.astype(np.uint16) * 257, "TIFF"),
    **{f"exif {orientation}.png": turned(orientation, "PNG") for orientation in range(1, 9)},
}
NEARLY_SAME = {
    "whole.jpg": JPEG,
    "no end marker.jpg": JPEG[:-2],
    **{f"exif {orientation}.jpg": turned(orientation, "JPEG") for orientation in range(1, 9)},
    **{f"{n} pages.tif": tiff(focal(n)) for n in (3, 4, 7)},
    "7 pages of 12 bits.tif": tiff([plane.astype(np.uint16) << 4 for plane in focal(7)]),
}
CLUTTERED = {
    "text.png": captioned("Well 1"),
    "other text.png": captioned("Doe 98.4 h"),
    "rim.png": encoded(in_well(ROOMY)),
    "scale bar.png": encoded(cv2.rectangle(ROOMY.copy(), (200, 300), (300, 305), 0, -1)),
    "needle.png": encoded(cv2.line(ROOMY.copy(), (0, 160), (58 + X, 160), 40, 7)),
}
TIGHT = {
    f"tight {cut}.png": encoded(IMAGE[Y + cut : Y + HEIGHT - cut, X + cut : X + WIDTH - cut])
    for cut in (0, 2)
}
REFUSED = {
    "cut short.jpg": (JPEG[: len(JPEG) * 3 // 4], "unreadable: "),
    "empty.png": (b"", "unreadable: "),
    "outside.png": (encoded(IMAGE[:, X + WIDTH * 3 // 10 :]), "partly outside the frame"),
    "empty well.png": (encoded(in_well(np.full_like(ROOMY, 170))), "no embryo|unlike"),
    "blurred.png": (encoded(cv2.GaussianBlur(IMAGE, (0, 0), 2.5)), "out of focus"),
    "coins.png": (encoded(skimage.data.coins()), "no embryo|several|unlike|out of focus"),
    "one pixel.png": (encoded(IMAGE[:1, :1]), "blank|no embryo"),
    "sliver.tif": (tiff([IMAGE[:, :3]] * 3), "unreadable: "),
}
FILES = SAME | NEARLY_SAME | CLUTTERED | TIGHT | {name: d for name, (d, _) in REFUSED.items()}
JUNK = dict.fromkeys(["Thumbs.db", ".DS_Store", "._whole.jpg"], b"\0\5\26\7junk")


def command(*words):
    assert main([*map(str, words), "--quiet"]) == 0


def write_all(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, grader):
    folder = tmp_path_factory.mktemp("inputs")
    write_all(folder / "in", FILES | JUNK)
    save_model(grader, folder / "model.joblib")
    return folder


@pytest.fixture(scope="module", params=["python", "command"])
def grades(request, folder):
    if request.param == "python":
        table = run_batch(load_model(folder / "model.joblib"), list_images(folder / "in"))
    else:
        command("grade", folder / "in", "--model", folder / "model.joblib", "--out", folder / "g")
        table = pd.read_csv(folder / "g")
    return table.set_axis([Path(f).relative_to(folder / "in").as_posix() for f in table["file"]])


@pytest.fixture(scope="module")
def masks(folder):
    command("segment", folder / "in", "--out", folder / "regions")
    table = pd.read_csv(folder / "regions/segments.csv").dropna()
    names = [Path(file).relative_to(folder / "in").as_posix() for file in table["file"]]
    return dict(zip(names, map(read_mask, table["mask"]), strict=True))


def chances(grades, name):
    assert grades.loc[name, "status"] == "ok"
    return grades.filter(like="p_").loc[name].to_numpy(float)


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def test_each_image_has_a_row_and_no_other_file(grades):
    assert sorted(grades.index) == sorted(FILES)


@pytest.mark.parametrize("name", SAME)
def test_format_name_depth_and_rotation_change_no_grade(grades, grader, name):
    np.testing.assert_allclose(chances(grades, name), grader.predict_proba([IMAGE])[0], atol=1e-9)


@pytest.mark.parametrize("name", SAME)
def test_format_name_depth_and_rotation_change_no_mask(masks, name):
    np.testing.assert_array_equal(masks[name].mask, HoughWatershedSegmenter().predict([IMAGE])[0])


@pytest.mark.parametrize("name", NEARLY_SAME)
def test_jpegs_and_stacks_are_graded_and_line_up(grades, masks, name):
    assert grades.loc[name, "grade"] == grades.loc["plain.png", "grade"]
    assert overlap(masks[name].region("icm"), masks["plain.png"].region("icm")) > 0.6


@pytest.mark.parametrize(
    "pair",
    [
        ("whole.jpg", "no end marker.jpg"),
        ("7 pages.tif", "7 pages of 12 bits.tif"),
        ("text.png", "other text.png"),
    ],
)
def test_end_marker_depth_of_a_stack_and_text_change_no_grade(grades, pair):
    np.testing.assert_allclose(chances(grades, pair[0]), chances(grades, pair[1]), atol=0.02)


@pytest.mark.parametrize("name", CLUTTERED)
def test_the_embryo_is_found_among_clutter(grades, masks, name):
    assert overlap(masks[name].region("embryo"), np.pad(EMBRYO, 64)) > 0.9
    assert grades.loc[name, "grade"] == grades.loc["plain.png", "grade"]


@pytest.mark.parametrize("name", TIGHT)
def test_a_tight_crop_is_graded(grades, name):
    assert grades.loc[name, "grade"] == grades.loc["plain.png", "grade"]


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_graded_has_a_reason(grades, name):
    assert grades["status"].str.contains(REFUSED[name][1])[name], grades.loc[name, "status"]
    assert grades.loc[name, "grade":].isna().all()


def test_real_jpegs_without_an_end_marker(data, tmp_path):
    command("features", list_images(data / "time-lapse")[-1], "--out", tmp_path / "f.csv")
    assert pd.read_csv(tmp_path / "f.csv")["status"].tolist() == ["ok"]


def write_database(path, planes):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE IMAGES (Well, Run, Focal, Time, Image)")
        rows = [(z, 100, encoded(plane, "JPEG", quality=95)) for z, plane in planes.items()]
        rows += [(0, -1, b"artefact"), (999, 100, b"artefact")]
        database.executemany("INSERT INTO IMAGES VALUES (1, 9, ?, ?, ?)", rows)


def write_video(path, plane):
    codec = cv2.VideoWriter_fourcc(*("mp4v" if path.suffix == ".mp4" else "MJPG"))
    writer = cv2.VideoWriter(str(path), codec, 10, plane.shape)
    writer.write(np.dstack([plane] * 3))
    writer.release()


@pytest.mark.parametrize(
    ("name", "embryo"),
    [
        ("0012_{z}_3AA.jpg", "0012"),
        ("Well02_Run184_{i}.jpg", "Well02"),
        ("set{suffix}/AA83-7/D2013.01.28_S0717_I132_WELL7_RUN1.jpeg", "AA83-7"),
        ("slide/WELL01/F{z}/001.jpg", "slide/WELL01"),
        ("slide.pdb", "slide_WELL01"),
        ("MTL-0130-0FD2-AB62-47-P03-FP{i}.jpg", "MTL-0130-0FD2-AB62-47-P03"),
        ("well01_zid{i:02}.mp4", "well01"),
        ("well01_zid{i:02}.avi", "well01"),
    ],
)
def test_each_layout_is_one_stack_with_its_sharp_plane(tmp_path, folder, name, embryo):
    planes = dict(zip((-15, 0, 15), focal(3), strict=True))
    (tmp_path / "in").mkdir()
    for i, (z, plane) in enumerate(planes.items(), start=9):
        path = tmp_path / "in" / name.format(z=z, i=i, suffix=f"_F{z}" if z else "")
        if path.suffix in (".mp4", ".avi"):
            write_video(path, plane)
        elif path.suffix != ".pdb":
            write_image(path, plane)
        elif not path.exists():
            write_database(path, planes)
    command("fuse", tmp_path / "in", "--fuser", "best-focus", "--out", tmp_path / "out")
    [row] = pd.read_csv(tmp_path / "out/fused.csv", dtype={"embryo": str}).itertuples()
    assert (row.embryo, row.planes) == (embryo, 3)
    errors = [np.std(read_image(row.output) - plane.astype(float)) for plane in planes.values()]
    assert np.argmin(errors) == 1
    command("grade", tmp_path / "in", "--model", folder / "model.joblib", "--out", tmp_path / "g")
    assert pd.read_csv(tmp_path / "g", dtype=str)["embryo"].tolist() == [embryo]


NAMES = ["0012", "12", "NA"]
ROWS = [
    ["Image", "Grade", "Note"],
    ["0012.png", "1", "très bien"],
    ["12", "2", ""],
    ["NA", "2", ""],
]


def text(rows=ROWS, separator=",", end="\n", encoding="utf-8"):
    return "".join(separator.join(row) + end for row in rows).encode(encoding)


def xlsx(rows):
    buffer = io.BytesIO()
    pd.DataFrame(rows).to_excel(buffer, header=False, index=False)
    return buffer.getvalue()


def with_grades(*grades):
    return [ROWS[0], *([row[0], grade, ""] for row, grade in zip(ROWS[1:], grades, strict=True))]


@pytest.fixture
def check(tmp_path, blastocysts, capsys):
    for name, specimen in zip(NAMES, blastocysts[0], strict=False):
        write_image(tmp_path / f"in/{name}.png", specimen.image)

    def run(sheet):
        (tmp_path / "sheet").write_bytes(sheet)
        main(["check", f"{tmp_path}/in", f"--labels={tmp_path}/sheet", "--target=grade", "--quiet"])
        return "".join(capsys.readouterr())

    return run


SHEETS = {
    "comma": text(),
    "tab and carriage returns": text(separator="\t", end="\r"),
    "Excel's CSV UTF-8": text(with_grades("1,0", "2,0", "2"), ";", "\r\n", "utf-8-sig"),
    "Excel's CSV": text(separator=";", end="\r\n", encoding="cp1252"),
    "Excel's Unicode text": text(separator="\t", end="\r\n", encoding="utf-16"),
    "a title and empty rows": text([["Day 5, lab 2"], [], ROWS[0], [], *ROWS[1:], ["", "", ""]]),
    "case and spaces": text([[f" {cell.upper()} " for cell in row] for row in ROWS]),
    "2.0 beside 2": text(with_grades("1", "2.0", "2")),
    "xlsx": xlsx([["Day 5", "", ""], [""] * 3, *with_grades(1, 2.0, "2")]),
}


@pytest.mark.parametrize("form", SHEETS)
def test_sheets_as_people_save_them(check, form):
    said = check(SHEETS[form])
    assert "3 of 3 images are readable and labelled (1: 1, 2: 2)" in said
    assert "without" not in said


@pytest.mark.parametrize(
    ("grades", "expected"),
    [
        (("3 bb", "3BB", "ND"), "(3BB: 2, ND: 1)"),
        (("3AA-", "1B-B-", ""), "2 of 3 images"),
        (("1", "#DIV/0!", "2"), "(1: 1, 2: 1)"),
        (("7-1", "07-Jan", "6-2"), "Row 3, column 'grade' holds the date"),
    ],
)
def test_grades_as_people_type_them(check, grades, expected):
    assert expected in check(text(with_grades(*grades)))


TRUTH = np.zeros((40, 40), np.uint8)
TRUTH[5:35, 5:35], TRUTH[12:20, 12:20] = 1, 2
COLOURS = np.array([[0, 0, 0], [128, 0, 0], [0, 128, 0]], np.uint8)
SQUARES = {"icm": (12, 20), "te": (5, 35)}  # the nested region is drawn first


def corners(low, high):
    return [[low, low], [high, low], [high, high], [low, high]]


def palette_png():
    picture, buffer = Image.fromarray(TRUTH), io.BytesIO()
    picture.putpalette(COLOURS.tobytes())
    picture.save(buffer, "PNG")
    return buffer.getvalue()


def labelme():
    shapes = [{"label": k, "points": corners(a, b - 1)} for k, (a, b) in SQUARES.items()]
    return json.dumps({"shapes": shapes}).encode()


def coco():
    outlines = {label: [np.ravel(corners(*ends)).tolist()] for label, ends in SQUARES.items()}
    record = {
        "images": [{"id": 1, "file_name": "e.png", "height": 40, "width": 40}],
        "categories": [{"id": label, "name": label} for label in SQUARES],
        "annotations": [
            {"image_id": 1, "category_id": label, "segmentation": outline}
            for label, outline in outlines.items()
        ],
    }
    return json.dumps(record).encode()


def imagej(label):
    return ImagejRoi.frompoints(corners(*SQUARES[label]), name=label).tobytes()


@pytest.fixture
def train_segmenter(tmp_path, monkeypatch):
    """Runs the command up to the point at which the network is given its specimens."""
    given = []

    def fit(self, X):
        given.extend(X)
        raise KeyboardInterrupt

    monkeypatch.setattr(KerasUNetSegmenter, "fit", fit)

    def run(files, regions):
        write_image(tmp_path / "in/e.png", IMAGE[:40, :40])
        write_all(tmp_path / "masks", files)
        options = [f"--masks={tmp_path}/masks", f"--out={tmp_path}/out"]
        main(
            [
                "train-segmenter",
                f"{tmp_path}/in",
                *options,
                *["--regions"] * bool(regions),
                *regions,
            ]
        )
        return given

    return run


MASKS = {
    "index": ({"e.png": encoded(TRUTH)}, ["te", "icm"]),
    "palette": ({"e.png": palette_png()}, ["te", "icm"]),
    "grey": ({"e.png": encoded(TRUTH * 100)}, ["100=te", "200=icm"]),
    "colour": ({"e.png": encoded(COLOURS[TRUTH])}, ["#800000=te", "#008000=icm"]),
    "binary": ({"e_te.png": encoded(TRUTH > 0), "e_icm.png": encoded(TRUTH == 2)}, []),
    "LabelMe": ({"e.json": labelme()}, []),
    "COCO": ({"all.json": coco()}, []),
    "ImageJ": ({f"e_{label}.roi": imagej(label) for label in SQUARES}, []),
}


@pytest.mark.parametrize("form", MASKS)
def test_masks_as_tools_write_them(train_segmenter, form):
    [specimen] = train_segmenter(*MASKS[form])
    np.testing.assert_array_equal(specimen.annotation.region("te"), TRUTH == 1)
    np.testing.assert_array_equal(specimen.annotation.region("icm"), TRUTH == 2)


@pytest.mark.parametrize("mask", [COLOURS[TRUTH], COLOURS[TRUTH % 2][1:]], ids=["colour", "size"])
def test_a_faulty_mask_is_named(train_segmenter, mask, capsys):
    assert not train_segmenter({"e.png": encoded(mask)}, ["#800000=te"])
    assert str(Path("masks/e.png")) in capsys.readouterr().err
