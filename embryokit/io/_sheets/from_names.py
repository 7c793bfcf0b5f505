"""Labels that the names of folders and files hold."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..._status import CONFLICTING, OK
from ..._typing import PathLike
from ...grades import respell
from .._exports.pattern import compile_pattern
from .._files import common_start
from .._sources import Stack
from .matching import MatchedLabels, _as_integers, _files_and_embryos, _fold_groups, _is_whole
from .patients import patient_keys


def labels_from_names(
    images: Sequence[PathLike | Stack] | pd.DataFrame, pattern: str
) -> MatchedLabels:
    """Take each image's grade, and its patient, from its path, as ``--labels-from`` does.

    Parameters
    ----------
    images : sequence of paths or stacks, or the table of :func:`find_samples`
    pattern : str
        How the paths end, with or without the extension, as in ``'{grade}/*'`` or
        ``'{patient}/*_{grade}'``. ``{patient}`` gives the groups. ``*`` and any other field stand
        for any text within one name.

    Returns
    -------
    MatchedLabels
        As from :func:`match_labels`. An image that does not fit has no grade.

    Examples
    --------
    >>> labels = labels_from_names(["good/p1_a.png", "poor/p2_a.png"], "{grade}/{patient}_*")
    >>> labels.table.values.tolist()
    [['good', 'p1', 'ok'], ['poor', 'p2', 'ok']]
    """
    files, embryos = _files_and_embryos(images)
    cells = _read_fields(list(dict.fromkeys(file for own in files for file in own)), pattern)
    try:
        answers = {"grade": respell(cells["grade"].rename(None)).to_dict()}
    except ValueError as error:  # which names the file as a row
        raise ValueError(re.sub("^Row", "The path", str(error))) from None
    spellings = defaultdict(list)
    if "patient" in cells:
        keys = patient_keys(cells["patient"])
        answers["group"] = {file: keys[cell] for file, cell in cells["patient"].items()}
        for cell, key in keys.items():
            spellings[key].append(cell)
    rows = [_label(own, answers, pattern) for own in files]
    table = pd.DataFrame(rows, columns=["grade", "group", "status"], dtype=object)
    if all(map(_is_whole, table["grade"].dropna().unique())):
        table["grade"] = _as_integers(table["grade"], "grade")
    no_rows = pd.MultiIndex.from_arrays([pd.Index([], int)] * 2, names=["image", "row"])
    return MatchedLabels(
        table,
        {},
        table[["grade"]].iloc[:0].set_axis(no_rows),
        groups=_fold_groups(embryos, table["group"] if "group" in answers else None),
        columns={"target": ["grade"], "group": ["patient"] if "group" in answers else []},
        spellings={key: ways for key, ways in spellings.items() if key and len(ways) > 1},
        pattern=pattern,
    )


def _read_fields(files: list[str], pattern: str) -> pd.DataFrame:
    """Return the grade, and any patient, of each file that fits."""
    # In P_01_good the patient may hold the separator, so the grade may not.
    before = re.search(r"(?i)([^\w}*]|_)\{grade\}", pattern)
    grade = f"[^/{re.escape(before[1]) if before else ''}]+?"
    regex = compile_pattern(pattern, {"grade": grade, "patient": "[^/]+?"})
    if "grade" not in regex.groupindex:
        raise ValueError(f"The pattern {pattern!r} has no {{grade}}. An example: '{{grade}}/*'.")
    n_parts = pattern.replace("\\", "/").count("/") + 1
    paths = {file: Path(os.path.abspath(file)) for file in files}
    n_shared = common_start([path.parent.parts for path in paths.values()])
    found: dict[str, dict[str, str]] = {}
    above: dict[str, dict[str, str]] = {}
    for file, path in paths.items():
        endings = ("/".join(end.parts[-n_parts:]) for end in (path.with_suffix(""), path))
        if match := next(filter(None, map(regex.fullmatch, endings)), None):
            place = len(path.parts) - match.string.count("/", match.start("grade")) - 1
            (found if place >= n_shared else above)[file] = match.groupdict()
    # The folder that holds all the images is no grade of a stray file in it.
    if not (found := found or above):
        raise ValueError(f"No image's path, such as {files[0]}, ends as {pattern!r} says.")
    return pd.DataFrame.from_dict(found, orient="index", dtype=object)


def _label(files: list[str], answers: dict[str, dict], pattern: str) -> tuple:
    """Return a sample's grade, group and status. ``answers`` has the first two by file."""
    if not any(file in answers["grade"] for file in files):
        return None, None, f"its name does not fit {pattern}"
    agreed = {}
    for what, of_file in answers.items():
        given = {of_file.get(file) for file in files} - {None}
        if len(given) != 1:
            fault = f"{CONFLICTING} {what}s in its planes' names" if given else f"no {what}"
            return None, None, fault
        agreed[what] = given.pop()
    return agreed["grade"], agreed.get("group"), OK
