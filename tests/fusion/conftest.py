import pytest

from embryokit.datasets import make_focal_stacks


@pytest.fixture(scope="session")
def simulated():
    """Drifting stacks and their truths, read-only."""
    arrays = make_focal_stacks(4, size=(201, 230), random_state=0)
    for array in arrays:
        array.flags.writeable = False
    return arrays
