"""How well the embryo finder outlines each set, and how often it tells several embryos.

python -m benchmarks.outlines [--nyu FOLDER] [--nantes FOLDER] [--human FOLDER] [--plain FOLDER...]

The sets in EMBRYOKIT_DATA are always measured. A plain set is any folder of unlabelled images.
"""

import argparse
import json
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from embryokit._detection.embryo.outline import trace_embryo
from embryokit._detection.embryo.review import review_reasons
from embryokit.datasets import load_human_blastocysts, load_nantes, load_nyu_mouse
from embryokit.exceptions import UnusableImageError
from embryokit.io import read_image

from ._data import data_folder

HELD = 0.98  # the share of the annotated cells that an outline must enclose
N_PAIRS, SIDE = 25, 520


def traced(image):
    try:
        return trace_embryo(image)
    except UnusableImageError:
        return None


def measure(image, cells):
    embryo = traced(image)
    row = {"found": embryo is not None, "held": np.nan if cells is None else 0.0, "area": np.nan}
    if embryo is None:
        return row
    zona = embryo.in_image(embryo.zona)
    row |= {"area": zona.radius**2, "several": not embryo.is_alone}
    if cells is not None:
        row["held"] = float(zona.mask(image.shape)[cells].mean() >= HELD)
    return row | {"review": bool(review_reasons(embryo))}


def pasted(images, spacing, rng):
    """Cut out two embryos, and paste them ``spacing`` times the sum of their radii apart."""
    canvas, ray = rng.normal(128, 1, (SIDE, SIDE)), rng.integers(80)
    for image, side in zip(images, (ray, ray + 80), strict=True):
        embryo = trace_embryo(image)
        zona = embryo.in_image(embryo.zona)
        medium = np.median(zona.unroll(image, np.float32([1.06]))) + 1
        factor = rng.uniform(75, 100) / zona.radius
        image = cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        zona = zona.resized(factor)
        shift = SIDE / 2 - spacing * (zona.points[side] - zona.centre) - zona.centre
        moved = cv2.warpAffine(
            image * (128 / medium),
            np.c_[np.eye(2), shift],
            canvas.shape,
            borderMode=cv2.BORDER_REPLICATE,
        )
        inside = zona.with_radii(zona.radii + 2).shifted(shift).mask(canvas.shape)
        canvas += cv2.GaussianBlur(np.float64(inside), (0, 0), 1.5) * (moved - canvas)
    return canvas.clip(0, 255).astype(np.uint8)


def several(paths):
    """Return, for frames made of two of a set's whole embryos, whether each is told as such."""
    rng, told = np.random.default_rng(2), []
    for pair in rng.choice(paths, (N_PAIRS, 2)):
        first, second = images = [read_image(path) for path in pair]
        if not all(embryo and embryo.is_whole for embryo in map(traced, images)):
            continue
        beside = cv2.resize(second, (second.shape[1] * len(first) // len(second), len(first)))
        frames = pasted(images, 1, rng), pasted(images, 1.2, rng), np.hstack([first, beside])
        told += [embryo is not None and not embryo.is_alone for embryo in map(traced, frames)]
    return told


def report(title, paths, cells=None, embryos=None):
    """Print a set's figures. ``cells(i, shape)`` gives a mask; ``embryos`` names time-lapses."""
    paths = list(paths)
    table = pd.DataFrame(
        measure(image, cells and cells(i, image.shape))
        for i, image in enumerate(map(read_image, paths))
    )
    counts = {"found": table["found"], "holds the cells": table["held"].dropna()}
    if embryos is not None:
        before = table["area"].groupby(embryos).shift()
        is_steady = np.abs(np.log(table["area"] / before)) < np.log(1.2)
        counts["steady area"] = is_steady[embryos.duplicated()]
    counts |= {"for review": table["review"].dropna(), "called several": table["several"].dropna()}
    counts["pairs called several"] = several(paths)
    figures = (f"{name} {int(sum(v))} of {len(v)}" for name, v in counts.items() if len(v))
    print(f"{title}:", ", ".join(figures), flush=True)


def images_in(folder):
    return sorted(
        p for p in Path(folder).rglob("*") if p.suffix.lower() in (".jpg", ".jpeg", ".png")
    )


def circles_mask(circles, shape):
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    discs = [np.hypot(columns - x, rows - y) < radius for x, y, radius in circles]
    return np.any(discs, axis=0) if discs else None


def polygons_mask(path, shape):
    mask = np.zeros(shape, np.uint8)
    for polygon in json.loads(path.with_suffix(".json").read_bytes())["shapes"]:
        cv2.fillPoly(mask, [np.int32(polygon["points"])], 1)
    return mask > 0


def main():
    parser = argparse.ArgumentParser()
    for name in ("--nyu", "--nantes", "--human"):
        parser.add_argument(name)
    parser.add_argument("--plain", nargs="*", default=[])
    folders, data = parser.parse_args(), data_folder()
    if folders.nyu:
        nyu = load_nyu_mouse(folders.nyu)
        report("NYU", nyu.image, lambda i, shape: circles_mask(nyu.circles[i], shape), nyu.embryo)
    if folders.nantes:
        nantes = load_nantes(folders.nantes)
        report("Nantes", nantes.image, embryos=nantes.embryo)
    if folders.human:
        human = load_human_blastocysts(folders.human)["specimen"]
        report("human", [s.source for s in human], lambda i, _: human[i].annotation.mask > 0)
    drawn, lapse = images_in(data / "labelme-cleavage"), images_in(data / "time-lapse")
    report("labelme-cleavage", drawn, lambda i, shape: polygons_mask(drawn[i], shape))
    lapse.sort(key=lambda path: int(path.stem.split("_")[-4]))
    report("time-lapse", lapse, embryos=pd.Series(0, range(len(lapse))))
    for folder in (
        *(data / n for n in ("cleavage-crops", "focal-stacks", "bovine")),
        *folders.plain,
    ):
        report(Path(folder).name, images_in(folder))


if __name__ == "__main__":
    main()
