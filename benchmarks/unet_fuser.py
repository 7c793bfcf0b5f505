"""Quality of KerasUNetFuser: python -m benchmarks.unet_fuser"""

import numpy as np

from benchmarks.alignment import real_stacks, resized
from embryokit._detection.embryo.outline import embryo_mask
from embryokit._imaging.masks import crop_mask
from embryokit.datasets import make_focal_stacks
from embryokit.fusion import KerasUNetFuser, LaplacianPyramidFuser
from embryokit.metrics import ssim
from embryokit.pipelines import load_model
from scripts.train_unet_fuser import N_TRAINING_EMBRYOS


def around_embryo(image):
    return crop_mask(embryo_mask(image))[0]


def report(title, fusers, stacks, window=lambda image: ...):
    """Print the mean and the lowest SSIM to the teacher, beside two results that need no fuser."""
    fusions = LaplacianPyramidFuser().fuse(stacks)
    windows = [window(fusion.image) for fusion in fusions]
    results = {name: [s.image for s in fuser.transform(stacks)] for name, fuser in fusers.items()}
    results["average"] = [fusion.planes.mean(axis=0) for fusion in fusions]
    results["middle plane"] = [stack[len(stack) // 2] for stack in stacks]
    print(title)
    for name, images in results.items():
        triples = zip(fusions, images, windows, strict=True)
        scores = [ssim(fusion.image[w], image[w]) for fusion, image, w in triples]
        print(f"    {name}: {np.mean(scores):.3f}, lowest {min(scores):.3f}")


if __name__ == "__main__":
    stacks = real_stacks()
    training, held_out = stacks[:N_TRAINING_EMBRYOS], stacks[N_TRAINING_EMBRYOS:]
    fitted = KerasUNetFuser(random_state=0).fit(training)
    fusers = {"bundled": load_model("unet-fuser"), "fitted with defaults": fitted}
    report(f"SSIM to the teacher, {len(held_out)} held-out real embryos", fusers, held_out)
    report("The same, in the box around the embryo", fusers, held_out, around_embryo)
    report("The same embryos, 3 planes", fusers, [stack[1::2] for stack in held_out])
    report("The same embryos, 720×720", fusers, [resized(stack, (720, 720)) for stack in held_out])
    simulated, _ = make_focal_stacks(5, size=480, n_planes=11, random_state=2021)
    report("5 simulated embryos, 11 planes", fusers, simulated)
