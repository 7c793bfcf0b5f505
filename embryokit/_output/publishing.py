"""The rule by which every command writes its files.

A file is replaced unasked only if the same command wrote it, and its content is still the same.
A run's files are written out of sight, and take their places together.
"""

import hashlib
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import xxhash

from .._typing import PathLike

# Enough to tell that a disk is full, before the work rather than after it.
_TRIAL_BYTES = 1 << 14


class Outputs:
    """The files that one run writes in a folder. They are published when its block succeeds.

    Parameters
    ----------
    folder : path
    command : str
        A command replaces only its own files.
    overwrite : bool
        Replace any file that is no input.
    remember : bool, default=True
        Record the files, so that a later run may replace them unasked. False for what is costly
        to make again, such as a model.
    workspace : str, default=".embryokit"
        The hidden folder for records and unpublished files.
    """

    def __init__(
        self,
        folder: PathLike,
        command: str,
        overwrite: bool,
        *,
        remember: bool = True,
        workspace: str = ".embryokit",
    ) -> None:
        self.folder, self.overwrite, self.remember = Path(folder), overwrite, remember
        self.workspace = self.folder / workspace
        self.records = self.workspace / command
        # One for each run, so that workers which outlive a killed run cannot add to the next.
        self.pending = self.workspace / f"{command}.pending" / uuid.uuid4().hex
        self._changes: dict[Path, Path | None] = {}

    def __enter__(self) -> Self:
        shutil.rmtree(self.pending.parent, ignore_errors=True)
        self.pending.mkdir(parents=True)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            if error is None:
                self._publish()
            elif isinstance(error, OSError):
                for path, staged in self._changes.items():
                    if error.filename == str(staged):
                        error.filename = str(path)
        finally:
            shutil.rmtree(self.pending, ignore_errors=True)
            with suppress(OSError):
                self.pending.parent.rmdir()
                self.workspace.rmdir()

    def stage(self, path: Path, written: Path | None = None) -> Path:
        """Return where to write the file that will become ``path``, unless it is ``written``."""
        staged = self._changes[path] = written or self.pending / path.relative_to(self.folder)
        return staged

    def retire(self, path: Path) -> None:
        """Have an earlier result that this run cannot renew moved to the folder ``stale``."""
        self._changes[path] = None

    def is_ours(self, path: Path) -> bool:
        """Tell whether this command wrote the file, under this name and with this content."""
        return self.records.is_dir() and self._record_of(path, path).exists()

    def record(self, path: Path, content: Path) -> Path:
        """Note that the file ``content`` is what this command writes to ``path``."""
        self.records.mkdir(exist_ok=True)
        (record := self._record_of(path, content)).touch()
        return record

    def check(self, paths: Sequence[Path], inputs: Iterable[PathLike] = ()) -> None:
        """Raise before the work, not after it, if these files cannot or must not be written."""
        check_not_inputs(paths, inputs)
        self._check_replaceable(paths)
        for folder in {path.parent for path in paths}:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryFile(dir=folder) as trial:
                    trial.write(bytes(_TRIAL_BYTES))
            except OSError as error:
                raise OSError(f"Cannot write in the folder {folder}: {error.strerror}.") from error

    def _check_replaceable(self, paths: Iterable[Path]) -> None:
        for path in filter(Path.exists, paths):
            if not path.is_file():
                what = "a folder" if path.is_dir() else "no ordinary file"
                raise ValueError(f"{path} is {what}. Choose another --out.")
            if not (self.overwrite or path.stat().st_size == 0 or self.is_ours(path)):
                why = " and is no earlier result, or was changed since" if self.remember else ""
                raise ValueError(f"{path} exists{why}. Choose another --out, or use --overwrite.")

    def _record_of(self, path: Path, content: Path) -> Path:
        """Return an empty file's path, whose name is the digest of a name and a content."""
        name = os.fsencode(path.relative_to(self.folder).as_posix())
        with content.open("rb") as file:
            digest = hashlib.file_digest(file, lambda: xxhash.xxh3_128(name + b"\0"))
        return self.records / digest.hexdigest()

    def _publish(self) -> None:
        # Again, since a file may have been edited, or another run have finished, meanwhile.
        self._check_replaceable(self._changes)
        arriving = {path: staged for path, staged in self._changes.items() if staged}
        leaving = {
            path: self.workspace.joinpath(
                "earlier" if staged else "stale", path.relative_to(self.folder)
            )
            for path, staged in self._changes.items()
            if path.exists()
        }
        outdated = {self._record_of(path, path) for path in leaving if self.remember}
        for path, staged in arriving.items():
            if self.remember:
                outdated.discard(self.record(path, staged))
            if path in leaving:  # or a power cut could leave neither the old file nor the new
                with staged.open("rb+") as file:
                    os.fsync(file.fileno())
                with suppress(OSError):  # a private file stays private, where the disk knows modes
                    shutil.copymode(path, staged)
        # All leave before any arrives, so that even a kill leaves no mixture of two runs.
        with ExitStack() as undo:
            for source, target in [*leaving.items(), *((s, p) for p, s in arriving.items())]:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(source, target)
                undo.callback(shutil.move, target, source)
            undo.pop_all()
        shutil.rmtree(self.workspace / "earlier", ignore_errors=True)
        for record in outdated:
            record.unlink(missing_ok=True)


def check_not_inputs(outputs: Iterable[Path], inputs: Iterable[PathLike]) -> None:
    """Raise if an output is an input, also under another path, as through a link."""
    existing = {_identity(output): output for output in outputs if output.exists()}
    for file in inputs if existing else ():
        if os.path.exists(file) and (taken := existing.get(_identity(file))):
            raise ValueError(f"{taken} is one of the inputs. Choose another --out.")


def _identity(file: PathLike) -> tuple[int, int]:
    state = os.stat(file)
    return state.st_dev, state.st_ino
