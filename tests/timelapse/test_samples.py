import pickle
import shutil

import cv2
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.base import clone

from embryokit.base import as_specimens
from embryokit.batch import choose_frames, run_batch
from embryokit.classification import OrdinalClassifier
from embryokit.datasets import make_time_lapses
from embryokit.exceptions import SampleError
from embryokit.features import GLCMFeatures
from embryokit.fusion import LaplacianPyramidFuser
from embryokit.io import index_export, write_image
from embryokit.preprocessing import ImageStandardizer
from embryokit.timelapse import MorphokineticFeatures, TimeLapse, _morphokinetics, to_time_lapses


@pytest.fixture(scope="module")
def simulated():
    return make_time_lapses(
        3, hours=(22, 44), minutes_per_frame=60, size=256, arrests=0, random_state=0
    )


def export(folder, lapse, name="Well01_Run{run}_{plane}.png", blurs=((0, 0),)):
    for run, frame in enumerate(lapse.frames, start=1):
        for plane, sigma in blurs:
            image = cv2.GaussianBlur(frame, (0, 0), sigma) if sigma else frame
            write_image(folder / name.format(run=run, plane=plane), image)
    return index_export(folder)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([],), "needs frames"),
        ((["a.png"], [1, 2]), "a time for each"),
        ((["a.png", "b.png"], [2, 2]), "ascending"),
        ((["a.png", "b.png"], [1, np.nan]), "finite"),
        (("a.png",), "single path"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        TimeLapse(*arguments)


def test_an_index_gives_one_sample_per_embryo_without_reading():
    names = [f"Well0{well}_Run{run}_0.jpg" for well in (1, 2) for run in (10, 9, 12)]
    index = index_export(names).sample(frac=1, random_state=0)
    lapses = to_time_lapses(index).sort_index()
    assert lapses.index.tolist() == ["Well01", "Well02"]
    assert (lapses["Well02"].times.tolist(), lapses["Well02"].unit) == ([9, 10, 12], "run")
    timed = to_time_lapses(index, minutes_per_run=15, first_run_hour=1)["Well01"]
    assert (timed.times.tolist(), timed.unit) == ([3, 3.25, 3.75], "hours")
    assert run_batch(MorphokineticFeatures(), lapses)["status"].str.startswith("unreadable").all()
    with pytest.raises(ValueError, match=r"pass \[X\]"):
        MorphokineticFeatures().transform(timed)
    with pytest.raises(ValueError, match="minutes per run"):
        to_time_lapses(index, first_run_hour=1)


def test_stacks_give_their_best_plane_or_are_fused(simulated, tmp_path):
    short = TimeLapse(simulated[0][0].frames[:4])
    export(tmp_path, short, blurs=[(-15, 4), (0, 2), (15, 0)])
    (tmp_path / "Well01_Run2_0.png").unlink()
    with pytest.warns(UserWarning, match="incomplete"):
        index = index_export(tmp_path)
    (best,) = to_time_lapses(index)
    assert all(np.array_equal(best.read(i), short.read(i)) for i in range(4))
    (fused,) = to_time_lapses(index, fuser=LaplacianPyramidFuser())
    (expected,) = LaplacianPyramidFuser().transform([fused.frames[0]])
    assert np.array_equal(fused.read(0), expected.image)
    assert not np.array_equal(fused.read(0), short.read(0))


def test_other_stages_get_the_last_frame_with_an_embryo(simulated):
    frames = simulated[0][0].frames
    lapse = TimeLapse([*frames, *[np.full_like(frames[0], 90)] * 11], embryo="e")
    (specimen,) = as_specimens([lapse])
    assert np.array_equal(specimen.image, frames[-1]) and specimen.source == "e"
    features = GLCMFeatures().transform([lapse, frames[-1]])
    assert np.array_equal(*features)
    assert ImageStandardizer().transform([lapse])[0].time_lapse is lapse


def test_frames_are_chosen_by_event(simulated):
    lapses, truth = simulated
    X = pd.Series(lapses[:1], index=["a"])
    chosen = choose_frames(X, "t3")["a"]
    assert chosen.times[chosen.key_frame] == truth["t3"][0]
    assert np.array_equal(as_specimens([chosen])[0].image, chosen.read(chosen.key_frame))
    table = run_batch(GLCMFeatures(), choose_frames(X, "fullest"))
    assert table["status"].to_dict() == {"a": "no frame shows a blastocyst"}


def test_features_keep_the_index_and_name_what_they_refuse(simulated):
    lapses, truth = simulated
    features = MorphokineticFeatures(n_jobs=2).set_output(transform="pandas")
    table = features.fit_transform(pd.Series(lapses, index=[7, 5, 6]), ["good", "poor", "good"])
    pd.testing.assert_frame_equal(table[truth.columns], truth.set_axis([7, 5, 6]))
    in_runs = TimeLapse(lapses[0].frames)
    with pytest.raises(SampleError) as error:
        features.transform([lapses[0].frames[0], in_runs])
    assert [r.split(":")[0] for r in error.value.reasons] == [
        "not a time-lapse",
        "wrong unit of time",
    ]
    with pytest.raises(ValueError, match="mixes hours and runs"):
        features.fit([lapses[0], in_runs])


def test_fit_learns_how_a_clinic_marks_its_times(simulated):
    lapses, truth = simulated
    marked = truth[["t2", "t3"]] + [2, 1]
    by_name = marked.assign(embryo=["embryo0", "embryo1", "embryo2"])[::-1]
    as_typed = by_name.rename(columns={"embryo": "Embryo", "t2": "T2", "t3": "t3 "})
    features = pickle.loads(pickle.dumps(MorphokineticFeatures().fit(lapses, as_typed)))
    np.testing.assert_array_equal(features.transform(lapses)[:, :2], marked)
    untrained = clone(features).fit(lapses)
    assert not untrained.offsets_.any()
    assert features.confusion_[1, 1] > untrained.confusion_[1, 1]
    with pytest.raises(ValueError, match="names agree"):
        untrained.fit(lapses, by_name.assign(embryo=["a", "b", "c"]))


def test_the_cache_goes_by_content(simulated, tmp_path, monkeypatch):
    lapses = to_time_lapses(export(tmp_path / "a", simulated[0][0]))
    features = MorphokineticFeatures(memory=tmp_path / "cache")
    first = features.transform(lapses)
    copies = to_time_lapses(index_export(shutil.copytree(tmp_path / "a", tmp_path / "b")))
    monkeypatch.setattr(_morphokinetics, "find_timeline", lambda *_: 1 / 0)
    np.testing.assert_array_equal(features.transform(copies), first)
    shutil.copy(tmp_path / "b/Well01_Run1_0.png", tmp_path / "b/Well01_Run2_0.png")
    with pytest.raises(ZeroDivisionError):
        features.transform(copies)


def test_a_cluster_is_sent_paths_and_gives_the_same(simulated, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.chdir(tmp_path)
    export(tmp_path / "e", simulated[0][0])
    lapses = to_time_lapses(index_export("e"))
    assert len(pickle.dumps(lapses)) < 10_000
    here = run_batch(MorphokineticFeatures(), lapses)
    options = {"processes": False, "n_workers": 1, "dashboard_address": None, "protocol": "inproc"}
    with distributed.Client(**options), parallel_config("dask"):
        pd.testing.assert_frame_equal(run_batch(MorphokineticFeatures(), lapses), here)
    assert here["status"].tolist() == ["ok"]


def test_many_other_features_do_not_drown_the_timings_beside_covariates():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 300))).add_prefix("image__noise")
    X["image__timings__t2"], X["covariates__age"] = rng.normal(size=(2, 80))
    y = X["image__timings__t2"] > 0
    assert OrdinalClassifier().fit(X[:30], y[:30]).score(X[30:], y[30:]) > 0.85
