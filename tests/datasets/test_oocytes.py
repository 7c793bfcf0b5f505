import numpy as np
import pytest
from scipy import ndimage
from sklearn.metrics import roc_auc_score

from embryokit.datasets import make_oocyte_frames, make_oocytes
from embryokit.regions import OOCYTE_REGIONS, OOCYTE_STRUCTURES, merge_regions


@pytest.fixture(scope="module")
def oocytes():
    return make_oocytes(200, size=64, return_traits=True, random_state=0)


def test_every_structure_and_class_is_common(oocytes):
    specimens, _, traits = oocytes
    for name in OOCYTE_STRUCTURES:
        assert sum(s.annotation.region(name).any() for s in specimens) >= 15, name
    assert set(traits["maturity"]) == {"MII", "MI", "GV", "DYS", "DEG"}


def test_traits_are_drawn_and_viability_follows_them_noisily(oocytes):
    specimens, viable, traits = oocytes
    for specimen, row in zip(specimens, traits.itertuples(), strict=True):
        assert specimen.annotation.region(row.cytoplasm).any()
        assert row.maturity != "GV" or specimen.annotation.region("germinal_vesicle").any()
    assert 0.35 < viable.mean() < 0.65
    assert 0.8 < roc_auc_score(viable, traits["p_viable"]) < 0.98


def test_a_seed_gives_the_same_oocytes_whatever_the_target_and_number(oocytes):
    specimens, maturity = make_oocytes(3, size=64, target="maturity", random_state=0)
    assert maturity.tolist() == oocytes[2]["maturity"][:3].tolist()
    np.testing.assert_array_equal(specimens[2].image, oocytes[0][2].image)


def test_the_truth_lists_the_whole_cytoplasms_of_the_annotation():
    frames, truth = make_oocyte_frames(16, shape=(390, 520), random_state=1)
    counts, n_cut = truth["frame"].value_counts(sort=False), 0
    for position, frame in enumerate(frames):
        cytoplasm = merge_regions(frame.annotation, OOCYTE_REGIONS).region("cytoplasm")
        pieces, n_pieces = ndimage.label(cytoplasm)
        cut = {*pieces[[0, -1]].ravel(), *pieces[:, [0, -1]].ravel()} - {0}
        n_cut += len(cut)
        assert counts[position] == n_pieces - len(cut)
        for row in truth[truth["frame"] == position].itertuples():
            piece = pieces == pieces[round(row.y), round(row.x)]
            assert ndimage.center_of_mass(piece) == pytest.approx((row.y, row.x), abs=1)
            assert np.sqrt(piece.sum() / np.pi) == pytest.approx(row.radius, abs=1)
    assert n_cut > 0 and counts.min() == 0 and counts.max() >= 5


@pytest.mark.parametrize(
    ("make", "params"),
    [
        (make_oocytes, {"size": 20}),
        (make_oocytes, {"target": "grade"}),
        (make_oocyte_frames, {"shape": 500}),
        (make_oocyte_frames, {"n_frames": 0}),
    ],
)
def test_bad_parameters_are_named(make, params):
    with pytest.raises(ValueError, match=next(iter(params))):
        make(**params)
