"""How many altered copies of real images are found: python -m benchmarks.validation"""

import cv2
import numpy as np

from embryokit.evaluation import find_duplicates
from embryokit.io import list_images, read_image

from ._data import data_folder


def turned(image):
    height, width = image.shape
    warp = cv2.getRotationMatrix2D((width / 2, height / 2), 37, 1)
    return cv2.warpAffine(image, warp, (width, height), borderMode=cv2.BORDER_REPLICATE)


CHANGES = {
    "JPEG 60": lambda image: cv2.imdecode(
        cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 60])[1], cv2.IMREAD_GRAYSCALE
    ),
    "half size": lambda image: cv2.resize(image, None, fx=0.5, fy=0.5),
    "mirrored": lambda image: image[::-1],
    "turned 37°": turned,
    "dimmer": lambda image: (image * 0.6 + 20).astype(np.uint8),
}


def copies(name, paths, step=1):
    originals = list(map(read_image, paths[step - 1 :: step]))
    false = len(paths) - len(set(find_duplicates(paths, n_jobs=-1)))
    found = {}
    for change, alter in CHANGES.items():
        numbers = find_duplicates([*originals, *map(alter, originals)], n_jobs=-1).reshape(2, -1)
        found[change] = int(np.sum(numbers[0] == numbers[1]))
    print(f"{name}: {false} false in {len(paths)}; found of {len(originals)}: {found}")


def main():
    data = data_folder()
    copies("Bovine blastocysts", list_images(data / "bovine/images"), step=8)
    copies("Human blastocysts in wells", sorted(data.glob("focal-stacks/*_0_*")))
    others = ("cleavage-crops", "labelme-cleavage", "oocyte-frames")
    copies("Cleavage stages and oocytes", list_images([data / name for name in others]))


if __name__ == "__main__":
    main()
