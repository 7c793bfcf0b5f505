import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st

from embryokit.exceptions import UnusableImageError
from embryokit.io import read_stack, write_image


def write_planes(folder, names):
    """The i-th name gets the grey level i."""
    for level, name in enumerate(names):
        write_image(folder / name, np.full((8, 9), level, np.uint8))
    return [folder / name for name in names]


def test_a_list_is_read_in_the_order_given(tmp_path):
    files = write_planes(tmp_path, ["a.png", "b.png", "c.png"])
    assert read_stack(files[::-1])[:, 0, 0].tolist() == [2, 1, 0]


@pytest.mark.parametrize("n_pages", [1, 3, 4, 7])
def test_the_pages_of_a_tiff_are_planes_of_full_depth(tmp_path, n_pages):
    stack = np.random.default_rng(0).integers(0, 4096, (n_pages, 8, 9), np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", stack, photometric="minisblack")
    np.testing.assert_array_equal(read_stack(tmp_path / "a.tif"), stack, strict=True)


@pytest.mark.parametrize(
    "names",
    [
        ["-45.png", "-15.png", "0.png"],
        ["e_-45_3AA.png", "e_-30_3AA.png", "e_-15_3AA.png"],
        ["F-15.png", "F0.png", "F+15.png"],
        ["img-1.png", "img-2.png", "img-10.png"],
        ["img--15.png", "img-5.png", "img-25.png"],
        ["e12_z9.png", "e12_z10.PNG", "e12_z11.bmp"],
        ["z1.25.png", "z1.5.png", "z1.75.png"],
        ["F-15/001.png", "F0/001.png", "F15/001.png"],
    ],
)
def test_a_folder_is_sorted_as_numbers(tmp_path, names):
    write_planes(tmp_path, names)
    (tmp_path / "Thumbs.db").write_bytes(b"junk")
    assert read_stack(tmp_path)[:, 0, 0].tolist() == [0, 1, 2]


@given(st.integers(-99, 99), st.integers(1, 30), st.integers(2, 6), st.sampled_from(["", "e7_"]))
def test_any_even_planes_are_sorted(tmp_path_factory, first, step, count, prefix):
    folder = tmp_path_factory.mktemp("planes")
    write_planes(folder, [f"{prefix}{first + i * step}_4AB.png" for i in range(count)])
    assert read_stack(folder)[:, 0, 0].tolist() == list(range(count))


@pytest.mark.parametrize(
    ("names", "reason"),
    [
        ([f"z{z}.png" for z in (-45, -15, 0, 15, 30, 45)], "no plane -30"),
        (["z1.png", "z01.png", "z2.png"], "are both plane"),
        (["a_1.png", "a_2.png", "b_1.png", "b_2.png"], "differ in more than"),
        ([], "no image"),
    ],
)
def test_a_folder_that_is_not_one_whole_stack_is_refused(tmp_path, names, reason):
    write_planes(tmp_path, names)
    with pytest.raises(UnusableImageError, match=reason):
        read_stack(tmp_path)


@pytest.mark.parametrize("odd", [np.zeros((9, 9), np.uint8), np.zeros((8, 9), np.uint16)])
def test_planes_must_agree_in_size_and_depth(tmp_path, odd):
    files = write_planes(tmp_path, ["1.png", "2.png"])
    write_image(files[1], odd)
    with pytest.raises(UnusableImageError, match="size or depth"):
        read_stack(files)


@pytest.mark.parametrize(
    "names", [["a.png", "b.png", "c.png"], ["F0/e.png", "F15/e.png", "F30/e.png"]]
)
def test_an_unreadable_plane_is_named(tmp_path, names):
    paths = write_planes(tmp_path, names)
    paths[1].write_bytes(b"junk")
    with pytest.raises(UnusableImageError, match=rf"^unreadable: .* \(the plane {names[1]}\)$"):
        read_stack(paths)
    with pytest.raises(UnusableImageError, match=r"WebP image$"):
        read_stack(paths[1:2])
