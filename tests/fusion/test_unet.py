import gc
import pickle
import random
import weakref

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator

from embryokit._keras.inference import _RUNNERS
from embryokit.exceptions import SampleError
from embryokit.fusion import BestFocusSelector, ECCFuser, KerasUNetFuser, LaplacianPyramidFuser
from embryokit.fusion._networks.examples import draw_batches
from embryokit.fusion._networks.paper import PaperUNet
from embryokit.fusion._networks.slim import SlimUNet
from embryokit.io import write_image
from embryokit.metrics import rmse

pytest.importorskip("keras")


def tiny(**params):
    defaults = {"filters": (8, 8), "epochs": 3, "steps_per_epoch": 25, "crop_size": 32}
    return KerasUNetFuser(**{**defaults, "random_state": 0, **params})


def one_step(**params):
    return tiny(**{"filters": (2,), "epochs": 1, "steps_per_epoch": 1, **params})


def fuse(fuser, stack):
    return fuser.transform([stack])[0].image


def copy_of(fuser):
    return pickle.loads(pickle.dumps(fuser))


def error_beside_average(fuser, stack, target):
    return rmse(target, fuse(fuser, stack)) / rmse(target, fuse(ECCFuser(), stack))


@pytest.fixture(scope="module")
def stacks(simulated):
    return simulated[0]


@pytest.fixture(scope="module")
def fitted(stacks):
    return tiny().fit(stacks[:3])


@pytest.fixture(scope="module")
def paper(stacks):
    return tiny(architecture="paper", steps_per_epoch=70, learning_rate=0.01).fit(stacks[:3])


@pytest.mark.parametrize("planes", [np.s_[:], np.s_[1::2], np.s_[2:4]])
def test_it_learns_from_its_teacher_for_any_number_of_planes(fitted, stacks, planes):
    unseen = stacks[3][planes]
    assert error_beside_average(fitted, unseen, fuse(LaplacianPyramidFuser(), unseen)) < 0.75


def test_the_papers_network_learns(paper, stacks):
    assert len(paper.loss_curve_) == 3
    assert paper.loss_curve_[-1] < paper.loss_curve_[0] / 4
    assert error_beside_average(paper, stacks[3], fuse(LaplacianPyramidFuser(), stacks[3])) < 1


def test_the_preset_has_the_papers_layers():
    network = PaperUNet().build(7, 0)
    kernels = [layer.kernel.shape for layer in network.layers if hasattr(layer, "kernel")]
    widths = [64, 128, 256, 512, 1024, 512, 256, 128, 64]
    assert [shape[3] for shape in kernels if shape[0] == 3] == np.repeat(widths, 2).tolist()
    assert sum(shape[0] == 2 for shape in kernels) == 4
    assert (kernels[0], kernels[-1]) == ((3, 3, 7, 64), (1, 1, 64, 1))


def test_the_papers_network_refuses_another_number_of_planes(paper, stacks):
    X = [stacks[0][:5], stacks[1], stacks[2]]
    for method in (paper.transform, clone(paper).fit):
        with pytest.raises(SampleError, match="5 planes, but this network takes 7") as caught:
            method(X)
        assert caught.value.positions == [0]


def test_images_as_y_take_the_teachers_place(simulated):
    stacks, truths = simulated
    examples = tiny()._read_examples(stacks, truths, 0)
    assert np.array_equal([example.target for example in examples.values()], truths)


def test_a_frozen_network_can_teach(paper, stacks):
    student = tiny(teacher=FrozenEstimator(paper))
    assert rmse(student._read_examples(stacks[:1], None, 0)[0].target, fuse(paper, stacks[0])) < 1
    with pytest.raises(SampleError, match="position 1: its target: 5 planes"):
        student.fit([stacks[0][0], stacks[1][:5]])


@pytest.mark.parametrize("y", [None, [1, 2], ["3AA", "4BB"]])
def test_without_images_as_y_the_teacher_makes_the_targets(stacks, y):
    teacher = BestFocusSelector()
    example = tiny(teacher=teacher)._read_examples(stacks[:2], y, 0)[1]
    assert np.array_equal(example.planes, ECCFuser().fuse(stacks[1:2])[0].planes)
    assert np.array_equal(example.target, fuse(BestFocusSelector(align=False), example.planes))
    assert teacher.align


def test_the_teacher_aligns_no_more_than_the_network(stacks):
    example = tiny(align=False)._read_examples(stacks[:1], None, 0)[0]
    assert np.array_equal(example.target, fuse(LaplacianPyramidFuser(align=False), stacks[0]))


def test_crops_match_their_targets_whatever_the_size_depth_and_planes(simulated, tmp_path):
    first, second = simulated[1][:2]
    write_image(tmp_path / "truth.png", first)
    X = [np.stack([first] * 3) * np.uint16(257), np.stack([second[:20, 90:135]] * 2)]
    examples = tiny(align=False)._read_examples(X, [tmp_path / "truth.png", X[1][0] / 255], 0)
    batches = draw_batches([*examples.values()], 4, 30, 8, seed=0)
    shapes = set()
    for _, (crops, targets) in zip(range(10), batches, strict=False):
        np.testing.assert_allclose(crops[:, 0], targets[..., 0], atol=1e-4)
        shapes.add(crops.shape)
    assert shapes == {(4, 3, 32, 32), (4, 2, 32, 32)}


def test_only_max_stacks_are_read_and_failures_keep_their_positions(stacks):
    assert len(tiny(max_stacks=2)._read_examples(stacks, None, 0)) == 2
    with pytest.raises(SampleError, match="unreadable") as caught:
        tiny(max_stacks=3).fit([f"absent-{position}.png" for position in range(50)])
    assert len(caught.value.positions) == 3
    assert caught.value.positions != [0, 1, 2]


def test_bad_targets_are_reported(simulated, tmp_path):
    stacks, truths = simulated
    for bad, reason in ((truths[2][:50], "shape"), (tmp_path / "absent.png", "unreadable")):
        with pytest.raises(SampleError, match=f"position 2: its target.*{reason}"):
            tiny().fit([truths[0], stacks[1], stacks[2]], [truths[0], truths[1], bad])
    with pytest.raises(ValueError, match="4 stacks but 2 images"):
        tiny().fit(stacks, truths[:2])
    with pytest.raises(ValueError, match="X is empty"):
        tiny().fit([])


def test_single_images_pass_through_and_teach_nothing(fitted, simulated):
    stacks, images = simulated
    assert np.array_equal(fuse(fitted, images[0]), images[0])
    untrained = KerasUNetFuser()
    assert np.array_equal(untrained.fit_transform(images, [1, 2, 1, 2])[1].image, images[1])
    with pytest.raises(SampleError, match="fitted on single images only"):
        untrained.transform(stacks[:1])


@pytest.mark.parametrize(("white", "dtype"), [(4095, "u2"), (65535, "u2"), (1, "f4"), (1, "f8")])
def test_type_and_depth_are_kept(fitted, stacks, white, dtype):
    fused = fuse(fitted, (stacks[3] * (white / 255)).astype(dtype))
    assert fused.dtype == dtype
    assert rmse(fused * (255 / white), fuse(fitted, stacks[3])) < 0.7


@pytest.mark.parametrize("shape", [(1, 2), (5, 7), (33, 47)])
def test_equal_planes_of_any_size_come_back_unchanged(fitted, shape):
    for image in (np.zeros(shape, "u1"), np.random.default_rng(0).integers(256, size=shape)):
        assert np.array_equal(fuse(fitted, np.stack([image] * 3)), image)


def test_the_slim_network_rebuilds_the_image_from_its_bands():
    design = SlimUNet((2, 2))
    image = np.random.default_rng(0).normal(size=(8, 24)).astype("f4")
    output = design.build(None, 0)(design.prepare(np.stack([image] * 3)[None]))
    np.testing.assert_allclose(np.asarray(output)[0, ..., 0], image, atol=1e-5)


def test_no_pixel_leaves_the_range_of_the_planes(paper, stacks):
    fusion = paper.fuse(stacks[3:])[0]
    assert (fusion.planes.min(axis=0) <= fusion.image).all()
    assert (fusion.image <= fusion.planes.max(axis=0)).all()


def test_other_shapes_and_threads_change_no_bit(fitted, stacks):
    # TensorFlow switches to a graph for any shape once it has seen two.
    stack = stacks[3].astype("f4")
    alone = fuse(copy_of(fitted), stack)
    X = [stack[:3, :40], stack[:5, :, :70], stack[:, :90], stack, stack]
    for specimen in copy_of(fitted).set_params(n_jobs=2).transform(X)[3:]:
        assert np.array_equal(specimen.image, alone)


@pytest.mark.parametrize("architecture", ["slim", "paper"])
def test_the_seed_decides_the_model(architecture, stacks):
    fuser = one_step(architecture=architecture, steps_per_epoch=5)
    first, again, other = (
        joblib.hash(clone(fuser).set_params(**params).fit(stacks[:2]).weights_)
        for params in ({}, {"n_jobs": 2}, {"random_state": 1})
    )
    assert first == again != other


def test_refitting_touches_no_global_seed_and_replaces_the_network(fitted, stacks, capsys):
    def global_seeds():
        return joblib.hash((random.getstate(), np.random.get_state()))  # noqa: NPY002

    fuser, seeds = copy_of(fitted), global_seeds()
    before = fuse(fuser, stacks[3])
    fuser.set_params(**one_step(random_state=None, verbose=True).get_params())
    assert np.array_equal(fuse(fuser, stacks[3]), before)
    after = fuse(fuser.fit(stacks[:1]), stacks[3])
    assert not np.array_equal(after, before)
    assert global_seeds() == seeds
    assert "1/1" in capsys.readouterr().err


def test_the_network_is_not_stored_and_goes_with_its_estimator(fitted, stacks):
    fuser = copy_of(fitted)
    fuse(fuser, stacks[0])
    assert b"keras" not in pickle.dumps(fuser)
    network = weakref.ref(_RUNNERS[fuser].run.__self__)
    del fuser
    gc.collect()
    gc.collect()
    assert network() is None


def test_the_cache_tells_weights_apart(fitted, stacks, tmp_path):
    fuser = copy_of(fitted).set_params(memory=tmp_path)
    trained = fuse(fuser, stacks[3])
    fuser.weights_ = [np.zeros_like(array) for array in fuser.weights_]
    assert not np.array_equal(fuse(fuser, stacks[3]), trained)


def test_divergence_is_an_error(stacks):
    fuser = one_step(architecture="paper", steps_per_epoch=5, learning_rate=1e30)
    with pytest.raises(ValueError, match="lower learning_rate"):
        fuser.fit(stacks[:1])
    with pytest.raises(NotFittedError):
        fuser.transform(stacks[:1])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("architecture", "wide"),
        ("filters", 8),
        ("filters", ()),
        ("filters", (8, 0)),
        ("teacher", "pyramid"),
        ("teacher", ECCFuser),
        ("epochs", 0),
        ("crop_size", 1.5),
        ("learning_rate", 0),
        ("max_stacks", 0),
    ],
)
def test_bad_parameters_are_named(name, value, stacks):
    with pytest.raises((TypeError, ValueError), match=name):
        KerasUNetFuser(**{name: value}).fit(stacks)
