"""Division times against the annotations of real time-lapses, and the truth of simulated ones.

    python -m benchmarks.timelapse [--nyu DIR] [--nantes DIR] [--pictures DIR]

The decoder's constants were set on these real time-lapses. To show what that is worth, the main
ones are also chosen on all embryos but one, and scored on that one.
"""

import argparse
import time
import timeit
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cv2
import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterGrid

from embryokit.batch import write_timelines
from embryokit.datasets import load_nantes, load_nyu_mouse, make_time_lapses
from embryokit.io import write_image
from embryokit.timelapse import TimeLapse, _decoding, find_timeline

# Model-judged from the frames: the annotations that disagree with what is visible.
DISPUTED = {
    ("AAL839-6", "t2"): "it divides at run 92",
    ("AAL839-6", "t5"): "no cell divides from run 165 to 180",
    ("AAL839-6", "t8"): "no cell divides from run 235 to 260",
}
GRID = {
    "_EVEN_RISE": [0, 0.2, 0.4],
    "_RESTLESS": [0, 1, 2],
    "_RISE_GAIN": [3, 5, 7],
    "_SHARED_COST": [0.5, 1, 2],
    "_TOO_MANY": [0.8, 1.3],
}


def real_time_lapses(options):
    """Yield each time-lapse, and the first run that is annotated with 2 to 8 cells or more."""
    tables = [load_nyu_mouse(options.nyu)] if options.nyu else []
    if options.nantes:
        table = load_nantes(options.nantes)
        tables.append(table.assign(n_cells=table["phase"].str.extract(r"^t(\d)")[0].astype(float)))
    for table in tables:
        for embryo, rows in table.groupby("embryo"):
            lapse = TimeLapse(rows["image"], rows["frame"], unit="run", embryo=embryo)
            yield lapse, [rows["frame"][rows["n_cells"] >= n].min() for n in range(2, 9)]


def compare(embryo, annotated, found):
    table = pd.DataFrame({"event": [f"t{n}" for n in range(2, 9)], "annotated": annotated})
    table = table.assign(embryo=embryo, found=list(found)[:7], allowed=[3, 3, 3, 3, 6, 6, 6])
    table["is_right"] = (table["found"] - table["annotated"]).abs() <= table["allowed"]
    table["disputed"] = [DISPUTED.get((embryo, event), "") for event in table["event"]]
    return table.dropna(subset="annotated")


def summarize(title, table):
    for allowed, events in ((3, "t2 to t5"), (6, "t6 to t8")):
        is_right = table["is_right"][table["allowed"] == allowed]
        print(f"{title}: {events} within {allowed} frames: {is_right.sum()} of {len(is_right)}")


def decode_again(lapse, annotated, timeline):
    frames = timeline.frames[timeline.frames["status"] == "ok"]
    change, times = frames["change"].to_numpy(), frames["time"].to_numpy()
    steps = _decoding.find_steps(change, (frames["note"] == "after a gap").to_numpy())
    seen = {frames.index.get_loc(position): state for position, state in timeline.sightings.items()}
    starts = _decoding.decode(change, steps, seen, _decoding.usual_confusion()).starts
    found = [times[starts[n]] if n in starts else np.nan for n in range(2, 9)]
    return compare(lapse.embryo, annotated, found).query("disputed == ''")


def leave_one_out(results):
    """Print the mean score on each embryo of all the settings that are best on the others."""
    tables = []
    for setting, constants in enumerate(ParameterGrid(GRID)):
        with patch.multiple(_decoding, **constants):
            tables += [decode_again(*result).assign(setting=setting) for result in results]
    table = pd.concat(tables)
    held_out = []
    for embryo, rows in table.groupby("embryo"):
        scores = table[table["embryo"] != embryo].groupby("setting")["is_right"].sum()
        best = rows[rows["setting"].isin(scores.index[scores == scores.max()])]
        held_out.append(best.groupby(["embryo", "event", "allowed"])["is_right"].mean())
    table = pd.concat(held_out).reset_index()
    print("Leaving one embryo out:", table.groupby("embryo")["is_right"].mean().round(2).to_dict())
    print("By frames allowed:", table.groupby("allowed")["is_right"].mean().round(2).to_dict())


def speed(lapse):
    calls = (
        lambda: find_timeline(lapse),
        lambda: [cv2.imread(path, cv2.IMREAD_GRAYSCALE).size for path in lapse.frames],
    )
    ours, decoding = (min(timeit.repeat(f, timer=time.process_time, number=1)) for f in calls)
    print(f"{lapse!r}: {ours:.2f} s of CPU, {ours / decoding:.1f} times the decoding")


def simulated():
    lapses, truth = make_time_lapses(20, random_state=7)
    found = pd.DataFrame([find_timeline(lapse).events["time"].tolist() for lapse in lapses])
    found, truth = found.to_numpy(), truth.to_numpy()
    is_near, is_true = np.abs(found - truth) <= 1.5, ~np.isnan(truth)
    for events, columns in (("t2 to t8", np.s_[:7]), ("tM and tB", np.s_[7:])):
        n_near, n_true = is_near[:, columns].sum(), is_true[:, columns].sum()
        print(f"Simulated: {events} within 3 frames: {n_near} of {n_true}")
    print(f"Simulated: invented: {(~np.isnan(found) & ~is_true).sum()} of {(~is_true).sum()}")


def memory():
    (lapse,), _ = make_time_lapses(1, minutes_per_frame=60, size=500, arrests=0, random_state=0)
    with TemporaryDirectory() as folder:
        paths = np.array([Path(folder, f"{i}.jpg") for i in range(len(lapse))])
        for path, frame in zip(paths, lapse.frames, strict=True):
            write_image(path, frame)
        for n_frames in (500, 5000):
            long = TimeLapse(paths[np.arange(n_frames) * len(paths) // n_frames])
            tracemalloc.start()
            find_timeline(long)
            print(f"{n_frames} frames: at most {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB")
            tracemalloc.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--nyu", "--nantes", "--pictures"):
        parser.add_argument(name, type=Path, metavar="DIR")
    options = parser.parse_args()
    results = [(x, annotated, find_timeline(x)) for x, annotated in real_time_lapses(options)]
    if results:
        table = pd.concat(compare(x.embryo, a, found.events["time"]) for x, a, found in results)
        print(table.to_string(index=False))
        summarize("Where the annotation is not disputed", table.query("disputed == ''"))
        summarize("All annotations", table)
        leave_one_out(results)
        for lapse, *_ in results:
            speed(lapse)
        if options.pictures:
            write_timelines([lapse for lapse, *_ in results], options.pictures)
    simulated()
    memory()


if __name__ == "__main__":
    main()
