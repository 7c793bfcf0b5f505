import io
import json

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline, make_union

from benchmarks.alignment import real_stacks
from embryokit.datasets import make_focal_stacks
from embryokit.features import IntensityFeatures
from embryokit.fusion import ECCFuser, KerasUNetFuser, LaplacianPyramidFuser
from embryokit.metrics import ssim
from embryokit.pipelines import _bundled, load_model, save_model
from embryokit.pipelines._packing import pack_model, unpack_model
from scripts.train_unet_fuser import N_TRAINING_EMBRYOS

FILE = _bundled._FOLDER / "unet-fuser.npz"


@pytest.fixture(scope="module")
def fuser():
    pytest.importorskip("keras")
    return load_model("unet-fuser")


def likeness_to_teacher(fuser, stacks):
    pairs = zip(LaplacianPyramidFuser().transform(stacks), fuser.transform(stacks), strict=True)
    return [ssim(taught.image, fused.image) for taught, fused in pairs]


def test_it_matches_its_teacher_on_real_embryos_that_it_never_saw(fuser, data):
    held_out = real_stacks()[N_TRAINING_EMBRYOS:]
    assert min(likeness_to_teacher(fuser, held_out)) > 0.95
    assert max(likeness_to_teacher(ECCFuser(), held_out)) < 0.9


def test_it_matches_its_teacher_on_simulated_embryos(fuser):
    stacks, _ = make_focal_stacks(2, n_planes=9, blur=0.015, random_state=5)
    assert min(likeness_to_teacher(fuser, stacks)) > 0.95
    assert max(likeness_to_teacher(ECCFuser(), stacks)) < 0.9


def test_frozen_it_keeps_its_weights_in_a_stored_pipeline(fuser, tmp_path):
    stacks, _ = make_focal_stacks(2, size=64, random_state=0)
    pipeline = make_pipeline(FrozenEstimator(fuser), IntensityFeatures(None))
    save_model(clone(pipeline).fit(stacks, [1, 2]), tmp_path / "model.joblib")
    expected = IntensityFeatures(None).transform(fuser.transform(stacks))
    np.testing.assert_array_equal(load_model(tmp_path / "model.joblib").transform(stacks), expected)


@pytest.mark.parametrize("name", _bundled.BUNDLED)
def test_the_file_is_small_and_holds_no_pickle(name):
    data = (_bundled._FOLDER / f"{name}.npz").read_bytes()
    assert len(data) < 2_000_000
    with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
        assert all(array.dtype != object for array in arrays.values())


def test_the_file_holds_every_parameter():
    with np.load(FILE) as arrays:
        *_, state = json.loads(arrays["state"].item())["estimator"]
    assert set(KerasUNetFuser().get_params()) < set(dict(state["dict"]))


def test_scikit_learns_private_state_is_never_packed():
    with pytest.raises(TypeError, match="cannot hold a Pipeline"):
        pack_model(make_pipeline(ECCFuser()))


def test_packing_loses_nothing():
    model = load_model("unet-fuser").set_params(align=False)
    unpacked = unpack_model(pack_model(model))
    np.testing.assert_equal(vars(unpacked), vars(model))
    assert load_model("unet-fuser").align


def test_a_damaged_file_is_refused(tmp_path, monkeypatch):
    (tmp_path / FILE.name).write_bytes(FILE.read_bytes()[:-1])
    monkeypatch.setattr(_bundled, "_FOLDER", tmp_path)
    with pytest.raises(ValueError, match="fails its checksum"):
        load_model("unet-fuser")


def test_a_later_format_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr("embryokit._storage.FORMAT_VERSION", 99)
        data = pack_model(KerasUNetFuser())
    with pytest.raises(ValueError, match="Upgrade embryokit"):
        unpack_model(data)


def test_a_file_of_the_same_name_needs_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(ECCFuser(), "unet-fuser")
    assert isinstance(load_model("unet-fuser"), KerasUNetFuser)
    assert isinstance(load_model("./unet-fuser"), ECCFuser)


def test_a_stored_union_does_not_depend_on_the_version_of_pandas(tmp_path):
    union = make_union(IntensityFeatures(None)).set_output(transform="pandas")
    images = np.random.default_rng(0).integers(0, 255, (2, 20, 20), np.uint8)
    expected = union.fit_transform(images)
    save_model(union, tmp_path / "model.joblib")
    assert b"pandas." not in (tmp_path / "model.joblib").read_bytes()
    assert load_model(tmp_path / "model.joblib").transform(images).equals(expected)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(FileNotFoundError, match="unet-fuser"):
        load_model("unet")
