"""Several worker processes behind one port.

The supervisor accepts each connection, and passes it to the next worker in turn over a Unix socket,
that worker's channel. If the workers accepted connections themselves, the first to wake would take
a whole burst of them. A worker stops when its channel closes, so none outlives the supervisor.
"""

import logging
import multiprocessing
import select
import signal
import socket
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from time import monotonic, sleep

from fastapi import FastAPI

from dihana_dm.errors import DihanaError
from dihana_dm.serving.http import server
from dihana_dm.serving.http.shared_memory import SharedMemory, allocate_shared_memory

_logger = logging.getLogger(__name__)
_POLL_SECONDS = 0.5
_BACKOFF_SECONDS = 0.01
_RESTART_DELAY_SECONDS = 5
"""The delay after a worker has failed to start. One that was serving is replaced at once."""
_MAX_MESSAGE_BYTES = 65536


@dataclass(eq=False)
class _Worker:
    index: int
    process: BaseProcess
    channel: socket.socket

    def fileno(self) -> int:
        return self.channel.fileno()


class Supervisor:
    """Runs `worker_count` processes that serve the connections of `listener`.

    Each calls `create_app` itself, after the fork, because a manager may hold connections and
    threads that must not be inherited.
    """

    def __init__(
        self,
        create_app: Callable[[SharedMemory], FastAPI],
        listener: socket.socket,
        worker_count: int,
    ) -> None:
        self._create_app, self._listener, self._worker_count = create_app, listener, worker_count
        self._memory = allocate_shared_memory(worker_count)
        self._workers: list[_Worker] = []
        self._ready_workers: deque[_Worker] = deque()
        self._restart_times: dict[int, float] = {}

    def run_workers(self, on_ready: Callable[[str], None]) -> None:
        """Serve until SIGINT or SIGTERM, after calling `on_ready` with the URL.

        Raises:
            DihanaError: if a worker cannot start before then.
        """
        self._listener.setblocking(False)
        previous_handlers = {
            number: signal.signal(number, signal.default_int_handler)
            for number in (signal.SIGINT, signal.SIGTERM)
        }
        try:
            # The first worker starts alone, as it may create the store and the application's files.
            for indices in ([0], range(1, self._worker_count)):
                for worker in [self._start_worker(index) for index in indices]:
                    if error := self._receive_status(worker):
                        raise DihanaError(error)
            on_ready(server.get_url(self._listener))
            while True:
                self._handle_events()
        except KeyboardInterrupt:
            pass
        finally:
            self._stop_workers()
            for number, handler in previous_handlers.items():
                signal.signal(number, handler)

    def _handle_events(self) -> None:
        sources: list[_Worker | socket.socket] = [*self._workers]
        sources += [self._listener] if self._ready_workers else []
        readable, _, _ = select.select(sources, [], [], _POLL_SECONDS)
        for source in readable:
            if isinstance(source, _Worker):
                was_ready = source in self._ready_workers
                if error := self._receive_status(source):
                    _logger.error("%s; starting another worker", error)
                    delay = 0 if was_ready else _RESTART_DELAY_SECONDS
                    self._restart_times[source.index] = monotonic() + delay
            else:
                self._dispatch_connection()
        for index in [index for index, time in self._restart_times.items() if time <= monotonic()]:
            try:
                self._start_worker(index)
                del self._restart_times[index]
            except OSError as fork_error:
                _logger.error("cannot start worker %d: %s", index, fork_error)
                self._restart_times[index] = monotonic() + _RESTART_DELAY_SECONDS

    def _dispatch_connection(self) -> None:
        # While every channel is full, connections wait in the listener's backlog.
        _, writable, _ = select.select([], self._ready_workers, [], _BACKOFF_SECONDS)
        if not writable:
            return
        try:
            connection, _ = self._listener.accept()
        except OSError:  # the client has left, or the system has no free descriptor
            sleep(_BACKOFF_SECONDS)
            return
        with connection:
            for worker in writable:
                with suppress(OSError):  # the worker has just exited
                    socket.send_fds(worker.channel, [b"\0"], [connection.fileno()])
                    self._ready_workers.remove(worker)
                    self._ready_workers.append(worker)
                    return

    def _start_worker(self, index: int) -> _Worker:
        channel, worker_channel = socket.socketpair()
        context = multiprocessing.get_context("fork")
        process = context.Process(target=self._run_worker, args=(index, worker_channel, channel))
        with worker_channel:
            process.start()
        self._workers.append(worker := _Worker(index=index, process=process, channel=channel))
        return worker

    def _run_worker(self, index: int, channel: socket.socket, peer: socket.socket) -> None:
        for inherited in (self._listener, peer, *(worker.channel for worker in self._workers)):
            inherited.close()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        with suppress(KeyboardInterrupt):
            try:
                app = self._create_app(self._memory._replace(worker_index=index))
                server.run_worker(app, channel)
            except DihanaError as error:
                with suppress(OSError):
                    channel.sendall(str(error).encode(errors="backslashreplace"))
                sys.exit(2)

    def _receive_status(self, worker: _Worker) -> str | None:
        """Wait until `worker` is ready, or else has exited, and then return the cause."""
        message = b""
        with suppress(ConnectionError):
            message = worker.channel.recv(_MAX_MESSAGE_BYTES)
        if message.startswith(server.READY_MESSAGE):
            self._ready_workers.append(worker)
            return None
        self._workers.remove(worker)
        with suppress(ValueError):
            self._ready_workers.remove(worker)
        worker.channel.close()
        _join_process(worker.process, monotonic() + _POLL_SECONDS)
        status = f"worker {worker.index} exited with status {worker.process.exitcode}"
        return message.decode(errors="replace") or status

    def _stop_workers(self) -> None:
        self._listener.close()
        deadline = monotonic() + server.MAX_EXIT_SECONDS
        with suppress(KeyboardInterrupt):  # a second signal ends the wait
            for worker in self._workers:
                worker.channel.close()
                if worker not in self._ready_workers:
                    worker.process.terminate()
            for worker in self._workers:
                _join_process(worker.process, deadline)
        for worker in self._workers:
            _join_process(worker.process, deadline=0)


def _join_process(process: BaseProcess, deadline: float) -> None:
    """Wait for `process` until the monotonic time `deadline`, and then kill it."""
    process.join(max(deadline - monotonic(), 0))
    process.kill()
    process.join()
