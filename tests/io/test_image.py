import io
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from embryokit._pixels import as_uint8, full_scale
from embryokit.batch import run_batch
from embryokit.datasets import make_blastocysts
from embryokit.exceptions import UnusableImageError
from embryokit.features import IntensityFeatures
from embryokit.io import Upload, decode_image, find_samples, list_images, read_image

GREY = np.add.outer(np.arange(40) * 3, np.arange(60) * 2).astype(np.uint8)
NOISE = np.random.default_rng(0).integers(0, 255, (99, 99), np.uint8)


def encode(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P"])
@pytest.mark.parametrize("format", ["PNG", "BMP", "TIFF", "WEBP"])
def test_files_are_read_by_content(tmp_path, format, mode):
    path = tmp_path / "胚 é 1.JPG"
    path.write_bytes(encode(Image.fromarray(GREY).convert(mode), format, lossless=True))
    np.testing.assert_array_equal(read_image(path), GREY)


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
def test_colour_is_weighted_as_in_matlab(format):
    red = Image.new("RGB", (16, 16), (255, 0, 0))
    assert (decode_image(encode(red, format)) == 76).all()


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_depth_is_kept(format):
    deep = GREY.astype(np.uint16) * 16 + 3
    np.testing.assert_array_equal(decode_image(encode(Image.fromarray(deep), format)), deep)


@pytest.mark.parametrize("n_pages", [3, 4, 7])
def test_tiff_pages_are_a_stack(tmp_path, n_pages):
    stack = np.stack([GREY + page for page in range(n_pages)])
    tifffile.imwrite(tmp_path / "s.tif", stack, photometric="minisblack")
    np.testing.assert_array_equal(read_image(tmp_path / "s.tif"), stack)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied(format, orientation):
    image = Image.fromarray(GREY)
    image.getexif()[0x0112] = orientation
    data = encode(image, format, exif=image.getexif(), quality=100, lossless=True)
    np.testing.assert_allclose(decode_image(data), ImageOps.exif_transpose(image), atol=2)


def test_a_jpeg_may_lack_its_end_marker():
    data = encode(Image.fromarray(GREY), "JPEG")
    np.testing.assert_array_equal(decode_image(data[:-2]), decode_image(data))


def before(marker, extra):
    return lambda data: data.replace(marker, extra + marker, 1)


QUIRKS = {
    "zeros before the end": before(b"\xff\xd9", bytes(32)),
    "other fill before the end": before(b"\xff\xd9", b"\x55" * 4000),
    "a pair before the end": before(b"\xff\xd9", b"\xaa\x55" * 30),
    "text before the end": before(b"\xff\xd9", b"written by the camera's firmware"),
    "zeros in place of the end": lambda data: data.replace(b"\xff\xd9", bytes(500)),
    "zeros before a restart": before(b"\xff\xd1", bytes(3)),
    "junk between headers": before(b"\xff\xc0", b"junk"),
    "junk before the pixels": before(b"\xff\xda", bytes(9)),
    "a trailer": lambda data: data + b"camera's notes",
    "unknown version": lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\2", 1),
    "no range of coefficients": lambda data: data.replace(b"\0\x3f\0", bytes(3), 1),
}


@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}, {"progressive": True}])
@pytest.mark.parametrize("mode", ["L", "RGB"])
@pytest.mark.parametrize("quirk", QUIRKS)
def test_a_jpeg_with_a_quirk_is_read_unless_it_is_cut_short(quirk, mode, options):
    data = encode(Image.fromarray(NOISE).convert(mode), "JPEG", **options)
    np.testing.assert_array_equal(decode_image(QUIRKS[quirk](data)), decode_image(data))
    for kept in (0.5, 0.9):
        cut = data[: int(kept * len(data))]
        for ending in (b"", b"\xff\xd9", bytes(len(data)), bytes(len(data)) + b"\xff\xd9"):
            with pytest.raises(UnusableImageError, match="unreadable"):
                decode_image(QUIRKS[quirk](cut + ending))


def test_a_progressive_jpeg_that_ends_between_two_scans_is_refused():
    data = encode(Image.fromarray(NOISE).convert("RGB"), "JPEG", progressive=True)
    np.testing.assert_array_equal(decode_image(data[:-2]), decode_image(data))
    with pytest.raises(UnusableImageError, match="unreadable"):
        decode_image(data[: data.rfind(b"\xff\xc4")])


def test_a_jpeg_with_foreign_bytes_among_its_pixels_is_refused():
    data = encode(Image.fromarray(NOISE), "JPEG")
    with pytest.raises(UnusableImageError, match="unreadable"):
        decode_image(data[:2000] + data[1000:1600] + data[2000:])


def test_a_cmyk_jpeg_is_no_negative():
    data = encode(Image.fromarray(GREY).convert("CMYK"), "JPEG", quality=100)
    np.testing.assert_allclose(decode_image(data), GREY, atol=2)


@pytest.mark.parametrize("format", ["PNG", "WEBP"])
def test_the_frames_of_an_animation_are_no_planes(format):
    frames = [Image.fromarray(GREY), Image.fromarray(~GREY)]
    with pytest.raises(UnusableImageError, match="animations are not read"):
        decode_image(encode(frames[0], format, save_all=True, append_images=frames[1:]))


@pytest.mark.parametrize(
    ("format", "name", "data"),
    [
        ("ND2", "a.nd2", b"junk"),
        ("ND2", "a", b"\xda\xce\xbe\x0a" + bytes(99)),
        ("CZI", "a.CZI", b"ZISRAWFILE" + bytes(99)),
        ("LIF", "a.lif", b"p\0\0\0\0\0\0\0*" + bytes(99)),
        ("HEIC", "a.jpg", b"\0\0\0\x18ftypheic" + bytes(99)),
        ("GIF", "a.png", encode(Image.fromarray(GREY), "GIF")),
    ],
)
def test_a_format_that_is_not_read_is_named(tmp_path, format, name, data):
    (tmp_path / name).write_bytes(data)
    for files in (tmp_path, tmp_path / name, [Upload(name, data)]):
        [status] = run_batch(IntensityFeatures(), find_samples(files)["image"])["status"]
        assert status == f"unreadable: {format} files are not read; export the image as TIFF or PNG"


def test_listing_warns_of_a_format_that_is_not_read(tmp_path):
    (tmp_path / "a.nd2").touch()
    with pytest.warns(UserWarning, match="a.nd2: unreadable: ND2"):
        assert list_images(tmp_path) == []


@pytest.mark.parametrize(
    ("dtype", "scale", "hot", "white"),
    [
        (np.uint16, 16, 65535, 4095),
        (np.uint16, 16, 5000, 4095),
        (np.uint16, 4, 4095, 1023),
        (np.float32, 1 / 255, 1e4, 1),
        (np.int32, 256, 2**30, 65535),
    ],
)
def test_hot_pixels_do_not_decide_the_depth(dtype, scale, hot, white):
    clean = make_blastocysts(1, random_state=0)[0][0].image.astype(dtype) * dtype(scale)
    image = clean.copy()
    image[5:200:20, 7] = hot
    assert full_scale(image) == full_scale(np.stack([image] * 3)) == white
    np.testing.assert_allclose(as_uint8(image), as_uint8(clean), atol=20)
    np.testing.assert_array_equal(as_uint8(image)[image != hot], as_uint8(clean)[image != hot])


def test_a_jpeg_loads_no_other_decoder(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.jpg")
    script = (
        "import sys; from embryokit.io import find_samples, read_image;"
        "read_image(find_samples('.')['image'][0]);"
        "assert not {'av', 'tifffile', 'imagecodecs'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.parametrize("kept", [0, 0.1, 0.6, 0.9])
@pytest.mark.parametrize("format", ["JPEG", "PNG", "BMP", "TIFF", "WEBP"])
def test_a_file_cut_short_is_refused(format, kept):
    data = encode(Image.fromarray(NOISE), format)
    with pytest.raises(UnusableImageError, match="unreadable"):
        decode_image(data[: int(kept * len(data))])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kept", [0.3, 0.6, 0.9])
def test_a_stack_cut_short_is_refused(kept):
    page = Image.fromarray(GREY)
    data = encode(page, "TIFF", save_all=True, append_images=[page] * 6)
    with pytest.raises(UnusableImageError, match="unreadable"):
        decode_image(data[: int(kept * len(data))])


def test_a_huge_image_is_refused_by_its_header():
    data = bytearray(encode(Image.fromarray(GREY), "JPEG"))
    size_at = data.index(b"\xff\xc0") + 5
    data[size_at : size_at + 4] = (60_000).to_bytes(2) * 2
    with pytest.raises(UnusableImageError, match="more than 80,000,000 pixels"):
        decode_image(bytes(data))


def test_a_folder_lists_its_images_in_numeric_order(tmp_path):
    for name in ["e10.JPG", "e9.png", "Thumbs.db", ".DS_Store", "._e9.png", "labels.csv"]:
        (tmp_path / name).write_bytes(b"junk")
    (tmp_path / "patients.csv").write_text("BMI,age\n" + "23,35\n" * 9)  # begins as a BMP does
    (tmp_path / "e11.dat").write_bytes(encode(Image.fromarray(GREY), "PNG"))
    assert [path.name for path in list_images(tmp_path)] == ["e9.png", "e10.JPG", "e11.dat"]
