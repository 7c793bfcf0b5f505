"""The log odds of a blastocyst per unit of each cue, written by scripts/train_stage.py.

They were trained on simulated embryos and on images from Rocha et al. (2017), STORK, STORK-V,
Cleavage-StageEmbryoSegmentation, Embryo_Insights and AutoOocyte.
"""

QUICK_WEIGHTS = {
    "intercept": -2.061,
    "cavity": 0.634,
    "ring": 4.191,
    "patchiness": 3.611,
    "zona": -10.727,
    "opacity": -16.485,
}

FULL_WEIGHTS = {
    "intercept": -2.267,
    "cavity": 1.301,
    "ring": 2.302,
    "patchiness": 3.160,
    "zona": -8.169,
    "opacity": -15.593,
    "blur": 2.860,
    "lines": 3.833,
    "borders": -3.228,
    "round_cells": -3.589,
    "log_count": -1.332,
}
