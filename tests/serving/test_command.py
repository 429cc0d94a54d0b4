"""`dihana-dm serve` in a subprocess."""

import re
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner
from serving_fixtures import DEADLINE_SECONDS

from dihana_dm.cli.main import main

httpx2 = pytest.importorskip("httpx2")
pytest.importorskip("fastapi")


def test_serve_keeps_acknowledged_turns_after_sigkill(start_server, model_path, store_address):
    url, process = start_server(model_path, "--store", store_address)
    acknowledged, completed_turns = {}, threading.Semaphore(0)

    def build_turn(turn_index):
        return {
            "turn": turn_index,
            "frames": f"(Price)(Origin=Madrid)(Destination=Town {turn_index})",
        }

    def send_turns():
        with (
            httpx2.Client(base_url=url, trust_env=False, timeout=DEADLINE_SECONDS) as client,
            suppress(httpx2.TransportError),
        ):
            conversation_id = client.post("/conversations").json()["id"]
            replies = acknowledged[f"/conversations/{conversation_id}"] = []
            for turn_index in range(1, 150):  # within a conversation's rate limit
                response = client.post(
                    f"/conversations/{conversation_id}/turns", json=build_turn(turn_index)
                )
                replies.append(response.raise_for_status().json())
                completed_turns.release()

    with ThreadPoolExecutor(6) as pool:
        futures = [pool.submit(send_turns) for _ in range(6)]
        reached_turn_count = all(
            completed_turns.acquire(timeout=DEADLINE_SECONDS) for _ in range(200)
        )
        process.send_signal(signal.SIGKILL)
        process.wait()  # the store's file locks are released only when the process has exited
    assert [future.exception() for future in futures] == [None] * 6
    assert reached_turn_count

    url, _ = start_server(model_path, "--store", store_address)
    with httpx2.Client(base_url=url, trust_env=False, timeout=DEADLINE_SECONDS) as client:
        for path, replies in acknowledged.items():
            # The in-flight turn may or may not have been stored; after a retry it is.
            retried = client.post(f"{path}/turns", json=build_turn(len(replies) + 1))
            assert client.get(path).json()["turns"][1:] == [*replies, retried.json()]


def test_serve_defaults_to_dihana_task_without_call_log(start_server, tmp_path):
    url, process = start_server("--policy", "wizard")
    assert url.startswith("http://127.0.0.1:")
    with httpx2.Client(base_url=url, trust_env=False, timeout=DEADLINE_SECONDS) as client:
        turns_path = f"/conversations/{client.post('/conversations').json()['id']}/turns"
        reply = client.post(turns_path, json={"turn": 1, "words": "el precio de Madrid a Granada"})
        assert "euros" in reply.json()["text"]
        assert client.post(turns_path, json={"turn": 2, "words": "no, gracias"}).json()["done"]
        assert client.post(turns_path, content=(b" " * 4096 for _ in range(70))).status_code == 413
    process.send_signal(signal.SIGINT)
    assert process.wait(DEADLINE_SECONDS) == 0
    assert [file.name for file in tmp_path.iterdir()] == ["conversations.sqlite"]


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--host", "0.0.0.0"], "needs a token"),
        (["--host", ""], "needs a token"),
        (["--host", "::", "--token", ""], "needs a token"),
        (["--token", "short"], "at least 16"),
        (["--log", "notes.txt"], "must end in .jsonl"),
        (["--log", "nowhere/calls.jsonl"], "No such file"),
        (["--store", "notes.txt"], "not a database"),
        (["--store", "."], "directory"),
        (["--store", "postgres://me:hunter2@localhost/calls"], "redis://"),
        (["--store", "redis://me:hunter2/x@localhost"], "write the Redis URL"),
        (["--store", "unix://:hunter2@/nowhere/redis.sock"], "Redis"),
    ],
)
def test_serve_exits_2_on_invalid_option(arguments, expected_message, tmp_path, monkeypatch):
    pytest.importorskip("redis")
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("Some notes of the user's own, long enough to have a header. " * 3)
    result = CliRunner().invoke(main, ["serve", "--policy", "wizard", "--port", "0", *arguments])
    assert (result.exit_code, "hunter2" in result.output) == (2, False)
    assert expected_message in result.output
    assert Path("notes.txt").read_text().startswith("Some notes")


def test_serve_reports_port_in_use():
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        result = CliRunner().invoke(
            main, ["serve", "--port", str(occupied_socket.getsockname()[1])]
        )
    assert (result.exit_code, "already in use" in result.output) == (2, True)


def test_serve_names_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert 'pip install ".[serve]"' in CliRunner().invoke(main, ["serve"]).output


@pytest.mark.skipif(sys.platform != "linux", reason="the benchmark reads /proc")
def test_serving_benchmark_verifies_every_turn():
    script = Path(__file__).parents[2] / "benchmarks" / "serving.py"
    options = "--policy", "nb", "--rounds", "1", "--calls", "20", "--conversations", "50"
    output = subprocess.check_output([sys.executable, script, *options], text=True)
    verified_counts = re.findall(
        r"^\| (?:railway line|restaurants|[12]) \| \d.* (\d+) \|$", output, re.MULTILINE
    )
    assert [int(count) > 0 for count in verified_counts] == [True] * 4
