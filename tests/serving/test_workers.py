"""`dihana-dm serve --workers`, with real processes."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from serving_fixtures import DEADLINE_SECONDS, wait_until
from transaction_fixtures import REQUEST, TODAY, YES

from dihana_dm import DialogManager, Task, read_corpus

httpx2 = pytest.importorskip("httpx2")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the tests read /proc")

TOKEN = "a-token-for-these-tests"
BOOKING_APP = """
import time
from pathlib import Path
from transaction_fixtures import create_booking_manager

def book_table(values, idempotency_key):
    with open("bookings.txt", "a") as file:
        print(idempotency_key, file=file)
    while Path("hold").exists():
        time.sleep(0.01)
    return {"Phone": "555-0102"}

# The lease outlasts any stall of the machine.
from dihana_dm.serving.http import action_runner
action_runner.LEASE_SECONDS = 600
manager = create_booking_manager(book_table, action_timeout=600)
"""
RELOADING_APP = """
import os
from dihana_dm import DialogManager
from dihana_dm.serving.http import deployment

try:
    os.mkdir("first-worker")
except FileExistsError:
    deployment.POLL_SECONDS = 3600  # the second worker lags behind
load = DialogManager.load
"""


@pytest.fixture
def open_client():
    """A function that returns a client with one open connection, and so with one worker."""
    with ExitStack() as stack:

        def open_client(url):
            headers = {"Authorization": f"Bearer {TOKEN}"}
            options = {"trust_env": False, "verify": False, "timeout": DEADLINE_SECONDS}
            limits = httpx2.Limits(keepalive_expiry=None)
            client = httpx2.Client(base_url=url, headers=headers, limits=limits, **options)
            stack.enter_context(client).get("/health").raise_for_status()
            return client

        yield open_client


@pytest.fixture
def start_workers(start_server, tmp_path):
    def start_workers(*arguments, app_source=BOOKING_APP, app="bot:manager"):
        (tmp_path / "bot.py").write_text(app_source)
        search_path = os.pathsep.join(str(Path(__file__).parents[level]) for level in (1, 2))
        options = "--workers", "2", "--app", app, "--token", TOKEN
        return start_server(*arguments, *options, PYTHONPATH=search_path)

    return start_workers


def get_worker_ids(process):
    return set(
        map(int, Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split())
    )


def is_running(process_id):
    try:
        return Path(f"/proc/{process_id}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def start_conversation(client):
    return "/conversations/" + client.post("/conversations", json={"today": TODAY}).json()["id"]


def send_turn(client, path, index, frames):
    response = client.post(f"{path}/turns", json={"turn": index, "frames": frames})
    return response.raise_for_status().json()


def read_metrics(client):
    lines = client.get("/metrics").text.splitlines()
    return {name: float(value) for name, value in (x.split() for x in lines if x[0] != "#")}


def test_workers_share_turns_actions_log_and_metrics(
    start_workers, open_client, store_address, tmp_path
):
    url, process = start_workers("--store", store_address, "--log", "calls.jsonl")
    clients = [open_client(url) for _ in range(4)]
    paths = [start_conversation(clients[index % 4]) for index in range(12)]

    def send_every_turn(client):
        turns = list(enumerate([REQUEST, YES, "(Closing)"], 1))
        return [send_turn(client, path, *turn) for path in paths for turn in turns]

    with ThreadPoolExecutor(4) as pool:
        replies, *other_replies = pool.map(send_every_turn, clients)
    assert other_replies == [replies] * 3
    keys = [reply["action"]["idempotency_key"] for reply in replies[1::3]]
    assert sorted((tmp_path / "bookings.txt").read_text().split()) == sorted(keys)
    for client in clients[:2]:
        assert client.get(paths[0], headers={"Authorization": "Bearer wrong"}).status_code == 401
    for metrics in map(read_metrics, clients[:2]):
        names = "conversations_total", "turns_total", 'errors_total{status="401"}'
        assert [metrics[f"dihana_dm_{name}"] for name in names] == [12, 36, 2]
        assert metrics['process_resident_memory_bytes{worker="1"}'] > 0
    process.terminate()
    assert process.wait(DEADLINE_SECONDS) == 0
    logged_calls = [(call.id, len(call.turns)) for call in read_corpus(tmp_path / "calls.jsonl")]
    assert sorted(logged_calls) == sorted((path.rpartition("/")[2], 3) for path in paths)


def test_connections_are_divided_evenly_and_killed_worker_is_replaced(start_workers, open_client):
    url, process = start_workers()
    clients, worker_ids = [open_client(url) for _ in range(6)], get_worker_ids(process)
    paths = list(map(start_conversation, clients))
    sockets = [client.get("/health").extensions["network_stream"] for client in clients]
    os.kill(killed_id := worker_ids.pop(), signal.SIGKILL)
    wait_until(lambda: len(get_worker_ids(process) - {killed_id}) == 2)
    assert sum(stream.get_extra_info("is_readable") for stream in sockets) == 3

    os.kill(killed_id := worker_ids.pop(), signal.SIGKILL)  # only replacements remain
    wait_until(lambda: killed_id not in get_worker_ids(process))
    client = open_client(url)
    assert [send_turn(client, path, 1, REQUEST)["turn"] for path in paths] == [1] * 6
    assert read_metrics(client)["dihana_dm_conversations_total"] == 6


@pytest.mark.parametrize(
    ("signal_number", "expected_status"),
    [(signal.SIGINT, 0), (signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)],
)
def test_workers_finish_requests_and_exit_with_supervisor(
    start_workers, open_client, tmp_path, signal_number, expected_status
):
    url, process = start_workers()
    client, worker_ids = open_client(url), get_worker_ids(process)
    send_turn(client, path := start_conversation(client), 1, REQUEST)
    (tmp_path / "hold").touch()
    with ThreadPoolExecutor(1) as pool:
        pending_turn = pool.submit(send_turn, client, path, 2, YES)
        wait_until((tmp_path / "bookings.txt").exists)
        # A terminal sends Ctrl-C to every process of the group.
        for process_id in (process.pid, *(worker_ids if signal_number == signal.SIGINT else ())):
            with suppress(ProcessLookupError):
                os.kill(process_id, signal_number)
        wait_until(lambda: sum(map(is_running, worker_ids)) == 1)  # the idle worker has left
        (tmp_path / "hold").unlink()
        assert pending_turn.result()["action"]["status"] == "succeeded"
    assert process.wait(DEADLINE_SECONDS) == expected_status
    wait_until(lambda: not any(map(is_running, worker_ids)))


def test_lagging_worker_continues_call_begun_on_new_model(start_workers, open_client, tmp_path):
    def save_model(attribute):
        task = Task({"Order": ((attribute,),)}, (attribute,), name=attribute)
        DialogManager(task, "wizard").save(tmp_path / "bot.dm")

    save_model("Drink")
    url, _ = start_workers("bot.dm", app_source=RELOADING_APP, app="bot:load")
    first_client, second_client = open_client(url), open_client(url)
    old_path = start_conversation(first_client)
    save_model("Topping")
    wait_until(lambda: first_client.get("/health").json()["task"] == "Topping")
    assert second_client.get("/health").json()["task"] == "Drink"
    new_path = start_conversation(first_client)
    assert "Topping" in send_turn(second_client, new_path, 1, "(Order)")["answer"]
    assert "Drink" in send_turn(second_client, old_path, 1, "(Order)")["answer"]


def test_rate_limit_is_shared_by_workers(start_workers, open_client):
    frozen_clock = "from dihana_dm.serving.http import rate_limit\nrate_limit.monotonic = float"
    url, _ = start_workers("--rate-limit", "1", app_source=BOOKING_APP + frozen_clock)
    clients = [open_client(url), open_client(url)]
    statuses = [client.post("/conversations").status_code for client in clients * 8]
    assert statuses == [201] * 11 + [429] * 5


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [(["--store", ":memory:"], "cannot share"), (["absent.dm"], "absent.dm")],
)
def test_startup_error_is_reported_once(arguments, expected_message, tmp_path):
    command = [sys.executable, "-m", "dihana_dm", "serve", "--port", "0", "--workers", "3"]
    result = subprocess.run([*command, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (2, "")
    (error_line,) = result.stderr.splitlines()
    assert expected_message in error_line
