"""What each ready-made grader declines, by the source that it was trained on.

    python -m benchmarks.wrong_kind [--human DIR] [--nyu DIR] [--nantes DIR] [--day3-day5 DIR]
                                    [--cache DIR] [PIPELINE...]

Sound images and their altered copies go to a model that did not see them, in five shuffled folds.
Frames of a time-lapse resemble their neighbours in the other folds, so their sound figure is too
good. Only the limits are fitted, since they do not depend on the classifier. The stage call, the
finder and the limits were developed on these images, so no figure is a blind test.
"""

import argparse
from pathlib import Path

import cv2
import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import KFold

from embryokit._steps import unfolded
from embryokit.base import load_sample
from embryokit.batch import run_batch
from embryokit.datasets import (
    load_human_grades,
    load_nantes,
    load_nyu_mouse,
    make_embryos,
    make_oocytes,
)
from embryokit.io import list_images
from embryokit.pipelines import make_named_pipeline

from ._data import data_folder

N_ALTERED, N_FRAMES = 40, 80
ALTERATIONS = {
    "two embryos": lambda image, other: np.hstack([image, cv2.resize(other, image.shape[::-1])]),
    "negative": lambda image, _: 255 - image,
    "heavy blur": lambda image, _: cv2.GaussianBlur(image, (0, 0), max(image.shape) / 100),
}
TRAINED_ON = {
    "default": ("bovine", "human", "nyu", "nantes", "day 3", "simulated cleavage"),
    "bovine": ("bovine",),
    "gardner": ("human",),
    "oocyte": ("simulated oocytes",),
}


def spaced(images, n):
    images = list(images)
    return [images[i] for i in np.unique(np.linspace(0, len(images) - 1, n).astype(int))]


def sources(arguments):
    """Return each source's stage and images."""
    data = data_folder()
    crops = [path for path in sorted(data.glob("cleavage-crops/*/*")) if path.name[0] != "1"]
    found = {
        "bovine": ("blastocyst", list_images(data / "bovine/images")),
        "wells": ("blastocyst", list_images(data / "focal-stacks")[3::7]),
        "cleavage crops": ("cleavage", crops + list_images(data / "labelme-cleavage")),
        "simulated cleavage": ("cleavage", make_embryos(60, stage="cleavage", random_state=0)[0]),
        "simulated oocytes": ("one-cell", make_oocytes(60, random_state=0)[0]),
    }
    if arguments.human:
        table = load_human_grades(arguments.human)
        found["human"] = "blastocyst", [specimen.source for specimen in table["specimen"]]
    if arguments.nyu:
        table = load_nyu_mouse(arguments.nyu)
        found["nyu"] = "cleavage", spaced(table["image"][table["n_cells"] > 1], N_FRAMES)
    if arguments.nantes:
        table = load_nantes(arguments.nantes)
        frames = table["image"][table["phase"].str.fullmatch("t[2-8]").fillna(False)]
        found["nantes"] = "cleavage", spaced(frames, N_FRAMES)
    if folder := arguments.day3_day5:
        table = pd.read_csv(Path(__file__).with_name("stage_labels.csv"))
        for name, stage in (("day 3", "cleavage"), ("day 5", "blastocyst")):
            files = table["file"][(table["set"] == "day3-day5") & (table["stage"] == stage)]
            found[name] = stage, [folder / file for file in files]
    return {name: (stage, list(images)) for name, (stage, images) in found.items()}


def measure(name, images, alteration=None):
    """Return the columns that the pipeline judges. A row is NaN if a stage declines the image."""
    if alteration:
        pixels = [load_sample(image).image for image in images]
        images = list(map(ALTERATIONS[alteration], pixels, pixels[1:] + pixels[:1]))
    steps = unfolded(make_named_pipeline(name))[:-1]
    return run_batch(steps, images).drop(columns=["file", "status"])


def verdicts(model, X):
    """Return for each row whether it is declined, and whether it gets no confidence either."""
    found = pd.DataFrame(True, X.index, ["declined", "flat"])
    if len(X := X.dropna()):
        found.loc[X.index, "declined"] = pd.notna(model.abstention_reasons(X))
        found.loc[X.index, "flat"] = model.predict_proba(X)[:, 0] == model.base_rates_[0]
    return found


def limits(name, X):
    model, X = unfolded(make_named_pipeline(name))[-1], X.dropna()
    certain = DummyClassifier(strategy="most_frequent")
    return clone(model).set_params(estimator=certain).fit(X, np.arange(len(X)) % 2)


def evaluate(name, source, sets, measured):
    """Yield each kind of image, with the verdicts of a grader trained on ``source``."""
    stage, images = sets[source]
    X = measured(name, images)
    folds = list(KFold(5, shuffle=True, random_state=0).split(X))
    models = [limits(name, X.iloc[train]) for train, _ in folds]

    def out_of_fold(table):
        parts = (table[table.index.isin(test)] for _, test in folds)
        return pd.concat(map(verdicts, models, parts))

    yield "sound", out_of_fold(X)
    rows = spaced(X.index, N_ALTERED)
    for alteration in ALTERATIONS:
        table = measured(name, [images[row] for row in rows], alteration)
        yield alteration, out_of_fold(table.set_axis(rows))
    model = limits(name, X)
    for other, (other_stage, others) in sets.items():
        if other_stage != stage and other != "simulated oocytes":
            yield other, verdicts(model, measured(name, spaced(others, N_ALTERED)))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pipelines", nargs="*", default=list(TRAINED_ON))
    for option in ("human", "nyu", "nantes", "day3-day5", "cache"):
        parser.add_argument(f"--{option}", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    sets, measured = sources(arguments), joblib.Memory(arguments.cache, verbose=0).cache(measure)
    for name in arguments.pipelines:
        for source in filter(sets.__contains__, TRAINED_ON[name]):
            print(f"{name}, trained on {source}: declined (and without confidence)")
            for kind, found in evaluate(name, source, sets, measured):
                declined, flat = found.sum()
                print(f"    {kind}: {declined} ({flat}) of {len(found)}", flush=True)


if __name__ == "__main__":
    main()
