"""The ways in which incubators name their files and folders."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from .planes import are_focal_offsets, are_in_usual_steps, has_negative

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
_NUMBER = re.compile(r"[+-]?(?<![0-9])[0-9]{1,6}(?![0-9])")
_AROUND_NUMBER = re.compile(r"[ _.=(\[-]*(?:(?<![a-z])[fz][_=]?)?\0[)\]]?", re.IGNORECASE)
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
        self._offsets = lru_cache(64)(lambda folders: _centred_names(list_folder(folders)))

    def place(self, folders: Folders, name: str) -> Place | None:
        stem = name.rpartition(".")[0] or name
        folder = self._plane_folder(folders)
        is_sure = folder and (folder.is_signed or folder.is_in_well or _EMBRYOSCOPE.fullmatch(stem))
        if folder is None or not is_sure:
            named = _place_by_name(folders[self.depth :], stem)
            if named is None or named.layout == FLAT:
                placed = self._place_among_neighbours(folders, stem) or named
                return placed or self._place_by_offset(folders, name)
            return named
        named = _place_by_name(folder.above + folder.below, stem)
        if named and named.layout != "EmbryoScope" and named.plane == folder.plane:
            return named
        return _place_in_plane_folder(folder, stem, root=folders[self.depth - 1])

    def _place_among_neighbours(self, folders: Folders, stem: str) -> Place | None:
        if not (stacks := self._plane_names(folders)):
            return None
        # As with folders, plane 0 may have no suffix.
        matches = map(_PLANE_NAME.fullmatch, (stem, f"{stem}_0", f"{stem}_F0", f"{stem}_z0"))
        match = next((m for m in matches if m and _name_key(m) in stacks), None)
        if match is None:
            return None
        planes = stacks[_name_key(match)]
        if match.string != stem and (0 in planes or not has_negative(planes)):
            return None
        embryo = folders[self.depth :]
        # In z-15_e1 beside z-15_e2, the embryo comes last.
        if not match["embryo"] and match["rest"] and sum(not key[0] for key in stacks) > 1:
            embryo += (match["rest"][1:],)
        if match["embryo"] and match["embryo"].casefold() != "".join(embryo[-1:]).casefold():
            embryo += (match["embryo"],)
        return place_of("/".join(embryo) or folders[-1], "plane names", match)

    def _place_by_offset(self, folders: Folders, name: str) -> Place | None:
        """Place a file by a number anywhere in its path that has neighbours such as -15, 0, 15."""
        parts = [*(f"{folder}/" for folder in folders), name]
        for i in reversed(range(self.depth, len(parts))):
            if (found := self._offsets(folders[:i]).get(parts[i])) is not None:
                parts[i], plane = found
                parts[-1] = parts[-1].rpartition(".")[0] or parts[-1]
                names = (_AROUND_NUMBER.sub("", part).strip(" _./") for part in parts[self.depth :])
                return Place("/".join(filter(None, names)) or folders[-1], plane, "offsets")
        return None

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


def _plane_names(names: Iterable[str]) -> dict[_NameKey, set[float]]:
    """Return the planes of those files of a folder whose numbers can only be planes."""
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
    return {key: planes for key, planes in sets.items() if planes <= known[key[1]]}


def _centred_names(names: Iterable[str]) -> dict[str, tuple[str, float]]:
    """Find names that differ only in a number which is 0, and both signs of another.

    Return each with a null character in place of the number, and the number.
    """
    names = list(names)
    signed = (_templates(name) for name in names if "-" in name)
    sets: dict[str, dict[str, float]] = {t: {} for own in signed for t, n in own if n < 0}
    for name in names if sets else ():
        for template, number in _templates(name):
            if template in sets:
                sets[template][name] = number
    planes = {template: set(members.values()) for template, members in sets.items()}
    centred = [p for p in planes.values() if 0 in p and any(n and -n in p for n in p)]
    known = set().union(*centred)
    stacks = [template for template, own in planes.items() if len(own) > 1 and own <= known]
    # The fullest stack comes last, and so decides a name that has two such numbers.
    stacks.sort(key=lambda template: len(planes[template]))
    return {name: (t, number) for t in stacks for name, number in sets[t].items()}


def _templates(name: str) -> Iterator[tuple[str, float]]:
    for match in _NUMBER.finditer(name):
        yield f"{name[: match.start()]}\0{name[match.end() :]}", float(match[0])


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
