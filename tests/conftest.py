import inspect
import os
from pathlib import Path

import pytest
from hypothesis import settings

import embryokit
from embryokit.datasets import make_blastocysts
from embryokit.pipelines import make_grader

os.environ["MPLBACKEND"] = "agg"
# The tests already run side by side.
os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["TF_NUM_INTEROP_THREADS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# doctest looks for a public function in its subpackage, which holds it only once it has been used.
for subpackage in filter(inspect.ismodule, (getattr(embryokit, n) for n in embryokit.__all__)):
    vars(subpackage).update({n: getattr(subpackage, n) for n in getattr(subpackage, "__all__", ())})


@pytest.fixture(scope="session")
def data():
    """The folder of real images."""
    if "EMBRYOKIT_DATA" not in os.environ:
        pytest.skip("EMBRYOKIT_DATA does not name the folder of real images")
    return Path(os.environ["EMBRYOKIT_DATA"]).resolve()


@pytest.fixture(scope="session")
def blastocysts():
    """Simulated specimens and their grades."""
    return make_blastocysts(24, size=192, random_state=0)


@pytest.fixture(scope="session")
def grader(blastocysts):
    return make_grader().fit(*blastocysts)
