"""Train the bundled "bovine-iets": python -m scripts.train_bovine_iets

It replaces the file in the package, and prints the checksum for pipelines/_bundled.py.
"""

import hashlib
from pathlib import Path

from benchmarks._data import data_folder
from benchmarks.grading import RATERS, measured
from embryokit import pipelines
from embryokit.datasets import load_bovine
from embryokit.io import write_bytes
from embryokit.pipelines._packing import pack_model

if __name__ == "__main__":
    table, grader = load_bovine(data_folder() / "bovine"), pipelines.make_grader()
    X = measured(grader, table["image"])
    data = pack_model(grader["classifier"].fit(X, table["grade"], votes=table[RATERS]))
    write_bytes(Path(pipelines.__file__).with_name("bovine-iets.npz"), data)
    print(f"{len(data)} bytes, SHA-256 {hashlib.sha256(data).hexdigest()}")
