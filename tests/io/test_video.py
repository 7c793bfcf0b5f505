import pickle
from fractions import Fraction

import av
import numpy as np
import pytest

from embryokit.batch import iter_batch
from embryokit.exceptions import UnusableImageError
from embryokit.fusion import LaplacianPyramidFuser
from embryokit.io import Export, find_samples, index_export, read_image, read_stack, to_stacks
from embryokit.io._exports import video

CODECS = [
    (".avi", "rawvideo", "bgr24"),
    (".avi", "rawvideo", "gray"),
    (".avi", "mjpeg", "yuvj420p"),
    (".avi", "mpeg4", "yuv420p"),
    (".mp4", "libx264", "yuv420p"),
    (".mov", "mpeg4", "yuv420p"),
    (".mkv", "libx264", "yuv420p"),
    (".wmv", "wmv2", "yuv420p"),
]


def write_video(path, frames, codec="mjpeg", pixels="yuvj420p", *, rotation=0):
    """``frames`` maps each frame's number to its picture, or to its one grey."""
    with av.open(path, "w") as file:
        stream = file.add_stream(codec, rate=30, width=32, height=32, pix_fmt=pixels)
        if rotation:
            stream.set_display_rotation(rotation)
        for number, grey in frames.items():
            picture = np.ascontiguousarray(np.broadcast_to(np.uint8(grey), (32, 32)))
            frame = av.VideoFrame.from_ndarray(np.dstack([picture] * 3))
            frame.pts, frame.time_base = number, Fraction(1, 30)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def ramp(numbers):
    return {number: 10 * (number + 1) for number in numbers}


def greys_by_run(path):
    table = find_samples(path)
    return {run: read_image(frame).mean() for frame, run in table[["image", "time"]].values}


@pytest.mark.parametrize("numbers", [range(14), [0, 1, 2, 5, 6, 7, 8, 9], [0, 2, 4, 6, 8, 9, 20]])
@pytest.mark.parametrize(("suffix", "codec", "pixels"), CODECS)
def test_frames_are_placed_by_their_time_stamps(tmp_path, suffix, codec, pixels, numbers):
    path = write_video(tmp_path / f"e{suffix}", ramp(numbers), codec, pixels)
    expected = {number + 1: grey for number, grey in ramp(numbers).items()}
    assert greys_by_run(path) == pytest.approx(expected, abs=0 if codec == "rawvideo" else 4)


def test_b_frames_in_an_avi_are_shown_in_order(tmp_path):
    numbers = [0, 1, 2, *range(5, 14)]
    path = write_video(tmp_path / "e.avi", ramp(numbers), "libx264", "yuv420p")
    assert greys_by_run(path) == pytest.approx({n + 1: 10 * (n + 1) for n in numbers}, abs=4)


def test_the_count_in_the_header_is_not_trusted(tmp_path):
    data = write_video(tmp_path / "e.avi", ramp(range(3))).read_bytes()
    at = data.index(b"strh") + 40
    for count in (0, 1, 2**30):
        (tmp_path / "e.avi").write_bytes(data[:at] + count.to_bytes(4, "little") + data[at + 4 :])
        assert greys_by_run(tmp_path) == pytest.approx({1: 10, 2: 20, 3: 30}, abs=1)


def test_too_many_frames_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "MAX_FRAMES", 2)
    [stack] = Export(write_video(tmp_path / "e.avi", ramp(range(3))))
    assert stack.status == "unreadable: more than 2 frames"


def test_rotation_is_applied(tmp_path):
    picture = np.tile(np.arange(32) * 7, (32, 1))
    path = write_video(tmp_path / "e.mov", {0: picture}, "png", "rgb24", rotation=90)
    np.testing.assert_array_equal(read_image(find_samples(path)["image"][0]), np.rot90(picture))


def test_depth_is_kept(tmp_path):
    path = write_video(tmp_path / "e.mkv", {0: 200}, "ffv1", "gray16le")
    assert greys_by_run(path) == {1: pytest.approx(200 * 257, rel=0.005)}


def test_a_damaged_frame_is_refused_and_the_others_keep_their_places(tmp_path):
    data = write_video(tmp_path / "e.avi", ramp(range(4))).read_bytes().split(b"\xff\xd8")
    data[2] = bytes(len(data[2]) - 12) + data[2][-12:]
    (tmp_path / "e.avi").write_bytes(b"\xff\xd8".join(data)[: -len(data[-1]) // 2 - 40])
    first, damaged, third, cut = find_samples(tmp_path)["image"]
    assert [read_image(frame).mean() for frame in (first, third)] == pytest.approx([10, 30], abs=1)
    for frame in (damaged, cut):
        with pytest.raises(UnusableImageError, match="damaged or cut short"):
            read_image(frame)


def test_a_list_of_other_files_is_no_video(tmp_path):
    write_video(tmp_path / "other.avi", ramp(range(2)))
    (tmp_path / "e.avi").write_text("ffconcat version 1.0\nfile other.avi\n")
    [stack] = Export(tmp_path / "e.avi")
    assert stack.status == "unreadable: not a video, or cut short"


@pytest.mark.parametrize(("suffix", "codec", "pixels"), CODECS[3:5])
def test_videos_give_the_right_frame_in_any_order(tmp_path, suffix, codec, pixels):
    for plane in (9, 10):
        frames = {number: 10 * (plane + number) for number in range(14)}
        write_video(tmp_path / f"well01_zid{plane:02}{suffix}", frames, codec, pixels)
    stacks = to_stacks(index_export(tmp_path))
    assert [(s.embryo, s.time, s.unit) for s in stacks] == [
        ("well01", run, "run") for run in range(1, 15)
    ]
    for frame in (13, 0, 5, 5, 4, 12):
        levels = read_stack(pickle.loads(pickle.dumps(stacks.iloc[frame]))).mean(axis=(1, 2))
        np.testing.assert_allclose(levels, [90 + 10 * frame, 100 + 10 * frame], atol=4.5)


def test_streaming_decodes_each_video_once(tmp_path, monkeypatch):
    for plane in range(3):
        write_video(tmp_path / f"well01_zid{plane}.mp4", ramp(range(20)), "mpeg4", "yuv420p")
    starts, decode = [], video._decode
    monkeypatch.setattr(video, "_decode", lambda *given: starts.append(given) or decode(*given))
    outcomes = iter_batch(LaplacianPyramidFuser(), to_stacks(index_export(tmp_path)))
    assert [status for status, _ in outcomes] == ["ok"] * 20
    assert len(starts) == 3


def test_a_short_or_broken_video_leaves_stacks_incomplete(tmp_path):
    write_video(tmp_path / "well01_zid01.avi", dict.fromkeys([0, 1, 2, 3], 0))
    write_video(tmp_path / "well01_zid02.avi", dict.fromkeys([0, 1, 3], 0))
    assert [s.status for s in Export(tmp_path)] == ["ok", "ok", "incomplete: no plane 2", "ok"]
    (tmp_path / "well01_zid03.avi").write_bytes(b"junk")
    outcomes = iter_batch(LaplacianPyramidFuser(), Export(tmp_path))
    kinds = [status.partition(":")[0] for status, _ in outcomes]
    assert kinds == ["unreadable", *["incomplete"] * 3, "unreadable"]


@pytest.mark.parametrize("pattern", [None, "{embryo}_zid{plane}.avi"])
def test_geris_zid99_is_no_plane(tmp_path, pattern):
    for plane in (1, 2, 99):
        write_video(tmp_path / f"well01_zid{plane:02}.avi", ramp(range(2)))
    with pytest.warns(UserWarning, match="Passed over .*zid99.avi: not a focal plane"):
        stacks = find_samples(tmp_path, pattern)["image"]
    assert [(stack.planes, stack.status) for stack in stacks] == [((1, 2), "ok")] * 2
