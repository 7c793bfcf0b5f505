"""Files past each limit are refused within a sliver of the memory that they would need."""

import json
import sqlite3
import struct
import subprocess
import sys
import zipfile
import zlib
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np
import openpyxl
import pytest
import tifffile

from embryokit.io import _limits, read_image, write_image

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")

SMALL = np.zeros((16, 16), np.uint8)
PIXELS, PLANES = "80,000,000 pixels", "500 planes"
IN_ALL = "400,000,000 pixels in all planes"
CASES = {
    "read_image('wide.jpg')": PIXELS,
    "read_image('wide.png')": PIXELS,
    "read_image('vast.png')": PIXELS,
    "read_image('wide.bmp')": PIXELS,
    "read_image(list_images('unnamed')[0])": PIXELS,
    "read_image('second-page.tif')": PIXELS,
    "read_image('pages.tif')": PLANES,
    "read_image('deep.tif')": IN_ALL,
    "read_image('long.png')": "1,000,000,000 bytes",
    "read_stack(['small.png'] * 501)": PLANES,
    "read_stack(['plane.png'] * 7)": IN_ALL,
    "read_stack(next(iter(Export('pages.tif'))))": PLANES,
    "read_stack(next(iter(Export('wide.avi'))))": PIXELS,
    "read_stack(list(Export('slide.pdb'))[0])": PIXELS,
    "read_stack(list(Export('slide.pdb'))[1])": "100,000,000 bytes",
    "read_mask('wide.png')": PIXELS,
    "read_mask('vast.png')": PIXELS,
    "read_mask('wide.json')": PIXELS,
    "read_mask('long.png')": "250,000,000 bytes",
    "read_mask('packed.zip', image='small.png')": "250,000,000 bytes unpacked",
    "read_annotated('small.png', 'long.json')": "250,000,000 bytes",
    "read_labels('long.png')": "200,000,000 bytes",
    "read_labels('packed.zip')": "200,000,000 bytes unpacked",
    "read_labels('wide.csv')": "20,000,000 cells",
    "read_labels('far.xlsx')": "20,000,000 cells",
}
# It is within the limits, and so shows that the cap would stop any decoding.
CONTROL = "read_image('plane.png')"
CAPPED = """
import av, imagecodecs, json, resource, sys, tifffile
from embryokit.io import *
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 60_000_000,) * 2)
answers = {}
for call in sys.argv[1:]:
    try:
        answers[call] = f"read: {type(eval(call))}"
    except (ValueError, MemoryError) as error:
        answers[call] = str(error)
print(json.dumps(answers))
"""


def black_png(side):
    """A sound file, made without holding its pixels."""
    packer = zlib.compressobj(1)
    rows = b"".join(packer.compress(bytes(1 + side // 8)) for _ in range(side)) + packer.flush()
    header = struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + rows, b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )


def patched(data, mark, offset, new):
    at = data.index(mark) + offset
    return data[:at] + new + data[at + len(new) :]


def write_tiff(path, sides):
    tile = zlib.compress(bytes(1000 * 1008))
    with tifffile.TiffWriter(path) as file:
        for side in sides:
            tiles = iter([tile] * (side // 1000))
            shape = {"shape": (side, side), "dtype": np.uint8, "rowsperstrip": 1000}
            file.write(tiles, **shape, compression="zlib", metadata=None)


def write_images(folder):
    write_image(folder / "small.png", SMALL)
    for name, side in {"plane": 8_000, "wide": 9_200, "vast": 20_000}.items():
        (folder / f"{name}.png").write_bytes(black_png(side))
    (folder / "unnamed").mkdir()
    (folder / "unnamed/scan").hardlink_to(folder / "vast.png")
    jpeg, bmp = (cv2.imencode(suffix, SMALL)[1].tobytes() for suffix in (".jpg", ".bmp"))
    (folder / "wide.jpg").write_bytes(patched(jpeg, b"\xff\xc0", 5, (30_000).to_bytes(2) * 2))
    (folder / "wide.bmp").write_bytes(patched(bmp, b"BM", 18, struct.pack("<2i", 9_200, 9_200)))
    write_tiff(folder / "second-page.tif", [1_000, 9_000])
    write_tiff(folder / "deep.tif", [4_000] * 26)
    tifffile.imwrite(folder / "pages.tif", np.stack([SMALL] * 501), photometric="minisblack")
    for name in ("long.png", "long.json"):
        with (folder / name).open("wb") as file:
            file.truncate(1_000_000_001)


def write_exports(folder):
    writer = cv2.VideoWriter(str(folder / "e.avi"), cv2.VideoWriter_fourcc(*"mp4v"), 10, (16, 16))
    writer.write(np.dstack([SMALL] * 3))
    writer.release()
    video = (folder / "e.avi").read_bytes()
    raw = patched(video, b"strf", 12, struct.pack("<2iHHI", 9_200, 9_200, 1, 24, 0))
    (folder / "wide.avi").write_bytes(raw)
    with closing(sqlite3.connect(folder / "slide.pdb")) as database, database:
        database.execute("CREATE TABLE IMAGES (Well, Run, Focal, Time, Image)")
        wide = (folder / "wide.jpg").read_bytes()
        database.execute("INSERT INTO IMAGES VALUES (1, 1, 0, 1, ?)", [wide])
        database.execute("INSERT INTO IMAGES VALUES (2, 1, 0, 1, zeroblob(100000001))")


def write_annotations(folder):
    record = {"shapes": [], "imageHeight": 10**5, "imageWidth": 10**5}
    (folder / "wide.json").write_text(json.dumps(record))
    with (
        zipfile.ZipFile(folder / "packed.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file,
        file.open("icm.roi", "w") as member,
    ):
        for _ in range(251):
            member.write(bytes(10**6))
    (folder / "wide.csv").write_text("," * 50_000 + "\n" * 50_000)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(folder / "far.xlsx")


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for write in (write_images, write_exports, write_annotations):
        write(folder)
    command = [sys.executable, "-c", CAPPED, *CASES, CONTROL]
    process = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    (folder / "slide.pdb").unlink()
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


@pytest.mark.parametrize(("call", "limit"), CASES.items())
def test_a_file_past_a_limit_is_refused_under_a_memory_cap(answers, call, limit):
    assert f"more than {limit}" in answers[call]


def test_the_cap_leaves_no_room_for_decoding(answers):
    assert not answers[CONTROL].startswith("read: ") and "more than" not in answers[CONTROL]


def test_a_stack_at_the_limit_is_read(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([SMALL] * 500), photometric="minisblack")
    assert len(read_image(tmp_path / "a.tif")) == 500


def test_the_manual_states_each_limit():
    page = (Path(__file__).parents[2] / "docs/files.md").read_text(encoding="utf-8")
    table = page.partition("## Limits")[2]
    for name, most in vars(_limits).items():
        if name.startswith("MAX_"):
            stated = f"{most // 10**6:,} MB" if name.endswith("BYTES") else f"{most:,}"
            assert f"| {stated}" in table, name
