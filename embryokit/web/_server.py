"""Listening on a port."""

import ipaddress
import socket
import sys
from typing import Any

import uvicorn

from .._jobs import libraries_on_one_thread
from ._app import build_app
from ._connections import guarded_config


@libraries_on_one_thread()
def run_server(model: Any, name: str, host: str, port: int) -> None:
    with _listen(host, port) as listener:
        address, port, *_ = listener.getsockname()
        is_local = ipaddress.ip_address(address).is_loopback
        shown = f"[{host}]" if ":" in host else host
        app = build_app(model, name, [shown] if is_local else ["*"])
        served = "descriptions, with no model," if model is None else name
        print(f"Serving {served} at http://{shown}:{port}/ until Ctrl+C.", file=sys.stderr)
        if not is_local:
            print("Anyone who can reach it may use it, and nothing is encrypted.", file=sys.stderr)
        uvicorn.Server(guarded_config(app)).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if not 0 <= port < 2**16:
        raise ValueError(f"A port is a number from 0 to 65535; got {port}.")
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise OSError(
            f"Cannot listen on {host}, port {port}: {reason}. Choose another --port or --host."
        ) from error
    # asyncio sets this only on sockets of its own making. Without it, answers wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
