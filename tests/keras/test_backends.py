"""What can only be seen from a new process: imports, standard error and the other backend."""

import os
import subprocess
import sys

import joblib
import pytest

from embryokit.datasets import make_focal_stacks
from embryokit.metrics import rmse

PRELUDE = """
import copy, os, random, sys
import joblib
from embryokit.datasets import make_focal_stacks
from embryokit.fusion import KerasUNetFuser
stacks, truths = make_focal_stacks(3, size=120, blur=0.015, drift=0, random_state=0)
"""


def run(script, folder, backend="tensorflow"):
    environment = {**os.environ, "KERAS_BACKEND": backend}
    environment.pop("TF_CPP_MIN_LOG_LEVEL", None)
    command = [sys.executable, "-c", PRELUDE + script]
    process = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    return process


def test_without_keras_a_model_opens_and_its_use_names_the_install_line(tmp_path):
    script = """
from embryokit.pipelines import load_model
bundled = load_model("unet-fuser").set_params(align=False)
assert not {"keras", "tensorflow", "jax"} & set(sys.modules)
sys.modules["keras"] = None
for method in (bundled.transform, KerasUNetFuser().fit):
    try:
        method(stacks)
    except ImportError as error:
        print(error)
"""
    assert run(script, tmp_path).stdout.count('pip install ".[deep]"') == 2


def test_tensorflow_starts_and_retraces_in_silence(tmp_path):
    pytest.importorskip("keras")
    script = """
state = random.getstate()
fuser = KerasUNetFuser(architecture="paper", filters=(2,), epochs=1, steps_per_epoch=1)
fuser.set_params(align=False).fit(stacks, truths)
for _ in range(6):
    copy.copy(fuser).transform(stacks[:1])
assert random.getstate() == state and "TF_CPP_MIN_LOG_LEVEL" not in os.environ
print("still open", file=sys.stderr)
"""
    assert run(script, tmp_path).stderr == "still open\n"


def test_jax_learns_a_model_that_gives_the_same_under_tensorflow(tmp_path):
    pytest.importorskip("keras")
    pytest.importorskip("jax")
    script = """
fuser = KerasUNetFuser(filters=(4, 4), epochs=1, crop_size=32, align=False, random_state=0)
fuser.fit(stacks[:2], truths[:2])
assert sys.modules["keras"].backend.backend() == "jax"
joblib.dump((fuser, fuser.transform(stacks[2:])[0].image), "learned.joblib")
"""
    assert run(script, tmp_path, "jax").stderr == ""
    fuser, fused = joblib.load(tmp_path / "learned.joblib")
    stacks, truths = make_focal_stacks(3, size=120, blur=0.015, drift=0, random_state=0)
    assert rmse(truths[2], fused) < 0.75 * rmse(truths[2], stacks[2].mean(axis=0))
    assert rmse(fused, fuser.transform(stacks[2:])[0].image) < 0.1


SEGMENTER = """
from embryokit.datasets import make_blastocysts
from embryokit.segmentation import KerasUNetSegmenter
specimens, _ = make_blastocysts(16, size=96, random_state=0)
segmenter = KerasUNetSegmenter(None, filters=4, size=32, learning_rate=0.02, random_state=0)
"""


def test_jax_learns_a_segmenter_that_gives_the_same_under_tensorflow(tmp_path):
    pytest.importorskip("keras")
    pytest.importorskip("jax")
    script = """
segmenter.set_params(epochs=30, l2=1e-5, views=1).fit(specimens[:12])
joblib.dump((segmenter, specimens[12:], segmenter.score(specimens[12:])), "learned.joblib")
"""
    assert run(SEGMENTER + script, tmp_path, "jax").stderr == ""
    segmenter, unseen, score = joblib.load(tmp_path / "learned.joblib")
    assert score > 0.35
    assert segmenter.score(unseen) == pytest.approx(score, abs=0.005)


def test_fits_leave_no_network_behind_and_print_nothing(tmp_path):
    pytest.importorskip("keras")
    script = """
import gc
for _ in range(3):
    segmenter.set_params(epochs=1, depth=2).fit(specimens[:4]).predict(specimens[:1])
del segmenter
gc.collect()
print(sum(type(thing).__name__ in ("Functional", "Adam") for thing in gc.get_objects()))
"""
    process = run(SEGMENTER + script, tmp_path)
    assert (process.stdout, process.stderr) == ("0\n", "")
