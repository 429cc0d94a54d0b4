"""Make bookings over two servers, with racing requests and random crashes, and audit the result.

    python benchmarks/bookings.py [--calls 500] [--store sqlite|redis]... [--kill-interval 4]

Each turn is sent to both servers at once, and repeated until both reply. A server is killed with
SIGKILL at random times, and also by the action itself, before or after it books. A quarter as many
further callers never agree. Redis needs `redis-server` on the PATH. The exit status is 1 unless
each agreed booking was made once, and no other.
"""

import argparse
import http.client
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from random import Random

from markdown_tables import print_table

REQUEST_DEADLINE_SECONDS = 120


def create_manager():
    """Return the manager that each server runs."""
    from dihana_dm import DialogManager
    from dihana_dm.dialog.task_data import task_from_data

    concepts = {"Book": ["Name", "Time"]}
    data = {"attributes": ["Name", "Time"], "concepts": concepts, "transactions": ["Book"]}
    return DialogManager(task_from_data(data), "wizard", actions={"Book": book_table})


def book_table(values, idempotency_key):
    """Book as an idempotent service does. A `Name` such as "crash-after" kills the server once."""
    with closing(sqlite3.connect("bookings.sqlite", timeout=30, isolation_level=None)) as ledger:
        name = values["Name"]
        ledger.execute("INSERT INTO invocations VALUES (?)", [name])
        query = "SELECT count(*) FROM invocations WHERE name = ?"
        is_first = ledger.execute(query, [name]).fetchone() == (1,)
        if is_first and name.startswith("crash-before"):
            os.kill(os.getpid(), signal.SIGKILL)
        row = idempotency_key, name, values["Time"]
        ledger.execute("INSERT OR IGNORE INTO bookings VALUES (?, ?, ?)", row)
        if is_first and name.startswith("crash-after"):
            os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.02)  # widens the interval in which a random kill loses the result


class Server:
    """A `dihana-dm serve` process on a free loopback port, which is restarted when it dies."""

    def __init__(self, directory, store):
        self.directory, self.store, self.start_count = directory, store, 0
        self.process = self.port = None
        self._is_closed, self._lock = False, threading.Lock()
        self.ensure_running()

    def ensure_running(self):
        """Return the port, after starting a process if there is none."""
        with self._lock:
            if not self._is_closed and (self.process is None or self.process.poll() is not None):
                self._start_process()
            return self.port

    def kill_process(self):
        with self._lock:
            self.process.kill()
            self.process.communicate()

    def close(self):
        self._is_closed = True
        self.kill_process()

    def _start_process(self):
        paths = [str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH", "")]
        command = [sys.executable, "-m", "dihana_dm", "serve", "--app", "bookings:create_manager"]
        self.process = subprocess.Popen(
            [*command, "--port", "0", "--store", self.store],
            cwd=self.directory,
            env={**os.environ, "DIHANA_DM_TOKEN": "", "PYTHONPATH": os.pathsep.join(paths)},
            stdout=subprocess.PIPE,
            text=True,
        )
        with self.process.stdout as output:
            self.port = int(output.readline().split()[2].rpartition(":")[2])
        self.process.stdout = None
        self.start_count += 1


def post_json(server, path, body):
    """Return the reply of `server`, repeating the request after a crash or a temporary error."""
    deadline = time.monotonic() + REQUEST_DEADLINE_SECONDS
    while time.monotonic() < deadline:
        port = server.ensure_running()
        try:
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
                connection.request("POST", path, json.dumps(body))
                response = connection.getresponse()
                reply = json.loads(response.read())
            if response.status < 300:
                return reply
            if response.status not in (429, 503):
                raise RuntimeError(f"{path} {body}: status {response.status}: {reply}")
        except OSError, http.client.HTTPException:
            pass
        time.sleep(0.05)
    raise TimeoutError(f"{path} {body}: no reply within {REQUEST_DEADLINE_SECONDS} s")


def run_call(servers, name, agrees):
    """Run one call, and return each `(name, time)` that its caller was told is booked."""
    rng = Random(name)
    path = f"/conversations/{post_json(rng.choice(servers), '/conversations', {})['id']}/turns"
    turns = [f"(Book)(Name={name})(Time=19:00)", "(Affirmation)(Time=20:00)"]
    refusal = rng.choice(["(Negation)", "(Affirmation@0.4)", "(Affirmation)(Time=21:00)"])
    turns += ["(Affirmation)", "(Affirmation)(Book)"] if agrees else [refusal]
    reported = []
    with ThreadPoolExecutor(2) as pool:
        for index, frames in enumerate(turns, 1):
            body = {"turn": index, "frames": frames}
            first, second = pool.map(post_json, servers, [path] * 2, [body] * 2)
            if first != second:
                raise RuntimeError(f"the servers disagree: {first} and {second}")
            if first["answer"].startswith("(Answer:Book"):
                reported.append((first["values"]["Name"], first["values"]["Time"]))
    return reported


def start_redis(stack, directory):
    """Start a Redis server that `stack` stops, and return its URL."""
    path = str(directory / "redis.sock")
    command = ["redis-server", "--port", "0", "--unixsocket", path, "--save", ""]
    process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL))
    stack.callback(process.kill)
    while process.poll() is None:
        with socket.socket(socket.AF_UNIX) as client:
            if client.connect_ex(path) == 0:
                return f"unix://{path}"
        time.sleep(0.02)
    raise RuntimeError(f"redis-server exited with status {process.returncode}")


def audit_bookings(store_kind, call_count, kill_interval=None, seed=0):
    """Return the counts of one run. `kill_interval` is the mean seconds between random kills."""
    crash_names = ["crash-before", "crash-after"]
    names = [f"caller-{index}" for index in range(call_count - len(crash_names))]
    calls = [(name, True) for name in names]
    calls += [(f"refuser-{index}", False) for index in range(call_count // 4)]
    rng = Random(seed)
    rng.shuffle(calls)
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        ledger = stack.enter_context(closing(sqlite3.connect(directory / "bookings.sqlite")))
        ledger.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE invocations (name);"
            "CREATE TABLE bookings (key PRIMARY KEY, name, time)"
        )
        store = start_redis(stack, directory) if store_kind == "redis" else "store.sqlite"
        servers = [stack.enter_context(closing(Server(directory, store))) for _ in range(2)]
        # The crashing calls run one at a time: otherwise one kill could interrupt both actions.
        with ThreadPoolExecutor(7) as pool, ThreadPoolExecutor(1) as crash_pool:
            futures = [pool.submit(run_call, servers, *call) for call in calls]
            futures += [crash_pool.submit(run_call, servers, name, True) for name in crash_names]
            while kill_interval and not all(future.done() for future in futures):
                time.sleep(rng.uniform(0, 2 * kill_interval))
                (server := rng.choice(servers)).kill_process()
                server.ensure_running()
            reported = Counter(booking for future in futures for booking in future.result())
        booked = Counter(ledger.execute("SELECT name, time FROM bookings"))
        (invocation_count,) = ledger.execute("SELECT count(*) FROM invocations").fetchone()
    agreed = Counter((name, "20:00") for name in names + crash_names)
    return {
        "agreed": agreed.total(),
        "booked": booked.total(),
        "missing": (agreed - booked).total(),
        "unagreed": (booked - agreed).total(),
        "misreported": ((reported - booked) + (booked - reported)).total(),
        "invocations": invocation_count,
        "restarts": sum(server.start_count - 1 for server in servers),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=500, help="the number of agreed bookings")
    parser.add_argument("--store", action="append", choices=["sqlite", "redis"])
    parser.add_argument("--kill-interval", type=float, default=4, help="mean seconds")
    options, rows = parser.parse_args(), []
    for store_kind in options.store or ["sqlite", "redis"]:
        counts = audit_bookings(store_kind, options.calls, options.kill_interval)
        error_count = counts["missing"] + counts["unagreed"] + counts["misreported"]
        keys = "restarts", "invocations", "agreed", "booked"
        rows.append([store_kind, *(counts[key] for key in keys), error_count])
    headings = "servers killed", "function calls", "agreed", "booked", "errors"
    print_table(["Store", *headings], rows)
    return int(any(error_count for *_, error_count in rows))


if __name__ == "__main__":
    sys.exit(main())
