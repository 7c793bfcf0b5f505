"""Q_AB/F and Q_MI against the published Lytro scores: python -m benchmarks.lytro MFIF_FOLDER"""

import argparse
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from embryokit.fusion import LaplacianPyramidFuser
from embryokit.io import read_image
from embryokit.metrics import q_abf, q_mi

# Rows and columns of the published table, which has one layer for each pair.
METHOD_ROWS = {"gff": 3, "dwt": 0}
METRIC_COLUMNS = {"Q_AB/F": (2, q_abf), "2 Q_MI": (0, lambda *images: 2 * q_mi(*images))}


def main(folder):
    published = loadmat(folder / "evaluation/Q_color.mat")["Q"]
    names = [f"c_{number + 1:02}" for number in range(published.shape[2])]
    pairs = [
        np.stack([read_image(folder / f"sourceimages/color/{name}_{i}.tif") for i in (1, 2)])
        for name in names
    ]
    for method, row in METHOD_ROWS.items():
        fused = [read_image(folder / f"Results/color/{name}_{method}.tif") for name in names]
        for title, (column, metric) in METRIC_COLUMNS.items():
            ours, theirs = np.array(list(map(metric, pairs, fused))), published[row, column]
            print(
                f"{title} of {method.upper()}: {ours.mean():.4f}, published {theirs.mean():.4f}, "
                f"largest difference on one pair {abs(ours - theirs).max():.4f}"
            )
    fused = [specimen.image for specimen in LaplacianPyramidFuser(align=False).transform(pairs)]
    print(f"Q_AB/F of LaplacianPyramidFuser: {np.mean(list(map(q_abf, pairs, fused))):.4f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a copy of the MFIF repository")
    main(parser.parse_args().folder)
