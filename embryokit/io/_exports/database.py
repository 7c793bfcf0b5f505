"""EmbryoScope ``.pdb`` files: SQLite databases of JPEG images."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path, PurePath

import numpy as np

from .._decoding import read_file
from .._formats import unreadable
from .._limits import MAX_ROW_BYTES, check_limit
from .._sources import Upload

# The casts serve databases that store their numbers as text, with a decimal point or comma.
_ROWS = """
    SELECT rowid, CAST(Well AS TEXT), CAST(Run AS NUMERIC), CAST(Focal AS NUMERIC) AS plane,
        CAST(replace(Time, ',', '.') AS REAL) AS day
    FROM IMAGES
    WHERE Well NOT NULL AND Run NOT NULL AND plane BETWEEN -100 AND 100 AND ifnull(day, 0) >= 0
"""
_FERTILIZATION = """
    SELECT DISTINCT CAST(replace(Val, ',', '.') AS REAL) FROM GENERAL WHERE Par = 'Fertilization'
"""
# SQLite knows the length of a blob without reading it.
_IMAGE = """
    SELECT length(Image), CASE WHEN length(Image) <= ? THEN Image END FROM IMAGES WHERE rowid = ?
"""
# Oocytes may be filmed before they are fertilized. Hours outside this range show a wrong date.
_MIN_HOURS, _MAX_HOURS = -48, 1000


def list_rows(path: str) -> Iterator[tuple[int, str, float, float, float | None]]:
    """Yield the rowid, well, run, plane and hours of each image that is no artefact.

    ``Time`` is a date in days. The hours count from fertilization, and are None without its date.
    """
    with _open(path) as database:
        start = _fertilization_day(database)
        for row, well, run, plane, day in database.execute(_ROWS):
            hours = np.nan if None in (day, start) else round(24 * (day - start), 4)
            yield row, well, run, plane, hours if _MIN_HOURS < hours < _MAX_HOURS else None


def read_row(path: str, row: int, n_planes: int) -> np.ndarray:
    """Decode one image, unless a stack of ``n_planes`` like it would be too large."""
    with _open(path) as database:
        size, data = database.execute(_IMAGE, [MAX_ROW_BYTES, row]).fetchone() or (None, None)
    check_limit(size or 0, MAX_ROW_BYTES, "bytes")
    if not isinstance(data, bytes):
        raise unreadable("the row holds no image")
    return read_file(Upload("", data), n_planes)


def read_only_uri(path: PurePath) -> str:
    # SQLite refuses a host, so a Windows share goes in the path: file:////server/share.
    return re.sub("^file://(?!/)", "file:////", path.as_uri()) + "?mode=ro"


def _fertilization_day(database: sqlite3.Connection) -> float | None:
    try:
        days = database.execute(_FERTILIZATION).fetchall()
    except sqlite3.OperationalError:  # no such table
        return None
    return days[0][0] if len(days) == 1 else None


@contextmanager
def _open(path: str) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(read_only_uri(Path(path).absolute()), uri=True)) as database:
            yield database
    except sqlite3.Error as error:
        raise unreadable(str(error)) from error
