"""The ``embryokit`` command. Each subcommand is the ``run`` of the module of its name."""

import importlib
import sys
from collections.abc import Sequence

from ._parser import build_parser

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    arguments = build_parser().parse_args(argv)
    # Imported only now, so that help and usage errors don't wait for scikit-learn.
    command = importlib.import_module(f"._{arguments.command.replace('-', '_')}", __name__)
    try:
        command.run(arguments)
    except (ValueError, OSError, ImportError) as error:
        print(f"embryokit {arguments.command}: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
