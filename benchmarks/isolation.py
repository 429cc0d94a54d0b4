"""Measure one caller's latency over HTTP while another client or program causes trouble.

    python benchmarks/isolation.py

It starts its own server on 127.0.0.1, and applies each load for three seconds.
"""

import json
import multiprocessing
import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from markdown_tables import print_table

from dihana_dm import DialogManager
from dihana_dm.serving.app import create_app
from dihana_dm.serving.http import server

DURATION_SECONDS = 3
N_BEST_LIST = [["from Madrid to Seville on Friday " * 75, 0.5]] * 100


def query_backend(concepts, values):
    if values.get("Destination") == "Atlantis":
        time.sleep(60)
    return None, {}


def run_server(store_path, listener):
    manager = DialogManager("dihana", "wizard", language="en", backend=query_backend)
    manager.start().hear("hello")
    # The short TTL makes the store's sweep run during each measurement.
    app = create_app(manager, store_path, ttl=2, timeout=1)
    server.run_server(app, listener, lambda url: None)


def run_call(port, **content):
    """Start a call and send one turn with `content`. Return its status and the total seconds."""
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        start_time = time.perf_counter()
        connection.request("POST", "/conversations")
        path = f"/conversations/{json.load(connection.getresponse())['id']}/turns"
        connection.request("POST", path, json.dumps({"turn": 1, **content}).encode())
        return connection.getresponse().status, time.perf_counter() - start_time


def repeat_calls(port, **content):
    results, deadline = [], time.monotonic() + DURATION_SECONDS
    while time.monotonic() < deadline:
        results.append(run_call(port, **content))
        time.sleep(0.01)
    return results


def measure_latency(title, port, client_count=0, **content):
    """Return a row of an ordinary caller's latency while `client_count` clients send `content`."""
    with ThreadPoolExecutor(max(client_count, 1)) as pool:
        loads = [pool.submit(repeat_calls, port, **content) for _ in range(client_count)]
        statuses, seconds = zip(*repeat_calls(port, frames="(Hour)"), strict=True)
    if set(statuses) != {200}:
        raise SystemExit(f"{title}: the ordinary caller got the statuses {set(statuses)}")
    load_statuses = sorted({status for load in loads for status, _ in load.result()})
    return title, median(seconds) * 1000, max(seconds) * 1000, ", ".join(map(str, load_statuses))


def main():
    with (
        tempfile.TemporaryDirectory() as directory,
        server.create_listener("127.0.0.1", 0, has_token=False) as listener,
    ):
        store_path, port = Path(directory, "store.sqlite"), listener.getsockname()[1]
        process = multiprocessing.Process(target=run_server, args=(store_path, listener))
        process.start()
        try:
            run_call(port, frames="(Hour)")
            rows = [measure_latency("none", port)]
            with closing(sqlite3.connect(store_path)) as reader:
                reader.execute("BEGIN")
                reader.execute("SELECT * FROM conversations").fetchall()
                rows.append(measure_latency("an open read transaction on the store", port))
            rows += [
                measure_latency(
                    "64 callers whose backend hangs", port, 64, frames="(Destination=Atlantis)"
                ),
                measure_latency("8 callers with 250 kB n-best lists", port, 8, words=N_BEST_LIST),
            ]
            print_table(("Load", "Median ms", "Maximum ms", "Statuses of the load"), rows)
        finally:
            process.kill()


if __name__ == "__main__":
    main()
