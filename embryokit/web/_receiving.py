"""Reading an upload into memory, within limits."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager

from fastapi import HTTPException, Request
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from ..io._uploads import Upload

MAX_BYTES = 512 << 20
MAX_FILES = 500
_PATIENCE_SECONDS = 30
_LONGEST_NAME = 500
_HOW = "Send images as files of multipart/form-data, as curl -F files=@embryo.jpg does."


class _ParserInMemory(MultiPartParser):
    # The size at which a file would move to disk, where 0 means never.
    spool_max_size = 0


class Reception:
    """Lets uploads in by turns, so that together they hold at most twice the largest."""

    def __init__(self) -> None:
        self._free = 2 * MAX_BYTES
        self._turn = asyncio.Lock()
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def receive(self, request: Request, most: int) -> AsyncIterator[list[Upload]]:
        """The files of a request of at most ``most`` bytes."""
        if request.headers.get("sec-fetch-site") == "cross-site":
            raise HTTPException(403, "Pages of other sites may not send images here.")
        if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            raise HTTPException(415, _HOW)
        is_chunked = "transfer-encoding" in request.headers
        size = most if is_chunked else int(request.headers.get("content-length", most))
        _check_size(size, most)
        async with self._turn:
            while self._free < size:
                self._freed.clear()
                await self._freed.wait()
            self._free -= size
        try:
            uploads = await _read(request, most)
            unused = size - sum(len(upload.data) for upload in uploads)
            self._release(unused)
            size -= unused
            yield uploads
        finally:
            self._release(size)

    def _release(self, size: int) -> None:
        self._free += size
        self._freed.set()


async def _read(request: Request, most: int) -> list[Upload]:
    chunks = _chunks(request, most)
    parser = _ParserInMemory(request.headers, chunks, max_files=MAX_FILES, max_fields=0)
    try:
        form = await parser.parse()
    except MultiPartException as error:
        if error.message.startswith("Too many files"):
            raise HTTPException(413, f"An upload may hold {MAX_FILES} files at most.") from None
        raise HTTPException(400, f"{error.message} {_HOW}") from None
    uploads = []
    for _, part in form.multi_items():
        if isinstance(part, UploadFile):
            uploads.append(Upload(part.filename or "", await part.read()))
            await part.close()
    if not uploads:
        raise HTTPException(400, f"No file arrived. {_HOW}")
    if any(len(upload.name) > _LONGEST_NAME for upload in uploads):
        raise HTTPException(400, f"A file's name may have {_LONGEST_NAME} characters at most.")
    return uploads


async def _chunks(request: Request, most: int) -> AsyncGenerator[bytes, None]:
    stream, size = request.stream(), 0
    while True:
        try:
            async with asyncio.timeout(_PATIENCE_SECONDS):
                chunk = await anext(stream, None)
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, "The upload stopped before its end.") from None
        if chunk is None:
            return
        size += len(chunk)
        _check_size(size, most)
        yield chunk


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise HTTPException(413, f"An upload may hold {most >> 20} MB at most.")
