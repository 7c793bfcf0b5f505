"""Slow and silent clients of a real server, which each test starts on loopback."""

import http.client
import json
import mimetypes
import select
import socket
import threading
import time
from contextlib import ExitStack

import cv2
import pytest
import uvicorn

from embryokit.web import _connections, _model, _receiving, make_app

# Only a failing test waits this long. It is shorter than the server's own time limits.
TIMEOUT = 20
N_CONNECTIONS = 8
FORM = {"Content-Type": "multipart/form-data; boundary=b"}
START = b'--b\r\nContent-Disposition: form-data; name="files"; filename="a.png"\r\n\r\n'


@pytest.fixture
def start_server(grader, monkeypatch):
    """Return a function that starts a server, and returns a function that connects to it."""
    monkeypatch.setattr(_connections, "MAX_CONNECTIONS", N_CONNECTIONS)

    def start():
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        server = uvicorn.Server(_connections.guarded_config(make_app(grader)))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        stack.callback(thread.join, TIMEOUT)
        stack.callback(setattr, server, "should_exit", True)

        def connect():
            connection = http.client.HTTPConnection(*listener.getsockname(), timeout=TIMEOUT)
            stack.callback(connection.close)
            connection.connect()
            return connection

        return connect

    with ExitStack() as stack:
        yield start


@pytest.fixture
def body(images):
    return START + cv2.imencode(".png", images[0])[1].tobytes() + b"\r\n--b--\r\n"


def status_of(connection):
    return json.load(connection.getresponse())["rows"][0]["status"]


def grade(connection, body):
    connection.request("POST", "/api/grade", body, FORM)
    return status_of(connection)


def begin_upload(connection, length=None):
    """Send the headers, and wait until the server asks for the body."""
    size = {"Transfer-Encoding": "chunked"} if length is None else {"Content-Length": length}
    connection.request("POST", "/api/grade", headers=FORM | size | {"Expect": "100-continue"})
    assert connection.sock.recv(99).startswith(b"HTTP/1.1 100")
    return connection


def chunk(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


def test_slow_uploads_hold_up_no_other_request(start_server, body):
    connect = start_server()
    chunked = [begin_upload(connect()) for _ in range(3)]
    for connection in chunked:
        connection.send(chunk(body[:999]))
    for _ in range(3):
        begin_upload(connect(), _receiving.MAX_BYTES).send(body[:999])
    assert grade(connect(), body) == "ok"
    for connection in chunked:
        connection.send(chunk(body[999:]) + chunk(b""))
        assert status_of(connection) == "ok"


@pytest.mark.parametrize(
    "begin",
    [lambda _: None, lambda connection: connection.send(b"GET / HTTP/1.1\r\nHo"), begin_upload],
    ids=["silent", "in its headers", "in its body"],
)
def test_on_a_full_server_the_longest_idle_connection_makes_room(start_server, body, begin):
    connect = start_server()
    for _ in range(2 * N_CONNECTIONS):
        begin(connect())
    assert grade(connect(), body) == "ok"


def test_a_request_that_is_being_graded_keeps_its_connection(start_server, body, monkeypatch):
    monkeypatch.setattr(_connections, "IDLE_SECONDS", 1)
    connect = start_server()
    started, resume, run_batch = threading.Event(), threading.Event(), _model.run_batch

    def slow_batch(*arguments, **options):
        started.set()
        resume.wait(TIMEOUT)
        return run_batch(*arguments, **options)

    monkeypatch.setattr(_model, "run_batch", slow_batch)
    busy = connect()
    busy.request("POST", "/api/grade", body, FORM)
    assert started.wait(TIMEOUT)
    silent = [connect() for _ in range(2 * N_CONNECTIONS)]
    assert silent[-1].sock.recv(1) == b""
    resume.set()
    assert status_of(busy) == "ok"


@pytest.mark.parametrize("n_earlier_requests", [0, 1])
def test_trickling_headers_do_not_keep_a_connection(start_server, monkeypatch, n_earlier_requests):
    monkeypatch.setattr(_connections, "IDLE_SECONDS", 1)
    connection = start_server()()
    for _ in range(n_earlier_requests):
        connection.request("GET", "/")
        assert connection.getresponse().read()
    connection.send(b"GET / HTTP/1.1\r\nHost: ")
    deadline = time.monotonic() + TIMEOUT
    while not select.select([connection.sock], [], [], 0.3)[0]:
        assert time.monotonic() < deadline
        connection.send(b"a")


def test_the_pages_types_do_not_come_from_the_systems_registry(start_server, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css", ".html"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    assert mimetypes.guess_type("page.js")[0] == "text/plain"
    connection = start_server()()
    expected = {"/": "html", "/index.html": "html", "/page.css": "css", "/draw.js": "javascript"}
    for route, kind in expected.items():
        connection.request("GET", route)
        response = connection.getresponse()
        assert response.read()
        assert response.headers.get_content_type() == f"text/{kind}"
