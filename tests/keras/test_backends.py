"""What can only be seen from a new process: imports, threads, standard error, the other backend."""

import os
import subprocess
import sys

import joblib
import pytest

from embryokit.datasets import make_blastocysts, make_focal_stacks
from embryokit.metrics import rmse

PRELUDE = """
import copy, gc, os, pathlib, random, sys
import joblib
from embryokit.fusion import KerasUNetFuser
from embryokit.segmentation import KerasUNetSegmenter
stacks, truths, specimens = joblib.load("inputs")
segmenter = KerasUNetSegmenter(None, filters=4, size=32, learning_rate=0.02, random_state=0)
"""
STACKS, TRUTHS = make_focal_stacks(3, size=120, blur=0.015, drift=0, random_state=0)
SPECIMENS, _ = make_blastocysts(16, size=96, random_state=0)


def run(script, folder, **variables):
    """The script's ``result``, and what it printed on either stream."""
    joblib.dump((STACKS, TRUTHS, SPECIMENS), folder / "inputs")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    process = subprocess.run(
        [sys.executable, "-c", f"{PRELUDE}{script}joblib.dump(result, 'result')"],
        cwd=folder,
        env=inherited | variables,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    return joblib.load(folder / "result") | {"printed": process.stdout + process.stderr}


def test_without_keras_a_model_opens_and_its_use_names_the_install_line(tmp_path):
    script = """
from embryokit.pipelines import load_model
bundled = load_model("unet-fuser").set_params(align=False)
assert not {"keras", "tensorflow", "jax"} & set(sys.modules)
sys.modules["keras"], result = None, {}
for method in (bundled.transform, KerasUNetFuser().fit):
    try:
        method(stacks)
    except ImportError as error:
        print(error)
"""
    assert run(script, tmp_path)["printed"].count('pip install ".[deep]"') == 2


@pytest.fixture(scope="module")
def in_worker(tmp_path_factory):
    """A search's fits under TensorFlow, in a process that is given one thread as joblib does."""
    pytest.importorskip("keras")
    script = """
state = random.getstate()
segmenter.set_params(epochs=1, depth=2, views=1)
for _ in range(2):
    segmenter.fit(specimens[:4]).predict(specimens[:1])
for _ in range(4):
    copy.copy(segmenter).predict(specimens[:1])
del segmenter
gc.collect()
result = {
    "left": [type(o) for o in gc.get_objects() if type(o).__name__ in ("Functional", "Adam")],
    "same_seed": random.getstate() == state,
    "variables": [name for name in os.environ if name.startswith(("TF_NUM", "TF_CPP"))],
    "threads": [file.read_text() for file in pathlib.Path("/proc/self/task").glob("*/comm")],
}
print("still open", file=sys.stderr)
"""
    folder = tmp_path_factory.mktemp("worker")
    return run(script, folder, KERAS_BACKEND="tensorflow", OMP_NUM_THREADS="1")


def test_tensorflow_starts_and_retraces_in_silence(in_worker):
    assert in_worker["printed"] == "still open\n"


def test_fits_leave_no_network_and_no_global_change_behind(in_worker):
    assert in_worker["same_seed"] and not in_worker["left"] and not in_worker["variables"]


@pytest.mark.skipif(sys.platform != "linux", reason="threads are read from /proc")
def test_tensorflow_keeps_to_its_share_of_threads(in_worker):
    assert in_worker["threads"].count("tf_Compute\n") == 1


@pytest.fixture(scope="module")
def under_jax(tmp_path_factory):
    pytest.importorskip("keras")
    pytest.importorskip("jax")
    script = """
fuser = KerasUNetFuser(filters=(4, 4), epochs=1, crop_size=32, align=False, random_state=0)
fuser.fit(stacks[:2], truths[:2])
segmenter.set_params(epochs=30, depth=3, l2=1e-5, views=1).fit(specimens[:12])
assert sys.modules["keras"].backend.backend() == "jax"
result = {
    "fuser": (fuser, fuser.transform(stacks[2:])[0].image),
    "segmenter": (segmenter, segmenter.score(specimens[12:])),
}
"""
    folder = tmp_path_factory.mktemp("jax")
    return run(script, folder, KERAS_BACKEND="jax", JAX_DISABLE_MOST_OPTIMIZATIONS="1")


def test_jax_prints_nothing(under_jax):
    assert under_jax["printed"] == ""


def test_jax_learns_a_fuser_that_gives_the_same_under_tensorflow(under_jax):
    fuser, fused = under_jax["fuser"]
    assert rmse(TRUTHS[2], fused) < 0.75 * rmse(TRUTHS[2], STACKS[2].mean(axis=0))
    assert rmse(fused, fuser.transform(STACKS[2:])[0].image) < 0.1


def test_jax_learns_a_segmenter_that_gives_the_same_under_tensorflow(under_jax):
    segmenter, score = under_jax["segmenter"]
    assert score > 0.35
    assert segmenter.score(SPECIMENS[12:]) == pytest.approx(score, abs=0.005)
