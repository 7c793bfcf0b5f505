import json

import numpy as np

from embryokit.datasets import load_human_blastocysts, make_blastocysts
from embryokit.io import write_image


def test_the_seed_decides_the_images():
    a, b, c = (make_blastocysts(1, size=96, random_state=s)[0][0].image for s in (0, 0, 1))
    assert (a == b).all() and (a != c).any()


def test_better_embryos_have_a_larger_icm(blastocysts):
    specimens, grades = blastocysts
    areas = np.array([specimen.annotation.region("icm").sum() for specimen in specimens])
    assert areas[grades == 1].mean() > areas[grades == 2].mean() > areas[grades == 3].mean()


def test_human_polygons_and_patients(tmp_path):
    shapes = [
        {"label": "icm", "points": [[4, 4], [6, 4], [6, 6], [4, 6]]},
        {"label": "te_1", "points": [[0, 0], [9, 0], [9, 9], [0, 9]]},
    ]
    for name in ("R1a", "R1b", "R2 left", "unlabelled"):
        write_image(tmp_path / f"{name}.jpg", np.zeros((20, 20), np.uint8))
        if name != "unlabelled":
            (tmp_path / f"{name}.json").write_text(json.dumps({"shapes": shapes}))
    table = load_human_blastocysts(tmp_path)
    assert table["patient"].tolist() == ["R1", "R1", "R2"]
    assert np.bincount(table["specimen"][0].annotation.mask.ravel()).tolist() == [300, 91, 9]
