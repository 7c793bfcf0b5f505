import numpy as np
import pandas as pd

from embryokit.datasets import load_nantes, load_nyu_mouse
from embryokit.io import write_image


def write_frames(folder, *names):
    folder.mkdir(parents=True)
    for name in names:
        write_image(folder / name, np.zeros((8, 8), np.uint8))


def test_nyu_circles_are_given_as_x_and_y(tmp_path):
    write_frames(tmp_path / "E01/2", "Frame010.png", "Frame009.png")
    sheet = {
        "video": "E01",
        "frame": [9, 10, 11],
        "centers_x": ["[1, 2]", "[]", "[]"],
        "centers_y": ["[3, 4]", "[]", "[]"],
        "radius": ["[5, 6]", "[]", "[]"],
        "number_of_cells_corrected": [2, 5, 5],
    }
    pd.DataFrame(sheet).to_csv(tmp_path / "parsed_trajectories_NYU_mouse.csv")
    table = load_nyu_mouse(tmp_path)
    assert table["n_cells"].tolist() == [2, 5]
    assert [circles.tolist() for circles in table["circles"]] == [[[3, 1, 5], [4, 2, 6]], []]


def test_nantes_frames_are_in_order_of_time_with_their_phases(tmp_path):
    write_frames(tmp_path / "A-1", *(f"WELL1_RUN{run}.jpeg" for run in (1, 2, 10)))
    (tmp_path / "A-1_phases.csv").write_text("tPNa,2,9\nt2,10,12\n")
    table = load_nantes(tmp_path).fillna("")
    assert table[["frame", "phase"]].to_numpy().tolist() == [[1, ""], [2, "tPNa"], [10, "t2"]]
