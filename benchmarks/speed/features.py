"""Features.

Each extractor gets simulated blastocysts with their true regions, and each peer the same mask.
"""

import numpy as np
from skimage.feature import graycomatrix, graycoprops

from embryokit.features import GLCMFeatures

from ._cases import Race, case
from ._inputs import PIXELS, blastocysts

ANGLES = np.radians([0, 45, 90, 135])


def skimage_glcm(image, mask):
    counts = graycomatrix(np.where(mask, image >> 5, 8), [1], ANGLES, levels=9)[:8, :8]
    return [graycoprops(counts, p) for p in ("contrast", "correlation", "ASM", "homogeneity")]


@case("`GLCMFeatures`", PIXELS, target=4)
def glcm(size):
    X = blastocysts(size)
    pairs = [(specimen.image, specimen.region("embryo")) for specimen in X]
    peers = {"scikit-image": lambda: [skimage_glcm(*pair) for pair in pairs]}
    return Race(lambda: GLCMFeatures().transform(X), peers, per=len(X))
