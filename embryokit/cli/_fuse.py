"""``embryokit fuse``"""

import csv
from argparse import Namespace
from functools import partial
from itertools import islice
from pathlib import Path

from ..batch import OK, fuse_export
from ..fusion import BestFocusSelector, ECCFuser, LaplacianPyramidFuser
from ..pipelines import load_model
from ._inputs import choose_hour
from ._messages import say, summarize
from ._tables import running

_FUSERS = {"laplacian": LaplacianPyramidFuser, "ecc": ECCFuser, "best-focus": BestFocusSelector}
_FAULTS_SHOWN = 20


def run(arguments: Namespace) -> None:
    name = arguments.fuser
    has_hour = {arguments.hour, arguments.minutes_per_run, arguments.first_run_hour} != {None}
    counts = fuse_export(
        arguments.images,
        arguments.out,
        _FUSERS[name]() if name in _FUSERS else load_model(name),
        pattern=arguments.pattern,
        select=partial(choose_hour, arguments=arguments) if has_hour else None,
        format=arguments.format,
        allow_incomplete=arguments.allow_incomplete,
        overwrite=arguments.overwrite,
        **running(arguments),
    )
    listing = arguments.out / "fused.csv"
    summarize(counts.elements(), listing)
    if n_faults := counts.total() - counts[OK]:
        _show_faults(listing, n_faults)


def _show_faults(listing: Path, n_faults: int) -> None:
    with listing.open(encoding="utf-8", errors="replace", newline="") as text:
        faults = (row for row in csv.DictReader(text) if row["status"] != OK)
        for row in islice(faults, _FAULTS_SHOWN):
            when = f", {row['unit']} {float(row['time']):g}" if row["time"] else ""
            say(f"{row['embryo'] or row['file']}{when}: {row['status']}")
    if n_faults > _FAULTS_SHOWN:
        say(f"The rest are in {listing}.")
