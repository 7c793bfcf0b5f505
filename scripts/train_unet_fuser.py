"""Train the bundled "unet-fuser": python -m scripts.train_unet_fuser

It replaces the file in the package, and prints the checksum for pipelines/_bundled.py.
"""

import hashlib
from pathlib import Path

from benchmarks.alignment import real_stacks, resized
from embryokit import pipelines
from embryokit.datasets import make_focal_stacks
from embryokit.fusion import KerasUNetFuser
from embryokit.io import write_bytes
from embryokit.pipelines._packing import pack_model
from embryokit.preprocessing import align_stack

# Of the ten real embryos in order of name. The others are for the benchmark and the tests only.
N_TRAINING_EMBRYOS = 5


def training_stacks():
    """Real stacks, also with fewer planes and at other sizes, and simulated ones."""
    stacks = []
    for stack in real_stacks()[:N_TRAINING_EMBRYOS]:
        aligned = align_stack(stack)[0]
        stacks += [stack] * 3 + [aligned[1::2], aligned[1:-1]]
        stacks += [resized(stack, (side, side)) for side in (360, 720)]
    for n_planes, noise in ((3, 2), (7, 1), (7, 4), (11, 2)):
        seed = 10 * n_planes + noise
        stacks += list(
            make_focal_stacks(3, size=400, n_planes=n_planes, noise=noise, random_state=seed)[0]
        )
    return stacks


if __name__ == "__main__":
    fuser = KerasUNetFuser(epochs=40, crop_size=128, random_state=0, verbose=True)
    data = pack_model(fuser.fit(training_stacks()).set_params(verbose=False))
    write_bytes(Path(pipelines.__file__).with_name("unet-fuser.npz"), data)
    print(f"{len(data)} bytes, SHA-256 {hashlib.sha256(data).hexdigest()}")
