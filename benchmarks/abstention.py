"""What the bovine grader declines, and how steady its grades are.

python -m benchmarks.abstention [FOLDER of the 109 human blastocysts]

Bovine images and their altered copies go to a model of the bundled kind that never saw them; all
others go to the bundled model. The limits were set on other images: bovine ones altered at
multiples of 8, and the even-numbered ones of each other set. They were tightened once after a
first run of this script.
"""

import sys

import cv2
import numpy as np
import pandas as pd
import skimage.data
from sklearn.base import clone
from sklearn.datasets import load_sample_images
from sklearn.model_selection import KFold, StratifiedKFold, StratifiedShuffleSplit

from embryokit.batch import run_batch
from embryokit.datasets import load_bovine, load_human_blastocysts
from embryokit.io import index_export, list_images, read_image, to_grey, to_stacks
from embryokit.pipelines import load_model, make_grader
from embryokit.segmentation import segment_blastocyst

from ._data import data_folder
from .grading import RATERS, measured

# Those that need no download.
PICTURES = (
    "astronaut brick camera cat cell checkerboard clock coffee coins colorwheel grass gravel horse "
    "hubble_deep_field immunohistochemistry logo microaneurysms moon page retina rocket "
    "shepp_logan_phantom text"
)
JPEG_60 = [cv2.IMWRITE_JPEG_QUALITY, 60]


def altered(image, turns):
    """Copies of one image by name: sound ones first, then those to decline."""
    embryo = segment_blastocyst(image).region("embryo")
    x, y, width, height = cv2.boundingRect(embryo.view(np.uint8))
    turn = cv2.getRotationMatrix2D((x + width / 2, y + height / 2), 33, 1)
    columns = np.rot90(embryo, turns).sum(axis=0).cumsum() / embryo.sum()
    return {
        "unaltered": image,
        "mirrored": image[::-1].T,
        "rotated by 33°": cv2.warpAffine(image, turn, None, borderMode=cv2.BORDER_REPLICATE),
        "JPEG quality 60": cv2.imdecode(cv2.imencode(".jpg", image, JPEG_60)[1], 0),
        "12 bits": image.astype(np.uint16) << 4,
        "tight crop": image[y + 10 : y + height - 10, x + 10 : x + width - 10],
        "dimmer": (image * 0.6 + 20).astype(np.uint8),
        "half the size": cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
        **{f"blurred, sigma {s} px": cv2.GaussianBlur(image, (0, 0), s) for s in (2, 4, 8)},
        **{
            f"{share:.0%} cut off": np.rot90(image, turns)[:, np.searchsorted(columns, share) :]
            for share in (0.2, 0.5)
        },
    }


def other_images(human_folder):
    def shared(name):
        return list_images(data_folder() / name)

    rng = np.random.default_rng(0)
    photographs = [getattr(skimage.data, name)() for name in PICTURES.split()]
    photographs += load_sample_images().images
    noise = [cv2.GaussianBlur(rng.random((500, 500)), (0, 0), s) for s in np.geomspace(0.1, 30, 20)]
    index = index_export(data_folder() / "focal-stacks", "{embryo}_{plane}_{grade}.jpg")
    sets = {
        "human, in wells: planes": shared("focal-stacks"),
        "human, in wells: stacks": list(to_stacks(index)),
        "human, time-lapse": shared("time-lapse")[1::2],
        "human, cleavage": (shared("labelme-cleavage") + shared("cleavage-crops"))[1::2],
        "oocyte frames": shared("oocyte-frames")[1::2],
        "pictures": [to_grey(p) if p.ndim == 3 else p for p in photographs],
        "noise": noise,
    }
    if human_folder:
        sets["human blastocysts"] = load_human_blastocysts(human_folder)["specimen"][1::2]
    return sets


def declined(results):
    reasons = results["status"][results["status"] != "ok"].value_counts()
    listed = ", ".join(f"{count} {reason}" for reason, count in reasons.items())
    return f"declines {reasons.sum()} of {len(results)}" + (listed and f" ({listed})")


def out_of_fold(classifier, X, table, folds):
    """Each fold's model, and the rows that it did not see."""
    for train, test in folds.split(X, table["grade"]):
        known = table.iloc[train]
        yield clone(classifier).fit(X.iloc[train], known["grade"], votes=known[RATERS]), test


def main(human_folder=None):
    table, grader = load_bovine(data_folder() / "bovine"), make_grader()
    X, shuffled = measured(grader, table["image"]), StratifiedKFold(5, shuffle=True, random_state=0)
    splitters = {
        f"trained on {n}": StratifiedShuffleSplit(10, train_size=n, random_state=0)
        for n in (12, 50)
    }
    for name, folds in (splitters | {"blocked": KFold(5), "shuffled": shuffled}).items():
        models = list(out_of_fold(grader["classifier"], X, table, folds))
        reasons = np.concatenate([m.abstention_reasons(X.iloc[rows]) for m, rows in models])
        print(f"bovine, {name}:", declined(pd.DataFrame({"status": reasons}).fillna("ok")))

    results = []
    for model, rows in models:
        for row in rows[rows % 4 == 2]:
            copies = pd.Series(altered(read_image(table["image"][row]), row // 4))
            found = run_batch(grader.set_params(classifier=model), copies)
            results.append(found.assign(same=found["grade"] == found["grade"]["unaltered"]))
    for name, found in pd.concat(results).groupby(level=0, sort=False):
        same = found["same"].dropna()
        print(f"{name}: {declined(found)}; same grade {same.sum()} of {len(same)}")

    bundled = load_model("bovine-iets")
    for name, images in other_images(human_folder).items():
        print(f"{name}: {declined(run_batch(bundled, images))}")


if __name__ == "__main__":
    main(*sys.argv[1:])
