"""Which image a mask belongs to, and which region it shows, going by its name."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .._files import common_start
from .coco import CocoImage
from .names import KNOWN_REGIONS, Legend, clean

# Words that say what kind of file it is, not whose.
_MASK_WORDS = (
    r"mask of|masks?|seg(?:mentation)?s?(?:class)?|labels?|labelme|annotations?|ground[ _-]?truth"
    r"|gt|roiset|rois?"
)
_OTHER_WORDS = r"(?:jpeg)?images?|imgs?|raw|jpe?g|png|bmp|tiff?|webp|json"
_FILLER = re.compile(rf"(?<![^\W\d_])(?:{_MASK_WORDS}|{_OTHER_WORDS})(?![^\W\d_])|masks?$")
# A minus after a separator is a sign: the planes x_15 and x_-15 differ.
_WORD = re.compile(r"(?<![^\W_])(?<=[ _-])-\d+|[^\W_]+")
_DIGITS = re.compile(r"\d+")

Words = tuple[str, ...]


class MaskFile(NamedTuple):
    """A mask file or an entry of a COCO file, and the region that its name stands for."""

    path: Path
    label: str | None = None
    coco: CocoImage | None = None
    stated_image: str = ""

    def __str__(self) -> str:
        return f"{self.path} ({self.coco.file_name})" if self.coco else str(self.path)


class _Match(NamedTuple):
    image: Path
    mask: MaskFile
    in_name: Words
    in_folder: Words
    is_doubtful: bool

    @property
    def label(self) -> str:
        return clean("_".join(self.in_name or self.in_folder))


def pair_masks(
    images: Sequence[Path], masks: Sequence[MaskFile], root: Path, legend: Legend
) -> dict[Path, list[MaskFile]]:
    """Return the masks of each image that has some. ``root`` is the masks' folder.

    A mask's name starts with its image's, or is a known region and then its image's. The words
    left over are its region, if they look like one; otherwise it is the mask of an absent image.
    """
    index = _ImageIndex(images, legend)
    matches = [match for mask in masks if (match := index.match(mask, root))]
    regions = _regions_among(matches, legend)
    uses = Counter(match.in_name for match in matches)
    paired = defaultdict(list)
    for match in matches:
        label = next((word for word in (match.label, *match.in_folder) if word in regions), None)
        is_usual = uses[match.in_name] * 2 > len(matches) and not _starts_with_number(match.in_name)
        if match.label in regions or ((is_usual or not match.in_name) and not match.is_doubtful):
            label = label or _region_of_folder(root)
            paired[match.image].append(match.mask._replace(label=label))
    taken, by_place = {m.path for some in paired.values() for m in some}, defaultdict(list)
    for mask in masks:
        # e2.json that states e1.png is more likely a renamed file, whose own image is gone.
        stems = {_DIGITS.sub("0", stem) for stem in (mask.path.stem, Path(mask.stated_image).stem)}
        if mask.stated_image and mask.path not in taken and len(stems) > 1:
            by_place[mask.path.parent / mask.stated_image].append(mask)
    return {image: some for image in images if (some := paired.get(image) or by_place.get(image))}


def region_in_name(path: Path) -> str | None:
    """Return the known region that a file or its folder is named after."""
    return _region_at_end(words(path.stem)) or _region_of_folder(path.parent)


def labels_of_set(paths: Sequence[Path], legend: Legend) -> list[str | None]:
    """Return the regions of one image's masks: what differs between their names."""
    names = [words(f"{path.parent} {path.stem}") for path in paths]
    start = common_start(names)
    end = common_start([name[start:][::-1] for name in names])
    labels = [clean("_".join(name[start : len(name) - end])) for name in names]
    if len(set(known := list(map(region_in_name, paths))) - {None}) == len(paths):
        return [a if legend.knows(a) else b for a, b in zip(labels, known, strict=True)]
    if all(label.isdecimal() for label in labels) and start and legend.knows(names[0][start - 1]):
        return [f"{names[0][start - 1]}_{label}" for label in labels]
    return [label or None for label in labels]


def words(name: str) -> Words:
    """Return the words of a name that tell files apart."""
    return tuple(_WORD.findall(_FILLER.sub(" ", _fold(name))))


class _ImageIndex:
    def __init__(self, images: Sequence[Path], legend: Legend) -> None:
        self.legend = legend
        folders = {image: Path(os.path.abspath(image)).parent.parts for image in images}
        shared = common_start(list(folders.values()))
        self.folders = {image: _words_of_each(parts[shared:]) for image, parts in folders.items()}
        self.parents = {image: _words_of_each(parts[-1:]) for image, parts in folders.items()}
        self.by_name = defaultdict(list)
        for image, parts in folders.items():
            # A file called image.png goes by the name of its folder.
            self.by_name[words(image.stem) or words(parts[-1])].append(image)
        self.namesakes = {image: same for same in self.by_name.values() for image in same}
        self.in_folder = defaultdict(set)
        for image, own in self.folders.items():
            for folder in own:
                self.in_folder[folder].add(image)
        self.only = list(images) if len(images) == 1 else []

    def match(self, mask: MaskFile, root: Path) -> _Match | None:
        path = Path(mask.coco.file_name) if mask.coco else mask.path.relative_to(root)
        name, folders = words(path.stem), _words_of_each(path.parts[:-1])
        for own, rest in [(name, ())] if mask.coco else _splits(name, self.legend):
            if own and (images := self.by_name.get(own)):
                return self._best(images, mask, path, rest, folders)
        for folder in reversed(folders):
            if (
                (images := self.by_name.get(folder))
                and not (mask.coco and name)
                and _may_be_region(name)
            ):
                return self._best(images, mask, path, name, [f for f in folders if f != folder])
        if self.only and not name and all(self.legend.knows("_".join(f)) for f in folders):
            return self._best(self.only, mask, path, (), folders)
        return None

    def _best(
        self, images: list[Path], mask: MaskFile, path: Path, rest: Words, folders: list[Words]
    ) -> _Match | None:
        def fit(image: Path) -> tuple[int, ...]:
            own = self.folders[image]
            return (
                sum(folder in folders for folder in own),
                -sum(folder not in folders for folder in own),
                _fold(image.stem) in _fold(path.stem),
                _fold(image.name) in _fold(path.name if mask.coco else path.stem),
            )

        best, *others = sorted(self._nearest(images, folders), key=fit, reverse=True)
        own = [folder for folder in self.folders[best] if self.by_name.get(folder) is not images]
        spare = tuple("_".join(folder) for folder in folders if folder not in own)
        # Each is in a folder that the other is not in, such as those of two patients.
        is_doubtful = bool(spare) and any(folder not in folders for folder in own)
        if any(
            _are_siblings(a, b) for a in folders for b in self.parents[best] if b not in folders
        ):
            return None
        if others and fit(others[0]) == fit(best):
            if is_doubtful:
                return None
            raise ValueError(f"{mask}: its name fits both {best} and {others[0]}.")
        return _Match(best, mask, rest, spare, is_doubtful)

    def _nearest(self, namesakes: list[Path], folders: list[Words]) -> list[Path]:
        """Keep the images in all of the mask's folders, if any: each patient may have a 1.png."""
        held = sorted(filter(None, map(self.in_folder.get, folders)), key=len)
        if not held or len(held[0]) >= len(namesakes):
            return namesakes
        inside = set.intersection(*held)
        return sorted(i for i in inside if self.namesakes[i] is namesakes) or namesakes


def _regions_among(matches: Sequence[_Match], legend: Legend) -> set[str]:
    """Find the left-over words that are known, tell an image's masks apart, or are on all."""
    by_image = defaultdict(set)
    for match in matches:
        names_its_own = match.mask.path.suffix.lower() in (".json", ".geojson")
        if match.label and not (
            names_its_own or match.is_doubtful or _starts_with_number(match.in_name)
        ):
            by_image[match.image].add(match.label)
    beside_others = {label for labels in by_image.values() if len(labels) > 1 for label in labels}
    seen = {word for match in matches for word in (match.label, *match.in_folder)}
    # x_b_icm beside x_icm is the ICM of an absent image x_b.
    regions = {a for a in beside_others if not any(a.endswith(f"_{b}") for b in beside_others)}
    if len(seen) == 1 and len(by_image) > 1 and all(match.in_name for match in matches):
        regions |= seen
    return regions | {label for label in seen if legend.knows(label)}


def _splits(name: Words, legend: Legend) -> Iterator[tuple[Words, Words]]:
    """Yield each way to split a mask's name into its image's and the rest, shortest rest first."""
    for n in range(len(name)):
        if _may_be_region(end := name[len(name) - n :]):
            yield name[: len(name) - n], end
        if legend.knows(start := "_".join(name[:n])) and not _DIGITS.search(start):
            yield name[n:], name[:n]


def _are_siblings(one: Words, other: Words) -> bool:
    """Check whether two folders differ only in their numbers, as day5 and day6 do."""
    texts = ["".join(folder) for folder in (one, other)]
    numbers = [list(map(int, _DIGITS.findall(text))) for text in texts]
    return numbers[0] != numbers[1] and len({_DIGITS.sub("0", text) for text in texts}) == 1


def _may_be_region(rest: Words) -> bool:
    """Check that only the last word has a number: tools put their own among the others."""
    return not _DIGITS.search(" ".join(rest[:-1]))


def _starts_with_number(rest: Words) -> bool:
    """Check whether the words go on with a number, as the name of another image would."""
    return bool(rest) and rest[0].lstrip("-")[:1].isdecimal()


def _region_at_end(name: Words) -> str | None:
    endings = ("_".join(name[start:]) for start in range(len(name)))
    return next((ending for ending in endings if ending in KNOWN_REGIONS[1:]), None)


def _region_of_folder(folder: Path) -> str | None:
    name = "_".join(words(folder.name))
    return name if name in KNOWN_REGIONS[1:] else None


def _words_of_each(parts: Iterable[str]) -> list[Words]:
    return [found for part in parts if (found := words(part))]


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
