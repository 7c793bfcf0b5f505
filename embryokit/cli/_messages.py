"""What the commands tell the user, on standard error."""

import sys
from collections import Counter
from collections.abc import Iterable
from contextlib import AbstractContextManager
from itertools import groupby
from pathlib import Path

from numba.core import event
from tqdm import tqdm

from ..batch import OK

_EXAMPLES_SHOWN = 5


def say(message: str) -> None:
    print(message, file=sys.stderr)


class _CompilationNotice(event.Listener):
    is_due = True

    def on_start(self, _: event.Event) -> None:
        if self.is_due and sys.stderr.isatty():
            tqdm.write("Compiling for this machine, which is needed only once.", sys.stderr)
        self.is_due = False

    def on_end(self, _: event.Event) -> None:
        pass


def announcing_compilation() -> AbstractContextManager:
    """Say on a terminal why the progress bar stands still."""
    return event.install_listener("numba:compile", _CompilationNotice())


def shorten_findings(findings: str) -> str:
    """Keep the first few of each heading's indented lines, so that no problem scrolls away."""
    kept = []
    for is_listed, group in groupby(findings.splitlines(), lambda line: line.startswith(" ")):
        lines = list(group)
        if is_listed and (n_more := len(lines) - _EXAMPLES_SHOWN) > 1:
            lines[_EXAMPLES_SHOWN:] = [f"  and {n_more} more, which embryokit check lists"]
        kept += lines
    return "\n".join(kept)


def summarize(statuses: Iterable[str], out: Path) -> None:
    failures = Counter(statuses)
    n_ok = failures.pop(OK, 0)
    say(f"{n_ok} of {n_ok + failures.total()} ok. Wrote {out}.")
    for reason, count in failures.most_common(10):
        say(f"  {count} {reason}")
