"""Models stored in any released format load, and give what they gave then.

If one fails, mend the code. The fixtures stand for the models that users have stored.
"""

import pickle
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from joblib.numpy_pickle import NumpyUnpickler

from scripts import make_format_fixtures

FOLDER = Path(__file__).parent
MODELS = sorted(FOLDER.glob("*/*.joblib"))
each_model = pytest.mark.parametrize("file", MODELS, ids=lambda f: f"{f.parent.name}-{f.stem}")


@each_model
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_it_gives_what_it_gave(file):
    with np.load(file.with_suffix(".npz")) as stored:
        expected = dict(stored)
    found = make_format_fixtures.outputs_of(joblib.load(file), list(expected.pop("inputs")))
    assert found.keys() == expected.keys()
    # Another processor rounds otherwise, which can move an outline by a pixel.
    if "masks" in found:
        assert 0.05 < np.mean(expected["masks"] > 0) < 0.95
        assert np.mean(found["masks"] == expected["masks"]) > 0.995
    elif "images" in found:
        assert np.abs(found["images"] - expected["images"].astype(float)).mean() < 0.1
    else:
        assert found["classes"].tolist() == expected["classes"].tolist()
        assert np.isclose(found["features"], expected["features"], 0.02, 1e-3).mean() > 0.95
        np.testing.assert_allclose(found["probabilities"], expected["probabilities"], atol=0.02)


@each_model
def test_it_names_only_public_parts(file, monkeypatch):
    def find_class(self, module, name):
        named.add(f"{module}.{name}")
        return pickle._Unpickler.find_class(self, module, name)

    named = set()
    monkeypatch.setattr(NumpyUnpickler, "find_class", find_class)
    joblib.load(file)
    ours = [name for name in named if name.startswith("embryokit")]
    assert ours and not [name for name in ours if "._" in name]


def test_the_script_keeps_the_fixtures_of_a_format(monkeypatch):
    monkeypatch.setattr(make_format_fixtures, "FOLDER", FOLDER / "1")
    monkeypatch.setattr(sys, "argv", ["make_format_fixtures"])
    monkeypatch.setattr(make_format_fixtures, "fitted_models", None)
    with pytest.raises(SystemExit, match="holds fixtures"):
        make_format_fixtures.main()
