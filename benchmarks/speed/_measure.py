"""The time and the peak memory of a call. Memory is read from Linux's /proc."""

import ctypes
import gc
import re
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ENOUGH_SECONDS = 0.4
MAX_ROUNDS = 15


@dataclass
class Result:
    seconds: float
    peak_bytes: int
    peers: dict[str, float]

    @property
    def fastest_peer(self):
        return min(self.peers, key=self.peers.get, default=None)

    @property
    def ratio(self):
        return self.peers[self.fastest_peer] / self.seconds if self.peers else None


def measure(race, warm_up):
    """The best time per item of each call. They take turns, so that drift hits all alike."""
    calls = [race.ours, *race.peers.values()]
    if warm_up:
        for call in calls:
            call()
    with _peak_memory() as peak:
        times = [[_seconds(race.ours)]]
    times += [[] for _ in race.peers]
    for _ in range(MAX_ROUNDS):
        for call, seen in zip(calls, times, strict=True):
            if sum(seen) < ENOUGH_SECONDS or (len(seen) < 3 and sum(seen) < 8 * ENOUGH_SECONDS):
                seen.append(_seconds(call))
    ours, *peers = (min(seen) / race.per for seen in times)
    return Result(ours, sum(peak), dict(zip(race.peers, peers, strict=True)))


def _seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


@contextmanager
def _peak_memory():
    """Yield a list that ends up with the growth of this process, and that of its children."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    own, children, peak, done = _high_water(), _children_bytes(), [0, 0], threading.Event()

    def watch():
        while not done.wait(0.04):
            peak[1] = max(peak[1], _children_bytes() - children)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()
    peak[0] = _high_water() - own


def _high_water():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def _children_bytes():
    total = 0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += child.memory_info().rss
    return total
