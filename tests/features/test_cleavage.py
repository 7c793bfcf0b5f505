from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from embryokit import RegionMap
from embryokit.datasets import make_embryos
from embryokit.exceptions import UnusableImageError
from embryokit.features import CleavageFeatures, cleavage_features
from embryokit.regions import EMBRYO_REGIONS
from embryokit.segmentation import HoughWatershedSegmenter


def measure(stage, n=5, **options):
    specimens, _ = make_embryos(n, size=256, stage=stage, random_state=2, **options)
    rows = [cleavage_features(specimen.image, specimen.annotation) for specimen in specimens]
    return pd.DataFrame(rows).median()


@pytest.mark.parametrize("n_cells", range(1, 9))
def test_cells_are_counted(n_cells):
    assert measure(n_cells, fragmentation=0)["n_cells"] == n_cells


def test_three_cells_are_less_even_than_four():
    assert measure(3)["evenness"] == pytest.approx(0.5 ** (1 / 3), abs=0.06)
    assert measure(4)["evenness"] > 0.88


def test_fragmentation_rises_with_the_truth():
    none, some, much = (measure(4, fragmentation=f)["fragmentation"] for f in (0, 0.12, 0.4))
    assert none < 0.06 and none + 0.05 < some < much - 0.05 and much == pytest.approx(0.4, abs=0.1)


def test_a_morula_is_compact_and_uncounted():
    morula = measure("morula")
    assert morula["compaction"] > 0.5 > measure(8)["compaction"]
    assert (morula["stage"], morula["n_cells"]) == (2, 10)


def test_a_segmenter_before_it_changes_little():
    specimens, _ = make_embryos(8, size=256, random_state=2)
    alone = CleavageFeatures().transform(specimens)
    after = CleavageFeatures().transform(HoughWatershedSegmenter().transform(specimens))
    np.testing.assert_allclose(after, alone, atol=0.1)


def test_corrected_regions_decide_the_stage():
    (specimen,), _ = make_embryos(1, stage=4, random_state=2)
    as_blastocyst = RegionMap(specimen.annotation.mask.clip(0, 3), EMBRYO_REGIONS)
    assert CleavageFeatures().transform([replace(specimen, labels=as_blastocyst)])[0, 0] == 3


def test_empty_regions_are_no_embryo():
    image = make_embryos(1, random_state=2)[0][0].image
    with pytest.raises(UnusableImageError, match="no embryo"):
        cleavage_features(image, RegionMap(np.zeros_like(image), EMBRYO_REGIONS))
