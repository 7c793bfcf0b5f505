import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from roifile import ROI_TYPE, ImagejRoi, roiread, roiwrite

from embryokit import RegionMap
from embryokit.batch import _write, run_batch, with_masks, write_batch
from embryokit.cli import main
from embryokit.datasets import make_blastocysts
from embryokit.features import GeometryFeatures
from embryokit.io import read_annotated, read_mask, write_image, write_mask
from embryokit.pipelines import load_model
from embryokit.segmentation import HoughWatershedSegmenter

SPECIMENS, GRADES = make_blastocysts(18, size=160, random_state=0)
AREA = GeometryFeatures("icm", units="px")
# A new ICM of 20 by 24 pixels, in the middle of the embryo.
CORNERS = [[70, 68], [90, 68], [90, 92], [70, 92]]
ICM = np.zeros((160, 160), bool)
ICM[68:92, 70:90] = True


def run(command):
    return main([*command.split(), "--jobs=1", "--quiet"])


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for i in range(3):
        write_image(f"images/e{i}.png", SPECIMENS[i].image)
    assert run("segment images --out seg") == 0


def measure(options=""):
    assert run(f"features images --out f.csv {options}") == 0
    return pd.read_csv("f.csv")


def regions(masks="seg", names=None):
    return (
        HoughWatershedSegmenter().transform(with_masks(["images/e1.png"], masks, names))[0].labels
    )


def in_labelme(label="icm"):
    record = json.loads((file := Path("seg/outlines/e1.json")).read_text())
    record["shapes"] = [shape for shape in record["shapes"] if shape["label"] != "icm"]
    if label:
        record["shapes"].insert(0, {"label": label, "points": CORNERS, "shape_type": "polygon"})
    file.write_text(json.dumps(record | {"version": "5.8.1"}, indent=2))


def rectangle(name="icm"):
    return ImagejRoi(roitype=ROI_TYPE.RECT, name=name, left=70, top=68, right=90, bottom=92)


def in_imagej(name="icm", file="seg/outlines/e1.zip"):
    kept = [roi for roi in roiread("seg/outlines/e1.zip") if roi.name != "icm"]
    roiwrite(file, [*kept, rectangle(name)], mode="w")


def in_qupath():
    record = json.loads((file := Path("seg/outlines/e1.geojson")).read_text())
    for number, feature in enumerate(record["features"]):
        feature["id"] = f"00000000-0000-4000-8000-{number:012}"
        if feature["properties"]["classification"]["name"] == "icm":
            feature["geometry"]["coordinates"] = [[*CORNERS, CORNERS[0]]]
    file.write_text(json.dumps(record, indent=2))


def in_an_editor(mode="RGB", file="seg/masks/e1.png"):
    mask = np.array(Image.open("seg/masks/e1.png"))
    mask[mask == 4] = 3
    mask[ICM] = 4
    picture = Image.fromarray(4 - mask if mode == "P" else mask)
    if mode == "P":  # the same greys, in another order
        picture.putpalette([grey for grey in range(4, -1, -1) for _ in "RGB"])
    picture.convert(mode).save(file)


CORRECTIONS = {
    "LabelMe": in_labelme,
    "ImageJ": in_imagej,
    "QuPath": in_qupath,
    "editor": in_an_editor,
    "ImageJ, under its own name": lambda: in_imagej(file="seg/outlines/e1_RoiSet.zip"),
    "ImageJ, the ICM alone": lambda: rectangle().tofile("seg/e1.roi"),
    "editor, as a TIFF": lambda: in_an_editor("L", "seg/masks/e1.tif"),
}


@pytest.mark.parametrize("tool", CORRECTIONS)
def test_a_correction_changes_the_measurements_as_drawn(tool):
    before, original = measure(), regions()
    CORRECTIONS[tool]()
    after = measure("--masks seg")
    assert np.array_equal(regions().region("icm"), ICM)
    assert np.array_equal(regions().region("zona"), original.region("zona"))
    assert np.array_equal(regions().region("embryo"), original.region("embryo"))
    pd.testing.assert_frame_equal(after.drop(1), before.drop(1))
    ratio = after["morphology_icm_area"][1] / before["morphology_icm_area"][1]
    assert ratio == pytest.approx(ICM.sum() / original.region("icm").sum(), rel=0.05)
    assert np.array_equal(
        read_annotated("images", "seg").specimens[1].annotation.region("icm"), ICM
    )


@pytest.mark.parametrize("tool", ["LabelMe", "editor"])
def test_a_copy_of_the_folder_without_its_hidden_records_works(tool):
    CORRECTIONS[tool]()
    shutil.copytree("seg", "sent", ignore=shutil.ignore_patterns(".*"))
    assert np.array_equal(regions("sent").region("icm"), ICM)


def test_a_form_that_was_only_saved_again_is_no_correction():
    Image.open("seg/masks/e1.png").convert("RGBA").save("seg/masks/e1.png")
    assert regions().is_predicted
    in_labelme(), in_qupath()
    assert np.array_equal(regions().region("icm"), ICM)


def test_what_segment_wrote_is_left_to_the_pipelines_own_segmenter(capsys):
    in_qupath()
    before, after = measure("--pipeline gardner"), measure("--pipeline gardner --masks seg")
    assert [before.loc[i].equals(after.loc[i]) for i in range(3)] == [True, False, True]
    assert "for 1 of 3 images.\n2 more are as segment wrote them" in capsys.readouterr().err


def test_a_deleted_outline_is_an_empty_region():
    in_labelme(None)
    assert not regions().region("icm").any() and regions().region("cavity").any()


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P"])
def test_a_mask_keeps_its_names_through_an_editor(mode):
    in_an_editor(mode)
    assert np.array_equal(read_mask("seg/masks/e1.png").region("icm"), ICM)


def test_a_mask_that_lost_its_names_and_its_folder_has_the_segmenters():
    Path("fixed").mkdir()
    in_an_editor()
    shutil.copy("seg/masks/e1.png", "fixed")
    pd.testing.assert_frame_equal(measure("--masks fixed"), measure("--masks seg"))


@pytest.mark.parametrize(
    "spoil, reason",
    [
        (lambda: (in_labelme(None), in_qupath()), "different corrections"),
        (lambda: in_labelme("imc"), "an outline is called 'imc'"),
        (lambda: in_imagej("0080-0080"), "an outline has no name"),
        (lambda: Image.new("L", (9, 9)).save("seg/masks/e1.png"), "the mask is 9×9"),
    ],
)
def test_a_doubtful_mask_refuses_its_image_alone(spoil, reason):
    spoil()
    first, second, third = measure("--masks seg")["status"]
    assert first == third == "ok"
    assert second.startswith("unusable mask") and reason in second and "e1." in second


def test_regions_renames_a_label():
    in_labelme("Inner mass")
    assert np.array_equal(regions(names={"inner mass": "icm"}).region("icm"), ICM)
    assert set(measure("--masks seg --regions inner_mass=icm")["status"]) == {"ok"}


def test_segment_keeps_a_corrected_outline_and_labelme_finds_its_image(capsys):
    link = json.loads(Path("seg/outlines/e1.json").read_text())["imagePath"]
    assert Path("seg/outlines", link).samefile("images/e1.png")
    assert run("segment images --out seg") == 0
    in_qupath()
    assert run("segment images --out seg") == 1
    assert "e1.geojson exists" in capsys.readouterr().err
    assert np.array_equal(read_mask("seg/outlines/e1.geojson").region("icm"), ICM)


def test_masks_among_the_images_are_no_images_and_need_not_cover_all(capsys):
    write_mask("images/fixed/e1_mask.png", RegionMap(ICM, ["background", "icm"]))
    write_mask("images/fixed/e9_mask.png", RegionMap(ICM, ["background", "icm"]))
    assert run("grade images --model bovine-iets --masks images/fixed --out g.csv") == 0
    assert len(pd.read_csv("g.csv")) == 3
    assert "for 1 of 3 images.\n1 files there fit no image" in capsys.readouterr().err


@pytest.mark.parametrize(
    "options, fault",
    [("--masks none", "does not exist"), ("--masks other", "None of"), ("--regions a", "needs")],
)
def test_masks_that_cannot_be_meant_stop_the_command(options, fault, capsys):
    write_mask("other/x.png", SPECIMENS[0].annotation)
    assert run(f"features images --out f.csv {options}") == 1
    assert fault in capsys.readouterr().err


def test_alike_names_keep_their_own_masks():
    names = ["a/7", "a/raw_7", "a/7_1", "b/7", "b/image", "c/image"]
    for name in names:
        write_image(f"alike/{name}.png", SPECIMENS[0].image)
    assert run("segment alike --out theirs") == 0
    for name in names:
        write_mask(f"theirs/masks/{name}.png", SPECIMENS[0].annotation)
    for given in (names, *([name] for name in names)):
        X = with_masks([f"alike/{name}.png" for name in given], "theirs")
        for name, sample in zip(given, X, strict=True):
            assert len(sample.files) == 4 and sample.files[0].samefile(f"theirs/masks/{name}.png")


def test_a_stack_finds_its_mask():
    for plane in (-15, 0, 15):
        write_image(f"stacks/e1_{plane}.png", SPECIMENS[1].image)
    assert run("segment stacks --out seg --overwrite") == 0
    assert json.loads(Path("seg/outlines/e1.json").read_text())["imageData"]
    in_labelme()
    write_mask("planes/e1_0.png", regions())
    for masks in ("seg", "planes"):
        assert run(f"features stacks --masks {masks} --out {masks}.csv") == 0
    assert Path("seg.csv").read_text() == Path("planes.csv").read_text()
    area = pd.read_csv("seg.csv")["morphology_icm_area"][0]
    assert area == pytest.approx(measure("--masks seg")["morphology_icm_area"][1], rel=0.02)


def test_resuming_notices_a_changed_mask(monkeypatch):
    write_mask("fixed/e1.png", SPECIMENS[1].annotation)
    X = with_masks(["images/e1.png"], "fixed")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(_write, "encode_table", lambda *_, **__: 1 / 0)
        write_batch(AREA, X, "areas.csv")
    write_mask("fixed/e1.png", RegionMap(ICM, ["background", "icm"]))
    write_batch(AREA, X, "areas.csv")
    assert pd.read_csv("areas.csv").filter(like="area").iloc[0, 0] == ICM.sum()
    assert run_batch(AREA, X)["file"].tolist() == ["images/e1.png"]


def test_training_from_folders_with_masks(capsys):
    for i, specimen in enumerate(SPECIMENS):
        write_image(f"sorted/{['good', 'poor'][i % 2]}/P{i // 3}_x{i}y.png", specimen.image)
    write_mask("fixed/P0_x1y.png", RegionMap(np.ones((9, 9), int), ["background", "icm"]))
    assert run("check sorted --labels-from {grade}/*") == 0
    assert "(good: 9, poor: 9)" in capsys.readouterr().out
    assert run("train sorted --labels-from {grade}/{patient}_* --masks fixed --out run") == 0
    table = pd.read_csv("run/predictions.csv")
    assert table["status"].str.startswith("unusable mask").sum() == 1
    assert table.groupby(table["file"].str.extract(r"(P\d)_")[0])["fold"].nunique().max() == 1
    assert load_model("run").classes_.tolist() == ["good", "poor"]
    assert run("grade images --model run --out g.csv") == 0
    with pytest.raises(FileNotFoundError, match=r"model\.joblib"):
        load_model("fixed")


@pytest.mark.parametrize(
    "options, fault",
    [
        ("", "--labels, --target (or --labels-from)"),
        ("--labels-from {grade}/*", "or state --no-groups"),
        ("--labels-from {grade}/* --group patient", "put {patient}"),
        ("--labels-from {grade}/{patient} --no-groups", "gives the groups"),
        ("--labels-from {grade}/* --labels a.csv --no-groups", "--labels is for a sheet"),
    ],
)
def test_options_that_contradict_each_other_are_refused(options, fault, capsys):
    with pytest.raises(SystemExit):
        run(f"train images --out run {options}")
    assert fault in capsys.readouterr().err


def test_the_report_names_a_corrected_stack_and_only_the_regions_that_it_shows():
    for i, specimen in enumerate(SPECIMENS[:6]):
        for plane in (-15, 0, 15):
            write_image(f"stacks/e{i}_{plane}.png", specimen.image)
        write_mask(f"fixed/e{i}.png", RegionMap(ICM, ["background", "icm"]))
    Path("sheet.csv").write_text("id,grade\n" + "".join(f"e{i},4\n" for i in range(5)) + "e5,1")
    labels = "--labels sheet.csv --target grade --no-groups"
    assert run(f"evaluate stacks --model bovine-iets {labels} --masks fixed --out run") == 0
    gallery = Path("run/report.html").read_text().partition("Worst errors")[2]
    text = re.sub("<[^>]*>", " ", gallery.partition("<h2")[0]).split()
    assert {"e0", "icm"} <= set(text) and "cells" not in text
