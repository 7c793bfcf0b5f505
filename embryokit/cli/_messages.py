"""What the commands tell the user, on standard error."""

import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from ..batch import OK


def say(message: str) -> None:
    print(message, file=sys.stderr)


def summarize(statuses: Iterable[str], out: Path) -> None:
    failures = Counter(statuses)
    n_ok = failures.pop(OK, 0)
    say(f"{n_ok} of {n_ok + failures.total()} ok, {failures.total()} not. Wrote {out}.")
    for reason, count in failures.most_common(10):
        say(f"  {count} {reason}")
