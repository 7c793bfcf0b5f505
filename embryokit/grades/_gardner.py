"""One Gardner grade: expansion, inner cell mass and trophectoderm."""

import re
from typing import Any, NamedTuple

from .._public import public
from ._text import NOT_ASSESSABLE, as_number, is_unassessed, read_cell, refuse_date, tidy

MORULA = "morula"
EXPANSIONS = (MORULA, "1", "2", "3", "4", "5", "6")
LETTERS = ("A", "B", "C", "D")
#: The stages before Gardner's system grades the ICM and the TE.
EARLY_EXPANSIONS = EXPANSIONS[:3]
#: What tells a Gardner grade from a plain number that could be an expansion.
SIGNATURE = re.compile(r"\d[^a-z]*([a-dx]|nd)|^[iv]+\W*[a-d]|^(eb|early)")

_MORULA = re.compile(r"m|mor|cm|((early|late|compact(ed|ing)?) )?morula")
_EARLY_BLASTOCYST = r"ebl?|early(?:[ -]?bl(?:ast(?:ocyst)?)?)?"
_LETTER = r"(?:[a-d](?: ?[+-])?|nd|x|\?)"
_GRADE = re.compile(
    rf"(?:(?:bl?|blast(?:ocyst)?|grade) ?)?(?P<stage>[1-6](?:[.,]0)?|[iv?]+|{_EARLY_BLASTOCYST})"
    rf"[ ,.:;/_-]*\(?(?P<icm>{_LETTER})[ ,.;/_]*(?P<te>{_LETTER})\)?"
)
_STAGE_ALONE = re.compile(r"(?P<stage>.+?)[ ,/]*(?:nd|xx|-[ /]?-)")


@public("embryokit.grades")
class GardnerGrade(NamedTuple):
    """The parts of a Gardner grade, as text. ``str`` gives its standard spelling.

    A part is ``"ND"`` if it could not be assessed, and None if it is missing.

    Attributes
    ----------
    expansion : "morula", "1" to "6", "ND" or None
    icm, te : "A" to "D", "ND" or None
        A letter keeps a ``+`` or ``-`` that was typed after it.

    Examples
    --------
    >>> str(GardnerGrade("4", "A", "B")), str(GardnerGrade("3", "ND", "B"))
    ('4AB', '3XB')
    """

    expansion: str | None
    icm: str | None
    te: str | None

    def __str__(self) -> str:
        letters = (self.icm, self.te)
        if self.expansion in (MORULA, NOT_ASSESSABLE):
            return str(self.expansion)
        if self.expansion in EARLY_EXPANSIONS and set(letters) in ({NOT_ASSESSABLE}, {None}):
            return "EB" if self.expansion == "1" else "2"
        if self.expansion and letters == (None, None):
            return self.expansion
        return "".join("X" if part == NOT_ASSESSABLE else part or "?" for part in self)


def parse_gardner(cell: Any) -> GardnerGrade | None:
    """Read one Gardner grade, whatever its letter case, spaces and separators.

    ``EB`` is expansion 1. A morula, or expansion 1 or 2 without letters, has no ICM or TE to
    assess. From expansion 3 on, letters that were left out are missing.

    Parameters
    ----------
    cell : str, number or None

    Returns
    -------
    GardnerGrade or None
        None if the cell is empty or marked as missing.

    Raises
    ------
    ValueError
        If the text is no Gardner grade, or could be more than one, such as ``4A`` or ``3-4AA``.

    Examples
    --------
    >>> parse_gardner("3 b/b-")
    GardnerGrade(expansion='3', icm='B', te='B-')
    >>> parse_gardner("EB")
    GardnerGrade(expansion='1', icm='ND', te='ND')
    """
    return read_cell(read_gardner, cell)


def read_gardner(cell: Any) -> GardnerGrade | None:
    text = tidy(cell)
    if not text:
        return None
    if stage := _stage(text):
        letter = NOT_ASSESSABLE if stage in (*EARLY_EXPANSIONS, NOT_ASSESSABLE) else None
        return GardnerGrade(stage, letter, letter)
    if (match := _STAGE_ALONE.fullmatch(text)) and (stage := _stage(match["stage"])):
        return GardnerGrade(stage, NOT_ASSESSABLE, NOT_ASSESSABLE)
    # In 4-A-B the second dash is a separator like the first, and no minus.
    text = re.sub(r"^([1-6]) ?- ?([a-dx]|nd) ?- ?", r"\1 \2 ", text)
    if match := _GRADE.fullmatch(text):
        stage, icm, te = _stage(match["stage"]), read_letter(match["icm"]), read_letter(match["te"])
        if (stage or match["stage"] == "?") and (icm or te):
            return GardnerGrade(stage, icm, te)
    refuse_date(cell)
    raise ValueError(
        f"{str(cell)!r}, which is not one Gardner grade. Type an expansion from 1 to 6 and two "
        "letters, such as 4AB (X for a part that is not assessable), or EB, morula or ND, or "
        "leave it empty."
    )


def read_expansion(cell: Any) -> str | None:
    text = tidy(cell)
    if text and not _stage(text):
        raise ValueError(f"{str(cell)!r}, which is no expansion: 1 to 6, EB, morula or ND.")
    return _stage(text)


def read_letter(cell: Any) -> str | None:
    text = tidy(cell)
    if is_unassessed(text):
        return NOT_ASSESSABLE
    if text and not re.fullmatch(_LETTER, text):
        raise ValueError(
            f"{str(cell)!r}, which is no ICM or TE grade: A to D, or ND. Number codes start at 0 "
            "in some sets and at 1 in others, so replace them with letters."
        )
    return text.replace(" ", "").upper() or None


def _stage(text: str) -> str | None:
    if is_unassessed(text):
        return NOT_ASSESSABLE
    if _MORULA.fullmatch(text):
        return MORULA
    number = 1 if re.fullmatch(_EARLY_BLASTOCYST, text) else as_number(re.sub("^bl ?", "", text))
    return f"{number:.0f}" if number in range(1, 7) else None
