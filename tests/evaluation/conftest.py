import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from embryokit.features import IntensityFeatures


@pytest.fixture
def patients():
    """Makes images whose brightness tells the patient, with a random grade for each patient."""

    def make(n_patients=40, each=3):
        rng = np.random.default_rng(0)
        groups = np.arange(n_patients).repeat(each)
        noise = rng.permuted(np.tile(np.arange(400) % 9, (len(groups), 1)), axis=1)
        images = (6 * groups[:, None] + noise).reshape(-1, 20, 20).astype(np.uint8)
        return images, rng.permutation(np.arange(n_patients) % 2)[groups], groups

    return make


@pytest.fixture
def memorizer():
    steps = [("features", IntensityFeatures(None)), ("classifier", KNeighborsClassifier(1))]
    return Pipeline(steps)
