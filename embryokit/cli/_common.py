"""What the commands share: finding inputs, guarding outputs and summing up."""

import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..batch import OK, run_batch
from ..io import list_images, write_table
from ..pipelines import make_bovine_pipeline, make_grader

PIPELINES = {"default": make_grader, "bovine": make_bovine_pipeline}


def say(message: str) -> None:
    print(message, file=sys.stderr)


def find_images(paths: Sequence[Path]) -> list[Path]:
    images = list_images(paths)
    if not any(image.exists() for image in images):
        raise ValueError(f"No images found in {', '.join(map(str, paths))}.")
    return images


def check_outputs(outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
    """Fail before the work, not after, if an output cannot or must not be written."""
    protected = {path.resolve() for path in inputs}
    for output in outputs:
        if output.resolve() in protected:
            raise ValueError(f"{output} is one of the inputs. Choose another --out.")
        if output.is_dir():
            raise ValueError(f"{output} is a folder, but a file is to be written there.")
    for folder in {output.parent for output in outputs}:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


def tabulate(model: Any, arguments: Namespace, other_inputs: Sequence[Path] = ()) -> None:
    """Run a model over the images, and write one row for each."""
    images = find_images(arguments.images)
    out = arguments.out
    check_outputs([out], [*images, *other_inputs])
    if out.is_file() and out.stat().st_size:
        with out.open("rb") as existing:
            if not (arguments.overwrite or existing.read(11) == b"file,status"):
                raise ValueError(f"{out} exists and is no earlier result. Use --overwrite.")
    table = run_batch(model, images, n_jobs=arguments.jobs, verbose=not arguments.quiet)
    write_table(out, table)
    summarize(table["status"], out)


def summarize(statuses: pd.Series, out: Path) -> None:
    failures = statuses[statuses != OK]
    say(f"{len(statuses) - len(failures)} of {len(statuses)} ok, {len(failures)} not. Wrote {out}.")
    for reason, count in failures.value_counts().head(10).items():
        say(f"  {count} {reason}")
