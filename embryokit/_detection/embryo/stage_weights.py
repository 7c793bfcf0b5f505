"""The log odds of a blastocyst per unit of each cue, written by scripts.train_stage.py.

They were trained on simulated embryos and on images from Rocha et al. (2017), STORK, STORK-V,
Cleavage-StageEmbryoSegmentation, Embryo_Insights and AutoOocyte.
"""

QUICK_WEIGHTS = {
    "intercept": -2.161,
    "cavity": 0.684,
    "ring": 4.174,
    "patchiness": 3.650,
    "zona": -10.562,
    "opacity": -16.717,
}

FULL_WEIGHTS = {
    "intercept": -1.821,
    "cavity": 1.352,
    "ring": 2.371,
    "patchiness": 2.910,
    "zona": -7.174,
    "opacity": -15.710,
    "blur": 3.234,
    "lines": 3.573,
    "borders": -3.130,
    "round_cells": -3.883,
    "log_count": -0.930,
}
