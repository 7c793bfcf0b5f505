import numpy as np
import pytest

from embryokit.datasets import make_oocytes
from embryokit.exceptions import UnusableImageError
from embryokit.io import read_image
from embryokit.localization import extract_oocytes
from embryokit.metrics import iou_by_region
from embryokit.regions import OOCYTE_REGIONS, merge_regions
from embryokit.segmentation import OocyteSegmenter, segment_oocyte


@pytest.fixture(scope="module")
def oocytes():
    return OocyteSegmenter().transform(make_oocytes(24, random_state=5)[0])


def radius_of(region):
    return np.sqrt(region.sum() / np.pi)


def test_simulated_regions(oocytes):
    truth = [merge_regions(oocyte.annotation, OOCYTE_REGIONS) for oocyte in oocytes]
    scores = iou_by_region(truth, [oocyte.labels for oocyte in oocytes])
    least = {"cytoplasm": 0.94, "zona": 0.8, "polar_body": 0.45, "cumulus": 0.45}
    assert all(scores[name] > least[name] for name in least), scores


def test_depth_changes_nothing(oocytes):
    deep = segment_oocyte(oocytes[0].image.astype(np.uint16) * 16)
    assert np.mean(deep.mask == oocytes[0].labels.mask) > 0.999


def test_only_one_whole_oocyte_is_accepted(oocytes):
    image = oocytes[0].image
    refused = {
        "blank image": image * 0,
        "no whole oocyte found": np.random.default_rng(0).normal(100, 5, (200, 200)),
        "2 oocytes.*extract_oocytes": np.hstack([image, image]),
        "no whole": image[:, 80:],
    }
    for reason, picture in refused.items():
        with pytest.raises(UnusableImageError, match=reason):
            segment_oocyte(picture)


def test_real_dark_and_grey_cells(data):
    crops, _ = extract_oocytes(
        [data / f"oocyte-frames/run1/final_Oocyte_{n}.jpg" for n in (10, 11)]
    )
    grey = read_image(data / "cleavage-crops/timelapse/1cell.png")
    # Model-labelled radii of the cytoplasm and the zona.
    for image, radii in zip([*crops, grey], [(44, 56), (45, 56), (70, 103)], strict=True):
        found = OocyteSegmenter().transform([image])[0]
        body = found.region("embryo") & ~found.region("cumulus")
        assert (radius_of(found.region("cytoplasm")), radius_of(body)) == pytest.approx(radii, 0.08)
