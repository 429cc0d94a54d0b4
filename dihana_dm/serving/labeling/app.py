"""The labelling page, as an ASGI application."""

import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import msgspec
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from dihana_dm.errors import DihanaError
from dihana_dm.labeling.session import Session, StaleRevisionError
from dihana_dm.serving.http.access_control import AccessControl
from dihana_dm.serving.labeling.operations import OPERATIONS, PageService
from dihana_dm.utils.files import StrPath

MAX_BODY_BYTES = 2**20
_STATIC_DIRECTORY = Path(__file__).parent / "static"
_PAGE_HEADERS = {"Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'"}


def create_labeling_app(session: Session, tests_path: StrPath, token: str | None = None) -> FastAPI:
    """Create the application that `dihana-dm label` runs.

    Args:
        session: The calls and their labels.
        tests_path: The dialog test file to which reviewed turns are added.
        token: The bearer token that clients must send. Without one, only loopback is served.

    Returns:
        The ASGI application. Its static files hold no data, and need no token.

    Raises:
        InputError: If `token` is invalid.
    """
    access_control, service = AccessControl(token), PageService(session, tests_path)
    app = FastAPI(openapi_url=None)
    app.mount("/page", StaticFiles(directory=_STATIC_DIRECTORY))

    @app.get("/")
    async def get_page() -> Response:
        return FileResponse(_STATIC_DIRECTORY / "index.html", headers=_PAGE_HEADERS)

    def create_endpoint(
        operation: Callable[[PageService, Any], object], request_type: Any
    ) -> Callable[[Request], Awaitable[Response]]:
        async def run_operation(request: Request) -> Response:
            access_control.authorize_request(request.scope)
            try:
                arguments = msgspec.json.decode(await _read_body(request), type=request_type)
                result = await run_in_threadpool(operation, service, arguments)
            except StaleRevisionError as error:
                raise HTTPException(409, str(error)) from error
            except (DihanaError, msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                raise HTTPException(422, str(error)) from error
            headers = {"Cache-Control": "no-store"}
            return Response(_encode_json(result), headers=headers, media_type="application/json")

        return run_operation

    for name, (operation, request_type) in OPERATIONS.items():
        app.post(f"/api/{name}")(create_endpoint(operation, request_type))
    return app


def _encode_json(result: object) -> str:
    # Unlike msgspec's encoder, this one escapes the unpaired surrogates that a log may have.
    return json.dumps(result, default=msgspec.to_builtins)


async def _read_body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"a request may have at most {MAX_BODY_BYTES:,} bytes")
    return bytes(body) or b"{}"
