"""Short names that tell the samples of one study apart."""

from itertools import takewhile
from pathlib import PurePath
from typing import Any

from ...base import source_of
from ...io import MaskedImage


def sample_names(samples: list[Any]) -> tuple[list[str], str]:
    """Return each sample's name, and the name of the folder that holds them all.

    A stack is named after its embryo. A file keeps its folders only if the names alone repeat.
    """
    paths = [PurePath(source) if (source := source_of(one)) else None for one in samples]
    known = [path for path in paths if path]
    levels = zip(*(path.parent.parts for path in known), strict=False)
    common = [level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels)]
    repeat = len({path.name for path in known}) < len(set(known))
    names = []
    for position, (sample, path) in enumerate(zip(samples, paths, strict=True)):
        if path is None:
            file = f"Image {position}"
        else:
            file = "/".join(path.parts[len(common) :]) if repeat else path.name
        names.append(_name(sample.image if isinstance(sample, MaskedImage) else sample, file))
    return names, common[-1] if common else ""


def _name(sample: Any, file: str) -> str:
    if isinstance(sample, list | tuple) and source_of(sample):
        return f"{len(sample)} planes from {file} on"
    if getattr(sample, "embryo", None) is None:
        return file
    name = sample.embryo
    if (time := getattr(sample, "time", None)) is not None:
        name += f" at {time:g} hours" if sample.unit == "hours" else f" at run {time:g}"
    n_planes = len(getattr(sample, "planes", ()))
    return f"{name} ({n_planes} planes)" if n_planes > 1 else name
