"""Limits, privacy, and what the command says when it cannot start."""

import asyncio
import io
import socket
import sys
import tempfile
import threading

import cv2
import numpy as np
import pytest
import simplejpeg
import tifffile
from fastapi import HTTPException, Request
from fastapi.testclient import TestClient
from PIL import Image
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

from embryokit.cli import main
from embryokit.io import MAX_PLANES
from embryokit.pipelines import make_grader, save_model
from embryokit.segmentation import HoughWatershedSegmenter
from embryokit.web import _receiving, make_app
from embryokit.web._workers import Workers

FORM = {"content-type": "multipart/form-data; boundary=b"}
START = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.png"\r\n\r\n'
END = b"\r\n--b--\r\n"


def png(image):
    return cv2.imencode(".png", image)[1].tobytes()


class Sender:
    """A request whose body is read piece by piece, and which stalls once the pieces run out."""

    def __init__(self, pieces, length=None):
        self.pieces, self.n_read = pieces, 0
        size = {"transfer-encoding": "chunked"} if length is None else {"content-length": length}
        headers = [(k.encode(), str(v).encode()) for k, v in (FORM | size).items()]
        self.request = Request({"type": "http", "headers": headers}, self.receive)

    async def receive(self):
        if self.n_read == len(self.pieces):
            await asyncio.Event().wait()
        piece = self.pieces[self.n_read]
        self.n_read += 1
        return {"type": "http.request", "body": piece, "more_body": not piece.endswith(END)}

    async def send(self, receiver, hold=None):
        try:
            async with receiver.receive(self.request, _receiving.MAX_BYTES):
                if hold:
                    await hold.wait()
        except HTTPException as refusal:
            return refusal.status_code
        return 200


@pytest.mark.parametrize(
    ("pieces", "length", "status", "n_read"),
    [
        ([START, END], 100_001, 413, 0),
        ([START, *[bytes(30_000)] * 99, END], None, 413, 5),
        ([*[START + b"\r\n"] * 999, END], None, 413, _receiving.MAX_FILES + 2),
        ([START], 999, 408, 1),
        ([START, bytes(30_000), END], None, 200, 3),
    ],
    ids=["too long", "chunked", "too many", "stalled", "fine"],
)
def test_reading_stops_at_a_limit(monkeypatch, pieces, length, status, n_read):
    monkeypatch.setattr(_receiving, "MAX_BYTES", 100_000)
    monkeypatch.setattr(_receiving, "_SMALL_BYTES", 0)
    monkeypatch.setattr(_receiving, "STALL_SECONDS", 0.05)
    sender, receiver = Sender(pieces, length), _receiving.Receiver()
    assert (asyncio.run(sender.send(receiver)), sender.n_read) == (status, n_read)
    assert receiver._sizes == {}


def test_large_uploads_pause_while_memory_is_taken_and_small_ones_pass(monkeypatch):
    monkeypatch.setattr(_receiving, "MAX_BYTES", 10_000)
    monkeypatch.setattr(_receiving, "_SMALL_BYTES", 500)
    senders = [Sender([START, *[bytes(500)] * 18, END]) for _ in range(9)]

    async def run():
        receiver, hold = _receiving.Receiver(), asyncio.Event()
        all_sent = asyncio.gather(*(sender.send(receiver, hold) for sender in senders))
        for _ in range(999):
            await asyncio.sleep(0)
        # Beside what counts, each has read its start and the one piece that has to wait.
        assert 10_000 < sum(500 * (sender.n_read - 2) for sender in senders) <= 20_000
        assert await asyncio.wait_for(Sender([START, END]).send(receiver), 30) == 200
        hold.set()
        return await asyncio.wait_for(all_sent, 30)

    assert asyncio.run(run()) == [200] * 9


def test_waiting_requests_share_a_call_but_not_a_fault():
    started, go, calls = threading.Event(), threading.Event(), []

    def task(numbers):
        started.set()
        go.wait()
        calls.append(len(numbers))
        return [6 // number for number in numbers]

    async def run():
        workers = Workers(1)

        def request(number):
            return asyncio.create_task(workers.map(task, [number], None))

        first = request(1)
        await asyncio.to_thread(started.wait)
        others = [request(number) for number in (2, 0, 3)]
        await asyncio.sleep(0.01)
        go.set()
        return await asyncio.gather(first, *others, return_exceptions=True)

    first, second, faulty, third = asyncio.run(run())
    assert (first, second, third, type(faulty)) == ([6], [3], [2], ZeroDivisionError)
    assert calls[:2] == [1, 3]


def test_large_stacks_are_refused_by_their_headers(client, monkeypatch):
    monkeypatch.setattr(tifffile.TiffPage, "asarray", lambda *_, **__: 1 / 0)
    monkeypatch.setattr(simplejpeg, "decode_jpeg", lambda *_, **__: 1 / 0)
    page, tiff = Image.new("L", (8, 8)), io.BytesIO()
    page.save(tiff, "TIFF", save_all=True, append_images=[page] * MAX_PLANES)
    jpeg = bytearray(cv2.imencode(".jpg", np.zeros((8, 8), np.uint8))[1])
    size_at = jpeg.index(b"\xff\xc0") + 5
    jpeg[size_at : size_at + 4] = (8000).to_bytes(2) * 2
    for files, reason in [
        ([tiff.getvalue()], "planes"),
        ([bytes(jpeg)] * 7, "pixels"),
    ]:
        response = client.post("/api/grade?stack=1", files=[("files", f) for f in files])
        (row,) = response.json()["rows"]
        assert "more than" in row["status"] and reason in row["status"]


def test_a_tiff_with_too_many_times_is_refused(client):
    tiff, frames = io.BytesIO(), np.zeros((_receiving.MAX_FILES + 1, 8, 8), np.uint8)
    tifffile.imwrite(tiff, frames, imagej=True, metadata={"axes": "TYX"})
    response = client.post("/page/explain", files={"files": ("a.tif", tiff.getvalue())})
    assert (response.status_code, "embryokit grade" in response.text) == (413, True)


def test_a_malformed_request_is_told_what_to_send(client):
    for request, status in [
        ({"json": {}}, 415),
        ({"content": b"junk", "headers": FORM}, 400),
        ({"content": b"--b--\r\n", "headers": FORM}, 400),
        ({"content": START + b"whole\r\n" + START + b"cut", "headers": FORM}, 400),
        ({"content": START + END, "headers": {"content-type": "multipart/form-data"}}, 400),
        ({"data": {"model": "bovine-iets"}, "files": {"files": b""}}, 400),
    ]:
        response = client.post("/api/grade", **request)
        assert (response.status_code, "curl -F" in response.json()["detail"]) == (status, True)


def test_only_this_computers_names_and_pages_are_answered(client):
    for host, status in [("localhost:8000", 200), ("[::1]:8000", 200), ("clinic.example", 400)]:
        response = client.get("/", headers={"host": host})
        assert response.status_code == status
        assert response.headers["content-security-policy"].startswith("default-src 'none'")
    foreign = {"sec-fetch-site": "cross-site"}
    assert client.post("/api/grade", files={"files": b""}, headers=foreign).status_code == 403


def test_nothing_is_written_to_disk(grader, images, tmp_path, monkeypatch):
    cache = tmp_path / "cache"
    model = make_grader(memory=cache).set_params(
        segmenter=FrozenEstimator(HoughWatershedSegmenter(memory=cache)), classifier=grader[-1]
    )
    for kind in ("TemporaryFile", "NamedTemporaryFile"):
        monkeypatch.setattr(tempfile, kind, lambda **_: pytest.fail("spooled"))
    files = {"files": ("a.png", png(images[0]) + bytes(3 << 20))}
    with TestClient(make_app(model), base_url="http://localhost") as client:
        assert client.post("/api/grade", files=files).json()["rows"][0]["status"] == "ok"
    assert not cache.exists()
    assert model["fuser"].memory == cache


def test_a_port_in_use_is_named(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["serve", "--model", "bovine-iets", "--port", str(port)]) == 1
    message = capsys.readouterr().err
    assert f"port {port}" in message and "--port" in message


def test_a_model_that_grades_no_images_is_refused(grader, tmp_path, capsys):
    of_tables = LogisticRegression().fit([[0], [1]], [0, 1])
    for model in (HoughWatershedSegmenter(), clone(grader), of_tables):
        save_model(model, tmp_path / "model.joblib")
        assert main(["serve", "--model", str(tmp_path / "model.joblib"), "--port", "0"]) == 1
        assert "model.joblib is no " in capsys.readouterr().err


def test_a_missing_extra_names_its_install_line(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert main(["serve", "--model", "bovine-iets", "--port", "0"]) == 1
    assert 'pip install ".[web]"' in capsys.readouterr().err
