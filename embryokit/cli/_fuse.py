"""``embryokit fuse``"""

from argparse import Namespace
from functools import partial
from pathlib import Path

import pandas as pd

from ..batch import OK, fuse_export
from ..fusion import BestFocusSelector, ECCFuser, LaplacianPyramidFuser
from ..pipelines import load_model
from ._inputs import choose_hour
from ._messages import say, summarize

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
        n_jobs=arguments.jobs,
        verbose=not arguments.quiet,
    )
    listing = arguments.out / "fused.csv"
    summarize(counts.elements(), listing)
    if n_faults := counts.total() - counts[OK]:
        _show_faults(listing, n_faults)


def _show_faults(listing: Path, n_faults: int) -> None:
    shown = 0
    with pd.read_csv(
        listing, dtype=str, na_filter=False, chunksize=256, encoding_errors="replace"
    ) as tables:
        for table in tables:
            for row in table[table["status"] != OK][: _FAULTS_SHOWN - shown].itertuples():
                when = f", {row.unit} {float(row.time):g}" if row.time else ""
                say(f"{row.embryo or row.file}{when}: {row.status}")
                shown += 1
    if n_faults > shown:
        say(f"The rest are in {listing}.")
