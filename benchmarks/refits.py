"""Resident memory over twenty fits in a row, as in a grid search."""

import psutil

from embryokit.datasets import make_blastocysts
from embryokit.segmentation import KerasUNetSegmenter


def main():
    specimens, _ = make_blastocysts(4, size=96, random_state=0)
    for number in range(1, 21):
        KerasUNetSegmenter(size=32, epochs=1).fit(specimens).predict(specimens[:1])
        print(
            f"After fit {number}: {psutil.Process().memory_info().rss / 2**20:.0f} MiB", flush=True
        )


if __name__ == "__main__":
    main()
