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


def test_opencv_keeps_to_a_workers_share_of_the_cores(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("OPENCV_FOR_THREADS_NUM", "4")
    assert "cv2" in loaded_by("import cv2, embryokit.base; assert cv2.getNumThreads() == 1")
