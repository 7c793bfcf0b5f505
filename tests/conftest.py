import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real images."""
    if "EMBRYOKIT_DATA" not in os.environ:
        pytest.skip("EMBRYOKIT_DATA does not name the folder of real images")
    return Path(os.environ["EMBRYOKIT_DATA"]).resolve()
