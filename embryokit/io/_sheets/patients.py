"""Telling which spellings are one patient. To merge two is safe; to split one would leak."""

import re
import unicodedata
from collections.abc import Iterable

from .cells import plain_number

_NO_PATIENT = re.compile(
    r"(na|nan|null|none|unk|unknown|missing|tbd|not(known|available|applicable|recorded))?|#.*[!?]"
)
_PREFIX = re.compile(r"^(p|pt|pat|patient)?(id|no|nr)?(?=\d)")


def patient_keys(cells: Iterable[str]) -> dict[str, str | None]:
    """Map each spelling to its patient's key, or to None if it says that none is known."""
    keys = {cell: _key(cell) for cell in cells}
    typed = set(keys.values())
    # 123 456 is 123456, but only if that is typed too: 1 12 is not 11 2.
    compact = ((key, _key(plain_number(cell).replace(" ", ""))) for cell, key in keys.items())
    joined = {key: other for key, other in compact if other != key and other in typed}
    patients: dict[str, str] = {}
    for key in sorted({joined.get(key, key) for key in typed}):
        patients.setdefault(_PREFIX.sub("", key), key)
    return {cell: patients[_PREFIX.sub("", joined.get(k, k))] or None for cell, k in keys.items()}


def _key(cell: str) -> str:
    """Keep the letters and the numbers, with a dash only between two numbers."""
    text = re.sub(r"^(\d+)[.,]0+$", r"\1", unicodedata.normalize("NFKD", cell).casefold())
    parts = re.findall(r"[^\W\d_]+|\d+", text)
    key = "-".join(part.lstrip("0") or "0" for part in parts)
    key = re.sub(r"(?<!\d)-|-(?!\d)", "", key)
    return "" if _NO_PATIENT.fullmatch(key) or _NO_PATIENT.fullmatch(text) else key
