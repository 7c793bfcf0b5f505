import base64
import json

import numpy as np
import pytest
from roifile import ROI_TYPE, roiread
from scipy import ndimage

from embryokit import RegionMap
from embryokit.datasets import make_blastocysts, make_oocytes
from embryokit.io import OUTLINE_SUFFIXES, decode_image, read_mask, write_outlines

BLASTOCYST = make_blastocysts(1, size=160, random_state=0)[0][0]
FRAME = np.zeros((40, 50), np.uint8)


def random_regions(seed):
    noise = np.random.default_rng(seed).random((5, 13, 17))
    mask = ndimage.gaussian_filter(noise, (0, seed % 3, seed % 3)).argmax(axis=0)
    return RegionMap(mask, BLASTOCYST.annotation.names)


def named(regions):
    return np.array(regions.names)[regions.mask]


def square(low, high):
    return [[low, low], [high, low], [high, high], [low, high], [low, low]]


def feature(kind, coordinates, **properties):
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def read_geojson(folder, record, name="x.geojson", names=None):
    (folder / name).write_text(json.dumps(record))
    return read_mask(folder / name, names, image=FRAME)


@pytest.mark.parametrize(
    "regions",
    [
        BLASTOCYST.annotation,
        make_oocytes(1, size=128, random_state=0)[0][0].annotation,
        RegionMap(np.zeros((5, 6), int), ["background", "icm"]),
        RegionMap(np.ones((5, 6), int), ["background", "icm"]),
        *map(random_regions, range(12)),
    ],
)
def test_outlines_give_every_pixel_back(tmp_path, regions):
    files = [tmp_path / f"x{suffix}" for suffix in OUTLINE_SUFFIXES]
    write_outlines(files, regions, "x.png")
    for file in files if regions.mask.any() else files[::2]:
        assert (named(read_mask(file, image=regions.mask)) == named(regions)).all()


def test_each_tool_gets_one_plain_polygon_for_each_region(tmp_path):
    names = ["zona", "te", "cavity", "icm"]
    files = [tmp_path / f"x{suffix}" for suffix in OUTLINE_SUFFIXES]
    write_outlines(files, BLASTOCYST.annotation, BLASTOCYST.image)
    labelme, qupath = (json.loads(file.read_text()) for file in files[::2])
    assert [shape["label"] for shape in labelme["shapes"]] == names
    assert max(len(shape["points"]) for shape in labelme["shapes"]) < 100
    assert decode_image(base64.b64decode(labelme["imageData"])).shape == (160, 160)
    assert [(r.name, r.roitype) for r in roiread(files[1])] == [
        (n, ROI_TYPE.POLYGON) for n in names
    ]
    assert [f["properties"]["classification"]["name"] for f in qupath["features"]] == names
    rings = [f["geometry"]["coordinates"][0] for f in qupath["features"]]
    assert all(ring[0] == ring[-1] for ring in rings)


@pytest.mark.parametrize("name, fault", [("x.json", "needs the picture"), ("x.svg", "end in")])
def test_nothing_is_written_if_one_path_is_wrong(tmp_path, name, fault):
    with pytest.raises(ValueError, match=fault):
        write_outlines([tmp_path / "x.zip", tmp_path / name], BLASTOCYST.annotation)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["x.geojson", "x.json"])
@pytest.mark.parametrize("is_collection", [True, False])
def test_qupath_areas_with_holes_and_pieces(tmp_path, name, is_collection):
    features = [
        feature("Polygon", [square(2, 22), square(4, 20)], classification={"name": "TE"}, name="a"),
        feature("MultiPolygon", [[square(8, 11)], [square(30, 32)]], name="ICM 2"),
        feature("Point", [3, 3]),
        feature("LineString", [[3, 3], [9, 9]]),
    ]
    record = {"type": "FeatureCollection", "features": features} if is_collection else features
    regions = read_geojson(tmp_path, record, name)
    assert regions.names == ("background", "te", "icm")
    assert (regions.region("te").sum(), regions.region("icm").sum()) == (400 - 256, 9 + 4)


@pytest.mark.parametrize(
    "bad, fault",
    [
        (feature("LineString", square(2, 9), name="icm"), "encloses nothing"),
        (feature("Polygon", [square(200, 900)], name="icm"), "covers no pixel"),
        (feature("Polygon", [[1, 2]], name="icm"), "damaged"),
    ],
)
def test_a_qupath_shape_without_an_area_is_an_error(tmp_path, bad, fault):
    with pytest.raises(ValueError, match=f"x.geojson: .*{fault}"):
        read_geojson(tmp_path, bad)
