import numpy as np
import pytest

from embryokit._detection.embryo.interior import map_interior
from embryokit._detection.embryo.outline import trace_embryo
from embryokit._detection.embryo.sizes import measure_blastocyst, measure_diameter
from embryokit.datasets import make_blastocysts, make_embryos
from embryokit.io import read_image
from embryokit.metrics import iou_by_region
from embryokit.regions import BLASTOCYST_REGIONS, EMBRYO_REGIONS
from embryokit.segmentation import HoughWatershedSegmenter, split_blastomeres


@pytest.fixture(scope="module")
def embryos():
    return make_embryos(12, size=256, random_state=3)


def test_regions_are_true_to_the_stage(embryos):
    found = HoughWatershedSegmenter().transform(embryos[0])
    for specimen, stage in zip(found, embryos[1], strict=True):
        assert specimen.labels.names == EMBRYO_REGIONS
        codes = [0, 1, 2, 3, 4] if stage == "blastocyst" else [0, 1, 5]
        assert np.unique(specimen.labels.mask).tolist() == codes
    assert iou_by_region([s.annotation for s in found], [s.labels for s in found])["cells"] > 0.85


def test_a_user_may_take_everything_for_a_blastocyst(embryos):
    (specimen,) = HoughWatershedSegmenter(stage="blastocyst").transform(embryos[0][:1])
    assert specimen.labels.names == BLASTOCYST_REGIONS and specimen.region("icm").any()


def test_an_unknown_stage_is_refused(embryos):
    with pytest.raises(ValueError, match="stage"):
        HoughWatershedSegmenter(stage="morula").transform(embryos[0][:1])


def test_blastomeres_share_out_the_cells():
    (specimen,), _ = make_embryos(1, size=400, stage=4, fragmentation=0, random_state=3)
    numbers, cells = split_blastomeres(specimen.image), specimen.annotation.region("cells")
    areas = np.bincount(numbers.ravel())[1:]
    assert len(areas) == 4 and areas.min() > 0.5 * areas.max()
    assert ((numbers > 0) & cells).sum() / ((numbers > 0) | cells).sum() > 0.9


def test_morulae_and_blastocysts_are_not_split(embryos):
    assert not any(split_blastomeres(specimen.image).any() for specimen in embryos[0][2:4])


def test_real_cells_are_counted(data):
    paths = sorted((data / "cleavage-crops").glob("*/*cell*"))
    true = np.array([int(path.name[0]) for path in paths])
    errors = np.abs([split_blastomeres(read_image(path)).max() for path in paths] - true)
    assert np.mean(errors[true <= 4] == 0) >= 0.85 and np.mean(errors[true > 4] <= 1) >= 0.6


def test_sizes_and_expansion_follow_the_simulated_truth():
    specimens, grades = make_blastocysts(15, size=400, species="human", random_state=3)
    ratios, expansions = [], []
    for specimen in specimens:
        embryo, truth = trace_embryo(specimen.image), specimen.annotation.region
        sizes = measure_blastocyst(embryo, map_interior(embryo))
        expansions.append(sizes.expansion)
        ratios.append(
            [
                measure_diameter(embryo) / (2 * np.sqrt(truth("embryo").sum() / np.pi)),
                sizes.icm_area / truth("icm").sum(),
                sizes.cavity_share
                * (truth("embryo") & ~truth("zona")).sum()
                / truth("cavity").sum(),
            ]
        )
    np.testing.assert_allclose(np.median(ratios, axis=0), 1, atol=0.12)
    assert np.corrcoef(expansions, grades)[0, 1] < -0.3
