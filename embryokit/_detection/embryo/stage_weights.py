"""The log odds of a blastocyst per unit of each cue, written by benchmarks/train_stage.py.

They were trained on simulated embryos and on images from Rocha et al. (2017), STORK, STORK-V,
Cleavage-StageEmbryoSegmentation and Embryo_Insights.
"""

QUICK_WEIGHTS = {
    "intercept": -1.902,
    "cavity": 1.407,
    "ring": 4.727,
    "patchiness": 4.108,
    "zona": -11.540,
    "dents": 0.157,
}

FULL_WEIGHTS = {
    "intercept": -2.463,
    "cavity": 2.494,
    "ring": 2.735,
    "patchiness": 3.208,
    "zona": -8.516,
    "dents": 0.096,
    "blur": 3.037,
    "lines": 4.451,
    "borders": -2.772,
    "round_cells": -4.134,
    "log_count": -1.604,
}
