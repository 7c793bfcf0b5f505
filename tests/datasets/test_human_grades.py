import json

import numpy as np
import pandas as pd

from embryokit.datasets import load_human_grades
from embryokit.io import write_image


def test_grades_join_the_images_by_name(tmp_path):
    shape = {"label": "icm", "points": [[1, 1], [6, 1], [6, 6]], "shape_type": "polygon"}
    for name in ("d5.1", "p1a", "p1b"):
        write_image(tmp_path / f"{name}.jpg", np.zeros((8, 8), np.uint8))
        drawing = {"shapes": [shape], "imageHeight": 8, "imageWidth": 8}
        (tmp_path / f"{name}.json").write_text(json.dumps(drawing))
    rows = [["", "By the Gardner method"], ["p1b", "3BA"], ["other", "2BB"], ["d5.1", "4AB"]]
    sheet = pd.DataFrame(rows, columns=["File Name", "GRADE"])
    sheet.to_excel(tmp_path / "MasterlistAug30-2017.xlsx", index=False)
    table = load_human_grades(tmp_path).drop(columns="specimen")
    assert table.to_numpy().tolist() == [
        ["d5.1", "4AB", "4", "A", "B"],
        ["p1", None, None, None, None],
        ["p1", "3BA", "3", "B", "A"],
    ]
