"""Timing of a stage beside its peers, in one run."""

import os
import time
from pathlib import Path


def data_folder():
    """The folder of real images."""
    if "EMBRYOKIT_DATA" not in os.environ:
        raise SystemExit("Set EMBRYOKIT_DATA to the folder of real images (see datasets/).")
    return Path(os.environ["EMBRYOKIT_DATA"])


def best_seconds(function, repeats=5):
    """The fastest of several calls, after one that warms caches and compiles."""
    function()
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def compare(title, ours, peers, *, per=1, repeats=5):
    """Print the time per item of ``ours`` and of each named peer, with the ratio."""
    our_seconds = best_seconds(ours, repeats) / per
    print(f"{title}: embryokit {our_seconds * 1e3:.3g} ms")
    for name, peer in peers.items():
        seconds = best_seconds(peer, repeats) / per
        print(f"    {name}: {seconds * 1e3:.4g} ms, {seconds / our_seconds:.1f}x")
