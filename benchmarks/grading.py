"""Five-fold accuracy of the ready-made graders on the bovine set, and the time that they take."""

import tempfile
from functools import partial

import cv2
import numpy as np
from sklearn.model_selection import KFold

from embryokit.batch import run_batch
from embryokit.datasets import load_bovine
from embryokit.evaluation import train_grader
from embryokit.pipelines import make_bovine_pipeline, make_grader

from .timing import best_seconds, data_folder


def main():
    table = load_bovine(data_folder() / "bovine")
    images, grades = table["image"], table["grade"]
    print(f"commonest grade: {grades.value_counts(normalize=True).max():.1%}")
    for make in (make_grader, make_bovine_pipeline):
        with tempfile.TemporaryDirectory() as cache:
            pipeline = make(random_state=0)
            if make is make_bovine_pipeline:
                pipeline.set_params(segmenter__memory=cache, features__memory=cache)
            train = partial(train_grader, pipeline, images, grades, n_jobs=-1)
            shuffled = [train(random_state=seed).metrics["accuracy"] for seed in range(3)]
            blocked = train(cv=KFold(5))
        print(
            f"{make.__name__}: shuffled {np.mean(shuffled):.1%} ({min(shuffled):.1%} to "
            f"{max(shuffled):.1%}), blocked {blocked.metrics['accuracy']:.1%}"
        )
        model = blocked.model.set_params(segmenter__memory=None)
        if make is make_bovine_pipeline:
            model.set_params(features__memory=None)
        some = images[::4]
        for n_jobs in (1, 2):
            seconds = best_seconds(partial(run_batch, model, some, n_jobs=n_jobs), repeats=2)
            print(f"    run_batch, n_jobs={n_jobs}: {seconds / len(some) * 1e3:.1f} ms per file")
    seconds = best_seconds(lambda: [cv2.imread(str(image)).shape for image in some], repeats=2)
    print(f"cv2.imread alone: {seconds / len(some) * 1e3:.1f} ms per file")


if __name__ == "__main__":
    main()
