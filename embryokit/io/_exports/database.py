"""EmbryoScope ``.pdb`` files: SQLite databases of JPEG images."""

import io
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from ...exceptions import UnusableImageError
from .._image import decode_plane
from .._limits import MAX_ROW_BYTES, check_limit

# The casts serve databases that store their numbers as text.
_ROWS = """
    SELECT rowid AS id, CAST(Well AS TEXT) AS well, CAST(Run AS NUMERIC) AS run,
        CAST(Focal AS NUMERIC) AS focal, CAST(Time AS REAL) AS time
    FROM IMAGES
"""
_REAL_ROWS = f"""
    SELECT * FROM ({_ROWS})
    WHERE well NOT NULL AND run NOT NULL AND focal BETWEEN -100 AND 100 AND ifnull(time, 0) >= 0
"""
# SQLite knows the length of a blob without reading it.
_IMAGE = """
    SELECT length(Image), CASE WHEN length(Image) <= ? THEN Image END FROM IMAGES WHERE rowid = ?
"""
_LONGEST_CULTURE_HOURS = 1000
_SHORTEST_RUN_HOURS = 1 / 60


def list_rows(path: str) -> Iterator[tuple[int, str, float, float, float | None]]:
    """The rowid, well, run, plane and hours of each image that is no artefact.

    The unit of the Time column is not documented. Where it cannot be hours (dates, or fractions
    of a day), the hours are None.
    """
    with _open(path) as database:
        latest, per_run = database.execute(
            f"SELECT max(time), (max(time) - min(time)) / (max(run) - min(run)) FROM ({_REAL_ROWS})"
        ).fetchone()
        in_hours = (latest or 0) < _LONGEST_CULTURE_HOURS and (
            per_run is None or per_run >= _SHORTEST_RUN_HOURS
        )
        for row, well, run, plane, time in database.execute(_REAL_ROWS):
            yield row, well, run, plane, time if in_hours else None


def read_row(path: str, row: int, n_planes: int) -> np.ndarray:
    """``n_planes`` is the size of the stack that the row is for."""
    with _open(path) as database:
        size, data = database.execute(_IMAGE, [MAX_ROW_BYTES, row]).fetchone() or (None, None)
    check_limit(size or 0, MAX_ROW_BYTES, "bytes")
    if not isinstance(data, bytes):
        raise UnusableImageError("unreadable: the row holds no image")
    return decode_plane(io.BytesIO(data), n_planes)


@contextmanager
def _open(path: str) -> Iterator[sqlite3.Connection]:
    address = f"{Path(path).absolute().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(address, uri=True)) as database:
            yield database
    except sqlite3.Error as error:
        raise UnusableImageError(f"unreadable: {error}") from error
