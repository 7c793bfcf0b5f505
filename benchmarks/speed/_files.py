"""Simulated embryos as a user's folder and sheet."""

import cv2
import pandas as pd

from embryokit.datasets import make_blastocysts

from ._inputs import FOLDER, SEED


def graded_folder(n_images, side):
    """A folder of colour JPEG files, as cameras write them, with ``labels.csv``."""
    folder = FOLDER / f"{n_images} embryos of {side} px"
    if not (folder / "labels.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        specimens, grades = make_blastocysts(n_images, size=side, random_state=SEED)
        names = [f"embryo{i}.jpg" for i in range(n_images)]
        for name, specimen in zip(names, specimens, strict=True):
            cv2.imwrite(folder / name, cv2.cvtColor(specimen.image, cv2.COLOR_GRAY2BGR))
        pd.DataFrame({"image": names, "grade": grades}).to_csv(folder / "labels.csv", index=False)
    return folder


def graded_files(n_images, side):
    folder = graded_folder(n_images, side)
    sheet = pd.read_csv(folder / "labels.csv")
    return [str(folder / name) for name in sheet["image"]], sheet["grade"].to_numpy()


def read_all(files):
    for file in files:
        cv2.imread(file)
