import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from embryokit.batch import run_batch, write_batch
from embryokit.features import GLCMFeatures
from embryokit.segmentation import HoughWatershedSegmenter

BLANK = np.zeros((99, 99), np.uint8)
NOISE = np.random.default_rng(0).integers(0, 255, (199, 199), np.uint8)


@pytest.mark.parametrize(("chunk_size", "n_jobs"), [(1, None), (2, 2), (50, None)])
def test_bad_images_get_a_reason_and_the_rest_a_grade(grader, blastocysts, chunk_size, n_jobs):
    good = blastocysts[0][:2]
    X = pd.Series([BLANK, good[0], "absent.png", NOISE, good[1]], index=list("vwxyz"))
    table = run_batch(grader, X, chunk_size=chunk_size, n_jobs=n_jobs)
    assert list(table.columns) == ["file", "status", "grade", "p_1", "p_2", "p_3"]
    assert table["status"].str.split(":").str[0].to_dict() == {
        "v": "blank image",
        "w": "ok",
        "x": "unreadable",
        "y": "no embryo found",
        "z": "ok",
    }
    assert table.loc[["v", "x", "y"], "grade":].isna().all(axis=None)
    assert table["grade"].dropna().tolist() == grader.predict(good).tolist()
    np.testing.assert_allclose(table.loc[["w", "z"], "p_1":], grader.predict_proba(good))


def test_an_abstention_leaves_the_other_rows_in_place(grader, blastocysts):
    good = blastocysts[0][:2]
    cut = good[0].image[:, 85:]
    table = run_batch(grader, [cut, BLANK, good[0], cut, good[1]], chunk_size=4)
    assert table["status"][[0, 3]].tolist() == ["partly outside the frame"] * 2
    assert table.loc[[0, 3], "grade":].isna().all(axis=None)
    np.testing.assert_allclose(table.loc[[2, 4], "p_1":], grader.predict_proba(good))


@pytest.mark.parametrize("X", [[], [BLANK]])
def test_the_columns_are_there_without_any_grade(grader, X):
    assert run_batch(grader, X).shape == (len(X), 6)


def test_a_transformer_gives_its_columns(blastocysts):
    table = run_batch(GLCMFeatures(), [BLANK, blastocysts[0][0]])
    expected = GLCMFeatures().set_output(transform="pandas").transform(blastocysts[0][:1])
    pd.testing.assert_frame_equal(table.iloc[1:, 2:].reset_index(drop=True), expected)


def test_a_search_over_a_classifier_without_probabilities(grader, blastocysts):
    search = GridSearchCV(clone(grader), {"classifier": [RidgeClassifier()]}, cv=2).fit(
        *blastocysts
    )
    table = run_batch(search, [BLANK, blastocysts[0][0]])
    assert table["grade"].tolist() == [pd.NA, search.predict(blastocysts[0][:1])[0]]


def test_float_grades_name_whole_columns(grader, blastocysts):
    model = clone(grader).fit(blastocysts[0], blastocysts[1].astype(float))
    assert "p_1" in run_batch(model, blastocysts[0][:1])


def test_an_image_stage_gives_its_specimens(blastocysts):
    table = run_batch(HoughWatershedSegmenter(), [BLANK, blastocysts[0][0]])
    assert pd.isna(table["specimen"][0]) and table["specimen"][1].region("icm").any()


def test_a_model_of_images_and_other_columns(blastocysts):
    frame = pd.DataFrame({"age": np.linspace(0, 1, 24), "image": blastocysts[0]})[::-1]
    columns = make_column_transformer((GLCMFeatures(), "image"), remainder="passthrough")
    model = make_pipeline(columns, LogisticRegression()).fit(frame, blastocysts[1][::-1])
    expected = model.predict_proba(frame[1:])
    frame.loc[23, "image"] = "absent.png"
    table = run_batch(model, frame, chunk_size=5)
    assert table.loc[23, "file"] == "absent.png" and pd.isna(table.loc[23, "grade"])
    np.testing.assert_allclose(table.loc[22:, "p_1":], expected)


def test_other_columns_travel_beside_the_images(grader, blastocysts, tmp_path):
    columns = {"age": [31, 40], "photo": [BLANK, blastocysts[0][0]], "grade": [2, 3]}
    X = pd.DataFrame(columns, index=[7, 7])
    table = run_batch(grader, X, chunk_size=1)
    pd.testing.assert_frame_equal(table.iloc[:, :-2], run_batch(grader, X["photo"]))
    assert table.iloc[:, -2:].to_dict("list") == {"age": [31, 40], "given_grade": [2, 3]}
    assert write_batch(grader, X, tmp_path / "out.csv") == {"blank image": 1, "ok": 1}
    assert (tmp_path / "out.csv").read_text() == table.to_csv(index=False)


def test_two_columns_of_images_are_refused(grader):
    with pytest.raises(ValueError, match="Select the one"):
        run_batch(grader, pd.DataFrame({"day3": ["a.png"], "day5": ["b.png"]}))
