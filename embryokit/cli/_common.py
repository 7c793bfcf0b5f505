"""What the commands share: guarding outputs, and tabulating results."""

import csv
import os
import tempfile
from argparse import Namespace
from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from ..batch import run_batch
from ..batch._write import write_batch
from ._inputs import PLACE_COLUMNS, Input, files_of, place_columns
from ._messages import say, summarize

_TRIAL_BYTES = 1 << 14


def check_outputs(outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
    """Fail before the work, not after, if an output cannot or must not be written."""
    for output in outputs:
        if output.is_dir():
            raise ValueError(f"{output} is a folder, but a file is to be written there.")
        if output.exists() and not output.is_file():
            raise ValueError(f"{output} is no ordinary file. Choose another --out.")
    # By identity, since links and letter case can give one file several paths.
    existing = {_identity(output): output for output in outputs if output.exists()}
    for file in inputs if existing else ():
        if os.path.exists(file) and (taken := existing.get(_identity(file))):
            raise ValueError(f"{taken} is one of the inputs. Choose another --out.")
    for folder in {output.parent for output in outputs}:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=folder) as trial:
                trial.write(bytes(_TRIAL_BYTES))
        except OSError as error:
            raise OSError(f"Cannot write in the folder {folder}: {error.strerror}.") from error


def refuse_to_replace(outputs: Iterable[Path], overwrite: bool) -> None:
    if not overwrite and (taken := next(filter(Path.exists, outputs), None)):
        raise ValueError(f"{taken} exists. Choose another --out, or use --overwrite.")


def is_earlier_table(file: Path, columns: Collection[str]) -> bool:
    """Whether a command with these columns may have written it, and nobody has added others."""
    with file.open(encoding="utf-8", errors="replace") as text:
        header = next(csv.reader([text.readline(csv.field_size_limit())]))
    return header[:2] == ["file", "status"] and all(
        name in columns or name in PLACE_COLUMNS or ("grade" in columns and name.startswith("p_"))
        for name in header
    )


def tabulate(
    model: Any, inputs: Sequence[Input], arguments: Namespace, other_inputs: Sequence[Path] = ()
) -> None:
    """Run a model over the images, and write one row for each."""
    out = arguments.out
    check_outputs([out], chain(files_of(inputs), other_inputs))
    is_taken = out.exists() and out.stat().st_size and not arguments.overwrite
    if is_taken and not is_earlier_table(out, run_batch(model, []).columns):
        raise ValueError(f"{out} exists and is no earlier result. Use --overwrite.")
    statuses = write_batch(
        model,
        [found.sample for found in inputs],
        out,
        place_columns(inputs, arguments.hour),
        n_jobs=arguments.jobs,
        verbose=not arguments.quiet,
        on_resume=lambda n_done: say(f"Resuming: {n_done} of {len(inputs)} rows are done."),
    )
    summarize(statuses.elements(), out)


def _identity(file: Path) -> tuple[int, int]:
    state = file.stat()
    return state.st_dev, state.st_ino
