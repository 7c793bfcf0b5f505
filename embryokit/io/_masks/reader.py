"""One mask, from whichever files hold it."""

import json
import os
import struct
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, UnidentifiedImageError

from ..._specimen import RegionMap
from ..._typing import PathLike
from .._files import IMAGE_SUFFIXES, as_paths
from .._image import read_image
from .._limits import MAX_MASK_BYTES, MAX_PIXELS, TooLargeError, check_size, read_at_most
from .coco import coco_images, coco_shapes, is_coco
from .geojson import geojson_shapes, is_geojson
from .imagej import ROI_START, ZIP_START, imagej_shapes
from .labelme import labelme_shapes, labelme_size, stated_image
from .names import WHITES, CodedMask, Legend, Names, clean, code_values, recode
from .pairing import MaskFile, labels_of_set, pair_masks, region_in_name
from .pictures import decode_picture
from .segmented import are_forms_of_one_mask, names_beside, picture_of, read_corrected
from .shapes import Shape, Size, flatten


def read_mask(
    path: PathLike | Sequence[PathLike] | Mapping[str, PathLike],
    names: Names = None,
    *,
    image: PathLike | np.ndarray | None = None,
) -> RegionMap:
    """Read the true regions of one image.

    Parameters
    ----------
    path : path, list of paths, or mapping from region to path
        An index, palette, grey, colour or binary picture; a LabelMe or COCO file; an ImageJ
        ``.roi`` or ``.zip``; QuPath's GeoJSON; or one binary picture for each region. The order
        in which shapes were drawn does not matter: a region within another is kept.
    names : list of str, or mapping to str, optional
        A list names the values 1, 2 and so on, and is the coding of the result. A mapping gives
        the region of each value (``128``), colour (``"#ff0000"``, ``(255, 0, 0)``) or label
        (``"ZP"``), and is needed for grey and colour codes. By default labels name themselves
        (``TE_1`` and ``te_2`` are ``te``), indices are ``region_1`` and so on, and a binary
        picture is the region that its file is named after, or else ``"embryo"``.
    image : path or ndarray, optional
        The image that the mask belongs to. It is checked for size, picks the entry of a COCO
        file and gives ImageJ and QuPath outlines their frame. By default outlines use the image
        beside them.

    Raises
    ------
    ValueError
        Naming the file, if it is unreadable, has a code without a region, or is of another size
        than its image.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import numpy as np
    >>> from embryokit.io import write_image
    >>> with TemporaryDirectory() as folder:
    ...     write_image(f"{folder}/x.png", np.array([[0, 128, 255]], np.uint8))
    ...     regions = read_mask(f"{folder}/x.png", {128: "te", 255: "icm"})
    >>> regions.names, regions.mask
    (('background', 'te', 'icm'), array([[0, 1, 2]], dtype=uint8))
    """
    legend = Legend(names)
    if isinstance(path, Mapping):
        files = [MaskFile(Path(file), clean(label)) for label, file in path.items()]
    elif len(paths := as_paths(path)) == 1:
        files = [MaskFile(paths[0], region_in_name(paths[0]))]
    else:
        files = list(map(MaskFile, paths, labels_of_set(paths, legend)))
    if not files:
        raise ValueError("No mask file was given.")
    size = None
    if isinstance(image, np.ndarray):
        size = image.shape[:2] if image.shape[-1] in (3, 4) and image.ndim == 3 else _size(image)
    elif image is not None:
        with naming(image):
            size = _size(read_image(image))
    name = Path(image) if isinstance(image, str | os.PathLike) else None
    return legend.name([read_coded(files, legend, size, name)])[0]


def name_masks(masks: Sequence[PathLike | np.ndarray], names: Names) -> list[RegionMap]:
    """Give arrays and mask files one coding. ``names`` is only for those that need it.

    Masks that name their own regions keep these, and binary ones stay outlines.
    """
    plain = Legend()
    coded = [
        read_coded([MaskFile(Path(mask), region_in_name(Path(mask)))], plain)
        if isinstance(mask, str | os.PathLike)
        else code_values(np.asarray(mask), f"Mask {i}")
        for i, mask in enumerate(masks)
    ]
    legend, codes = Legend(names), {code for mask in coded for code in mask.codes} - {0}
    is_outline = len(codes) == 1 and codes <= set(WHITES) and len(legend.regions) > 2
    needs_none = is_outline or (codes and all(isinstance(code, str) for code in codes))
    return (plain if legend.is_list and needs_none else legend).name(coded)


def read_regions(
    files: Sequence[MaskFile], legend: Legend, size: Size | None, image: Path | None = None
) -> RegionMap:
    """Read one image's regions. Of several forms of one mask, the corrected one counts."""
    if are_forms_of_one_mask(files):
        return read_corrected(files, lambda file: read_regions([file], legend, size, image))
    return legend.name([read_coded(files, legend, size, image)])[0]


def read_coded(
    files: Sequence[MaskFile], legend: Legend, size: Size | None = None, image: Path | None = None
) -> CodedMask:
    """Join the files of one image. ``size`` is the image's, and ``image`` its path."""
    if are_forms_of_one_mask(files):
        regions = read_regions(files, legend, size, image)
        return CodedMask(regions.mask, tuple(map(clean, regions.names)), str(files[0]))
    parts: list[CodedMask] = []
    for file in files:
        with naming(file):
            parts.append(_read_file(file, legend, size, image, len(files) > 1))
        size = _size(parts[0].mask)
    if len(parts) == 1:
        return parts[0]
    source = ", ".join(map(str, files))
    labels = [str(code) for part in parts for code in part.codes if code != "background"]
    is_labelled = all(isinstance(code, str) for part in parts for code in part.codes)
    if not is_labelled or len(set(labels)) < len(labels):
        raise ValueError(
            f"{source}: these are masks of one image, but not one for each region. Keep one of "
            "them, or make each a binary picture that is named after its region."
        )
    shapes = [
        Shape.of(legend.without_known_number(str(label)), part.mask == value)
        for part in parts
        for value, label in enumerate(part.codes)
        if label != "background"
    ]
    return flatten(shapes, _size(parts[0].mask), source)


@contextmanager
def naming(file: object) -> Iterator[None]:
    """Report whatever is wrong with a file as a ValueError that names it."""
    try:
        yield
    except UnidentifiedImageError as error:
        raise ValueError(f"{file}: not a picture, nor a LabelMe, COCO or ImageJ file.") from error
    except Image.DecompressionBombError as error:
        raise ValueError(f"{file}: {TooLargeError(MAX_PIXELS, 'pixels')}.") from error
    except (OSError, ValueError) as error:
        raise ValueError(f"{file}: {getattr(error, 'strerror', None) or error}.") from error
    except (
        AttributeError,
        LookupError,
        RuntimeError,
        SyntaxError,
        TypeError,
        struct.error,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise ValueError(f"{file}: damaged or incomplete ({error!r}).") from error


def _read_file(
    file: MaskFile,
    legend: Legend,
    size: Size | None,
    image: Path | None,
    is_one_of_several: bool = False,
) -> CodedMask:
    if file.coco:
        return flatten(coco_shapes(file.coco, legend), _checked(file.coco.size, size), str(file))
    data = read_at_most(file.path, MAX_MASK_BYTES)
    if data.startswith((ROI_START, ZIP_START)):
        size = size or _frame_of(file.path, "ImageJ")
        shapes = imagej_shapes(data, size, legend, file.label or "embryo", file.path.stem)
        return flatten(shapes, size, str(file))
    if file.path.suffix.lower() in (".json", ".geojson") or data.startswith(b"{"):
        return _read_json(json.loads(data), file, legend, size, image)
    coded = decode_picture(data, legend, str(file), () if file.label else names_beside(file.path))
    _checked(_size(coded.mask), size)
    if not file.label or not _is_one_region(coded, file.label, legend, is_one_of_several):
        return coded
    label = file.label if is_one_of_several else legend.without_known_number(file.label)
    inside = recode(coded.mask, [code != 0 for code in coded.codes])
    return CodedMask(inside, ("background", label), coded.source)


def _is_one_region(coded: CodedMask, label: str, legend: Legend, is_one_of_several: bool) -> bool:
    """Check whether a picture is binary, and so shows the region that its file is named after."""
    marked = set(coded.codes) - {0}
    if len(marked) > 1 or "background" in marked:
        return False
    if is_one_of_several:
        return True
    if not legend.is_list and marked & legend.given.keys():
        return False
    # Zeros and ones may be an index mask that lacks its other regions.
    return bool(marked & set(WHITES)) or (marked <= {1} and legend.knows(label))


def _read_json(
    record: Any, file: MaskFile, legend: Legend, size: Size | None, image: Path | None
) -> CodedMask:
    if is_coco(record):
        entries = [MaskFile(file.path, coco=entry) for entry in coco_images(record)]
        if image:
            entries = pair_masks([image], entries, file.path.parent, legend).get(image, [])
        if len(entries) != 1:
            raise ValueError(
                f"it holds {len(entries)} images named {image.name}"
                if image
                else f"it holds {len(entries)} images. Pass image=, or use read_annotated"
            )
        return _read_file(entries[0], legend, size, image)
    if is_geojson(record):
        size = size or _frame_of(file.path, "QuPath")
        shapes = geojson_shapes(record, size, legend, file.label or "embryo")
        return flatten(shapes, size, str(file))
    if "shapes" not in record:
        raise ValueError("neither a LabelMe nor a COCO file, nor GeoJSON")
    size = size or _size_of_image(file.path, stated_image(record), not record.get("imageWidth"))
    size = _checked(labelme_size(record, size), size)
    return flatten(labelme_shapes(record, size, legend), size, str(file))


def _frame_of(outlines: Path, tool: str) -> Size:
    picture = picture_of(outlines)
    size = _size(read_image(picture)) if picture else _size_of_image(outlines, "", take_any=True)
    if size is None:
        raise ValueError(f"{tool} outlines do not hold their image's size. Pass image=")
    return size


def _size_of_image(mask: Path, stated: str, take_any: bool) -> Size | None:
    """Return the size of the image beside a mask: by its name, as stated, or the only one."""
    suffixes = (Path(stated).suffix, *map(str.upper, IMAGE_SUFFIXES), *IMAGE_SUFFIXES)
    # Tried first, since to list the folder for each of its many masks would take long.
    found = list(filter(Path.is_file, map(mask.with_suffix, filter(None, suffixes))))
    if not found:
        names = [name for name in sorted(os.listdir(mask.parent)) if not name.startswith(".")]
        images = [mask.parent / name for name in names if name.lower().endswith(IMAGE_SUFFIXES)]
        found = [*pair_masks(images, [MaskFile(mask, stated_image=stated)], mask.parent, Legend())]
        if not found and take_any and len(images) == 1:
            found = images
    return _size(read_image(found[0])) if found else None


def _checked(size: Size, expected: Size | None) -> Size:
    check_size(*size)
    if expected and size != tuple(expected):
        hint = ". It may ignore the image's EXIF rotation" if size[::-1] == expected else ""
        raise ValueError(
            f"the mask is {size[1]}×{size[0]} pixels, but its image or the other masks "
            f"{expected[1]}×{expected[0]}{hint}"
        )
    return size


def _size(array: np.ndarray) -> Size:
    return array.shape[-2], array.shape[-1]
