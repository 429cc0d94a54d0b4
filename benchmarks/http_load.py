"""A server in a child process, and a light load generator for it. Linux only, as it reads /proc."""

import asyncio
import json
import multiprocessing
import os
import re
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from time import clock_gettime, perf_counter
from typing import NamedTuple

from fastapi import Response

from dihana_dm.serving.app import create_app
from dihana_dm.serving.http import server
from dihana_dm.serving.http.supervisor import Supervisor

CLIENT_COUNT = 64
_CONTENT_LENGTH = re.compile(rb"content-length: (\d+)")


class Script(NamedTuple):
    """One call: the body that starts it, each turn's body, and each turn's answer in Python."""

    start_body: bytes
    turn_bodies: list[bytes]
    answers: list[str]


class Measurement(NamedTuple):
    """Requests a second, and the server's CPU microseconds for each."""

    rate: float
    cpu: float


class Client(asyncio.Protocol):
    """A minimal HTTP client, because a general-purpose one is slower than the server."""

    def connection_made(self, transport):
        self.transport, self.received = transport, b""

    def data_received(self, data):
        self.received += data
        head, complete, body = self.received.partition(b"\r\n\r\n")
        if complete and len(body) == int(_CONTENT_LENGTH.search(head)[1]):
            self.received = b""
            if head.startswith(b"HTTP/1.1 20"):
                self.reply.set_result(body)
            else:
                self.reply.set_exception(RuntimeError(f"an error: {head[:12]} {body}"))

    def send_request(self, path, body=b"", method=b"POST"):
        self.reply = asyncio.get_running_loop().create_future()
        head = b"%b %b HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: %d\r\n\r\n"
        self.transport.write(head % (method, path, len(body)) + body)
        return self.reply

    async def start_conversation(self, script):
        reply = await self.send_request(b"/conversations", script.start_body)
        return b"/conversations/" + reply.split(b'"', 4)[3]


class LoadGenerator:
    """`CLIENT_COUNT` callers of the server at `address`, whose process is `process_id`."""

    def __init__(self, address, process_id):
        self.address, self.process_id = address, process_id
        self.clients, self.finished_calls = [], []

    async def connect_clients(self):
        connect = partial(asyncio.get_running_loop().create_connection, Client, *self.address)
        self.clients = [(await connect())[1] for _ in range(CLIENT_COUNT)]

    async def measure_calls(self, scripts):
        """Run each of `scripts` as a call on one connection."""

        async def run_call(client, script):
            path = await client.start_conversation(script)
            turns_path = path + b"/turns"
            replies = [await client.send_request(turns_path, body) for body in script.turn_bodies]
            self.finished_calls.append((path, script, replies))
            return len(replies) + 1

        return await self.measure_jobs(run_call, scripts)

    async def measure_baseline(self, scripts):
        """Send the bodies of `scripts` to the empty endpoint."""

        async def run_call(client, script):
            for body in script.start_body, *script.turn_bodies:
                await client.send_request(b"/empty", body)
            return len(script.turn_bodies) + 1

        return await self.measure_jobs(run_call, scripts)

    async def measure_jobs(self, run_job, jobs):
        """Divide `jobs` among the clients. `run_job(client, job)` returns its request count."""
        pending_jobs = iter(jobs)

        async def run_client(client):
            return sum([await run_job(client, job) for job in pending_jobs])

        start_cpu, start_time = self.get_cpu_seconds(), perf_counter()
        request_count = sum(await asyncio.gather(*map(run_client, self.clients)))
        seconds, cpu_seconds = perf_counter() - start_time, self.get_cpu_seconds() - start_cpu
        return Measurement(rate=request_count / seconds, cpu=cpu_seconds / request_count * 1e6)

    async def verify_transcripts(self):
        """Check that each turn is stored once, in order, as expected; return the turn count."""

        async def verify_call(client, call):
            path, script, replies = call
            _, *stored = json.loads(await client.send_request(path, method=b"GET"))["turns"]
            if [(x["turn"], x["answer"]) for x in stored] != list(enumerate(script.answers, 1)):
                raise RuntimeError(f"{path}: a turn was lost, repeated or answered differently")
            if stored != list(map(json.loads, replies)):
                raise RuntimeError(f"{path}: a stored turn differs from its reply")
            return 1

        calls, self.finished_calls = self.finished_calls, []
        await self.measure_jobs(verify_call, calls)
        return sum(len(script.answers) for _, script, _ in calls)

    def get_cpu_seconds(self):
        """Return the CPU time of all the server's processes and threads."""
        children = Path(f"/proc/{self.process_id}/task/{self.process_id}/children").read_text()
        process_ids = self.process_id, *map(int, children.split())
        # This is Linux's id of a process's CPU clock, which clock_getcpuclockid(3) returns.
        return sum(clock_gettime(~process_id << 3 | 2) for process_id in process_ids)

    def get_resident_megabytes(self):
        pages = int(Path(f"/proc/{self.process_id}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


@contextmanager
def start_server(manager, store=None, worker_count=1):
    """Serve `manager` as `dihana-dm serve` does, and yield a `LoadGenerator` for it."""

    def create_benchmark_app(shared_memory=None):
        address = store or Path(directory, "conversations.sqlite")
        app = create_app(manager, address, shared_memory=shared_memory)

        @app.post("/empty")
        async def return_empty_response():
            return Response()

        # Move it to the front, so that the baseline excludes matching the other routes.
        app.router.routes.insert(0, app.router.routes.pop())
        return app

    def run_server():
        if worker_count == 1:
            server.run_server(create_benchmark_app(), listener, lambda url: None)
        else:
            Supervisor(create_benchmark_app, listener, worker_count).run_workers(lambda url: None)

    with (
        tempfile.TemporaryDirectory() as directory,
        server.create_listener("127.0.0.1", 0, has_token=False) as listener,
    ):
        process = multiprocessing.get_context("fork").Process(target=run_server)
        process.start()
        try:
            yield LoadGenerator(listener.getsockname(), process.pid)
        finally:
            process.terminate()
            process.join()
