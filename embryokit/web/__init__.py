"""The grading page and its JSON endpoint. Using them needs the ``web`` extra."""

from collections.abc import Sequence
from typing import Any

from .._validation import import_extra

__all__ = ["make_app", "serve"]


def make_app(model: Any = None, *, name: str = "model", hosts: Sequence[str] = ()) -> Any:
    """Build the page and the endpoint for a fitted grader, as an ASGI application.

    Parameters
    ----------
    model : fitted classifier or regressor that takes images, optional
        It is copied, and the copy caches nothing. Without one, embryos are described, as by
        :func:`~embryokit.batch.describe_embryos`.
    name : str, default="model"
        What the page calls the model.
    hosts : list of str, optional
        The names in a ``Host`` header to answer to, beside those of loopback. ``"*"`` is any.

    Examples
    --------
    >>> from embryokit.pipelines import load_model
    >>> "/api/grade" in make_app(load_model("bovine-iets")).openapi()["paths"]
    True
    """
    _require_extra()
    from ._app import build_app

    return build_app(model, name, hosts)


def serve(
    model: Any = None, *, name: str = "model", host: str = "127.0.0.1", port: int = 8000
) -> None:
    """Serve :func:`make_app` until interrupted. Port 0 is any free one."""
    _require_extra()
    from ._server import run_server

    run_server(model, name, host, port)


def _require_extra() -> None:
    for module in ("fastapi", "python_multipart", "uvicorn"):
        import_extra(module, "web")
