"""Readers.

Files are simulated and lie in the system's cache. A reader of images is a thin call of a decoder,
with the limits checked first. The baselines are written for one known, clean form of file, so they
find no header, layout, coding or fault.
"""

import json
import re
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import pandas as pd
from PIL import Image

from embryokit.grades import split_gardner
from embryokit.io import (
    decode_image,
    index_export,
    list_images,
    match_labels,
    read_annotated,
    read_image,
    read_labels,
    read_mask,
    read_stack,
    write_mask,
)

from ._cases import Race, case
from ._inputs import PIXELS, SEED, blastocysts

COUNTS = (70, 2_100, 21_000)
ROWS, FILES = (f"70, 2,100, 21,000 {things}" for things in ("rows", "files"))
PLANES = range(-45, 46, 15)
GREY = cv2.IMREAD_GRAYSCALE | cv2.IMREAD_ANYDEPTH
SCRATCH = TemporaryDirectory()


def saved(name, pixels=None):
    path = Path(SCRATCH.name, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if pixels is not None:
        cv2.imwrite(str(path), pixels)
    return path


def picture(size):
    return blastocysts(size)[0].image


def in_colour(size):
    return np.dstack([picture(size)] * 3)


def image_race(path):
    return Race(lambda: read_image(path), {"cv2.imread, grey": lambda: cv2.imread(path, GREY)})


@case("`read_image`, colour JPEG", PIXELS, target=None)
def jpeg(size):
    return image_race(saved("image.jpg", in_colour(size)))


@case("`read_image`, grey PNG", PIXELS, target=None)
def png(size):
    return image_race(saved("image.png", picture(size)))


@case("`read_image`, 16-bit TIFF", PIXELS, target=None)
def tiff(size):
    return image_race(saved("image.tif", picture(size).astype(np.uint16) << 4))


@case("`decode_image`, colour JPEG", PIXELS, target=None)
def decode(size):
    data = saved("image.jpg", in_colour(size)).read_bytes()
    peers = {"cv2.imdecode, grey": lambda: cv2.imdecode(np.frombuffer(data, np.uint8), GREY)}
    return Race(lambda: decode_image(data), peers)


@case("`read_stack`, 7 JPEG files", PIXELS, target=None)
def stack(size):
    paths = [saved(f"stack/{z}.jpg", picture(size)) for z in PLANES]
    peers = {"cv2.imread, grey": lambda: np.stack([cv2.imread(path, GREY) for path in paths])}
    return Race(lambda: read_stack(paths), peers)


@case("`read_mask`, index PNG", PIXELS, target=None)
def mask_picture(size):
    write_mask(path := saved("mask.png"), blastocysts(size)[0].labels)
    peers = {"Pillow, no names or checks": lambda: np.asarray(Image.open(path))}
    return Race(lambda: read_mask(path), peers)


def draw_in_order(path):
    record = json.loads(path.read_bytes())
    mask = np.zeros((record["imageHeight"], record["imageWidth"]), np.uint8)
    for value, shape in enumerate(record["shapes"], start=1):
        cv2.fillPoly(mask, [np.int32(shape["points"])], value)
    return mask


@case("`read_mask`, LabelMe", PIXELS, target=None)
def mask_polygons(size):
    regions, shapes = blastocysts(size)[0].labels, []
    for value, name in enumerate(regions.names[1:], start=1):
        inside = np.uint8(regions.mask >= value)
        outlines, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_TC89_KCOS)
        shapes.append({"label": name, "points": max(outlines, key=len)[:, 0].tolist()})
    height, width = regions.mask.shape
    path = saved("outlines/mask.json")
    path.write_text(json.dumps({"shapes": shapes, "imageHeight": height, "imageWidth": width}))
    peers = {"cv2.fillPoly, in the file's order": lambda: draw_in_order(path)}
    return Race(lambda: read_mask(path), peers)


@case("`read_annotated`, per pair", "7, 210, 2,100 pairs of 240 px", target=None)
def annotated(size):
    count, (specimen, *_) = (7, 210, 2_100)[size], blastocysts(0)
    image, mask = saved("e.jpg", specimen.image), saved("e.png", specimen.labels.mask)
    for i in range(count):
        saved(f"pairs{size}/images/e{i}.jpg").hardlink_to(image)
        saved(f"pairs{size}/masks/e{i}.png").hardlink_to(mask)
    images, masks = saved(f"pairs{size}/images"), saved(f"pairs{size}/masks")

    def by_name():
        pairs = ((path, masks / f"{path.stem}.png") for path in sorted(images.iterdir()))
        return [[cv2.imread(path, GREY) for path in pair] for pair in pairs]

    peers = {"cv2.imread of equal names": by_name}
    return Race(lambda: read_annotated(images, masks), peers, per=count)


@cache
def sheet(size):
    rng, n = np.random.default_rng(SEED), COUNTS[size]
    parts = zip(*(rng.choice(list(values), n) for values in ("3456", "ABC", "ABC")), strict=True)
    return pd.DataFrame(
        {
            "image": [f"embryo_{i}.jpg" for i in rng.permutation(n)],
            "patient": [f"P{i}" for i in rng.integers(n // 4, size=n)],
            "grade": list(map("".join, parts)),
            "age": rng.integers(22, 45, n),
            "note": rng.choice(["", "", "frozen, day 5", "transferred"], n),
        }
    )


def as_text(read, path, **options):
    return read(path, dtype=str, na_filter=False, **options).apply(lambda cells: cells.str.strip())


@case("`read_labels`, CSV", ROWS, target=None)
def csv_sheet(size):
    sheet(size).to_csv(path := saved("labels.csv"), index=False)
    peers = {"pandas, header and separator known": lambda: as_text(pd.read_csv, path)}
    return Race(lambda: read_labels(path, ["grade"]), peers)


@case("`read_labels`, xlsx", ROWS, target=None)
def workbook(size):
    sheet(size).to_excel(path := saved("labels.xlsx"), index=False)
    peers = {"pandas on openpyxl, as ours": lambda: as_text(pd.read_excel, path)}
    return Race(lambda: read_labels(path, ["grade"]), peers)


@case("`match_labels`, CSV", ROWS, target=None)
def matching(size):
    sheet(size).to_csv(path := saved("labels.csv"), index=False)
    images = [f"/clinic/day5/embryo_{i}.jpg" for i in range(COUNTS[size])]

    def join():
        names = pd.DataFrame({"image": [Path(image).name for image in images]})
        return names.merge(as_text(pd.read_csv, path), how="left", on="image")

    peers = {"pandas merge of exact names": join}
    return Race(lambda: match_labels(images, path, "grade", group="patient"), peers)


@case("`split_gardner`", ROWS, target=None)
def grades(size):
    cells, parts = sheet(size)["grade"], r"^\s*([1-6])\s*([A-D])[+-]?\s*([A-D])"
    peers = {"pandas str.extract, one spelling": lambda: cells.str.upper().str.extract(parts)}
    return Race(lambda: split_gardner(cells), peers)


@cache
def export(size):
    """Empty files: ten runs of seven planes for each well."""
    for i in range(COUNTS[size]):
        well, run, plane = i // 70, i // 7 % 10, PLANES[i % 7]
        saved(f"export{size}/Well{well}/Well{well}_Run{run}_{plane}.jpg").touch()
    return saved(f"export{size}")


def numbers_in_order(path):
    return [int(p) if p.isdigit() else p for p in re.split(r"(\d+)", str(path).casefold())]


@case("`list_images`", FILES, target=None)
def listing(size):
    folder = export(size)
    peers = {"rglob, one extension": lambda: sorted(folder.rglob("*.jpg"), key=numbers_in_order)}
    return Race(lambda: list_images(folder), peers)


def extract_places(folder):
    sources = pd.Series(map(str, folder.rglob("*.jpg")))
    index = sources.str.extract(r"Well(?P<embryo>\d+)_Run(?P<time>\d+)_(?P<plane>-?\d+)\.jpg$")
    return index.astype(int).assign(source=sources).sort_values(["embryo", "time", "plane"])


@case("`index_export`", FILES, target=None)
def indexing(size):
    folder = export(size)
    peers = {"rglob and pandas, layout known": lambda: extract_places(folder)}
    return Race(lambda: index_export(folder), peers)
