"""The ways in which incubators name their files and folders."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from .planes import are_focal_offsets, are_in_usual_steps

PLANE = r"[+-]?[0-9]{1,6}"
RUN = r"[0-9]{1,9}"

FLAT, TIME_LAPSE = "{embryo}_{plane}_{grade}", "{embryo}_{run}_{hours}_{stage}_{plane}"
# Ordinary photographs have such names too, so their planes must confirm these layouts.
GUESSES = (FLAT, TIME_LAPSE)

Folders = tuple[str, ...]
# What the planes of one embryo share: the text before their mark, the mark, and the text after.
_NameKey = tuple[str | None, str, str | None]


class Place(NamedTuple):
    """Where an image belongs. Stacks of one ``layout`` are expected to have the same planes."""

    embryo: str
    plane: float
    layout: str
    run: float | None = None
    hours: float | None = None


def place_of(embryo: str, layout: str, match: re.Match[str]) -> Place:
    """Return the place with the plane, run and hours that a name holds."""
    number = match.groupdict().get
    run, hours = number("run"), number("hours")
    return Place(
        embryo,
        float(number("plane") or 0),
        layout,
        float(run) if run else None,
        float(hours) if hours else None,
    )


def _regex(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_PLANE, _RUN, _HOURS = f"(?P<plane>{PLANE})", f"(?P<run>{RUN})", rf"(?P<hours>{RUN}\.[0-9]+)"
_EMBRYOSCOPE = _regex(rf"(?P<embryo>D[0-9.]+_S[0-9]+_I[0-9]+.*_WELL[0-9]+)_RUN{_RUN}")
# Layout, file name, and whether the name identifies the embryo whatever folder it is in.
_NAMES = (
    ("EmbryoScope", _EMBRYOSCOPE, True),
    ("MIRI", _regex(rf"(?P<embryo>MTL-.+-P[0-9]+)-FP{_PLANE}"), False),
    ("wells", _regex(rf"(?P<embryo>.*Well[0-9]+)_Run{_RUN}_{_PLANE}"), False),
    ("videos", _regex(rf"(?P<embryo>.*well[0-9]+)_zid{_PLANE}"), False),
    ("fused", _regex(rf"(?P<embryo>.+)_(?:run{_RUN}|{_HOURS}h)_fused"), False),
    (TIME_LAPSE, _regex(rf"(?P<embryo>.+)_{_RUN}_{_HOURS}_[^_]+_{_PLANE}"), True),
    (FLAT, _regex(rf"(?P<embryo>.+)_{_PLANE}_[^_]+"), False),
)
# The hyphen of F-0 is no minus.
_OFFSET = rf"(?!-0+(?![.0-9]))(?P<plane>{PLANE}(?:\.[0-9]{{1,6}})?)(?: ?[uµμ]m)?"
_PLANE_FOLDER = _regex(rf"(?:(?P<set>.+)_)?[FZ]{_OFFSET}/")
# Such as e1_-15, e1_F-15, z-15 and e1_t01_z03_4AB. Only its neighbours show that it is a plane.
_PLANE_NAME = _regex(
    rf"(?:(?P<embryo>.+?)(?:[_ -](?:t|run){_RUN})?(?:[_ -]|(?<=[0-9])(?=[a-z])))??"
    rf"(?:(?P<mark>FP?|z|plane|focal|focus|slice)[_ ]?)?{_OFFSET}(?(mark)(?P<rest>_[^_]+)?)"
)
_WELL_FOLDER = _regex("WELL[ _]?[0-9]+")
_RUN_NAME = _regex(f"(?:.*RUN)?{_RUN}")
_RUN_FOLDER = _regex(f"RUN({RUN})")


class _PlaneFolder(NamedTuple):
    plane: float
    above: Folders
    below: Folders
    is_in_well: bool
    is_signed: bool


class Layouts:
    """Place files by the known layouts. The first ``depth`` folders lead to the export."""

    def __init__(self, depth: int, list_folder: Callable[[Folders], Iterable[str]]) -> None:
        self.depth = depth
        self._plane_folder = lru_cache(64)(self._find_plane_folder)
        self._plane_sets = lru_cache(64)(lambda folders: _plane_sets(list_folder(folders)))
        self._plane_names = lru_cache(64)(lambda folders: _plane_names(list_folder(folders)))

    def place(self, folders: Folders, name: str) -> Place | None:
        stem = name.rpartition(".")[0] or name
        folder = self._plane_folder(folders)
        is_sure = folder and (folder.is_signed or folder.is_in_well or _EMBRYOSCOPE.fullmatch(stem))
        if folder is None or not is_sure:
            named = _place_by_name(folders[self.depth :], stem)
            if named is None or named.layout == FLAT:
                return self._place_among_neighbours(folders, stem) or named
            return named
        named = _place_by_name(folder.above + folder.below, stem)
        if named and named.layout != "EmbryoScope" and named.plane == folder.plane:
            return named
        return _place_in_plane_folder(folder, stem, root=folders[self.depth - 1])

    def _place_among_neighbours(self, folders: Folders, stem: str) -> Place | None:
        match = _PLANE_NAME.fullmatch(stem)
        if match is None or _name_key(match) not in self._plane_names(folders):
            return None
        embryo = folders[self.depth :]
        if match["embryo"] and match["embryo"].casefold() != "".join(embryo[-1:]).casefold():
            embryo += (match["embryo"],)
        return place_of("/".join(embryo) or folders[-1], "plane names", match)

    def _find_plane_folder(self, folders: Folders) -> _PlaneFolder | None:
        """Return the folder on this path that most surely names a plane."""
        candidates = []
        for i in range(max(1, self.depth), len(folders)):
            sets = self._plane_sets(folders[:i])
            match = _PLANE_FOLDER.fullmatch(folders[i] + "/")
            name, plane = (match["set"], float(match["plane"])) if match else (folders[i], 0)
            is_in_well = name is None and bool(_WELL_FOLDER.fullmatch(folders[i - 1]))
            if is_in_well or len(sets.get(name, ())) > 1:
                several = (planes for planes in sets.values() if len(planes) > 1)
                has_rival = name and len(list(islice(several, 2))) > 1
                above = (*folders[self.depth : i], *([name] if has_rival else []))
                is_signed = are_focal_offsets(sets.get(name, set()))
                below = folders[i + 1 :]
                candidates.append(_PlaneFolder(plane, above, below, is_in_well, is_signed))
        return max(candidates, key=lambda c: (c.is_in_well, c.is_signed), default=None)


def _plane_sets(names: Iterable[str]) -> dict[str | None, set[float]]:
    """Return the planes of each ``<set>`` that has ``<set>_F15`` folders. None is for ``F15``."""
    folders = {name for name in names if name.endswith("/")}
    sets = defaultdict(set)
    for match in filter(None, map(_PLANE_FOLDER.fullmatch, folders)):
        sets[match["set"]].add(float(match["plane"]))
        if match["set"] and match["set"] + "/" in folders:
            sets[match["set"]].add(0)
    return dict(sets)


def _plane_names(names: Iterable[str]) -> set[_NameKey]:
    """Return the keys of those files of a folder whose numbers can only be planes."""
    sets = defaultdict(set)
    for name in names:
        if match := _PLANE_NAME.fullmatch(name.rpartition(".")[0]):
            sets[_name_key(match)].add(float(match["plane"]))
    known: dict[str, set[float]] = defaultdict(set)
    for (_, mark, _), planes in sets.items():
        # F may also stand for a female, a field or a generation, and a bare number for anything.
        is_marked = mark not in ("", "f") or (mark == "f" and are_in_usual_steps(planes))
        if are_focal_offsets(planes) or (is_marked and len(planes) > 1):
            known[mark] |= planes
    # An embryo that has only some of the others' planes is an incomplete stack.
    return {key for key, planes in sets.items() if planes <= known[key[1]]}


def _name_key(match: re.Match[str]) -> _NameKey:
    return match["embryo"], (match["mark"] or "").lower(), match["rest"]


def _place_by_name(folders: Folders, stem: str) -> Place | None:
    for layout, regex, is_unique in _NAMES:
        if match := regex.fullmatch(stem):
            place = place_of(match["embryo"], layout, match)
            if is_unique or not folders:
                return place
            telling = (folder for folder in folders if not _repeats(folder, place))
            return place._replace(embryo="/".join((*telling, place.embryo)))
    return None


def _repeats(folder: str, place: Place) -> bool:
    """Return whether a folder only says again what the file's name does."""
    run = _RUN_FOLDER.fullmatch(folder)
    return int(run[1]) == place.run if run else folder.casefold() == place.embryo.casefold()


def _place_in_plane_folder(folder: _PlaneFolder, stem: str, root: str) -> Place | None:
    embryo, run = folder.above + folder.below, None
    if match := _EMBRYOSCOPE.fullmatch(stem):
        run = int(match["run"])
        if not folder.below and not folder.is_in_well:
            embryo = (match["embryo"],)
    elif match := _RUN_NAME.fullmatch(stem):
        run = int(match["run"])
        # With no folder to name the embryo, 001.jpg might be an embryo as well as a run.
        if not embryo and not folder.is_in_well:
            return None
    elif folder.below or folder.is_in_well:
        return None
    else:
        embryo = (*embryo, stem)
    return Place("/".join(embryo) or root, folder.plane, "plane folders", run)
