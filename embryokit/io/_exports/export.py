"""The stacks of a whole export, sorted on disk so that memory does not grow with it."""

import os
import sqlite3
import weakref
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd

from ..._typing import PathLike
from .._files import as_paths, natural_key, visible_files
from .._sources import PackedImage, Source, Stack, file_of
from .layouts import GUESSES, TIME_LAPSE, Place
from .planes import Planes, are_focal_offsets, completeness, usual_planes
from .scan import Finding, scan

# Names are stored as bytes, because a file's name need not be valid Unicode.
_COLUMNS = "sort_key, embryo, layout, moment, hours, plane NUMERIC, path, part, number, fault"
_SORT_KEY, _EMBRYO, _LAYOUT, _MOMENT, _HOURS, _PLANE, _PATH, _PART, _NUMBER, _FAULT = range(10)

DOUBTFUL = "ambiguous: the numbers in the names may count embryos rather than planes"

_Row = tuple[Any, ...]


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
        paths: PathLike | Iterable[PathLike],
        pattern: str | None = None,
        *,
        exclude: Iterable[PathLike] = (),
    ) -> None:
        self.paths = as_paths(paths)
        self.pattern = pattern
        self._excluded = set(map(os.path.realpath, as_paths(exclude)))
        # A temporary database. joblib draws its tasks from several threads, one at a time.
        self._database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._database.execute(f"CREATE TABLE images ({_COLUMNS})")
        findings = scan(self.paths, pattern, self._search)
        self._database.executemany(
            "INSERT INTO images VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", map(_to_row, findings)
        )
        self._learn_planes()

    def __iter__(self) -> Iterator[Stack]:
        rows = self._database.execute(
            "SELECT * FROM images ORDER BY embryo IS NULL, sort_key, moment, plane, path, number"
        )
        for _, of_embryo in groupby(rows, itemgetter(_SORT_KEY)):
            yield from self._stacks_of_embryo(_without_repeats(of_embryo))

    def to_frame(self) -> pd.DataFrame:
        """One row for each image. See :func:`index_export`."""
        return index_of(list(self))

    def check(self) -> None:
        """Raise a ValueError that names the cause if no image has a place."""
        example = None
        for stack in self:
            if stack.embryo is not None:
                return
            example = example or stack
        if absent := [path for path in self.paths if not path.exists()]:
            raise ValueError(f"{absent[0]} does not exist.")
        message = f"No stacks found in {', '.join(map(str, self.paths))}."
        if example is not None:
            message += f" For example, {example.source}: {example.status}."
        if example is not None and "pattern" not in example.status:
            message += " A pattern (--pattern) such as '{embryo}/{plane}.png' describes any names."
        raise ValueError(message)

    def _search(self, folder: Path) -> Iterable[str]:
        return visible_files(folder, self._excluded)

    def _learn_planes(self) -> None:
        """Note, for each layout, its usual planes and those that bear a guess out."""
        embryos: dict[bytes, Counter[Planes]] = defaultdict(Counter)
        for layout, planes, count in self._database.execute(
            "SELECT layout, planes, count(*) FROM ("
            " SELECT layout, group_concat(DISTINCT plane) AS planes FROM images"
            " WHERE length(layout) GROUP BY layout, embryo"
            ") GROUP BY layout, planes"
        ):
            embryos[layout][frozenset(map(float, planes.split(",")))] += count
        self._offsets = {
            layout: frozenset().union(*filter(are_focal_offsets, embryos[layout]))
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
        if rows[0][_EMBRYO] is None:
            yield _unplaced(rows[0], rows[0][_FAULT])
            return
        for layout in self._offsets.keys() & {row[_LAYOUT] for row in rows}:
            guessed = [row for row in rows if row[_LAYOUT] == layout]
            if not self._is_sure(layout, _planes_of(guessed)):
                yield from (_unplaced(row, _doubt(row)) for row in guessed)
                rows = [row for row in rows if row[_LAYOUT] != layout]
        moments = [list(of_moment) for _, of_moment in groupby(rows, itemgetter(_MOMENT))]
        seen = _planes_of(rows)
        # An export that keeps only the sharpest plane of each run lacks nothing.
        follows_focus = len(moments) == len(rows) and len(seen) > 1
        for of_moment, (time, unit) in zip(moments, _times(moments), strict=True):
            planes = tuple(row[_PLANE] for row in of_moment)
            sources = tuple(map(_source, of_moment))
            usual = self._usual.get(of_moment[0][_LAYOUT], frozenset())
            expected = frozenset() if follows_focus else usual if seen <= usual else seen
            status = _clash(of_moment) or completeness(frozenset(planes), expected)
            yield Stack(os.fsdecode(rows[0][_EMBRYO]), time, unit, planes, sources, status)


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


def _to_row(finding: Finding) -> _Row:
    source, place = finding
    path = file_of(source)
    part, number = (source.part, source.number) if isinstance(source, PackedImage) else (None, 0)
    stored = os.fsencode(path)
    if not isinstance(place, Place):
        return os.fsencode("/" + natural_key(path)), *[None] * 5, stored, part, number, place
    embryo, plane, layout, run, hours = place
    names = _stored_names(embryo, layout)
    return *names, hours if run is None else run, hours, plane, stored, part, number, None


def _source(row: _Row) -> Source:
    path = os.fsdecode(row[_PATH])
    return path if row[_PART] is None else PackedImage(path, row[_PART], row[_NUMBER])


def _without_repeats(rows: Iterable[_Row]) -> list[_Row]:
    """A file is found twice if it is named beside its folder."""
    return list(dict.fromkeys(rows))


def _planes_of(rows: list[_Row]) -> Planes:
    return frozenset(row[_PLANE] for row in rows)


def _times(moments: list[list[_Row]]) -> list[tuple[float | None, str | None]]:
    """Hours if they tell an embryo's runs apart and in order, or else the runs' numbers."""
    known = ([row[_HOURS] for row in rows if row[_HOURS] is not None] for rows in moments)
    hours = [min(of_planes) for of_planes in known if of_planes]
    if len(hours) == len(moments) and all(a < b for a, b in pairwise(hours)):
        return [(float(hour), "hours") for hour in hours]
    runs = [rows[0][_MOMENT] for rows in moments]
    return [(None, None) if run is None else (float(run), "run") for run in runs]


def _clash(rows: list[_Row]) -> str | None:
    for a, b in pairwise(rows):
        if a[_PLANE] == b[_PLANE]:
            return f"ambiguous: {_source(a)} and {_source(b)} are both plane {a[_PLANE]:g}"
        if a[_LAYOUT] != b[_LAYOUT]:
            return f"ambiguous: {_source(a)} and {_source(b)} name one embryo in two layouts"
    return None


def _unplaced(row: _Row, reason: str) -> Stack:
    return Stack(None, None, None, (None,), (_source(row),), reason)


def _doubt(row: _Row) -> str:
    pattern = os.fsdecode(row[_LAYOUT] + os.path.splitext(row[_PATH])[1])
    return f"{DOUBTFUL}; if they are planes, give the pattern '{pattern}' (--pattern)"
