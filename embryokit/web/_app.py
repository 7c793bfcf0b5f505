"""The routes."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import joblib
import pandas as pd
from fastapi import FastAPI, HTTPException, Query, Request, Response
from pydantic_core import to_json
from starlette.datastructures import MutableHeaders
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .._version import __version__
from ..io import MAX_PLANES, Upload, find_samples
from ..report import best_first
from ._answers import Grades, Refusal, api_answer, encode_csv, page_answer
from ._model import explain_for_page, grade_rows, prepare_model
from ._receiving import MAX_BYTES, MAX_FILES, Receiver
from ._workers import Task, Workers

# More threads would mostly wait for the interpreter, each with its images in memory.
_MAX_THREADS = 8
_MAX_TABLE_BYTES = 4 << 20
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_FILES = {"type": "array", "items": {"type": "string", "format": "binary"}}
_FORM = {"type": "object", "required": ["files"], "properties": {"files": _FILES}}
_BODY = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    status: {"model": Refusal, "description": description}
    for status, description in {
        400: "The form holds no files, or something else as well",
        408: "The upload stalled",
        413: "Too many bytes, files or images",
        415: "The body is no multipart form",
    }.items()
}

OneStack = Annotated[bool, Query(description="All files are focal planes of one embryo.")]


def build_app(model: Any, name: str, hosts: Sequence[str]) -> FastAPI:
    model = prepare_model(model, name)
    order = best_first(model)
    receiver = Receiver()
    workers = Workers(min(joblib.cpu_count(), _MAX_THREADS))
    grade_task, explain_task = partial(grade_rows, model), partial(explain_for_page, model)
    app = FastAPI(
        title="embryokit",
        summary="Grades embryo images. For research, not clinical decisions.",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )

    async def answer(
        request: Request, stack: bool, task: Task, shape: Callable[[list, pd.DataFrame], dict]
    ) -> Response:
        async with receiver.receive(request, MAX_BYTES) as uploads:
            samples = await asyncio.to_thread(_find_samples, uploads, stack)
            results = await workers.map(task, samples["image"].tolist(), request.is_disconnected)
        if results is None:
            return Response(status_code=204)
        used = set().union(*samples["files"])
        passed_over = [upload.name for upload in uploads if upload.name not in used]
        content = shape(results, samples) | {"passed_over": passed_over}
        return Response(to_json(content, inf_nan_mode="null"), media_type="application/json")

    @app.post("/api/grade", response_model=Grades, responses=_REFUSALS, openapi_extra=_BODY)
    async def grade(request: Request, stack: OneStack = False) -> Response:
        """Grade images and stacks, with the numbers and statuses of `embryokit grade`."""
        return await answer(request, stack, grade_task, api_answer)

    @app.post("/page/explain", include_in_schema=False)
    async def explain(request: Request, stack: OneStack = False) -> Response:
        return await answer(request, stack, explain_task, partial(page_answer, order=order))

    @app.post("/page/csv", include_in_schema=False)
    async def csv(request: Request) -> Response:
        async with receiver.receive(request, _MAX_TABLE_BYTES) as uploads:
            return Response(encode_csv(uploads[0].data), media_type="text/csv")

    @app.get("/api/model")
    async def describe_model() -> dict[str, Any]:
        """Give the model's name, its grades from best to worst if known, and the limits."""
        limits = {"bytes": MAX_BYTES, "files": MAX_FILES, "planes": MAX_PLANES}
        return {"name": name, "best_first": order, "limits": limits}

    _add_static_files(app)
    app.add_middleware(TrustedHostMiddleware, [*_LOOPBACK_NAMES, *hosts], www_redirect=False)
    app.add_middleware(_with_security_headers)
    return app


def _find_samples(uploads: list[Upload], stack: bool) -> pd.DataFrame:
    # Notes are dropped, since they would put file names in the server's log.
    samples = find_samples(uploads, planes="together" if stack else "auto", on_note=lambda _: None)
    # One TIFF can hold thousands of times, and the answer is built in memory.
    if len(samples) > MAX_FILES:
        raise HTTPException(413, f"That is over {MAX_FILES} images. Use embryokit grade for these.")
    return samples


def _add_static_files(app: FastAPI) -> None:
    """Serve the page. StaticFiles would ask ``mimetypes``, which the Windows registry overrides."""
    for suffix, media_type in _MEDIA_TYPES.items():
        for path in Path(__file__).with_name("static").glob(f"*{suffix}"):
            response = Response(path.read_bytes(), media_type=media_type)
            for route in {path.name, path.name.removesuffix("index.html")}:
                app.router.routes.append(Route(f"/{route}", response, methods=["GET"]))


def _with_security_headers(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        await app(scope, receive, send_with_headers)

    return wrapped
