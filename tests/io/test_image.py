import io

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from embryokit.exceptions import UnusableImageError
from embryokit.io import decode_image, list_images, read_image

GREY = np.add.outer(np.arange(40) * 3, np.arange(60) * 2).astype(np.uint8)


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


@pytest.mark.parametrize("kept", [0, 0.1, 0.6, 0.9])
@pytest.mark.parametrize("format", ["JPEG", "PNG", "BMP", "TIFF", "WEBP"])
def test_a_file_cut_short_is_refused(format, kept):
    noise = np.random.default_rng(0).integers(0, 255, (99, 99), np.uint8)
    data = encode(Image.fromarray(noise), format)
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
