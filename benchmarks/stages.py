"""Stage, cell count and Gardner expansion on real images, by source.

    python -m benchmarks.stages [--human DIR] [--nyu DIR] [--nantes DIR] [--day3-day5 DIR]
                                [--crops DIR] [--step N]

scripts/train_stage.py trains the weights on the sources marked "trained". The cues and thresholds
were chosen on all the sources, so no figure here is a blind test. The day3-day5 and crops sets
state no stages: stage_labels.csv holds those that a model gave by looking at the images.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import pandas as pd

from embryokit._detection.embryo.outline import trace_embryo
from embryokit._detection.embryo.sizes import measure_blastocyst
from embryokit._detection.embryo.stage import call_stage
from embryokit.base import load_sample
from embryokit.datasets import load_human_grades, load_nantes, load_nyu_mouse
from embryokit.exceptions import UnusableImageError
from embryokit.io import list_images
from embryokit.localization import extract_oocytes

from ._data import data_folder

SETS = ("human", "nyu", "nantes", "day3-day5", "crops")


def counted(images, n_cells):
    table = pd.DataFrame({"image": list(images), "n_cells": list(n_cells)}).dropna()
    return table.assign(stage=np.where(table["n_cells"] == 1, "one-cell", "cleavage"))


def count_polygons(image):
    shapes = json.loads(image.with_suffix(".json").read_text())["shapes"]
    return sum(shape["label"] == "cell" for shape in shapes)


def sources(arguments):
    """Yield each source's name, and a table of its images with what is known of them."""
    data = data_folder()
    for name in ("bovine/images", "focal-stacks", "time-lapse"):
        table = pd.DataFrame({"image": list_images(data / name), "stage": "blastocyst"})
        yield f"{name.split('/')[0]} (trained)", table
    oocytes, _ = extract_oocytes(sorted(data.glob("oocyte-frames/*/*.jpg")))
    yield "oocyte-frames (trained)", counted(oocytes, [1] * len(oocytes))
    crops, frames = sorted(data.glob("cleavage-crops/*/*")), list_images(data / "labelme-cleavage")
    yield "cleavage-crops (trained)", counted(crops, (int(path.name[0]) for path in crops))
    yield "labelme-cleavage (trained)", counted(frames, map(count_polygons, frames))
    if arguments.human:
        table = load_human_grades(arguments.human)
        images, expansion = [s.source for s in table["specimen"]], table["expansion"].astype(float)
        yield (
            "human",
            pd.DataFrame({"image": images, "stage": "blastocyst", "expansion": expansion}),
        )
    if arguments.nyu:
        table = load_nyu_mouse(arguments.nyu)[:: arguments.step]
        yield "nyu", counted(table["image"], table["n_cells"])
    if arguments.nantes:
        table = load_nantes(arguments.nantes)[:: arguments.step]
        # From t9+ on, the annotation does not tell cleavage from morula and blastocyst.
        digits = table["phase"].str.replace(r"tP.*", "t1", regex=True).str.extract(r"t(\d)$")[0]
        yield "nantes", counted(table["image"], digits.astype(float))
    labels = pd.read_csv(Path(__file__).with_name("stage_labels.csv"))
    for name, table in labels.groupby("set"):
        if folder := getattr(arguments, name.replace("-", "_")):
            yield (
                f"{name} (model-labelled)",
                table.assign(image=[folder / f for f in table["file"]]),
            )


def examine(sample):
    try:
        embryo = trace_embryo(load_sample(sample).image)
    except UnusableImageError:
        return {}
    start = time.process_time()
    call = call_stage(embryo)
    found = {
        "stage": call.stage,
        "n_cells": call.n_cells,
        "ms": 1e3 * (time.process_time() - start),
    }
    if call.stage == "blastocyst":
        found["expansion"] = measure_blastocyst(embryo, call.maps).expansion
    return found


def summarize(table):
    """Return the share that is right for each question. An image without an answer is wrong."""
    true = table.reset_index().reindex(columns=["image", "stage", "n_cells", "expansion"])
    found = pd.DataFrame(map(examine, true["image"]), columns=[*true.columns[1:], "ms"])
    is_blastocyst, error = found["stage"] == "blastocyst", found["n_cells"] - true["n_cells"]
    is_early = found["stage"].notna() & ~is_blastocyst
    answers = {
        "blastocyst called so": is_blastocyst[true["stage"] == "blastocyst"],
        "1-8 cells not": is_early[true["stage"].isin(["one-cell", "cleavage"])],
        "stage right": found["stage"] == true["stage"],
        "1-4 cells right": (error == 0)[true["n_cells"] <= 4],
        "5-8 within one": error.isin([-1, 0, 1])[true["n_cells"] > 4],
        "expansion right": (found["expansion"] == true["expansion"])[true["expansion"].notna()],
    }
    row = {k: f"{v.sum()}/{len(v)} {v.mean():.0%}" if len(v) else "" for k, v in answers.items()}
    return row | {"ms": f"{found['ms'][1:].mean():.1f}"}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in SETS:
        parser.add_argument(f"--{name}", type=Path, metavar="DIR")
    parser.add_argument("--step", type=int, default=1, help="use every Nth frame of a time-lapse")
    rows = {name: summarize(table) for name, table in sources(parser.parse_args())}
    print(pd.DataFrame(rows).T.to_string())


if __name__ == "__main__":
    main()
