"""Every call is logged exactly once, however it ends."""

from datetime import date
from itertools import chain, product

import pytest
from serving_fixtures import wait_until

from dihana_dm import read_corpus
from dihana_dm.corpus.appender import CorpusAppender
from dihana_dm.errors import InputError

call_log = pytest.importorskip("dihana_dm.serving.http.call_log")

REQUEST = "(Price)(Origin=Madrid)(Destination=Granada@0.4)"


@pytest.fixture
def log_path(tmp_path):
    return tmp_path / "calls.jsonl"


def run_call(client, *turns, **start_body):
    conversation_id = client.post("/conversations", json=start_body).json()["id"]
    for turn_index, frames in enumerate(turns, 1):
        body = {"turn": turn_index, "frames": frames}
        assert client.post(f"/conversations/{conversation_id}/turns", json=body).status_code == 200
    return conversation_id


def read_turn_counts(log_path):
    return [(dialog.id, len(dialog.turns)) for dialog in read_corpus(log_path)]


def test_log_has_defaults_today_and_answer_values(create_client, store_address, log_path):
    client = create_client(store_address, log=log_path, defaults={"Class": "preferente"})
    run_call(client, REQUEST, "(Transfer)", defaults={"Origin": None}, today="2027-03-01")
    start_date = date.today().isoformat()
    run_call(client, "(Transfer)")
    dated, undated = read_corpus(log_path)
    assert (dated.today, dated.defaults) == ("2027-03-01", {"Class": "preferente", "Origin": None})
    assert dated.turns[0].answer_values["Destination"] == "Granada"
    assert start_date <= undated.today[:10] <= date.today().isoformat()
    assert log_path.stat().st_mode & 0o077 == 0


def test_finished_deleted_and_expired_calls_are_logged_once(
    create_client, store_address, log_path, age_store
):
    client, other_client = [create_client(store_address, log=log_path, ttl=1000) for _ in range(2)]
    finished_id = run_call(client, REQUEST, "(Transfer)")
    client.delete(f"/conversations/{finished_id}")
    deleted_id = run_call(client, REQUEST)
    client.delete(f"/conversations/{deleted_id}")
    run_call(client)
    expired_id = run_call(client, REQUEST)
    age_store(store_address, 1000)
    wait_until(lambda: expired_id in log_path.read_text())
    age_store(store_address, 1000)  # a call that stayed in the queue would be due again
    last_id = run_call(other_client, "(Transfer)")
    expected = [(finished_id, 2), (deleted_id, 1), (expired_id, 1), (last_id, 1)]
    assert read_turn_counts(log_path) == expected


def test_call_is_logged_when_file_is_writable_again(
    create_client, store_address, log_path, caplog, age_store
):
    client = create_client(store_address, log=log_path, ttl=1000)
    log_path.write_text("not a corpus")
    conversation_id = run_call(client, "(Transfer)")
    assert "not logged" in caplog.text
    age_store(store_address, 1000)
    assert client.get(f"/conversations/{conversation_id}").status_code == 404
    log_path.unlink()
    wait_until(lambda: log_path.exists() and log_path.read_text().endswith("\n"))
    assert read_turn_counts(log_path) == [(conversation_id, 1)]


@pytest.mark.parametrize(
    ("written_fraction", "rotation"),
    [
        *product([0, 0.5, 1], ["none", "rename"]),
        *product(["committed"], ["none", "rename", "copy-truncate"]),
    ],
)
def test_next_server_completes_interrupted_flush(
    create_client, store_address, log_path, monkeypatch, written_fraction, rotation
):
    append_lines, rotated_path = CorpusAppender.append_lines, log_path.with_name("old.jsonl")

    def fail_append(appender, lines):
        append_lines(appender, lines[: int(len(lines) * written_fraction)])
        raise InputError("simulated crash")

    async def fail_dequeue(*_):
        raise InputError("simulated crash")

    monkeypatch.setattr(call_log, "LEASE_SECONDS", 0)
    client = create_client(store_address, log=log_path)
    call_ids = [run_call(client, "(Transfer)")]
    with monkeypatch.context() as patch:
        if written_fraction == "committed":
            patch.setattr(call_log.CallLog, "_dequeue_calls", fail_dequeue)
        else:
            patch.setattr(CorpusAppender, "append_lines", fail_append)
        call_ids.append(run_call(client, "(Transfer)"))
    if rotation == "rename":
        log_path.rename(rotated_path)
    elif rotation == "copy-truncate":
        log_path.copy(rotated_path)
        log_path.write_text("")
    call_ids.append(run_call(create_client(store_address, log=log_path), "(Transfer)"))
    logged_calls = chain(*map(read_turn_counts, log_path.parent.glob("*.jsonl")))
    assert sorted(logged_calls) == sorted((call_id, 1) for call_id in call_ids)


def test_call_begun_without_log_is_logged_whole(create_client, store_address, log_path):
    conversation_id = run_call(create_client(store_address), REQUEST)
    create_client(store_address, log=log_path).post(
        f"/conversations/{conversation_id}/turns", json={"turn": 2, "frames": "(Transfer)"}
    )
    (dialog,) = read_corpus(log_path)
    assert [str(turn.user) for turn in dialog.turns] == [REQUEST, "(Transfer)"]
