"""Install the last commit outside the checkout, as users would, and try it there.

python -m scripts.check_install [NAME ...] [--python PYTHON] [--keep FOLDER]

Each name is one combination, and with none all are run. The cost is in minutes of one core.

name     Python  from     dependencies  extras             cost
plain    3.11    git URL  newest        none               1
oldest   3.11    wheel    oldest        deep, web, dask    2
newest   3.14    wheel    newest        deep, web, dask    2
jax      3.14    git URL  newest        jax, onnx          2

It needs git, uv, a POSIX system and, in EMBRYOKIT_DATA, the folder of real images. Run it where
the checkout is installed: each installation must give the probabilities that this one gives.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.request
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

ROOT = Path(__file__).resolve().parents[1]
UV = shutil.which("uv", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
N_IMAGES = 30


class Combination(NamedTuple):
    python: str
    source: str
    resolution: str
    extras: tuple[str, ...]


COMBINATIONS = {
    "plain": Combination("3.11", "git", "highest", ()),
    "oldest": Combination("3.11", "wheel", "lowest-direct", ("deep", "web", "dask")),
    "newest": Combination("3.14", "wheel", "highest", ("deep", "web", "dask")),
    "jax": Combination("3.14", "git", "highest", ("jax", "onnx")),
}

FUSE = """
from embryokit.datasets import make_focal_stacks
from embryokit.metrics import rmse
from embryokit.pipelines import load_model

stacks, truths = make_focal_stacks(1, size=160, drift=0, random_state=0)
try:
    fused = load_model("unet-fuser").transform(stacks)[0].image
except ImportError as error:
    print(error)
else:
    assert rmse(truths[0], fused) < 0.75 * rmse(truths[0], stacks[0].mean(axis=0))
    print("fused")
"""


def run(*command, **options):
    process = subprocess.run(command, capture_output=True, text=True, **options)
    if process.returncode:
        raise SystemExit(f"Failed: {' '.join(map(str, command))}\n{process.stdout}{process.stderr}")
    return process.stdout


def build(clone):
    """The wheel, made from the sdist. Each must hold the package's tracked files and no others."""
    run("git", "clone", ROOT, clone)
    run(UV, "build", clone)
    [wheel], [sdist] = clone.glob("dist/*.whl"), clone.glob("dist/*.tar.gz")
    tracked = set(run("git", "ls-files", "embryokit", cwd=clone).splitlines())
    with zipfile.ZipFile(wheel) as archive:
        in_wheel = {name for name in archive.namelist() if ".dist-info/" not in name}
    with tarfile.open(sdist) as archive:
        names = [member.name.partition("/")[2] for member in archive if member.isfile()]
        in_sdist = {name for name in names if "/" in name and ".egg-info/" not in name}
    if wrong := (tracked ^ in_wheel) | (tracked ^ in_sdist):
        raise SystemExit(f"Missing from the wheel or the sdist, or out of place: {sorted(wrong)}")
    return wheel


def install(combination, clone, wheel):
    """Make ``venv`` in the current folder, and return the versions in it."""
    # To uv, a wheel's dependencies are not direct ones, so the lowest come from pyproject.toml.
    options = [f"--extra={extra}" for extra in combination.extras]
    options += ["--python=venv", f"--resolution={combination.resolution}", "--output-file=pins.txt"]
    run(UV, "venv", "venv", f"--python={combination.python}")
    run(UV, "pip", "compile", clone / "pyproject.toml", *options)
    url = wheel.as_uri() if combination.source == "wheel" else f"git+{clone.as_uri()}"
    package = f"embryokit[{','.join(combination.extras)}] @ {url}"
    run(UV, "pip", "install", "--python=venv", "--constraint=pins.txt", package, "pytest")
    return re.findall(r"(?m)^\S+==\S+", Path("pins.txt").read_text())


def grade(python, images):
    command = ["grade", *images, "--model=bovine-iets", "--out=grades.csv", "--overwrite"]
    run(python, "-m", "embryokit", *command)
    return pd.read_csv("grades.csv").filter(regex="^p_").to_numpy()


def open_fixtures(clone, extras):
    shutil.copytree(clone / "tests" / "formats", "formats")
    shutil.copytree(clone / "scripts", "scripts")
    needs = {"keras": {"deep", "jax"}, "onnx": {"deep", "onnx"}}
    left_out = [f"not {kind}" for kind, any_of in needs.items() if any_of.isdisjoint(extras)]
    chosen = " and ".join(["gives_what_it_gave", *left_out])
    options = ["-q", "--tb=line", "--disable-warnings", "-k", chosen]
    return run("venv/bin/python", "-m", "pytest", "formats", *options).splitlines()[-1]


def ask_server(image):
    command = ["venv/bin/embryokit", "serve", "--model=bovine-iets", "--port=0"]
    head = b'--edge\r\nContent-Disposition: form-data; name="files"; filename="a.jpg"\r\n\r\n'
    body = head + image.read_bytes() + b"\r\n--edge--\r\n"
    headers = {"Content-Type": "multipart/form-data; boundary=edge"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            said = server.stderr.readline()
            if not (address := re.search(r"http://127\.0\.0\.1:\d+/", said)):
                raise SystemExit(f"The server said: {said}")
            request = urllib.request.Request(f"{address[0]}api/grade", body, headers)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(request, timeout=120) as answer:
                [row] = json.load(answer)["rows"]
        finally:
            server.terminate()
    return [value for name, value in row.items() if name.startswith("p_")]


def check(combination, clone, wheel, images, expected):
    """Yield a line for each step that passes, and stop at the first that fails."""
    os.environ["KERAS_BACKEND"] = "jax" if "jax" in combination.extras else "tensorflow"
    versions = install(combination, clone, wheel)
    yield f"{run('venv/bin/python', '--version').strip()} {' '.join(versions)}"

    run("venv/bin/embryokit", "demo", "--out=demo")
    yield f"demo: report of {Path('demo/report.html').stat().st_size // 1000} kB"

    found = grade("venv/bin/python", images)
    np.testing.assert_allclose(found, expected, atol=0.005)
    yield f"bovine-iets: probabilities within {np.nanmax(abs(found - expected)):.0e}"

    said = run("venv/bin/python", "-c", FUSE).strip()
    has_keras = {"deep", "jax"} & set(combination.extras)
    assert said == "fused" if has_keras else 'pip install ".[deep]"' in said, said
    yield f"unet-fuser: {said}"

    if "web" in combination.extras:
        np.testing.assert_allclose(ask_server(images[0]), found[0], atol=1e-3)
        yield "serve: answers as grade does"

    yield f"stored models: {open_fixtures(clone, combination.extras)}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--python", help="a version or an absolute path, in place of the table's")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the environments")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(COMBINATIONS):
        parser.error(f"no such combination: {', '.join(unknown)}")
    if not UV or "EMBRYOKIT_DATA" not in os.environ:
        parser.error("this needs uv, and EMBRYOKIT_DATA")
    folder = Path(os.environ["EMBRYOKIT_DATA"], "bovine", "images").resolve()
    images = sorted(folder.iterdir())[:N_IMAGES]

    with tempfile.TemporaryDirectory() as temporary:
        base = (arguments.keep or Path(temporary)).resolve()
        wheel = build(base / "clone")
        print(f"{wheel.name}: {wheel.stat().st_size // 1000} kB", flush=True)
        os.chdir(base)
        os.environ["PYTHONPATH"] = str(ROOT)
        expected = grade(sys.executable, images)
        del os.environ["PYTHONPATH"]
        for name in arguments.names or COMBINATIONS:
            combination = COMBINATIONS[name]
            combination = combination._replace(python=arguments.python or combination.python)
            (base / name).mkdir()
            os.chdir(base / name)
            for line in check(combination, base / "clone", wheel, images, expected):
                print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main()
