"""Closing the connections of clients that keep the server waiting, which uvicorn never does."""

import asyncio
from typing import Any

import uvicorn
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from ._receiving import STALL_SECONDS

MAX_CONNECTIONS = 512
# A little longer than an upload may stall, so that it still gets its status 408.
IDLE_SECONDS = STALL_SECONDS + 5


class _Connection:
    """A connection that closes once the server has had no work on it for IDLE_SECONDS."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self.transport = transport
        self.n_tasks = 0
        self.timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, transport.close)

    def add_tasks(self, n: int) -> None:
        self.n_tasks += n
        self.timer.cancel()
        if not self.n_tasks and not self.transport.is_closing():
            self.timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.transport.close)


def guarded_config(app: ASGIApp) -> uvicorn.Config:
    """Configure a server on which, when it is full, the longest idle connection makes room."""
    connections: dict[Any, _Connection] = {}

    class Protocol(H11Protocol):
        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            idle = [address for address, other in connections.items() if not other.n_tasks]
            self._address = (transport.get_extra_info("peername") or ())[:2]
            connections[self._address] = _Connection(transport)
            if idle and len(connections) >= MAX_CONNECTIONS:
                longest = min(idle, key=lambda address: connections[address].timer.when())
                connections.pop(longest).transport.abort()

        def connection_lost(self, exc: Exception | None) -> None:
            super().connection_lost(exc)
            if connection := connections.pop(self._address, None):
                connection.timer.cancel()

    async def counted_app(scope: Scope, receive: Receive, send: Send) -> None:
        if not (connection := connections.get(scope.get("client"))):
            return await app(scope, receive, send)

        async def receive_while_idle() -> Message:
            connection.add_tasks(-1)
            try:
                return await receive()
            finally:
                connection.add_tasks(1)

        connection.add_tasks(1)
        try:
            await app(scope, receive_while_idle, send)
        finally:
            connection.add_tasks(-1)

    return uvicorn.Config(
        counted_app,
        http=Protocol,
        ws="none",
        limit_concurrency=MAX_CONNECTIONS,
        proxy_headers=False,  # they would replace the client's address
        log_config=None,  # the default reconfigures the logging of the whole process
        log_level="warning",
        access_log=False,
    )
