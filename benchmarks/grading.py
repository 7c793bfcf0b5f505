"""Five-fold accuracy of the ready-made graders on the bovine set, and the time that they take."""

import tempfile
from functools import partial

import cv2
import numpy as np
from sklearn.model_selection import KFold

from embryokit.batch import run_batch
from embryokit.datasets import load_bovine
from embryokit.evaluation import train_grader
from embryokit.io import read_image
from embryokit.pipelines import make_bovine_pipeline, make_grader

from .timing import best_seconds, data_folder

CHANGES = {
    "mirrored": lambda image: image[::-1].T,
    "half the size": lambda image: cv2.resize(image, (640, 512), interpolation=cv2.INTER_AREA),
    "dimmer": lambda image: (image * 0.6 + 20).astype(np.uint8),
    "12 bits": lambda image: image.astype(np.uint16) << 4,
}


def accuracy(make, images, grades):
    with tempfile.TemporaryDirectory() as cache:
        pipeline = make(memory=cache, random_state=0).set_params(fuser__memory=None)
        train = partial(train_grader, pipeline, images, grades, n_jobs=-1)
        shuffled = [train(random_state=seed).metrics["accuracy"] for seed in range(3)]
        blocked = train(cv=KFold(5)).metrics["accuracy"]
    print(
        f"{make.__name__}: shuffled {np.mean(shuffled):.1%} ({min(shuffled):.1%} to "
        f"{max(shuffled):.1%}), blocked {blocked:.1%}"
    )


def speed_and_steadiness(model, paths):
    for n_jobs in (1, 2):
        seconds = best_seconds(partial(run_batch, model, paths, n_jobs=n_jobs), repeats=2)
        print(f"    run_batch, n_jobs={n_jobs}: {seconds / len(paths) * 1e3:.1f} ms per file")
    images = list(map(read_image, paths))
    grades = model.predict(images)
    for name, change in CHANGES.items():
        same = np.mean(model.predict(list(map(change, images))) == grades)
        print(f"    same grade when {name}: {same:.0%}")


def main():
    table = load_bovine(data_folder() / "bovine")
    print(f"commonest grade: {table['grade'].value_counts(normalize=True).max():.1%}")
    unseen, seen = table["image"][::4], table.drop(table.index[::4])
    for make in (make_grader, make_bovine_pipeline):
        accuracy(make, table["image"], table["grade"])
        speed_and_steadiness(make(random_state=0).fit(seen["image"], seen["grade"]), unseen)
    seconds = best_seconds(lambda: [cv2.imread(str(path)).shape for path in unseen], repeats=2)
    print(f"cv2.imread alone: {seconds / len(unseen) * 1e3:.1f} ms per file")


if __name__ == "__main__":
    main()
