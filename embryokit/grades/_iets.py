"""One IETS code: a bovine embryo's stage and quality."""

import re
from typing import Any, NamedTuple

from .._public import public
from ._text import NOT_ASSESSABLE, as_number, is_unassessed, read_cell, refuse_date, tidy

#: What tells an IETS code from a plain number. 7.1 alone could be a measurement.
SIGNATURE = re.compile(r"\d ?[-/:] ?\w")

_WORDS = {"excellent": 1, "good": 1, "fair": 2, "poor": 3, "dead": 4, "degenerate": 4}
_CODE = re.compile(r"(?:stage ?)?(?P<stage>[1-9])(?: ?[-/:;] ?|,? )(?P<quality>.+)")
# Below 4, a decimal could as well be a mean of qualities.
_DECIMAL_CODE = re.compile(r"(?P<stage>[4-9])[.,](?P<quality>[1-4])")


@public("embryokit.grades")
class IETSGrade(NamedTuple):
    """The parts of an IETS code. ``str`` gives its standard spelling.

    Attributes
    ----------
    stage : int or None
        From 1 to 9, or None if only the quality was given.
    quality : int or "ND"
        From 1 (excellent or good) to 4 (dead or degenerating), or not assessable.

    Examples
    --------
    >>> str(IETSGrade(7, 1))
    '7-1'
    """

    stage: int | None
    quality: int | str

    def __str__(self) -> str:
        return f"{self.stage}-{self.quality}" if self.stage else str(self.quality)


def parse_iets(cell: Any) -> IETSGrade | None:
    """Read one IETS code, or a quality alone: a number, a roman numeral or a word.

    Parameters
    ----------
    cell : str, number or None

    Returns
    -------
    IETSGrade or None
        None if the cell is empty or marked as missing.

    Raises
    ------
    ValueError
        If the text is no IETS grade, could be more than one, or has been turned into a date.

    Examples
    --------
    >>> parse_iets("7 / 1")
    IETSGrade(stage=7, quality=1)
    >>> [parse_iets(cell).quality for cell in (2.0, "II", "Fair")]
    [2, 2, 2]
    """
    return read_cell(read_iets, cell)


def read_iets(cell: Any) -> IETSGrade | None:
    text = tidy(cell)
    if not text:
        return None
    if quality := _quality(text):
        return IETSGrade(None, quality)
    match = _CODE.fullmatch(text) or _DECIMAL_CODE.fullmatch(text)
    if match and (quality := _quality(match["quality"])):
        return IETSGrade(int(match["stage"]), quality)
    refuse_date(cell)
    raise ValueError(
        f"{str(cell)!r}, which is not one IETS grade. Type a quality from 1 to 4, or a stage and "
        "a quality such as 7-1, or ND, or leave it empty."
    )


def _quality(text: str) -> int | str | None:
    if is_unassessed(text):
        return NOT_ASSESSABLE
    words = re.split(" or | ?/ ?", text)
    named = {_WORDS.get(re.sub("(ing|ed)$", "e", word), as_number(text)) for word in words}
    return next((quality for quality in range(1, 5) if named == {quality}), None)
