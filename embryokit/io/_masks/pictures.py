"""Masks that are stored as pictures."""

import io
import json
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import tifffile
from PIL import Image, ImageOps
from PIL.ExifTags import Base
from PIL.PngImagePlugin import PngInfo

from ..._output.writing import replacing
from ..._specimen import RegionMap
from ..._typing import PathLike
from .._formats import FORMATS
from .._limits import check_size
from .names import CodedMask, Legend, clean, code_values, colour_code, recode

_NAMES_KEY = "embryokit:regions"
_SEVERAL_PAGES = "it has several pages, and a mask has one"
# How far JPEG's ringing may take black and white, in grey levels.
_JPEG_NOISE = 48


def write_mask(path: PathLike, regions: RegionMap) -> None:
    """Write an index PNG that carries its regions' names, for :func:`read_mask` to find.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from embryokit import RegionMap
    >>> from embryokit.io import read_mask
    >>> with TemporaryDirectory() as folder:
    ...     write_mask(f"{folder}/x.png", RegionMap([[0, 1]], ["background", "icm"]))
    ...     read_mask(f"{folder}/x.png").names
    ('background', 'icm')
    """
    if Path(path).suffix.lower() != ".png":
        raise ValueError(f"A mask is written as PNG, so its name must end in .png; got {path}.")
    notes = PngInfo()
    notes.add_text(_NAMES_KEY, json.dumps(regions.names))
    values = regions.mask.astype(np.min_scalar_type(len(regions.names) - 1))
    with replacing(path) as file:
        Image.fromarray(values).save(file, "PNG", pnginfo=notes, compress_level=3)


def decode_picture(data: bytes, legend: Legend, source: str, names: Sequence[str]) -> CodedMask:
    """Read the values or colours of a picture, turned upright.

    The names that it carries, or else ``names``, are those of its values.
    """
    if data.startswith((b"II", b"MM")) and (coded := _from_grey_tiff(data, source)):
        return _named(coded, names, legend)
    with Image.open(io.BytesIO(data), formats=FORMATS) as stored:
        check_size(*stored.size)
        if getattr(stored, "is_animated", False):
            raise ValueError(_SEVERAL_PAGES)
        if stored.mode.startswith("RGB") and any(";16" in str(tile.args) for tile in stored.tile):
            raise ValueError("it has 16 bits for each colour. Save it as grey or as 8-bit colour")
        picture, is_lossy = ImageOps.exif_transpose(stored), stored.format == "JPEG"
    if is_lossy:
        return code_values(_black_or_white(picture), source)
    if _NAMES_KEY in picture.info:
        names = json.loads(picture.info[_NAMES_KEY])
    if picture.mode == "P":
        coded = _from_palette(picture, legend, source, len(names))
    elif len(picture.getbands()) == 1:
        coded = code_values(np.asarray(picture), source)
    else:
        coded = _from_colours(np.asarray(picture.convert("RGBA")), source)
    return _named(coded, names, legend)


def _named(coded: CodedMask, names: Sequence[str], legend: Legend) -> CodedMask:
    if not names or (legend.names_pixels and not legend.is_list):
        return coded
    if not set(coded.codes) <= set(range(len(names))):
        return coded  # It has been painted over since.
    return CodedMask(recode(coded.mask, coded.codes), tuple(map(clean, names)), coded.source)


def _from_grey_tiff(data: bytes, source: str) -> CodedMask | None:
    """Read the stored values, whatever LUT shows them. Return None for a TIFF with colours."""
    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        page = tiff.pages.first
        check_size(page.imagewidth, page.imagelength)
        if page.ndim > 2 or page.photometric == tifffile.PHOTOMETRIC.PALETTE:
            return None
        if any(not other.aspage().is_reduced for other in tiff.pages[1:]):
            raise ValueError(_SEVERAL_PAGES)
        values, orientation = page.asarray(), page.tags.valueof(Base.Orientation, 1)
    # Writers disagree on which bit marks the region in such a file, so the frame's edge decides.
    if values.dtype == bool and page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
        values ^= np.r_[values[0], values[-1], values[:, 0], values[:, -1]].mean() > 0.5
    coded = code_values(values, source)
    picture = Image.fromarray(coded.mask)
    picture.getexif()[Base.Orientation] = orientation
    return coded._replace(mask=np.array(ImageOps.exif_transpose(picture)))


def _from_palette(picture: Image.Image, legend: Legend, source: str, n_names: int) -> CodedMask:
    """Take the indices as the codes, unless it is the colours that carry the meaning."""
    coded = code_values(np.asarray(picture), source)
    palette = np.zeros((256, 3), int)
    entries = np.reshape(picture.getpalette() or [], (-1, 3))
    palette[: len(entries)] = entries
    colours = tuple(colour_code(palette[index]) for index in coded.codes)
    if legend.names_pixels and not legend.is_list:
        no_indices = legend.given.keys() - set(range(len(entries)))
        by_colour = (
            any(isinstance(code, tuple) for code in no_indices)
            or not no_indices.isdisjoint(map(colour_code, entries))
            or (set(colours) <= legend.table.keys() and not set(coded.codes) <= legend.table.keys())
        )
    else:
        is_black_and_white = {colour_code(rgb) for rgb in palette[:2]} == {0, 255}
        by_colour = is_black_and_white and not palette[2:].any() and set(coded.codes) <= {0, 1}
        # An editor that gives a grey mask a palette keeps the greys, in any order.
        by_colour |= len(set(colours)) == len(colours) and set(colours) <= set(range(n_names))
    return coded._replace(codes=colours) if by_colour else coded


def _from_colours(rgba: np.ndarray, source: str) -> CodedMask:
    alpha = rgba[..., 3]
    packed = np.where(alpha > 0, rgba[..., :3] @ np.array([1 << 16, 1 << 8, 1], np.int32), 0)
    if not packed.any() and alpha.any() and not alpha.all():  # Black paint on a clear layer.
        return code_values(alpha > 0, source)
    coded = code_values(packed, source)
    colours = np.array(coded.codes)[:, None] >> [16, 8, 0] & 255
    return coded._replace(codes=tuple(map(colour_code, colours.tolist())))


def _black_or_white(picture: Image.Image) -> np.ndarray:
    rgb = np.asarray(picture.convert("RGB"))
    darkest, brightest = rgb.min(axis=-1), rgb.max(axis=-1)
    is_between = (brightest > _JPEG_NOISE) & (darkest < 255 - _JPEG_NOISE)
    has_other_shade = cv2.erode(is_between.view(np.uint8), np.ones((3, 3), np.uint8)).any()
    if has_other_shade or 0 < brightest.max() <= _JPEG_NOISE:
        raise ValueError("JPEG blurs the codes of a mask that is not black and white. Use PNG")
    return darkest > 127
