"""The log odds of a blastocyst per unit of each cue, written by scripts.train_stage.py.

They were trained on simulated embryos and on images from Rocha et al. (2017), STORK, STORK-V,
Cleavage-StageEmbryoSegmentation, Embryo_Insights and AutoOocyte.
"""

QUICK_WEIGHTS = {
    "intercept": -2.535,
    "cavity": 0.414,
    "ring": 4.484,
    "patchiness": 3.722,
    "zona": -9.304,
    "opacity": -16.275,
}

FULL_WEIGHTS = {
    "intercept": -1.730,
    "cavity": 1.523,
    "ring": 2.594,
    "patchiness": 2.524,
    "zona": -6.712,
    "opacity": -14.424,
    "blur": 3.135,
    "lines": 3.447,
    "borders": -2.662,
    "round_cells": -3.905,
    "log_count": -1.007,
}
