"""Train the bundled "bovine-iets": python -m scripts.train_bovine_iets

It replaces the file in the package, and prints the checksum for pipelines/_bundled.py.
"""

import hashlib
from pathlib import Path

from benchmarks._data import data_folder
from benchmarks.grading import RATERS
from embryokit import pipelines
from embryokit.datasets import load_bovine
from embryokit.evaluation import train_grader
from embryokit.io import write_bytes
from embryokit.pipelines._packing import pack_model

if __name__ == "__main__":
    table = load_bovine(data_folder() / "bovine")
    grades, grader = table["grade"].rename("IETS quality"), pipelines.make_grader()
    training = train_grader(grader, table["image"], grades, votes=table[RATERS], best=1)
    classifier = training.model["classifier"]
    classifier.embryokit_card = training.card | {"pipeline": "default"}
    data = pack_model(classifier)
    write_bytes(Path(pipelines.__file__).with_name("bovine-iets.npz"), data)
    print(f"{len(data)} bytes, SHA-256 {hashlib.sha256(data).hexdigest()}")
