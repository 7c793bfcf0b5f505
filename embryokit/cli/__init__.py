"""The ``embryokit`` command. Each subcommand is the ``run`` of the module of its name."""

import importlib
import sqlite3
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from ._parser import build_parser

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    arguments = build_parser().parse_args(argv)
    # Imported only now, so that help and usage errors don't wait for scikit-learn.
    command = importlib.import_module(f"._{arguments.command.replace('-', '_')}", __name__)
    try:
        with _cluster(getattr(arguments, "scheduler", None)):
            command.run(arguments)
    # An export is sorted in a temporary database, for which the disk may be full.
    except (ValueError, OSError, ImportError, sqlite3.OperationalError) as error:
        print(f"embryokit {arguments.command}: error: {_plainly(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _cluster(address: str | None) -> AbstractContextManager:
    from ..batch._cluster import connected

    return nullcontext() if address is None else connected(address)


def _plainly(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
