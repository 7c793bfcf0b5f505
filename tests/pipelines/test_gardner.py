import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from embryokit.batch import run_batch
from embryokit.datasets import make_blastocysts
from embryokit.pipelines import load_model, make_gardner_pipeline, save_model


@pytest.fixture(scope="module")
def embryos():
    """Simulated embryos, with their quality standing in for both letters."""
    X, quality = make_blastocysts(72, species="human", size=192, random_state=0)
    return X, np.array(["4AA", "4 bb", "3CC"])[quality - 1]


@pytest.fixture(scope="module")
def model(embryos, tmp_path_factory):
    pipeline = make_gardner_pipeline(memory=tmp_path_factory.mktemp("cache"), random_state=0)
    pipeline["classifier"].estimator.set_params(population_size=12, n_generations=2)
    X, y = embryos
    return pipeline.fit(X[:48], y[:48], classifier__groups=np.arange(48) // 2)


def test_it_learns_the_parts_and_composes_grades(model, embryos):
    X, y = embryos
    assert len(model.classes_) == 2 * 3 * 3
    table = run_batch(model, X[48:])
    for column, grade in {"p_icm_A": "4AA", "p_te_A": "4AA", "p_expansion_3": "3CC"}.items():
        assert roc_auc_score(y[48:] == grade, table[column]) > 0.75


def test_a_stored_model_writes_columns_for_each_part(model, embryos, tmp_path):
    save_model(model, tmp_path / "model.joblib")
    table = run_batch(load_model(tmp_path / "model.joblib"), [embryos[0][0], np.zeros((99, 99))])
    assert table["status"].tolist() == ["ok", "blank image"]
    assert table["grade"][0] == model.predict(embryos[0][:1])[0]
    assert table.loc[0, ["p_icm_A", "p_icm_B", "p_icm_C"]].sum() == pytest.approx(1)


def test_one_part_alone_trains_too(model, embryos):
    X, y = embryos
    letters = [grade[-1].upper() for grade in y[:12]]
    assert clone(model).fit(X[:12], letters).classes_.tolist() == ["A", "B", "C"]
