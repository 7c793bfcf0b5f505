"""File names described by the user, such as ``{embryo}_{plane}_{grade}.jpg``."""

import re
import string
from collections.abc import Mapping

from .layouts import PLANE, RUN, Place, place_of

_NUMBERS = {
    "plane": PLANE + r"(?:\.[0-9]{1,6})?",
    "run": RUN,
    "hours": RUN + r"(?:\.[0-9]+)?",
}
# A field that does not say that it holds hours is never taken for them.
_ALIASES = {"frame": "run", "time": "run"}
_IDENTIFIERS = ("patient", "slide", "well", "embryo")


class Pattern:
    """Places files by a pattern that is matched with the end of their paths."""

    def __init__(self, pattern: str, depth: int) -> None:
        self.depth = depth
        self.n_folders = pattern.replace("\\", "/").count("/")
        self.regex = compile_pattern(pattern)
        if not self.regex.groupindex:
            raise ValueError(
                f"The pattern {pattern!r} has none of the fields {{embryo}}, {{plane}}, {{hours}} "
                "and {run}. An example: '{embryo}_{plane}_{grade}.jpg'."
            )
        self.identifiers = [name for name in self.regex.groupindex if name in _IDENTIFIERS]

    def place(self, folders: tuple[str, ...], name: str) -> Place | None:
        cut = max(0, len(folders) - self.n_folders)
        match = self.regex.fullmatch("/".join((*folders[cut:], name)))
        if match is None:
            return None
        embryo = (*folders[self.depth : cut], *(match[field] for field in self.identifiers))
        return place_of("/".join(embryo) or folders[cut - 1], "pattern", match)


def compile_pattern(pattern: str, fields: Mapping[str, str] | None = None) -> re.Pattern[str]:
    """Return a regex with a group for each known field, and for ``fields``, which give theirs."""
    known = _NUMBERS | dict(fields or {})
    try:
        pieces = list(string.Formatter().parse(pattern.replace("\\", "/")))
    except ValueError as error:
        raise ValueError(f"The pattern {pattern!r} cannot be read: {error}.") from error
    regex, seen = "", set()
    following = [literal for literal, *_ in pieces[1:]]
    for (literal, field, *_), after in zip(pieces, [*following, ""], strict=False):
        regex += "[^/]*".join(map(re.escape, literal.split("*")))
        if field is None:
            continue
        field = _ALIASES.get(field.lower(), field.lower())
        # Text runs as far as it can, unless it would swallow a number's sign or digits.
        text = "[^/]+?" if after[-1:] in ("", "-") else "[^/]+"
        if field in seen:
            regex += f"(?P={field})"
        elif field in known or field in _IDENTIFIERS:
            regex += f"(?P<{field}>{known.get(field, text)})"
            seen.add(field)
        else:
            regex += text
    return re.compile(regex, re.IGNORECASE)
