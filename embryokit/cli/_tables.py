"""Tables of samples and of results, as the commands show them."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import pandas as pd

from .._output.publishing import check_not_inputs
from ..batch import write_batch
from ..io import place_columns
from ._messages import say, summarize


def with_places(samples: pd.DataFrame, arguments: Namespace) -> pd.DataFrame:
    """Return the images, with the columns of embryo and time that results should end in."""
    return samples[["image"]].join(place_columns(samples, always=arguments.hour is not None))


def running(arguments: Namespace) -> dict[str, Any]:
    return {"n_jobs": arguments.jobs, "verbose": not arguments.quiet}


def tabulate(model: Any, samples: pd.DataFrame, arguments: Namespace, model_file: Any) -> None:
    """Run a model over the samples, and write one row for each."""
    out: Path = arguments.out
    check_not_inputs([out], [model_file] if model_file else [])
    statuses = write_batch(
        model,
        with_places(samples, arguments),
        out,
        overwrite=arguments.overwrite,
        on_resume=lambda n_done: say(f"Resuming: {n_done} of {len(samples)} rows are done."),
        **running(arguments),
    )
    summarize(statuses.elements(), out)
