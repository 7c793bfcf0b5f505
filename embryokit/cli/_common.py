"""What the commands share: guarding outputs, and tabulating results."""

import tempfile
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ..batch import run_batch
from ..io import write_table
from ._inputs import Input, files_of, with_embryos
from ._messages import summarize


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


def tabulate(
    model: Any, inputs: Sequence[Input], arguments: Namespace, other_inputs: Sequence[Path] = ()
) -> None:
    """Run a model over the images, and write one row for each."""
    out = arguments.out
    check_outputs([out], [*files_of(inputs), *other_inputs])
    if out.is_file() and out.stat().st_size:
        with out.open("rb") as existing:
            if not (arguments.overwrite or existing.read(11) == b"file,status"):
                raise ValueError(f"{out} exists and is no earlier result. Use --overwrite.")
    samples = [found.sample for found in inputs]
    table = run_batch(model, samples, n_jobs=arguments.jobs, verbose=not arguments.quiet)
    write_table(out, with_embryos(table, inputs, arguments.hour))
    summarize(table["status"], out)
