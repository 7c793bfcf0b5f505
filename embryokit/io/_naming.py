"""File names for results, from identifiers that may hold anything."""

import hashlib
import os
import re

from ._sources import Stack

# What a file system refuses, hides or reads as a path, and the escape character itself.
_UNSAFE = re.compile(r'[\x00-\x1f<>:"\\|?*%]|^\.|[. ]$')
_LONGEST_NAME = 200


def result_name(stack: Stack) -> str:
    """A relative path without extension, which cannot lead out of the folder that it is put in."""
    name = "/".join(map(_safe_name, str(stack.embryo).split("/")))
    if stack.time is None:
        return name
    return (
        f"{name}_{float(stack.time)}h" if stack.unit == "hours" else f"{name}_run{stack.time:.0f}"
    )


def digest(text: str) -> str:
    return hashlib.blake2b(os.fsencode(text), digest_size=8).hexdigest()


def _safe_name(text: str) -> str:
    """One component of a path. Different texts give different names."""
    name = _UNSAFE.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", text) or "%"
    return name if len(os.fsencode(name)) <= _LONGEST_NAME else f"{name[:40]}%{digest(text)}"


def file_state(file: str) -> tuple[int, ...]:
    """Its size, its date, and the time of its last change, which copying cannot keep."""
    try:
        state = os.stat(file)
    except OSError:
        return ()
    return state.st_size, state.st_mtime_ns, state.st_ctime_ns
