"""Indexing and fusing whole exports: ``python -m benchmarks.export``."""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import joblib
import numpy as np
import simplejpeg

from embryokit.batch import fuse_export
from embryokit.fusion import LaplacianPyramidFuser
from embryokit.io import Export, index_export, read_stack, to_stacks, write_image

from .timing import best_seconds, data_folder

PLANES = range(-45, 46, 15)
N_TIMED = 160


def link_export(folder, originals, names):
    """An export of hard links, which takes no room. Each original is a list of plane files."""
    copies = folder.with_name(f"{folder.name} originals")
    for path in (folder, copies):
        path.mkdir()
    kept = [[shutil.copy(file, copies) for file in files] for files in originals]
    for name, files in zip(names, itertools.cycle(kept)):
        for plane, file in zip(PLANES, files, strict=True):
            os.link(file, folder / name.format(plane))
    return folder


def decode(stacks):
    for stack in stacks:
        for file in stack.sources:
            simplejpeg.decode_jpeg(Path(file).read_bytes(), colorspace="GRAY")


def time_against_decoding(work, originals):
    folder = link_export(work / "timed", originals, (f"{i}_{{}}_A.jpg" for i in range(N_TIMED)))
    stacks, fresh = list(Export(folder)), (work / f"out{i}" for i in itertools.count())

    def per_stack(function):
        return best_seconds(function, repeats=3) / N_TIMED * 1e3

    print(f"{N_TIMED} real stacks of 7 x 500 x 500 JPEG, ms per stack")
    for cores in sorted({1, joblib.cpu_count()}):
        cv2.setNumThreads(cores)
        shares = [joblib.delayed(decode)(stacks[i::cores]) for i in range(cores)]
        decoding = per_stack(lambda c=cores, s=shares: joblib.Parallel(c, prefer="threads")(s))
        print(f"  {cores} core(s): decoding only (simplejpeg, to grey) {decoding:.2f}")
        for kind in ("tif", "png"):
            ours = per_stack(
                lambda c=cores, k=kind: fuse_export(folder, next(fresh), format=k, n_jobs=c)
            )
            print(f"    fuse_export to {kind} {ours:.2f}, {ours / decoding:.2f}x")
        if cores == 1:
            arrays, fuser = [read_stack(stack) for stack in stacks[:10]], LaplacianPyramidFuser()
            reading = per_stack(lambda: [read_stack(stack).shape for stack in stacks])
            fusing = best_seconds(lambda f=fuser, a=arrays: f.transform(a)) / len(arrays) * 1e3
            opencv = per_stack(lambda: [cv2.imread(f).shape for s in stacks for f in s.files])
            print(f"    decoding only (cv2.imread) {opencv:.2f}")
            print(f"    of which read_stack {reading:.2f}, aligning and fusing {fusing:.2f}")
    print(f"  resuming, all done {per_stack(lambda: fuse_export(folder, work / 'out0')):.2f}")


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


def time_video(work, stack):
    n_frames, folder = 60, work / "videos"
    folder.mkdir()
    for number, plane in enumerate(stack):
        codec = cv2.VideoWriter_fourcc(*"mp4v")
        writer = cv2.VideoWriter(str(folder / f"well01_zid{number}.mp4"), codec, 10, plane.shape)
        for shift in range(n_frames):
            writer.write(cv2.cvtColor(np.roll(plane, shift), cv2.COLOR_GRAY2BGR))
        writer.release()

    def decode_videos():
        for video in folder.iterdir():
            capture = cv2.VideoCapture(str(video), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
            while capture.read()[0]:
                pass

    ours = best_seconds(lambda: [read_stack(stack).shape for stack in Export(folder)], 2)
    print(
        f"7 MP4 videos of 500 x 500, ms per stack: read_stack {ours / n_frames * 1e3:.1f}, "
        f"OpenCV straight through {best_seconds(decode_videos, 2) / n_frames * 1e3:.1f}"
    )


def main():
    originals = [stack.sources for stack in Export(data_folder() / "focal-stacks")]
    with tempfile.TemporaryDirectory() as name:
        work, small = Path(name), []
        for i, files in enumerate(originals):
            small.append([work / f"small{i}_{plane}.jpg" for plane in PLANES])
            for file, plane in zip(small[-1], read_stack(files), strict=True):
                write_image(file, cv2.resize(plane, (128, 128), interpolation=cv2.INTER_AREA))
        time_against_decoding(work, originals)
        time_video(work, read_stack(originals[0]))
        peak_memory(work, small)
        time_index(work, small)


if __name__ == "__main__":
    main()
