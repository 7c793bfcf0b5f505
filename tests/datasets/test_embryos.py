import numpy as np
import pytest

from embryokit.datasets import make_embryos
from embryokit.regions import STAGES


def test_the_seed_decides_the_images_whatever_their_number():
    a, b, c = (make_embryos(n, size=96, random_state=s)[0][1] for n, s in [(2, 0), (3, 0), (2, 1)])
    assert (a.image == b.image).all() and (a.image != c.image).any()


def test_traits_and_annotations_agree():
    specimens, stages, traits = make_embryos(4, size=96, return_traits=True, random_state=0)
    assert tuple(stages) == STAGES and traits["n_cells"].isna().tolist() == [0, 0, 1, 1]
    codes = [np.unique(specimen.annotation.mask).tolist() for specimen in specimens]
    assert codes == [[0, 1, 5]] * 3 + [[0, 1, 2, 3, 4]]


@pytest.mark.parametrize("bad", [{"stage": 9}, {"stage": "zygote"}, {"fragmentation": 0.9}])
def test_bad_settings_are_refused(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        make_embryos(1, **bad)
