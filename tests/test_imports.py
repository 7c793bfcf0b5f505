import subprocess
import sys


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_the_command_line_parses_without_numpy():
    assert "numpy" not in loaded_by("from embryokit.cli import build_parser; build_parser()")


def test_classical_work_loads_neither_keras_nor_matplotlib():
    loaded = loaded_by(
        "import embryokit as e\n"
        "[getattr(e, name) for name in e.__all__]\n"
        "X, y = e.datasets.make_blastocysts(12, size=128, random_state=0)\n"
        "e.batch.run_batch(e.pipelines.make_grader().fit(X, y), X)"
    )
    assert "sklearn" in loaded
    assert not loaded & {"keras", "tensorflow", "jax", "matplotlib"}


def test_opencv_keeps_to_its_share_of_the_cores_only_while_a_stage_works(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("OPENCV_FOR_THREADS_NUM", "4")
    assert "cv2" in loaded_by(
        "import cv2; from embryokit.base import map_specimens\n"
        "assert map_specimens(lambda _: cv2.getNumThreads(), [[[0]]], None) == [1]\n"
        "assert cv2.getNumThreads() == 4"
    )
