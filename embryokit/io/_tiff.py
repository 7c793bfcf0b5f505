"""TIFF files: which page shows what time and plane, and what its values mean."""

import math
from collections.abc import Sequence
from itertools import product
from typing import BinaryIO
from xml.etree import ElementTree

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from .._pixels import full_scale, shift_signed, to_grey
from ._formats import unreadable
from ._limits import MAX_FRAMES, MAX_PLANES, check_limit, check_size

_MISSING = "pages or pixels are missing"
_CHANNELS = "it holds {} channels that are not colours; export the bright-field channel alone"
_SEPARATE = "it holds {} separate images or positions; export each as a file of its own"
_SAMPLES_OF_COLOUR = {
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.PALETTE: 1,
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.CIELAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
}
# A page with no flag is still a thumbnail if the picture's sides are this many times as long.
_THUMBNAIL_RATIO = 4

# For each page, its index along each of tifffile's axes, such as {"T": 3, "Z": 0}.
_Indices = dict[int, dict[str, int]]


def open_tiff(stream: BinaryIO) -> TiffFile:
    stream.seek(0)
    # For these kinds, tifffile would open any other file that the metadata names.
    return TiffFile(stream, is_ome=False, is_mmstack=False, is_ndtiff=False)


def list_pages(tiff: TiffFile) -> list[tuple[int, int | None, int]]:
    """Return the number, time and plane of each picture. The time is None if there is only one."""
    check_limit(len(tiff.pages), MAX_FRAMES, "pages")
    # tifffile only logs a chain of pages that breaks off.
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if any(tiff.filehandle.read(tiff.tiff.offsetsize)):
        raise ValueError(_MISSING)
    first = tiff.pages.first
    if len(tiff.pages) == 1 and not first.is_reduced and not _may_hold_more(tiff, first):
        return [(0, None, 0)]
    indices = (first.is_ome and _ome_indices(tiff)) or _series_indices(tiff)
    axes = {axis for index in indices.values() for axis in index}
    sizes = {axis: len({index[axis] for index in indices.values()}) for axis in axes}
    sizes = {axis: size for axis, size in sizes.items() if size > 1}
    n_times = sizes.pop("T", 1)
    if "C" in sizes or "S" in sizes:
        raise unreadable(_CHANNELS.format(sizes.get("C") or sizes["S"]))
    # I and Q stand for pages of which the file says nothing.
    if others := [axis for axis in sizes if axis not in "ZIQ"]:
        raise unreadable(_SEPARATE.format(sizes[others[0]]))
    if len(sizes) > 1:
        raise unreadable("it does not state which axis is focus; save it as an ImageJ hyperstack")
    depth = next(iter(sizes), "")
    check_limit(sizes.get(depth, 1), MAX_PLANES, "planes")
    places = {n: (at["T"] if n_times > 1 else None, at.get(depth, 0)) for n, at in indices.items()}
    return [(number, *places[number]) for number in sorted(places, key=places.__getitem__)]


def read_pages(tiff: TiffFile, numbers: Sequence[int], n_planes: int) -> tuple[np.ndarray, int]:
    """Return grey planes, and their orientation. The whole stack has ``n_planes``."""
    # ImageJ and MetaMorph may describe one page, and put the others' pixels behind its own.
    is_packed = not tiff.pages.is_multipage
    pages = [tiff.pages[0 if is_packed else number].aspage() for number in numbers]
    for page in pages:
        _check_page(page, n_planes)
    if len({(page.shape, page.dtype) for page in pages}) > 1:
        raise unreadable("its pages differ in size or depth")
    data = b""
    if _is_plain_lzw(pages[0]) and (is_packed or 2 * len(pages) >= len(tiff.pages)):
        tiff.filehandle.seek(0)
        data = tiff.filehandle.read()
    planes = [
        _to_grey(_decode(tiff, page, number if is_packed else 0, data), page)
        for page, number in zip(pages, numbers, strict=True)
    ]
    stack, first = shift_signed(np.concatenate(planes)), pages[0]
    if _photometric(first) == PHOTOMETRIC.MINISWHITE:
        white = stack.dtype.type(full_scale(stack)) if stack.dtype.kind != "i" else None
        stack = ~stack if white is None else white - np.minimum(stack, white)
    return stack, first.tags.valueof("Orientation", 1)


def _ome_indices(tiff: TiffFile) -> _Indices:
    """Read the axes from OME-XML, which may also describe the other files of a set."""
    root = ElementTree.fromstring(tiff.pages.first.description)
    is_set = len({uuid.text for uuid in root.iterfind(".//{*}TiffData/{*}UUID")}) > 1
    indices = {}
    for image, pixels in enumerate(root.iterfind("{*}Image/{*}Pixels")):
        axes = pixels.attrib["DimensionOrder"][:1:-1]
        sizes = {axis: int(pixels.attrib[f"Size{axis}"]) for axis in axes}
        sizes["C"] = max(1, sizes["C"] // tiff.pages.first.samplesperpixel)
        shape = list(sizes.values())
        for run in pixels.iterfind("{*}TiffData"):
            if is_set and run.findtext("{*}UUID") != root.get("UUID"):
                continue
            start = np.ravel_multi_index([int(run.get(f"First{axis}", 0)) for axis in axes], shape)
            count = int(run.get("PlaneCount", 1 if "IFD" in run.attrib else math.prod(shape)))
            page = int(run.get("IFD", 0))
            if page + count > len(tiff.pages):
                raise ValueError(_MISSING)
            for i in range(count):
                index = map(int, np.unravel_index(start + i, shape))
                indices[page + i] = dict(zip(axes, index, strict=True), R=image)
    kept = _without_thumbnails([tiff.pages[number].aspage() for number in indices])
    return {page.index: indices[page.index] for page in kept}


def _series_indices(tiff: TiffFile) -> _Indices:
    """Take the axes that tifffile finds, as in ImageJ's files. Without any, pages are planes."""
    kept = {page.index for page in _without_thumbnails([s.keyframe for s in tiff.series])}
    found = [series for series in tiff.series if series.keyframe.index in kept]
    if not found:
        raise unreadable("it holds only a thumbnail that can be read")
    series = found[0]
    if tiff.is_imagej and series.kind == "generic":  # the description calls for more
        raise ValueError(_MISSING)
    if series.kind in ("generic", "uniform") or all(s.size == s.keyframe.size for s in found):
        pages = _without_thumbnails([page.aspage() for page in tiff.pages])
        return {page.index: {"I": i} for i, page in enumerate(pages)}
    if len(found) > 1:
        raise unreadable(_SEPARATE.format(len(found)))
    n_pages = series.size // series.keyframe.size
    check_limit(n_pages, MAX_FRAMES, "pages")
    numbers = range(n_pages) if series.is_truncated else [page.index for page in series if page]
    if len(numbers) != n_pages:
        raise ValueError(_MISSING)
    n_axes = next(n for n in range(series.ndim) if math.prod(series.shape[:n]) == n_pages)
    # Two axes that have no name must stay two.
    axes = series.axes[:n_axes].replace("Q", "I", 1)
    indices = product(*map(range, series.shape[:n_axes]))
    return {n: dict(zip(axes, at, strict=True)) for n, at in zip(numbers, indices, strict=True)}


def _without_thumbnails(pages: list[TiffPage]) -> list[TiffPage]:
    pages = [page for page in pages if not (page.is_reduced or page.is_mask)]
    widest = max((page.imagewidth for page in pages), default=0)
    return [page for page in pages if page.imagewidth * _THUMBNAIL_RATIO > widest]


def _photometric(page: TiffPage) -> PHOTOMETRIC:
    unstated = PHOTOMETRIC.RGB if page.samplesperpixel >= 3 else PHOTOMETRIC.MINISBLACK
    return page.tags.valueof("PhotometricInterpretation", unstated)


def _check_page(page: TiffPage, n_planes: int) -> None:
    if not page.size:
        raise ValueError(_MISSING)
    check_size(page.imagelength, page.imagewidth, n_planes * page.imagedepth)
    check_size(page.tilelength, page.tilewidth, page.tiledepth)
    n_colours = _SAMPLES_OF_COLOUR.get(_photometric(page))
    if n_colours is None or page.dtype is None or page.dtype.kind == "c":
        raise unreadable("its pixels are neither greys nor colours; export it as grey or RGB")
    is_alpha = n_colours > 1 or EXTRASAMPLE.UNSPECIFIED not in page.extrasamples
    if page.samplesperpixel > n_colours + is_alpha:
        raise unreadable(_CHANNELS.format(page.samplesperpixel))


def _may_hold_more(tiff: TiffFile, page: TiffPage) -> bool:
    """Return whether other planes may follow the pixels of a file's only page."""
    start = page.dataoffsets[0]
    has_tail = page.offset < start and start + page.nbytes < tiff.filehandle.size
    return _has_data(tiff, page, 1) or (page.is_imagej and page.is_final and has_tail)


def _has_data(tiff: TiffFile, page: TiffPage, offset: int) -> bool:
    """Return whether the file has room for the plain pixels ``offset`` pages behind this one's."""
    end = page.dataoffsets[0] + (offset + 1) * page.nbytes
    return page.is_final and end <= tiff.filehandle.size


def _is_plain_lzw(page: TiffPage) -> bool:
    """Return whether to use libtiff, which decodes LZW twice as fast but needs the whole file."""
    is_plain = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
    is_plain &= page.bitspersample in (8, 16) and page.shaped[:2] == (1, 1)
    return is_plain and page.compression == COMPRESSION.LZW


def _decode(tiff: TiffFile, page: TiffPage, offset: int, data: bytes) -> np.ndarray:
    """Return a page's values, with the axes (depth, H, W, samples). ``data`` may be empty."""
    file = tiff.filehandle
    segments = list(zip(page.dataoffsets, page.databytecounts, strict=True))
    if _has_data(tiff, page, offset):
        start = page.dataoffsets[0] + offset * page.nbytes
        dtype = np.dtype(page.dtype).newbyteorder(tiff.byteorder)
        values = file.read_array(dtype, page.size, start)
    elif (  # tifffile would fill in what is missing
        offset
        or len(segments) < math.prod(page.chunked)
        or not all(start and size and start + size <= file.size for start, size in segments)
    ):
        raise ValueError(_MISSING)
    elif data and _is_plain_lzw(page):
        values = imagecodecs.tiff_decode(data, index=page.index)
    else:
        values = page.asarray(maxworkers=1)
    return np.moveaxis(values.reshape(page.shaped), 0, -1).reshape(*page.shaped[1:4], -1)


def _to_grey(values: np.ndarray, page: TiffPage) -> np.ndarray:
    photometric, bits = _photometric(page), page.bitspersample
    if photometric == PHOTOMETRIC.PALETTE:
        colours = np.asarray(page.colormap).T
        if bits <= 8:  # a map has 16 bits by the standard, but some writers fill only 8
            colours = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
        return to_grey(colours[None])[0][values[..., 0].astype(np.intp)]
    if bits in (1, 2, 4):
        values = values * np.uint8(255 // (2**bits - 1))
    elif values.dtype == np.float16:
        values = values.astype(np.float32)
    white = np.iinfo(values.dtype).max if values.dtype.kind in "ui" else 1
    is_jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)  # which decodes to RGB
    if photometric == PHOTOMETRIC.SEPARATED:
        light = (white - values[..., :3]) * (1 - values[..., 3:4] / white)
        grey = to_grey(light.round(6).astype(values.dtype))
    elif photometric == PHOTOMETRIC.RGB or (photometric == PHOTOMETRIC.YCBCR and is_jpeg):
        grey = to_grey(values[..., :3])
    else:  # grey, or a lightness before two colour differences
        grey = values[..., 0]
    if EXTRASAMPLE.ASSOCALPHA in page.extrasamples:  # the colours were multiplied by it
        alpha = values[..., -1] / white
        grey = np.minimum(grey / np.where(alpha > 0, alpha, 1), white).astype(grey.dtype)
    return grey
