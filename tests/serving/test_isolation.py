"""One caller, reader or backend cannot stall the other callers."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

import pytest
from serving_fixtures import DEADLINE_SECONDS, wait_until

from dihana_dm import Database, DialogManager, Task
from dihana_dm.nlu.protocol import Nlu
from dihana_dm.railway import Timetable
from dihana_dm.serving import thread_pool
from dihana_dm.serving.http.shared_memory import allocate_shared_memory


def start_conversation(client):
    return f"/conversations/{client.post('/conversations').json()['id']}"


def post_turn(client, path, frames="(Hour)"):
    return client.post(f"{path}/turns", json={"turn": 1, "frames": frames})


def test_sweep_does_not_wait_for_external_reader(create_client, tmp_path, monkeypatch):
    # A sweep that used the connection's initial busy timeout would now never return.
    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, timeout=DEADLINE_SECONDS * 2))
    client = create_client(tmp_path / "a.sqlite")
    start_conversation(client)
    with closing(sqlite3.connect(tmp_path / "a.sqlite", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM conversations").fetchall()
        assert client.post("/conversations").status_code == 201
        sweep = client.portal.start_task_soon(client.app.state.store.delete_expired_conversations)
        sweep.result(DEADLINE_SECONDS)


def test_external_writer_delays_only_writes(create_client, tmp_path):
    client, statements = create_client(tmp_path / "a.sqlite"), []
    path = start_conversation(client)
    with closing(sqlite3.connect(tmp_path / "a.sqlite")) as writer, ThreadPoolExecutor() as pool:
        writer.execute("BEGIN IMMEDIATE")
        client.app.state.store._database.set_trace_callback(statements.append)
        pending_turn = pool.submit(post_turn, client, path)
        wait_until(lambda: "BEGIN IMMEDIATE" in statements)
        assert client.get(path).status_code == 200
        assert not pending_turn.done()
        writer.rollback()
        assert pending_turn.result().status_code == 200


def test_hanging_backend_times_out_without_affecting_others(create_client, monkeypatch):
    release_event = threading.Event()

    def query_backend(concepts, values):
        if values.get("Destination") == "Atlantis":
            release_event.wait(DEADLINE_SECONDS)
        return None, {}

    manager = DialogManager("dihana", "wizard", backend=query_backend)
    client, frames = create_client(manager=manager, timeout=0.01), "(Hour)(Destination=Atlantis)"
    paths = [start_conversation(client) for _ in range(12)]
    # These hang more threads than the default executor has.
    assert {post_turn(client, path, frames).status_code for path in paths * 4} == {504}
    assert post_turn(client, paths[0], frames).status_code == 429
    monkeypatch.setattr(thread_pool, "_expire_future", lambda *_: None)  # no further timeouts
    assert post_turn(client, start_conversation(client)).status_code == 200
    release_event.set()
    # Had the turn that timed out been applied, this other content would get 409.
    wait_until(lambda: post_turn(client, paths[0]).status_code == 200)


def test_only_built_in_code_on_memory_runs_without_thread(custom_manager, tmp_path):
    can_block = pytest.importorskip("dihana_dm.serving.http.blocking").can_block
    (tmp_path / "trains.csv").write_text("Origin,Destination\nVigo,Lugo\n")
    with closing(sqlite3.connect(tmp_path / "trains.sqlite")) as database:
        database.execute("CREATE TABLE trains (Origin, Destination)")
    table, timetable = Database(tmp_path / "trains.csv"), Timetable()
    create_manager = partial(DialogManager, Task({"Hour": (("Origin",),)}, ("Origin",)), "wizard")
    assert not any(can_block(create_manager(backend=each)) for each in (None, table, timetable))
    assert can_block(create_manager(backend=Database(tmp_path / "trains.sqlite")))
    assert can_block(create_manager(backend=lambda *_: (None, {})))
    assert can_block(create_manager(backend=table, rules=[lambda *_: None]))
    assert can_block(custom_manager.with_backend(timetable))


def test_long_n_best_list_is_truncated_to_best_hypotheses(create_client):
    confidences = []

    class RecordingNlu(Nlu):
        def parse_utterance(self, recognition, context):
            confidences.extend(entry.confidence for entry in recognition.hypotheses)
            return []

    client = create_client(manager=DialogManager("dihana", "wizard", nlu=RecordingNlu()))
    body = {"turn": 1, "words": [["to Vigo " * 300, index / 100] for index in range(100)]}
    assert client.post(f"{start_conversation(client)}/turns", json=body).status_code == 200
    assert confidences == [0.99, 0.98, 0.97, 0.96]


def test_conversation_rate_limit_counts_body_size(create_client, monkeypatch):
    client = create_client()
    monkeypatch.setattr("dihana_dm.serving.http.rate_limit.monotonic", lambda: 0.0)
    path, body = start_conversation(client), b'{"turn": 1, "frames": "(Hour)"}'.ljust(256_000)
    assert client.post(f"{path}/turns", content=body).status_code == 200
    limited = client.get(path)
    assert limited.status_code == 429
    assert limited.headers["Retry-After"] == "3"
    assert post_turn(client, start_conversation(client)).status_code == 200


@pytest.mark.parametrize(
    ("address", "rate_limit", "expected"),
    [("192.0.2.1", None, True), ("127.0.0.1", None, False), ("127.0.0.1", 50, True)],
)
def test_client_rate_limit_is_per_address(monkeypatch, address, rate_limit, expected):
    """No request is sent: the addresses only fill in ASGI scopes."""
    module = pytest.importorskip("dihana_dm.serving.http.rate_limit")
    monkeypatch.setattr(module, "monotonic", lambda: 0.0)
    limits, admitted_count = module.RequestLimits(allocate_shared_memory(), rate_limit), 0
    with suppress(module.HTTPException):
        while admitted_count < 6000:
            limits.admit_request({"client": (address, 1)}, (), 0)
            admitted_count += 1
    assert admitted_count == pytest.approx((rate_limit or 500) * 10 if expected else 6000, abs=1)
    limits.admit_request({"client": ("192.0.2.2", 1)}, (), 0)


def test_colliding_key_neither_shares_nor_resets_exhausted_bucket(monkeypatch):
    module = pytest.importorskip("dihana_dm.serving.http.rate_limit")
    monkeypatch.setattr(module, "monotonic", lambda: 0.0)
    limiter = module.RateLimiter(allocate_shared_memory(), rate=1, burst=5, subject="a key")
    limiter.consume_tokens(7, 6)
    limiter.consume_tokens(7 + module.BUCKET_COUNT, 1)
    with pytest.raises(module.HTTPException):
        limiter.consume_tokens(7, 1)
