"""The rows of a long run, on disk, so that a kill loses only the chunks in progress."""

import errno
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from .._output.writing import naming_in_errors
from ._flow import Outcome

# These say nothing about a file's content, and may be gone by the next run.
_TEMPORARY_FAULTS = tuple(f"unreadable: {os.strerror(code)}" for code in errno.errorcode)


class Journal:
    """One line of JSON for each outcome. Only the lines' positions are held in memory."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._positions: dict[str, int] = {}
        file.seek(0)
        position = 0
        for line in file:
            try:
                key, status, _ = json.loads(line)
            except (ValueError, TypeError):  # as where a kill cut the line short
                pass
            else:
                if not status.startswith(_TEMPORARY_FAULTS):
                    self._positions[key] = position
            position += len(line)

    def __contains__(self, key: str) -> bool:
        return key in self._positions

    def __getitem__(self, key: str) -> Outcome:
        self._file.seek(self._positions[key])
        _, status, output = json.loads(self._file.readline())
        return status, output

    def add(self, keys: Iterable[str], outcomes: Iterable[Outcome]) -> None:
        lines = {
            key: json.dumps([key, status, np.asarray(output).tolist()]).encode() + b"\n"
            for key, (status, output) in zip(keys, outcomes, strict=True)
        }
        # The first line break ends any line that was cut short.
        self._file.write(b"".join([b"\n", *lines.values()]))
        self._file.flush()
        position = self._file.tell()
        for key, line in reversed(lines.items()):
            position -= len(line)
            self._positions[key] = position


@contextmanager
def journal_for(out: Path) -> Iterator[Journal]:
    """Open a hidden file beside ``out``, which is removed once the work within has succeeded."""
    path = out.with_name(f".{out.name}.progress")
    with naming_in_errors(path), path.open("a+b") as file:
        yield Journal(file)
    path.unlink(missing_ok=True)
