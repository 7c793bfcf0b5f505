import numpy as np
import pytest

from embryokit import RegionMap, regions
from embryokit.regions import UNLABELLED, merge_regions


def merged(names, into, **options):
    result = merge_regions(RegionMap([np.arange(len(names))], names), into, **options)
    return dict(zip(names, np.take(result.names, result.mask[0]), strict=True))


def test_thirteen_structures_merge_into_the_five_classes():
    result = merged(regions.OOCYTE_STRUCTURES, regions.OOCYTE_REGIONS)
    assert len(result) == 1 + 13
    assert set(result.values()) == set(regions.OOCYTE_REGIONS)
    assert [name for name, to in result.items() if to == "background"] == ["background"]
    assert result["germinal_vesicle"] == "cytoplasm"
    assert result["fragmented_polar_body"] == "polar_body"
    assert result["perivitelline_space"] == "zona"


@pytest.mark.parametrize(
    ("into", "expected"),
    [
        (["embryo", "cytoplasm", "vacuole"], "vacuole"),
        (["embryo", "cytoplasm"], "cytoplasm"),
        (["embryo"], "embryo"),
        (["zona"], "background"),
    ],
)
def test_a_region_goes_to_the_finest_name_on_offer(into, expected):
    result = merged(["background", "vacuole"], ["background", *into])
    assert result == {"background": "background", "vacuole": expected}


def test_unlabelled_pixels_stay_so():
    assert merged(["background", UNLABELLED], ["background", "embryo"])[UNLABELLED] == UNLABELLED


def test_own_parents():
    result = merged(["background", "te", "zona"], ["background", "cells"], parents={"te": "cells"})
    assert (result["te"], result["zona"]) == ("cells", "background")
