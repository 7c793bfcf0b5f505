"""Fusing and indexing very large exports: ``python -m benchmarks.export``."""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2

from embryokit.io import Export, index_export, read_stack, to_stacks, write_image

from ._data import data_folder

PLANES = range(-45, 46, 15)


def link_export(folder, originals, names):
    """An export of hard links, which takes no room. Each original is a list of plane files."""
    copies = folder.with_name(f"{folder.name} originals")
    for path in (folder, copies):
        path.mkdir(parents=True)
    kept = [[shutil.copy(file, copies) for file in files] for files in originals]
    for name, files in zip(names, itertools.cycle(kept)):
        for plane, file in zip(PLANES, files, strict=True):
            os.link(file, folder / name.format(plane))
    return folder


def peak_memory(work, originals):
    print("embryokit fuse, whole command, 2 jobs, stacks of 7 x 128 x 128 JPEG")
    for count in (1_000, 10_000):
        names = (f"{i}_{{}}_A.jpg" for i in range(count))
        folder = link_export(work / f"memory{count}", originals, names)
        # VmHWM, because a child's ru_maxrss starts at its parent's.
        script = (
            "import sys, embryokit.cli; assert embryokit.cli.main(sys.argv[1:]) == 0;"
            "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
        )
        command = [sys.executable, "-c", script, "fuse", folder, "--out", f"{folder} out"]
        command += ["--jobs", "2"]  # two jobs are threads, so this process is all there is
        start = time.perf_counter()
        peak = int(subprocess.run(command, capture_output=True, check=True).stdout) / 1024
        print(f"  {count} stacks: peak {peak:.0f} MiB, {time.perf_counter() - start:.1f} s")


def time_index(work, originals):
    names = (f"Well{well:03}_Run{run}_{{}}.jpg" for well in range(120) for run in range(1000))
    folder = link_export(work / "cycle", originals, names)
    start = time.perf_counter()
    index = index_export(folder)
    indexed = time.perf_counter()
    stacks = to_stacks(index)
    print(
        f"{len(stacks)} stacks in {len(index)} files: index_export {indexed - start:.1f} s, "
        f"to_stacks {time.perf_counter() - indexed:.1f} s"
    )


def main():
    originals = [stack.sources for stack in Export(data_folder() / "focal-stacks")]
    with tempfile.TemporaryDirectory() as name:
        work, small = Path(name), []
        for i, files in enumerate(originals):
            small.append([work / f"small{i}_{plane}.jpg" for plane in PLANES])
            for file, plane in zip(small[-1], read_stack(files), strict=True):
                write_image(file, cv2.resize(plane, (128, 128), interpolation=cv2.INTER_AREA))
        peak_memory(work, small)
        time_index(work, small)


if __name__ == "__main__":
    main()
