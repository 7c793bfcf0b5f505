"""Train the weights that tell a blastocyst from an earlier embryo, and write them into the package.

    python -m scripts.train_stage

It uses the images in EMBRYOKIT_DATA, copies of them made smaller, blurred, noisy or compressed, and
simulated embryos. Run it again after a change to the embryo finder or to a cue.
"""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from benchmarks._data import data_folder
from embryokit._detection.embryo import cues, stage_weights
from embryokit._detection.embryo.blastomeres import find_blastomeres
from embryokit._detection.embryo.interior import map_interior
from embryokit._detection.embryo.outline import trace_embryo
from embryokit.datasets import make_blastocysts, make_embryos, make_focal_stacks, make_oocytes
from embryokit.exceptions import UnusableImageError
from embryokit.io import list_images, read_image

# Each folder: whether it shows blastocysts, the step between the images used, and copies of each.
REAL = {
    "bovine/images": (True, 3, 1),
    "focal-stacks": (True, 1, 1),
    "time-lapse": (True, 1, 1),
    "labelme-cleavage": (False, 1, 4),
    "oocyte-frames/run1": (False, 1, 2),
    "oocyte-frames/run2": (False, 1, 2),
    "cleavage-crops/microscope": (False, 1, 5),
    "cleavage-crops/timelapse": (False, 1, 5),
}
QUICK = ["cavity", "ring", "patchiness", "zona", "opacity"]
HEADER = '''"""The log odds of a blastocyst per unit of each cue, written by scripts.train_stage.py.

They were trained on simulated embryos and on images from Rocha et al. (2017), STORK, STORK-V,
Cleavage-StageEmbryoSegmentation, Embryo_Insights and AutoOocyte.
"""
'''


def degrade(image, rng):
    """Return a copy that is small, blurred, noisy or compressed."""
    embryo, fault = trace_embryo(image), rng.choice(["small", "blurred", "noisy", "compressed"])
    radius = rng.uniform(40, 65) if fault == "small" else rng.uniform(80, 130)
    factor = min(1, radius * embryo.factor / embryo.cells.radius)
    copy = cv2.resize(np.float32(image), None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
    if fault == "blurred":
        copy = cv2.GaussianBlur(copy, (0, 0), rng.uniform(0.8, 1.6))
    noise = rng.uniform(2, 5) * copy.mean() / 128 if fault == "noisy" else 0.7
    copy = (copy + rng.normal(0, noise, copy.shape)).clip(0, 255).astype(np.uint8)
    if fault == "compressed":
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(40, 75))]
        copy = cv2.imdecode(cv2.imencode(".jpg", copy, quality)[1], cv2.IMREAD_GRAYSCALE)
    return copy


def darken(specimen, rng):
    """Return a simulated embryo with the dark lipid of cattle and pigs."""
    cells = np.float32(specimen.annotation.region("cells"))
    lipid = cells * cv2.GaussianBlur(cells, (0, 0), len(cells) / 25)
    return np.uint8(specimen.image * np.exp(-rng.uniform(0.5, 2) * lipid))


def examples():
    """Yield each image with its source, and whether it shows a blastocyst."""
    rng = np.random.default_rng(0)
    for folder, (is_blastocyst, step, n_copies) in REAL.items():
        for path in list_images(data_folder() / folder)[::step]:
            image = read_image(path)
            try:
                copies = [degrade(image, rng) for _ in range(n_copies)]
            except UnusableImageError:  # some of the oocyte frames are empty
                continue
            for copy in (image, *copies):
                yield copy, folder, is_blastocyst
    for size in (160, 256, 320):
        for stage, count in (("one-cell", 8), ("cleavage", 36), ("morula", 20)):
            specimens, _ = make_embryos(count, size=size, stage=stage, random_state=size)
            for specimen in specimens:
                yield specimen.image, f"simulated {stage}", False
            for specimen in specimens[::4]:
                yield darken(specimen, rng), "simulated opaque", False
    for size in (96, 128, 200, 320):
        for species in ("bovine", "human"):
            for specimen in make_blastocysts(8, size=size, species=species, random_state=size)[0]:
                yield specimen.image, "simulated blastocysts", True
    for specimen in make_oocytes(40, random_state=0)[0]:
        yield specimen.image, "simulated oocytes", False
    for seed, stage in enumerate([1, 2, 3, 4, 6, 8, *3 * ["blastocyst"]]):
        stacks, truths = make_focal_stacks(2, stage=stage, n_planes=3, random_state=seed)
        for image in (*truths, *stacks[:, 1]):
            yield image, "simulated stacks", stage == "blastocyst"


def measure(image):
    embryo = trace_embryo(image)
    maps, cells = map_interior(embryo), find_blastomeres(embryo)
    return cues.quick_cues(embryo, maps) | cues.slow_cues(maps, cells)


def fit(X, y, sources):
    """Return the weights by name. Small sources count for more, and the two classes alike."""
    weights = sources.groupby([sources, y]).transform("size") ** -0.6
    weights *= 150 / weights.groupby(y).transform("sum")
    scaler = StandardScaler().fit(X)
    model = LogisticRegression().fit(scaler.transform(X), y, sample_weight=weights)
    slopes = model.coef_[0] / scaler.scale_
    intercept = model.intercept_[0] - slopes @ scaler.mean_
    return {"intercept": intercept, **dict(zip(X.columns, slopes, strict=True))}


def main():
    rows = []
    for image, source, is_blastocyst in examples():
        try:
            rows.append({"source": source, "is_blastocyst": is_blastocyst, **measure(image)})
        except UnusableImageError:
            continue
    X = pd.DataFrame(rows)
    sources, y = X.pop("source"), X.pop("is_blastocyst")
    text = HEADER
    for name, columns in (("QUICK_WEIGHTS", QUICK), ("FULL_WEIGHTS", X.columns)):
        weights = fit(X[columns], y, sources)
        lines = "".join(f'    "{cue}": {weight:.3f},\n' for cue, weight in weights.items())
        text += f"\n{name} = {{\n{lines}}}\n"
    Path(stage_weights.__file__).write_text(text)
    print(f"Trained on {len(X)} images.\n{text}")


if __name__ == "__main__":
    main()
