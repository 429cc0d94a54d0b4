"""The operations on conversations, and the ASGI fast path that serves them.

The fast path is hand-written because FastAPI's router takes longer per request than a decision
does. `openapi.py` describes the operations from the same table.
"""

import logging
from collections.abc import Awaitable, Callable
from typing import NamedTuple, cast

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.routing import compile_path
from starlette.types import ASGIApp, Receive, Scope, Send

from dihana_dm.errors import BackendError, DihanaError, StateError
from dihana_dm.serving.http.access_control import AccessControl
from dihana_dm.serving.http.rate_limit import RequestLimits
from dihana_dm.serving.http.rest_channel import submit_rest_message
from dihana_dm.serving.http.schemas import (
    Problem,
    Reply,
    RestMessage,
    RestReply,
    Start,
    Transcript,
    Turn,
    encode_json,
)
from dihana_dm.serving.http.service import ConversationService
from dihana_dm.serving.stores.protocol import StoreError, UnknownConversationError
from dihana_dm.serving.thread_pool import (
    ConversationBusyError,
    PoolExhaustedError,
    TurnTimeoutError,
)

MAX_BODY_BYTES = 256 * 1024

_logger = logging.getLogger(__name__)
_JSON_CONTENT_TYPE = b"content-type", b"application/json"


class Operation(NamedTuple):
    """One endpoint.

    Attributes:
        operation_id, summary: its name and summary in the OpenAPI document.
        method, path: the HTTP method and the path template.
        handler: the method of `ConversationService`, which takes the path parameters and the body.
        status: the status code on success.
        request_type, reply_type: the schemas of the bodies, or None where there is no body.
    """

    operation_id: str
    summary: str
    method: str
    path: str
    handler: Callable[..., Awaitable[bytes]]
    status: int = 200
    request_type: type | None = None
    reply_type: type | None = None


OPERATIONS = (
    Operation(
        operation_id="start",
        summary="Start a conversation",
        method="POST",
        path="/conversations",
        handler=ConversationService.create_conversation,
        status=201,
        request_type=Start,
        reply_type=Reply,
    ),
    Operation(
        operation_id="take_turn",
        summary="Send a turn",
        method="POST",
        path="/conversations/{id}/turns",
        handler=ConversationService.submit_turn,
        request_type=Turn,
        reply_type=Reply,
    ),
    Operation(
        operation_id="read",
        summary="Get the transcript",
        method="GET",
        path="/conversations/{id}",
        handler=ConversationService.get_transcript,
        reply_type=Transcript,
    ),
    Operation(
        operation_id="delete",
        summary="Delete a conversation",
        method="DELETE",
        path="/conversations/{id}",
        handler=ConversationService.delete_conversation,
        status=204,
    ),
    Operation(
        operation_id="rasa_rest",
        summary="Send a message, as to Rasa's REST channel",
        method="POST",
        path="/webhooks/rest/webhook",
        handler=submit_rest_message,
        request_type=RestMessage,
        reply_type=list[RestReply],
    ),
)


class OperationsMiddleware:
    """Serves `OPERATIONS` with `service`, `access_control` and `limits`; `app` serves the rest."""

    def __init__(
        self,
        app: ASGIApp,
        service: ConversationService,
        access_control: AccessControl,
        limits: RequestLimits,
    ) -> None:
        self._limits = limits
        self._app, self._service, self._access_control = app, service, access_control
        self._routes = [
            (compile_path(operation.path)[0].fullmatch, operation) for operation in OPERATIONS
        ]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "").removeprefix(scope.get("root_path", ""))
        for match_path, operation in self._routes:
            if operation.method == scope.get("method") and (match := match_path(path)):
                return await self._handle_request(operation, match.groups(), scope, receive, send)
        await self._app(scope, receive, send)

    async def _handle_request(
        self,
        operation: Operation,
        path_parameters: tuple[str, ...],
        scope: Scope,
        receive: Receive,
        send: Send,
    ) -> None:
        status, headers = operation.status, [_JSON_CONTENT_TYPE]
        try:
            self._access_control.authorize_request(scope)
            body = await _read_body(receive) if operation.request_type else b""
            self._limits.admit_request(scope, path_parameters, len(body))
            arguments = (*path_parameters, body) if operation.request_type else path_parameters
            body = await operation.handler(self._service, *arguments)
        except Exception as error:
            http_error = _map_http_error(error)
            status, body = http_error.status_code, encode_json(Problem(http_error.detail))
            headers += [
                (name.encode(), value.encode())
                for name, value in (http_error.headers or {}).items()
            ]
            self._service.metrics.record_error(status)
        if body:
            headers.append((b"content-length", b"%d" % len(body)))
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": body})


def hoist_operations(app: Starlette) -> ASGIApp:
    """Move the `OperationsMiddleware` of `app` in front of the framework's own layers.

    An `app` with any other middleware is returned unchanged, because that must see every request.
    """
    match app.user_middleware:
        case [middleware] if cast(object, middleware.cls) is OperationsMiddleware:
            app.user_middleware.clear()
            return middleware.cls(app, *middleware.args, **middleware.kwargs)
    return app


async def _read_body(receive: Receive) -> bytes:
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise HTTPException(400, "the client disconnected before the body was complete")
        body += message.get("body", b"")
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"the body must not exceed {MAX_BODY_BYTES:,} bytes")
        if not message.get("more_body"):
            return bytes(body)


def _map_http_error(error: Exception) -> HTTPException:
    match error:
        case HTTPException():
            return error
        case UnknownConversationError():
            return HTTPException(404, str(error))
        case StateError():
            return HTTPException(409, str(error))
        case ConversationBusyError():
            return HTTPException(429, f"{error}; retry later", {"Retry-After": "1"})
        case PoolExhaustedError():
            return HTTPException(503, str(error))
        case TurnTimeoutError():
            return HTTPException(504, f"{error}; retry the same request")
        case StoreError():
            _logger.error("%s", error)
            return HTTPException(503, "the store is unavailable; retry the same request")
        case BackendError():
            _logger.error("%s", error)
            return HTTPException(503, "the database is unavailable; retry the same request")
        case DihanaError():
            return HTTPException(422, str(error))
    _logger.error("a request failed", exc_info=error)
    return HTTPException(500, "internal error; see the server's log")
