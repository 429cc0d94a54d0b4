"""The HTTP service, as an ASGI application."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import prometheus_client
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.serving.http import openapi
from dihana_dm.serving.http.access_control import AccessControl
from dihana_dm.serving.http.call_log import CallLog
from dihana_dm.serving.http.deployment import Deployment, ModelWatcher
from dihana_dm.serving.http.metrics import Metrics
from dihana_dm.serving.http.operations import OperationsMiddleware
from dihana_dm.serving.http.rate_limit import RequestLimits
from dihana_dm.serving.http.service import ConversationService
from dihana_dm.serving.http.shared_memory import SharedMemory, allocate_shared_memory
from dihana_dm.serving.settings import DEFAULT_STORE, DEFAULT_TIMEOUT, DEFAULT_TTL
from dihana_dm.serving.stores import open_store
from dihana_dm.serving.stores.protocol import Store, StoreError
from dihana_dm.serving.thread_pool import validate_timeout
from dihana_dm.utils.files import StrPath

_logger = logging.getLogger(__name__)
_STATIC_DIRECTORY = Path(__file__).parent / "http" / "static"
_CSP_HEADERS = {"Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'"}
_CLEANUP_INTERVAL_SECONDS = 30


def create_app(
    manager: DialogManager,
    store: StrPath = DEFAULT_STORE,
    *,
    ttl: float = DEFAULT_TTL,
    token: str | None = None,
    log: StrPath | None = None,
    defaults: Mapping[str, Any] | None = None,
    blocking: bool | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    rate_limit: float | None = None,
    watcher: ModelWatcher | None = None,
    shared_memory: SharedMemory | None = None,
) -> FastAPI:
    """Create the application that `dihana-dm serve` runs.

    Args:
        manager: a fitted manager. Its NLU, tracker, policy and NLG process every turn.
        store: an SQLite file or a Redis URL.
        ttl: the seconds from a conversation's last turn to its expiry.
        token: the bearer token that clients must send. Without one, only loopback is served.
        log: a .jsonl corpus to which each call is added when it ends, expires or is deleted.
        defaults: overrides of the task's default values, for every call.
        blocking: whether a turn may block, as on a database, and so needs a thread.
            By default, a manager with a backend does, unless that is a `Timetable` or a `Database`
            in memory and the manager has no rule and no custom stage.
        timeout: the seconds after which a turn in a thread fails with status 504.
        rate_limit: the requests a second from each client address. By default it is 500, and
            loopback is exempt.
        watcher: replaces `manager` whenever its model file changes.
        shared_memory: the metrics and rate limits of `serve --workers`. By default the
            application has its own.

    Returns:
        The ASGI application.

    Raises:
        InputError: if `token`, `log`, `store`, `timeout` or `rate_limit` is invalid.
        StoreError: if the store cannot be opened.
    """
    access_control, call_log = AccessControl(token), CallLog(log) if log else None
    shared_memory = shared_memory or allocate_shared_memory()
    timeout, limits = validate_timeout(timeout), RequestLimits(shared_memory, rate_limit)
    deployment = Deployment(manager, ttl, watcher)
    conversation_store = open_store(store, ttl)
    service = ConversationService(
        deployment,
        conversation_store,
        call_log,
        defaults or {},
        blocking,
        timeout,
        Metrics(shared_memory),
    )

    @asynccontextmanager
    async def manage_lifespan(_: FastAPI) -> AsyncIterator[None]:
        interval_seconds = min(ttl, _CLEANUP_INTERVAL_SECONDS)
        loops = [_run_cleanup_loop(conversation_store, call_log, deployment, interval_seconds)]
        if watcher:
            loops.append(watcher.watch_file(deployment))
        tasks = [asyncio.create_task(loop) for loop in loops]
        yield
        for task in tasks:
            task.cancel()
        await service.close()

    app = FastAPIOffline(
        redoc_url=None, title="dihana-dm", version=version("dihana-dm"), lifespan=manage_lifespan
    )
    app.state.store = conversation_store
    app.add_middleware(
        OperationsMiddleware, service=service, access_control=access_control, limits=limits
    )
    app.mount("/page", StaticFiles(directory=_STATIC_DIRECTORY))

    @app.get("/", include_in_schema=False)
    async def get_page() -> Response:
        return FileResponse(_STATIC_DIRECTORY / "index.html", headers=_CSP_HEADERS)

    @app.get("/health", name="health", responses={503: {"description": "The store is unavailable"}})
    async def get_health() -> Any:
        """Report whether the store is available. No token is required."""
        try:
            await conversation_store.check_connection()
        except StoreError:
            raise HTTPException(503, "the store is unavailable") from None
        return {"status": "ok", **_describe_deployment(deployment)}

    @app.get("/metrics", name="metrics", response_class=Response)
    async def get_metrics(request: Request) -> Response:
        """Return the metrics in the Prometheus text format."""
        access_control.authorize_request(request.scope)
        text = prometheus_client.generate_latest(service.metrics.registry)
        return Response(text, media_type="text/plain; version=0.0.4")

    document = app.openapi()
    openapi.add_operations(document)
    app.openapi = lambda: document  # type: ignore[method-assign]
    return app


def _describe_deployment(deployment: Deployment) -> dict[str, Any]:
    manager = deployment.manager
    details = {
        "notice": str(getattr(manager.backend, "notice", None) or ""),
        "reload_count": deployment.reload_count,
        "reload_failed": deployment.reload_failed,
    }
    names = {"task": manager.task.name, "policy": manager.policy.name}
    return names | {key: value for key, value in details.items() if value}


async def _run_cleanup_loop(
    store: Store, call_log: CallLog | None, deployment: Deployment, interval_seconds: float
) -> None:
    while True:
        deployment.release_unused_managers()
        if call_log:
            await call_log.flush_calls(store)
        try:
            await store.delete_expired_conversations()
        except StoreError as error:
            _logger.error("%s", error)
        await asyncio.sleep(interval_seconds)
