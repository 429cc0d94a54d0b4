"""Actions over HTTP, on both stores."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from serving_fixtures import DEADLINE_SECONDS
from transaction_fixtures import (
    ARGUMENTS,
    REQUEST,
    TODAY,
    YES,
    RecordingFunction,
    create_booking_manager,
    load_benchmark,
)

pytest.importorskip("fastapi")

from dihana_dm import ActionError, read_corpus
from dihana_dm.serving.http import action_runner
from dihana_dm.serving.stores.protocol import StoreError


def start_booking(client):
    """Return the path of a conversation whose last answer is a read-back."""
    path = "/conversations/" + client.post("/conversations", json={"today": TODAY}).json()["id"]
    assert send_turn(client, path, 1, REQUEST)["answer_values"] == ARGUMENTS
    return path


def send_turn(client, path, index, frames, **fields):
    return client.post(f"{path}/turns", json={"turn": index, "frames": frames, **fields}).json()


def test_racing_requests_execute_once_and_get_the_same_reply(
    create_client, store_address, monkeypatch
):
    keys, renewals, renew_lease = [], [], action_runner.ActionRunner._renew_lease

    async def count_renewal(runner, turn):
        renewals.append(is_renewed := await renew_lease(runner, turn))
        return is_renewed

    # The clock advances by half a lease with each renewal, and not otherwise.
    monkeypatch.setattr(action_runner.ActionRunner, "_renew_lease", count_renewal)
    monkeypatch.setattr(
        action_runner, "monotonic", lambda: sum(renewals) * action_runner.LEASE_SECONDS / 2
    )
    monkeypatch.setattr(action_runner, "_RENEWAL_SECONDS", 0.03)

    async def book_slowly(values, idempotency_key):
        keys.append(idempotency_key)
        while sum(renewals) < 6:
            await asyncio.sleep(0.01)
        return {"Phone": "555-0102"}

    manager = create_booking_manager(book_slowly, action_timeout=DEADLINE_SECONDS)
    clients = [create_client(store_address, manager) for _ in range(2)]
    path = start_booking(clients[0])
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda client: send_turn(client, path, 2, YES), clients * 2))
    assert replies == [send_turn(clients[1], path, 2, YES)] * 4
    assert [replies[0]["action"]["idempotency_key"]] == keys
    assert replies[0]["answer_values"]["Phone"] == "555-0102"
    assert clients[0].get(path).json()["turns"][-1] == replies[0]


def test_request_is_stored_before_the_function_runs(create_client, store_address):
    transcripts = []
    manager = create_booking_manager(lambda *_: transcripts.append(reader.get(path).json()))
    client, reader = (create_client(store_address, manager) for _ in range(2))
    path = start_booking(client)
    assert send_turn(client, path, 2, YES)["action"]["status"] == "succeeded"
    stored_action = transcripts[0]["turns"][-1]["action"]
    assert (stored_action["status"], stored_action["arguments"]) == ("pending", ARGUMENTS)


@pytest.mark.parametrize("next_request", [(2, YES), (3, "(Closing)")])
def test_lost_result_is_recovered_with_the_same_key(
    create_client, store_address, monkeypatch, next_request
):
    monkeypatch.setattr(action_runner, "LEASE_SECONDS", 0.1)
    function = RecordingFunction()
    first, second = (create_client(store_address, create_booking_manager(function)) for _ in "12")

    async def fail_write(*_):
        raise StoreError("the connection was lost")

    path = start_booking(first)
    with monkeypatch.context() as patch:
        patch.setattr(action_runner.ActionRunner, "_replace_turn", fail_write)
        assert "unavailable" in send_turn(first, path, 2, YES)["detail"]
    assert send_turn(second, path, *next_request)["turn"] == next_request[0]
    assert second.get(path).json()["turns"][2]["answer"] == "(Answer:Book:Nil)"
    assert function.keys == function.keys[:1] * 2


def test_yes_to_interrupted_read_back_executes_nothing(create_client):
    function = RecordingFunction()
    client = create_client(manager=create_booking_manager(function))
    path = start_booking(client)
    assert send_turn(client, path, 2, YES, interrupted=True)["answer_values"] == ARGUMENTS
    assert function.values == []
    send_turn(client, path, 3, YES)
    assert function.values == [ARGUMENTS]


def test_timeout_reports_unknown_outcome(create_client):
    release_event = threading.Event()
    manager = create_booking_manager(
        lambda *_: release_event.wait(DEADLINE_SECONDS), action_timeout=0.05
    )
    client = create_client(manager=manager)
    reply = send_turn(client, start_booking(client), 2, YES)
    release_event.set()
    assert reply["answer"].startswith("(Notify-Unknown:Book:Nil)")


def test_call_log_has_each_execution_once(create_client, store_address, tmp_path):
    function = RecordingFunction(ActionError("full", [{"Time": "21:00"}]))
    log_path = tmp_path / "calls.jsonl"
    client = create_client(store_address, create_booking_manager(function), log=log_path)
    path = start_booking(client)
    for index, frames in enumerate([YES, "(Not-Understood)", YES, YES, "(Closing)"], 2):
        send_turn(client, path, index, frames)
    turns = read_corpus(log_path)[0].turns
    assert [turn.service_call.to_json() for turn in turns if turn.service_call] == [
        {"name": "Book", "arguments": ARGUMENTS, "results": [{"Time": "21:00"}], "error": "full"},
        {"name": "Book", "arguments": ARGUMENTS | {"Time": "21:00"}, "results": []},
    ]
    assert "Notify-Pending" not in json.dumps([turn.answer for turn in turns])


@pytest.mark.parametrize("store_kind", ["sqlite", "redis"])
def test_each_agreed_booking_is_made_once_although_servers_are_killed(store_kind, request):
    if store_kind == "redis":
        request.getfixturevalue("redis_url")  # skips the test without Redis
    counts = load_benchmark("bookings")["audit_bookings"](store_kind, 8)
    assert (counts["booked"], counts["restarts"]) == (8, 2)
    assert counts["missing"] == counts["unagreed"] == counts["misreported"] == 0
