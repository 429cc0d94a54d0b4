"""Turns apply exactly once: with each store, and with several servers on one."""

import copy
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from serving_fixtures import DEADLINE_SECONDS, wait_until

from dihana_dm import DialogManager, DihanaError, read_task

UNSURE_TURN = "(Price)(Origin=Madrid)(Destination=Granada@0.4)"


def start_conversation(client):
    return f"/conversations/{client.post('/conversations').json()['id']}"


def post_turn(client, path, turn, frames):
    return client.post(f"{path}/turns", json={"turn": turn, "frames": frames})


def test_retry_returns_same_reply_from_any_server(create_client, store_address):
    first_client, second_client = create_client(store_address), create_client(store_address)
    path = start_conversation(first_client)
    first = post_turn(first_client, path, 1, UNSURE_TURN)
    second = post_turn(second_client, path, 2, "(Destination=Granada@0.4)")
    reformatted_body = b'\xef\xbb\xbf{ "frames": "%b",\r\n"turn": 1 }' % UNSURE_TURN.encode()
    for client in first_client, second_client:
        assert client.post(f"{path}/turns", content=reformatted_body).content == first.content
        assert post_turn(client, path, 2, "(Destination=Granada@0.4)").content == second.content
    # Two mentions give confidence 0.64; a third would exceed the threshold.
    assert post_turn(first_client, path, 3, "(No-Input)").json()["register"][6] == "2"


def test_out_of_order_turn_returns_409(create_client, store_address):
    client = create_client(store_address)
    path = start_conversation(client)
    post_turn(client, path, 1, UNSURE_TURN)
    changed, skipping = post_turn(client, path, 1, "(Hour)"), post_turn(client, path, 3, "(Hour)")
    assert (changed.status_code, skipping.status_code) == (409, 409)
    assert "the next turn is 2" in skipping.text
    assert len(client.get(path).json()["turns"]) == 2


@pytest.mark.parametrize("is_same_content", [False, True])
def test_concurrent_turns_apply_exactly_once(create_client, store_address, is_same_content):
    state_read_barrier = threading.Barrier(4, timeout=DEADLINE_SECONDS)

    def query_backend(concepts, values):
        state_read_barrier.wait()
        return None, {}

    manager = DialogManager("dihana", "wizard", backend=query_backend)
    clients = [create_client(store_address, manager), create_client(store_address, manager)] * 2
    path = start_conversation(clients[0])

    def post_concurrent_turn(index):
        return post_turn(
            clients[index], path, 1, f"(Destination=Town {0 if is_same_content else index})"
        )

    with ThreadPoolExecutor(4) as pool:
        responses = list(pool.map(post_concurrent_turn, range(4)))
    _, stored = clients[0].get(path).json()["turns"]
    assert [r.json() for r in responses if r.status_code != 409] == [stored] * (
        4 if is_same_content else 1
    )


def test_conversation_deleted_by_other_server_returns_404(create_client, store_address):
    first_client, second_client = create_client(store_address), create_client(store_address)
    path = start_conversation(first_client)
    second_client.delete(path)
    assert (
        post_turn(first_client, path, 1, UNSURE_TURN).status_code,
        first_client.get(path).status_code,
    ) == (404, 404)


def test_conversation_expires_ttl_after_last_turn(create_client, store_address, age_store):
    client = create_client(store_address, ttl=1500)
    idle_path, active_path = start_conversation(client), start_conversation(client)
    age_store(store_address, 800)
    post_turn(client, active_path, 1, UNSURE_TURN)
    age_store(store_address, 800)
    assert client.get(active_path).status_code == 200
    responses = (
        client.get(idle_path),
        post_turn(client, idle_path, 1, UNSURE_TURN),
        client.delete(idle_path),
    )
    assert [response.status_code for response in responses] == [404, 404, 404]


def test_expired_conversation_is_erased_from_disk(create_client, tmp_path, age_store):
    def is_on_disk():
        return any(b"Zzyzx" in file.read_bytes() for file in tmp_path.iterdir())

    client = create_client(tmp_path / "a.sqlite", ttl=1000)
    post_turn(client, start_conversation(client), 1, "(Destination=Zzyzx)")
    assert is_on_disk()
    assert {file.stat().st_mode & 0o077 for file in tmp_path.iterdir()} == {0}
    age_store(tmp_path / "a.sqlite", 1000)
    wait_until(lambda: not is_on_disk())


def test_other_model_resumes_only_compatible_state(create_client, store_address, trained_manager):
    original_client = create_client(store_address)
    path = start_conversation(original_client)
    post_turn(original_client, path, 1, UNSURE_TURN)
    task = read_task("dihana")
    extended_task = copy.replace(task, attributes=(*task.attributes, "Seat"), languages={})
    response = post_turn(
        create_client(store_address, DialogManager(extended_task, "wizard")),
        path,
        2,
        "(Affirmation)",
    )
    assert (response.status_code, "another model" in response.text) == (409, True)
    assert (
        post_turn(create_client(store_address, trained_manager), path, 2, "(Affirmation)").json()[
            "register"
        ][6]
        == "1"
    )


@pytest.mark.parametrize("state", [b"[1,", b"[1, 2, 3]"])
def test_damaged_state_returns_409(create_client, tmp_path, state):
    path = start_conversation(create_client(tmp_path / "a.sqlite"))
    with closing(sqlite3.connect(tmp_path / "a.sqlite")) as database, database:
        database.execute("UPDATE conversations SET state = ?", [state])
    assert post_turn(create_client(tmp_path / "a.sqlite"), path, 1, UNSURE_TURN).status_code == 409


def test_failed_write_returns_503_and_rolls_back(create_client, tmp_path):
    client = create_client(tmp_path / "a.sqlite")
    path = start_conversation(client)
    with closing(sqlite3.connect(tmp_path / "a.sqlite")) as database:
        database.execute(
            "CREATE TRIGGER fails BEFORE INSERT ON exchanges BEGIN SELECT RAISE(FAIL, 'full'); END"
        )
        assert post_turn(client, path, 1, UNSURE_TURN).status_code == 503
        database.execute("DROP TRIGGER fails")
    assert post_turn(client, path, 1, "(Hour)").status_code == 200


def test_memory_store_writes_no_file(create_client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    client = create_client(":memory:")
    assert post_turn(client, start_conversation(client), 1, UNSURE_TURN).status_code == 200
    assert list(tmp_path.iterdir()) == []


def test_redis_outage_returns_503(create_client, isolated_redis):
    url, process = isolated_redis
    client = create_client(url)
    path = start_conversation(client)
    health = client.get("/health").json()
    assert (health["status"], health["task"], health["policy"]) == ("ok", "dihana", "wizard")
    process.kill()
    process.wait()
    assert (
        post_turn(client, path, 1, UNSURE_TURN).status_code,
        client.get("/health").status_code,
    ) == (
        503,
        503,
    )


@pytest.mark.parametrize(
    ("script", "expected_message"),
    [
        ("CREATE TABLE accounts (name)", "another program's"),
        ("PRAGMA user_version = 2", "upgrade"),
    ],
)
def test_incompatible_database_is_rejected_unchanged(
    create_client, tmp_path, script, expected_message
):
    path = tmp_path / "theirs.db"
    with closing(sqlite3.connect(path)) as database:
        database.execute(script)
    original_bytes = path.read_bytes()
    with pytest.raises(DihanaError, match=expected_message):
        create_client(path)
    assert path.read_bytes() == original_bytes
