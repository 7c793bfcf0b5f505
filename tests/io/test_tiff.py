import io

import numpy as np
import pytest
import tifffile
from PIL import Image

from embryokit._pixels import as_uint8
from embryokit.base import as_specimens
from embryokit.exceptions import UnusableImageError
from embryokit.io import Upload, decode_image, find_samples, index_export, read_stack, to_stacks

GREY = np.add.outer(np.arange(48) * 3, np.arange(56) * 2).astype(np.uint8)
DEEP = GREY * np.uint16(257)
RGB, DEEP_RGB = np.dstack([GREY] * 3), np.dstack([DEEP] * 3)
HALF_CLEAR = np.where(GREY > 120, 255, 0).astype(np.uint8)
# Each plane of each time has one grey of its own.
TIMES = np.arange(12, dtype=np.uint8).reshape(4, 3, 1, 1) * np.ones((8, 9), np.uint8)
AS_GREY = {"photometric": "minisblack"}


def tiff(*pages, **options):
    """Each page is an array, or an array and its own options."""
    buffer = io.BytesIO()
    of_file = {k: options.pop(k) for k in ("imagej", "ome", "bigtiff", "byteorder") if k in options}
    with tifffile.TiffWriter(buffer, **of_file) as file:
        for page in pages:
            pixels, own = page if isinstance(page, tuple) else (page, {})
            file.write(pixels, **options, **own)
    return buffer.getvalue()


def by_pillow(mode, **options):
    buffer = io.BytesIO()
    Image.fromarray(GREY).convert(mode).save(buffer, "TIFF", **options)
    return buffer.getvalue()


def with_axes(pixels, axes, kind, **options):
    options |= {} if kind == "shaped" else {kind: True}
    return tiff(pixels, metadata={"axes": axes}, **(AS_GREY | options))


@pytest.mark.parametrize("options", [{}, {"byteorder": ">"}, {"tile": (16, 16), "bigtiff": True}])
@pytest.mark.parametrize("compression", [None, "lzw", "zlib", "lzma", "zstd", "packbits"])
@pytest.mark.parametrize("dtype", ["u1", "u2", "u4", "i2", "i4", "f4", "f8"])
def test_values_are_kept(dtype, compression, options):
    image = (DEEP // 2 if dtype != "u1" else GREY).astype(dtype)
    data = tiff(image, compression=compression, **options)
    np.testing.assert_array_equal(decode_image(data), image, strict=True)


PLANAR = {"photometric": "rgb", "planarconfig": "separate"}
WHITE_IS_ZERO = {"photometric": "miniswhite"}


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        ("<i2", 257, -(2**15)),
        (">i2", 257, -(2**15)),
        ("i2", 16, -(2**15)),
        ("i1", 1, -(2**7)),
        ("i4", 0x01010101, -(2**31)),
        ("u4", 0x01010101, 0),
        ("u4", 0x010101, 0),
    ],
)
def test_signed_and_32_bit_files_give_their_picture(dtype, scale, offset):
    dim = GREY // 2 + np.uint8(20)
    stored = (dim.astype(np.int64) * scale + offset).astype(dtype)
    np.testing.assert_array_equal(as_uint8(decode_image(tiff(stored))), dim)


def test_small_negatives_and_a_dead_pixel_shift_nothing():
    subtracted = GREY * np.int16(16) - np.int16(200)
    subtracted[3, 3] = -30_000
    np.testing.assert_array_equal(decode_image(tiff(subtracted)), subtracted)


REVERSED = np.tile(np.arange(255, -1, -1, dtype=np.uint16) * 257, (3, 1))
KINDS = {
    "planar": (tiff(np.stack([DEEP] * 3), **PLANAR), DEEP),
    "planar LZW": (tiff(np.stack([GREY] * 3), **PLANAR, compression="lzw"), GREY),
    "deep colour": (tiff(DEEP_RGB, compression="lzw", predictor=True), DEEP),
    "float colour": (tiff(RGB / np.float32(255), photometric="rgb"), GREY / np.float32(255)),
    "half floats": (tiff(GREY.astype(np.float16)), GREY.astype(np.float32)),
    "white is zero": (tiff(~GREY, **WHITE_IS_ZERO, compression="lzw"), GREY),
    "deep, white is zero": (tiff(~DEEP, **WHITE_IS_ZERO), DEEP),
    "12 bits, white is zero": (tiff(4095 - DEEP // 16, **WHITE_IS_ZERO), DEEP // 16),
    "floats, white is zero": (tiff(1 - GREY / 255, **WHITE_IS_ZERO), GREY / 255),
    "packed 12 bits": (tiff(DEEP // 16, bitspersample=12), DEEP // 16),
    "4 bits": (tiff(GREY >> 4, bitspersample=4), (GREY >> 4) * 17),
    "1 bit": (tiff(GREY > 120, **AS_GREY), HALF_CLEAR),
    "1 bit, white is zero": (tiff(GREY <= 120, **WHITE_IS_ZERO), HALF_CLEAR),
    "palette": (tiff(~GREY, colormap=REVERSED), GREY),
    "palette of 8 bits": (tiff(~GREY, colormap=REVERSED >> 8), GREY),
    "alpha": (tiff(np.dstack([RGB, HALF_CLEAR]), compression="lzw"), GREY),
    "grey and alpha": (by_pillow("LA"), GREY),
    "multiplied alpha": (
        tiff(np.dstack([DEEP_RGB // 257, GREY * np.uint16(0) + 255]), extrasamples=["assocalpha"]),
        DEEP,
    ),
    "CMYK": (by_pillow("CMYK"), GREY),
    "CIELAB": (tiff(np.dstack([GREY, 0 * GREY, 0 * GREY]), photometric="cielab"), GREY),
    "YCbCr": (by_pillow("YCbCr"), GREY),
    "thumbnail": (tiff(GREY, (GREY[::2, ::2], {"subfiletype": 1})), GREY),
    "thumbnail first": (tiff((RGB[::8, ::8], {"subfiletype": 1}), DEEP, metadata=None), DEEP),
    "thumbnail without a flag": (tiff(GREY, GREY[::8, ::8], metadata=None), GREY),
    "OME thumbnail": (tiff(GREY, GREY[::8, ::8], ome=True), GREY),
    "pyramid": (tiff((GREY, {"subifds": 1}), (GREY[::2, ::2], {"subfiletype": 1}), ome=True), GREY),
    "slice of a stack": (tiff(GREY, description="ImageJ=1.54\nslices=9\n", metadata=None), GREY),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_gives_the_picture(kind):
    data, expected = KINDS[kind]
    assert decode_image(data).dtype == expected.dtype
    np.testing.assert_allclose(decode_image(data), expected, atol=1e-6)


@pytest.mark.parametrize("image", [GREY, RGB])
def test_jpeg_compression(image):
    np.testing.assert_allclose(decode_image(tiff(image, compression="jpeg")), GREY, atol=3)


STACKS = {
    "page by page": tiff(*TIMES[0]),
    "no metadata": tiff(TIMES[0], metadata=None, compression="lzw", **AS_GREY),
    "thumbnails between": tiff(
        *(page for p in TIMES[0] for page in (p, (p[::2, ::2], {"subfiletype": 1}))), metadata=None
    ),
    "ImageJ": with_axes(TIMES[0], "ZYX", "imagej", byteorder=">"),
    "ImageJ, one header": with_axes(TIMES[0], "ZYX", "imagej", truncate=True),
    "ImageJ, colour": with_axes(np.stack([TIMES[0]] * 3, -1), "ZYXS", "imagej", photometric="rgb"),
    "OME": with_axes(TIMES[:1], "TZYX", "ome"),
    "OME, colour": with_axes(np.stack([TIMES[0]] * 3, -1), "ZYXS", "ome", photometric="rgb"),
}


@pytest.mark.parametrize("kind", STACKS)
def test_planes_are_one_stack(tmp_path, kind):
    (tmp_path / "e.tif").write_bytes(STACKS[kind])
    np.testing.assert_array_equal(decode_image(STACKS[kind]), TIMES[0], strict=True)
    [stack] = to_stacks(index_export(tmp_path))
    np.testing.assert_array_equal(read_stack(stack), TIMES[0], strict=True)
    assert find_samples(tmp_path)["image"].tolist() == [tmp_path / "e.tif"]


@pytest.mark.parametrize(
    "data",
    [
        with_axes(TIMES, "TZYX", "imagej"),
        with_axes(TIMES, "TZYX", "imagej", truncate=True),
        with_axes(TIMES, "TZYX", "imagej", compression="zlib"),
        with_axes(TIMES, "TZYX", "shaped"),
        with_axes(TIMES, "TZYX", "ome"),
        with_axes(TIMES.swapaxes(0, 1), "ZTYX", "ome"),
    ],
    ids=["ImageJ", "one header", "compressed", "tifffile", "OME", "OME by plane"],
)
def test_times_are_never_planes(tmp_path, data):
    (tmp_path / "e.tif").write_bytes(data)
    with pytest.raises(UnusableImageError, match="a time-lapse of 4 times"):
        read_stack(tmp_path / "e.tif")
    for stacks in (
        to_stacks(index_export(tmp_path)),
        find_samples(tmp_path)["image"],
        find_samples([Upload("e", data)])["image"],
    ):
        assert [(s.embryo, s.time, s.unit) for s in stacks] == [
            ("e", t, "run") for t in range(1, 5)
        ]
        np.testing.assert_array_equal([s.image for s in as_specimens(stacks)], TIMES)


@pytest.mark.parametrize("kind", ["imagej", "ome"])
def test_a_file_of_times_for_each_plane(tmp_path, kind):
    for z in range(3):
        (tmp_path / f"e_z{z}.tif").write_bytes(with_axes(TIMES[:, z], "TYX", kind))
    stacks = as_specimens(find_samples(tmp_path)["image"])
    np.testing.assert_array_equal([s.image for s in stacks], TIMES)
    frames = as_specimens(find_samples(tmp_path / "e_z1.tif")["image"])
    np.testing.assert_array_equal([s.image for s in frames], TIMES[:, 1])


def test_one_file_of_an_ome_set_is_read_without_the_others(tmp_path):
    runs = "".join(
        f'<TiffData FirstT="{t}" IFD="0" PlaneCount="3"><UUID FileName="{t}.tif">u{t}</UUID>'
        "</TiffData>"
        for t in range(2)
    )
    for t in range(2):
        xml = (
            f'<?xml version="1.0"?><OME xmlns="ome" UUID="u{t}"><Image><Pixels SizeZ="3" '
            f'SizeT="2" SizeC="1" DimensionOrder="XYZCT">{runs}</Pixels></Image></OME>'
        )
        data = tiff(TIMES[t], description=xml, metadata=None, **AS_GREY)
        (tmp_path / f"{t}.tif").write_bytes(data)
    np.testing.assert_array_equal(read_stack(tmp_path / "1.tif"), TIMES[1])


REFUSED = {
    "ImageJ channels": (with_axes(TIMES, "ZCYX", "imagej"), "3 channels that are not colours"),
    "OME channels": (with_axes(TIMES[0, :2], "CYX", "ome"), "2 channels"),
    "extra samples": (tiff(RGB, planarconfig="contig", **AS_GREY), "3 channels"),
    "positions": (tiff(GREY, GREY, ome=True), "2 separate images"),
    "two stacks": (tiff(TIMES[0], TIMES[1], **AS_GREY), "2 separate images"),
    "unnamed axes": (tiff(TIMES, **AS_GREY), "which axis is focus"),
    "two sizes": (tiff(GREY, GREY[1:]), "differ in size"),
    "complex": (tiff(GREY.astype(np.complex64)), "neither greys nor colours"),
    "unwritten tiles": (
        tiff((iter([GREY[:32, :32], None]), {"shape": (32, 64), "dtype": "u1"}), tile=(32, 32)),
        "damaged",
    ),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_what_is_not_one_grey_stack_says_so(kind):
    data, reason = REFUSED[kind]
    [sample] = find_samples([Upload("e.tif", data)])["image"]
    with pytest.raises(UnusableImageError, match=reason):
        read_stack([sample])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "lzw"},
        {"compression": "jpeg"},
        {"tile": (16, 16)},
        {"imagej": True},
        {"imagej": True, "truncate": True},
        {"ome": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("n_planes", [1, 5])
def test_a_file_cut_anywhere_is_whole_or_refused(options, n_planes):
    data = tiff(np.stack([GREY] * n_planes), metadata={"axes": "ZYX"}, **AS_GREY, **options)
    whole, n_refused = decode_image(data), 0
    for end in np.linspace(0, len(data) - 1, 40, dtype=int):
        try:
            np.testing.assert_array_equal(decode_image(data[:end]), whole, strict=True)
        except UnusableImageError:
            n_refused += 1
    assert n_refused > 20
