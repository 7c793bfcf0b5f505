"""What the values, colours and labels in mask files mean."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import ImageColor

from ..._specimen import RegionMap
from ...regions import BLASTOCYST_REGIONS, OOCYTE_REGIONS, OOCYTE_STRUCTURES, PARENTS, UNLABELLED
from .._files import natural_key

#: A pixel value, an RGB colour that is not grey, or a label.
Code = int | tuple[int, ...] | str
Names = Sequence[str] | Mapping[Any, str] | None

KNOWN_REGIONS = tuple(
    dict.fromkeys((*BLASTOCYST_REGIONS, "cells", *OOCYTE_STRUCTURES, *OOCYTE_REGIONS))
)
WHITES = (255, 65535)

_SYNONYMS = {"bg": "background"} | dict.fromkeys(["ignore", "unlabeled", "void"], UNLABELLED)
_NUMBERED = re.compile(r"(?!(?:class|region|label|category)_?\d+$)(.*?[^\W\d_])_?\d+")
# Higher values are grey levels. Indices may go further where they leave hardly any gaps.
_MAX_SPARSE_INDEX, _MAX_DENSE_INDEX = 31, 127
_MAX_LISTED = 8


class CodedMask(NamedTuple):
    """A mask as its file has it: ``codes[i]`` is the value, colour or label of mask value ``i``."""

    mask: np.ndarray
    codes: tuple[Code, ...]
    source: str


class Legend:
    """The user's ``names``, as a table from codes to regions."""

    def __init__(self, names: Names = None) -> None:
        names = () if names is None else names
        regions = list(names.values() if isinstance(names, Mapping) else names)
        if isinstance(names, str) or not all(isinstance(name, str) and name for name in regions):
            raise TypeError(
                "names is a list of regions, or maps values, colours or labels to regions, as in "
                f"{{255: 'icm', '#ff0000': 'te'}}; got {names!r}."
            )
        self.is_list = bool(regions) and not isinstance(names, Mapping)
        self.regions = tuple(dict.fromkeys(["background", *regions]))
        if self.is_list and tuple(regions) not in (self.regions, self.regions[1:]):
            raise ValueError(f"Region names must differ, with 'background' first; got {regions}.")
        given = names.items() if isinstance(names, Mapping) else enumerate(self.regions)
        self.given = {_as_code(code): name for code, name in given} if regions else {}
        self.names_pixels = any(not isinstance(code, str) for code in self.given)
        self.table: dict[Code, str] = {clean(name): name for name in self.regions} | self.given
        if "background" not in self.given.values() or not self.names_pixels:
            self.table.setdefault(0, "background")

    def without_number(self, label: str) -> str:
        """Turn ``te_1`` into ``te``, unless the user names it."""
        numbered = _NUMBERED.fullmatch(label)
        return numbered[1] if numbered and label not in self.table else label

    def without_known_number(self, label: str) -> str:
        """Drop the number of a known region only, so that ``rater_1`` and ``rater_2`` differ."""
        return self.without_number(label) if self.knows(label) else label

    def knows(self, label: str) -> bool:
        """Check whether the label is a region of a scheme or of the user's, numbered or not."""
        region = self.without_number(label)
        return region in self.table or region in (*KNOWN_REGIONS, UNLABELLED)

    def drops(self, label: str) -> bool:
        """Check whether the label counts as background, and so needs no outline."""
        return self.table.get(label) == "background"

    def name(self, masks: Sequence[CodedMask]) -> list[RegionMap]:
        """Give all of the masks the same names and the same coding."""
        codes = _all_codes(masks)
        pixel_codes = [code for code in codes if code != 0 and not isinstance(code, str)]
        table = self.table | self._name_labels([c for c in codes if isinstance(c, str)])
        marked = [code for code in codes if table.get(code) not in ("background", UNLABELLED)]
        regions = list(self.regions)
        if len(marked) == 1 and marked[0] not in self.table:
            table |= self._name_only_region(marked[0])
        if not self.names_pixels and marked == pixel_codes and not set(marked) <= set(table):
            indices = _name_indices(pixel_codes)
            table |= indices
            regions += indices.values()
        for coded in masks:
            if unknown := [code for code in coded.codes if code not in table]:
                raise ValueError(f"{coded.source}: {self._explain(unknown)}")
        names = tuple(dict.fromkeys([*regions, *(table[code] for code in codes)]))
        values = ([names.index(table[code]) for code in coded.codes] for coded in masks)
        return [RegionMap(recode(m.mask, v), names) for m, v in zip(masks, values, strict=True)]

    def _name_labels(self, labels: Iterable[str]) -> dict[Code, str]:
        named: dict[Code, str] = {}
        for label in labels:
            if label in self.table:
                continue
            if label.isdecimal():
                named[label] = self.table.get(int(label) or -1, f"region_{label}")
            elif not self.is_list or label == UNLABELLED:
                named[label] = label
            elif PARENTS.get(label) in self.table:
                named[label] = self.table[PARENTS[label]]
        return named

    def _name_only_region(self, code: Code) -> dict[Code, str]:
        if self.is_list and len(self.regions) == 2:
            is_unnamed = code in WHITES or (isinstance(code, str) and code not in KNOWN_REGIONS)
            return {code: self.regions[1]} if is_unnamed else {}
        return {code: "embryo"} if code in WHITES and not self.names_pixels else {}

    def _explain(self, unknown: Sequence[Code]) -> str:
        shown = [_format_code(code) for code in unknown[:_MAX_LISTED]]
        more = f" and {len(unknown) - _MAX_LISTED} more" if len(unknown) > _MAX_LISTED else ""
        kinds = {int: "value", tuple: "colour", str: "label"}
        return (
            f"unknown {kinds[type(unknown[0])]} {', '.join(shown)}{more}. Give each its region "
            f"in a mapping, such as {shown[0]}=icm, {shown[0]}=background or "
            f"{shown[0]}={UNLABELLED}."
            + (" Was the mask smoothed, or is it a photograph?" if more else "")
        )


def parse_regions(words: Sequence[str]) -> Names:
    """Turn the words of a command line into the ``names`` of :func:`read_mask`.

    Examples
    --------
    >>> parse_regions(["te", "icm"])
    ['te', 'icm']
    >>> parse_regions(["128=te", "#ff0000=icm", "0,0,255=cavity", "ZP=zona"])
    {128: 'te', (255, 0, 0): 'icm', (0, 0, 255): 'cavity', 'zp': 'zona'}
    """
    if not any("=" in word for word in words):
        return [name for word in words for name in word.replace(",", " ").split()] or None
    pairs = [[part.strip(" ,") for part in word.split("=")] for word in words]
    if not all(len(pair) == 2 and all(pair) for pair in pairs):
        raise ValueError(f"Give only names, or only CODE=NAME with spaces between; got {words}.")
    return {_as_code(code): name for code, name in pairs}


def clean(label: str) -> str:
    """Return a label in lower case, with underscores between its words."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", label).casefold())
    return _SYNONYMS.get("_".join(words), "_".join(words))


def colour_code(rgb: Iterable[int]) -> Code:
    """Return a colour as a tuple, and a grey as one value."""
    red, green, blue = map(int, rgb)
    return red if red == green == blue else (red, green, blue)


def code_values(values: np.ndarray, source: str) -> CodedMask:
    """Take the pixel values of an array as its codes."""
    if values.dtype == bool:
        return CodedMask(values.astype(np.uint8), (0, WHITES[0]), source)
    if values.dtype.kind not in "uif" or (values.dtype.kind == "f" and (values % 1 != 0).any()):
        raise ValueError(f"{source}: a mask holds whole numbers.")
    if values.dtype == np.uint8 and values.ndim == 2 and values.size:
        # Several times faster than np.unique, which sorts the pixels.
        used = np.flatnonzero(cv2.calcHist([values], [0], None, [256], [0, 256])).tolist()
        mask = recode(values, np.searchsorted(used, np.arange(used[-1] + 1)).tolist())
        return CodedMask(mask, tuple(used), source)
    codes = np.unique(values)
    mask = np.searchsorted(codes, values).astype(np.min_scalar_type(len(codes)))
    return CodedMask(mask, tuple(map(int, codes)), source)


def recode(mask: np.ndarray, values: Sequence[Any]) -> np.ndarray:
    """Return ``values[mask]``, in the smallest type."""
    table = np.array(values, np.min_scalar_type(int(max(values))))
    if np.array_equal(table, range(len(table))):
        return mask.astype(table.dtype)
    is_bytes = mask.dtype == table.dtype == np.uint8 and mask.ndim == 2
    return cv2.LUT(mask, np.resize(table, 256)) if is_bytes else table[mask]


def in_region_order(labels: Iterable[str]) -> list[str]:
    """Sort the regions of the known schemes in their order, and then the others by name."""
    labels = set(labels)
    known = [name for name in KNOWN_REGIONS if name in labels]
    return known + sorted(labels - set(known), key=natural_key)


def _all_codes(masks: Sequence[CodedMask]) -> list[Code]:
    codes = list(dict.fromkeys(code for coded in masks for code in coded.codes))
    if len({coded.codes for coded in masks}) == 1:
        return codes
    labels = in_region_order(code for code in codes if isinstance(code, str))
    return [*(code for code in codes if not isinstance(code, str)), *labels]


def _name_indices(codes: Sequence[Code]) -> dict[Code, str]:
    """Name the values up to the highest, or none if they are greys or colours."""
    values = [code for code in codes if isinstance(code, int) and code > 0]
    highest = max(values, default=0)
    limit = np.clip(1.25 * len(values), _MAX_SPARSE_INDEX, _MAX_DENSE_INDEX)
    if len(values) < len(codes) or highest > limit:
        return {}
    return {value: f"region_{value}" for value in range(1, highest + 1)}


def _as_code(key: Any) -> Code:
    if isinstance(key, str) and key.startswith("#"):
        key = ImageColor.getrgb(key)
    elif isinstance(key, str) and re.fullmatch(r"-?\d+(, *\d+){0,3}", key):
        key = [int(number) for number in key.split(",")]
    if isinstance(key, str):
        return clean(key)
    numbers = np.ravel(key)
    return int(numbers[0]) if len(numbers) == 1 else colour_code(numbers[:3])


def _format_code(code: Code) -> str:
    return "#{:02x}{:02x}{:02x}".format(*code) if isinstance(code, tuple) else str(code)
