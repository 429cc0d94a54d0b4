"""Runs the application with uvicorn."""

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from types import FrameType

import uvicorn
from fastapi import FastAPI

from dihana_dm.errors import InputError
from dihana_dm.serving.http.access_control import is_loopback
from dihana_dm.serving.http.operations import hoist_operations
from dihana_dm.serving.settings import TOKEN_VARIABLE

MAX_CONNECTIONS = 4096
READY_MESSAGE = b"\0"
"""What a worker sends to its supervisor once it can serve."""
_SHUTDOWN_SECONDS = 30  # for the requests in progress
MAX_EXIT_SECONDS = _SHUTDOWN_SECONDS + 5
_KEEP_ALIVE_SECONDS = 75  # longer than the usual pause between turns


def create_listener(host: str, port: int, has_token: bool) -> socket.socket:
    """Return a socket that listens on `host` and `port`.

    Raises:
        InputError: if `host` is not loopback and `has_token` is false, or binding fails.
    """
    if not (has_token or is_loopback(host)):
        raise InputError(
            f"host {host!r} is not loopback, so the service needs a token: set {TOKEN_VARIABLE}"
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=MAX_CONNECTIONS)
    except (OSError, TypeError) as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error}") from error


def get_url(listener: socket.socket) -> str:
    """Return the URL at which `listener` is reached."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run_server(app: FastAPI, listener: socket.socket, on_ready: Callable[[str], None]) -> None:
    """Serve `app` on `listener` until a signal arrives, after calling `on_ready` with the URL.

    Raises:
        StoreError: if `app` has a store that is unavailable at startup.
    """
    config = _create_config(app)

    async def serve_requests() -> None:
        on_ready(get_url(listener))
        await uvicorn.Server(config).serve([listener])

    _run_event_loop(app, config, serve_requests)


def run_worker(app: FastAPI, channel: socket.socket) -> None:
    """Serve `app` on the connections that arrive over `channel`, until that closes.

    Raises:
        StoreError: if `app` has a store that is unavailable at startup.
    """
    config = _create_config(app)
    _run_event_loop(app, config, _WorkerServer(config, channel).serve)


class _WorkerServer(uvicorn.Server):
    """A server that has no listener, and receives its connections from the supervisor."""

    def __init__(self, config: uvicorn.Config, channel: socket.socket) -> None:
        super().__init__(config)
        self._channel = channel
        self._connection_tasks: set[asyncio.Task[object]] = set()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([])
        with suppress(ConnectionError):  # the supervisor has exited, which the reader notices
            self._channel.sendall(READY_MESSAGE)
        asyncio.get_running_loop().add_reader(self._channel.fileno(), self._receive_connection)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        signal.alarm(MAX_EXIT_SECONDS)  # there may be no supervisor left to kill a hung worker
        asyncio.get_running_loop().remove_reader(self._channel.fileno())
        self._channel.shutdown(socket.SHUT_RD)  # further connections go to the other workers
        await asyncio.gather(*self._connection_tasks, return_exceptions=True)
        await super().shutdown([])

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # Ctrl-C arrives both directly and through the supervisor, and must not count as two.
        self.should_exit = True

    def _receive_connection(self) -> None:
        loop, message, descriptors = asyncio.get_running_loop(), b"", list[int]()
        with suppress(ConnectionError):
            message, descriptors, _, _ = socket.recv_fds(self._channel, 1, 1)
        if not message:
            loop.remove_reader(self._channel.fileno())
            self.should_exit = True
        for descriptor in descriptors:
            connection = socket.socket(fileno=descriptor)
            connection.set_inheritable(False)
            task = loop.create_task(loop.connect_accepted_socket(self._create_protocol, connection))
            self._connection_tasks.add(task)
            task.add_done_callback(self._connection_tasks.discard)

    def _create_protocol(self) -> asyncio.Protocol:
        return self.config.http_protocol_class(  # type: ignore[call-arg]
            config=self.config, server_state=self.server_state, app_state=self.lifespan.state
        )


def _create_config(app: FastAPI) -> uvicorn.Config:
    return uvicorn.Config(
        hoist_operations(app),
        log_level="warning",
        access_log=False,  # it would leak conversation ids, which act as credentials
        server_header=False,
        proxy_headers=False,
        ws="none",
        limit_concurrency=MAX_CONNECTIONS,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )


def _run_event_loop(
    app: FastAPI, config: uvicorn.Config, serve: Callable[[], Awaitable[None]]
) -> None:
    # The event loop waits this long for the GIL, after each system call, while a thread parses.
    sys.setswitchinterval(0.0005)
    gc.freeze()  # exclude the long-lived model and modules from garbage collection
    loop = (config.get_loop_factory() or asyncio.new_event_loop)()
    if store := getattr(app.state, "store", None):
        loop.run_until_complete(store.check_connection())
    loop.run_until_complete(serve())
