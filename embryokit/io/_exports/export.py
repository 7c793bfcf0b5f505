"""The stacks of a whole export, sorted on disk so that memory does not grow with it."""

import os
import sqlite3
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import groupby, pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ..._typing import PathLike
from .._files import as_files, as_paths, natural_key
from .._sources import File, PackedImage, Source, Stack, Upload, file_of
from .layouts import GUESSES, TIME_LAPSE, Place
from .planes import Planes, completeness, has_negative, usual_planes
from .scan import Finding, Scanner

DOUBTFUL = "ambiguous: the numbers in the names may count embryos rather than planes"

# Names are stored as bytes, because a file's name need not be valid Unicode.
_COLUMNS = (
    "sort_key, embryo, layout, moment, hours, plane NUMERIC, fault, position, path, part, number"
)


class _Row(NamedTuple):
    sort_key: bytes
    embryo: bytes | None
    layout: bytes
    moment: float | None  # the run, or else the hours
    hours: float | None
    plane: float
    fault: str
    source: Source


class Export:
    """The stacks of an export in order of embryo and time, for work in constant memory.

    Iterating gives one :class:`Stack` for each. A file that has no place gives one too, last,
    with the reason as its ``status``.

    Parameters
    ----------
    paths, pattern
        As for :func:`index_export`.
    exclude : list of paths, optional
        Folders not to search.
    """

    def __init__(
        self,
        paths: PathLike | Iterable[PathLike | Upload],
        pattern: str | None = None,
        *,
        exclude: Iterable[PathLike] = (),
    ) -> None:
        self.paths = as_files(paths)
        self.pattern = pattern
        excluded = set(map(os.path.realpath, as_paths(exclude)))
        # A temporary database. joblib draws its tasks from several threads, one at a time.
        self._database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._database.execute(f"CREATE TABLE images ({_COLUMNS})")
        scanner = Scanner(self.paths, pattern)
        self._database.executemany(
            "INSERT INTO images VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                _to_record(finding, position)
                for position, path in enumerate(self.paths)
                for finding in scanner.scan(path, excluded)
            ),
        )
        self._learn_planes()

    def __iter__(self) -> Iterator[Stack]:
        records = self._database.execute(
            "SELECT * FROM images ORDER BY embryo IS NULL, sort_key, moment, plane, path, number"
        )
        for _, rows in groupby(map(self._to_row, records), attrgetter("sort_key")):
            # A file is found twice if it is named beside its folder.
            yield from self._stacks_of_embryo(list(dict.fromkeys(rows)))

    @cached_property
    def files(self) -> list[File]:
        """The files in the order of ``paths``, and in each folder by their numbers."""
        found = self._database.execute("SELECT DISTINCT position, path FROM images")
        ordered = sorted(found, key=lambda pair: (pair[0], natural_key(os.fsdecode(pair[1]))))
        return [self._file(position, path) for position, path in ordered]

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each image. See :func:`index_export`."""
        return index_of(list(self))

    def check(self) -> None:
        """Raise a ValueError that names the cause if no image has a place."""
        example = None
        for stack in self:
            if stack.embryo is not None:
                return
            example = example or stack
        if absent := [path for path in self.paths if isinstance(path, Path) and not path.exists()]:
            raise ValueError(f"{absent[0]} does not exist.")
        message = f"No stacks found in {', '.join(map(str, self.paths))}."
        if example is not None:
            message += f" For example, {example.source}: {example.status}."
        if example is not None and "pattern" not in example.status:
            message += " A pattern (--pattern) such as '{embryo}/{plane}.png' describes any names."
        raise ValueError(message)

    def _file(self, position: int, path: bytes) -> File:
        given = self.paths[position]
        return given if isinstance(given, Upload) else os.fsdecode(path)

    def _to_row(self, record: tuple[Any, ...]) -> _Row:
        position, path, part, number = record[-4:]
        file = self._file(position, path)
        return _Row._make((*record[:-4], file if part is None else PackedImage(file, part, number)))

    def _learn_planes(self) -> None:
        """Find the usual planes of each layout, and those that confirm a guessed layout."""
        embryos: dict[bytes, Counter[Planes]] = defaultdict(Counter)
        for layout, planes, count in self._database.execute(
            "SELECT layout, planes, count(*) FROM ("
            " SELECT layout, group_concat(DISTINCT plane) AS planes FROM images"
            " WHERE length(layout) GROUP BY layout, embryo"
            ") GROUP BY layout, planes"
        ):
            embryos[layout][frozenset(map(float, planes.split(",")))] += count
        self._offsets = {
            layout: frozenset().union(*filter(has_negative, embryos[layout]))
            for layout in map(os.fsencode, GUESSES)
        }
        self._usual = {
            layout: usual_planes({p: n for p, n in sets.items() if self._is_sure(layout, p)})
            for layout, sets in embryos.items()
        }

    def _is_sure(self, layout: bytes, planes: Planes) -> bool:
        if layout not in self._offsets or planes <= self._offsets[layout]:
            return True
        return layout == TIME_LAPSE.encode() and len(planes) == 1

    def _stacks_of_embryo(self, rows: list[_Row]) -> Iterator[Stack]:
        if (embryo := rows[0].embryo) is None:
            yield from (Stack.refused(row.fault, row.source) for row in rows)
            return
        for layout in self._offsets.keys() & {row.layout for row in rows}:
            guessed = [row for row in rows if row.layout == layout]
            if not self._is_sure(layout, _planes_of(guessed)):
                yield from (Stack.refused(_doubtful_status(row), row.source) for row in guessed)
                rows = [row for row in rows if row.layout != layout]
        moments = [list(of_moment) for _, of_moment in groupby(rows, attrgetter("moment"))]
        seen = _planes_of(rows)
        # An export that keeps only the sharpest plane of each run lacks nothing.
        follows_focus = len(moments) == len(rows) and len(seen) > 1
        for of_moment, (time, unit) in zip(moments, _times(moments), strict=True):
            planes = tuple(row.plane for row in of_moment)
            sources = tuple(row.source for row in of_moment)
            usual = self._usual.get(of_moment[0].layout, frozenset())
            expected = frozenset() if follows_focus else usual if seen <= usual else seen
            status = _find_clash(of_moment) or completeness(frozenset(planes), expected)
            yield Stack(os.fsdecode(embryo), time, unit, planes, sources, status)


def index_of(stacks: list[Stack]) -> pd.DataFrame:
    shared = pd.DataFrame(
        [(stack.embryo, stack.time, stack.unit, stack.status) for stack in stacks],
        columns=["embryo", "time", "unit", "status"],
    ).astype({"time": float})
    index = shared.loc[shared.index.repeat([len(stack.sources) for stack in stacks])]
    index = index.reset_index(drop=True)
    planes = pd.Series([plane for stack in stacks for plane in stack.planes], dtype=float)
    index.insert(2, "plane", planes.convert_dtypes())
    sources = [source for stack in stacks for source in stack.sources]
    index.insert(3, "source", pd.Series(sources, dtype=object))
    return index


@lru_cache(1024)
def _stored_names(embryo: str, layout: str) -> tuple[bytes, ...]:
    return tuple(map(os.fsencode, (natural_key(embryo), embryo, layout)))


def _to_record(finding: Finding, position: int) -> tuple[Any, ...]:
    """Return the values of ``_COLUMNS``. ``position`` is that of the path in ``Export.paths``."""
    source, place = finding
    path = str(file_of(source))
    part = (source.part, source.number) if isinstance(source, PackedImage) else (None, 0)
    where = position, os.fsencode(path), *part
    if not isinstance(place, Place):
        return os.fsencode("/" + natural_key(path)), *[None] * 5, place, *where
    embryo, plane, layout, run, hours = place
    return *_stored_names(embryo, layout), hours if run is None else run, hours, plane, None, *where


def _planes_of(rows: list[_Row]) -> Planes:
    return frozenset(row.plane for row in rows)


def _times(moments: list[list[_Row]]) -> list[tuple[float | None, str | None]]:
    """Return hours if they tell an embryo's runs apart and in order, or else the runs' numbers."""
    known = ([row.hours for row in rows if row.hours is not None] for rows in moments)
    hours = [min(of_planes) for of_planes in known if of_planes]
    if len(hours) == len(moments) and all(a < b for a, b in pairwise(hours)):
        return [(float(hour), "hours") for hour in hours]
    runs = [rows[0].moment for rows in moments]
    return [(None, None) if run is None else (float(run), "run") for run in runs]


def _find_clash(rows: list[_Row]) -> str | None:
    for a, b in pairwise(rows):
        if a.plane == b.plane:
            return f"ambiguous: {a.source} and {b.source} are both plane {a.plane:g}"
        if a.layout != b.layout:
            return f"ambiguous: {a.source} and {b.source} name one embryo in two layouts"
    return None


def _doubtful_status(row: _Row) -> str:
    pattern = os.fsdecode(row.layout) + os.path.splitext(str(row.source))[1]
    return f"{DOUBTFUL}; if they are planes, give the pattern '{pattern}' (--pattern)"
