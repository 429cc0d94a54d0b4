import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest
from serving_fixtures import DEADLINE_SECONDS

from dihana_dm import DialogManager
from dihana_dm.dialog.turn import UserTurn
from dihana_dm.nlg.protocol import NLG_REGISTRY, Nlg
from dihana_dm.nlu.protocol import NLU_REGISTRY, Nlu, NluHypothesis
from dihana_dm.railway import Timetable
from dihana_dm.tracking.protocol import TRACKER_REGISTRY
from dihana_dm.tracking.rule_tracker import RuleTracker


class LastWordNlu(Nlu):
    name = "last-word"

    def parse_utterance(self, recognition, context):
        destination = recognition.hypotheses[0].text.split()[-1]
        return [NluHypothesis(UserTurn(attributes={"Destination": destination}))]


class UpperCaseTracker(RuleTracker):
    name = "upper-case"

    def update_state(self, task, situation, turn):
        attributes = {name: item.value.upper() for name, item in turn.attributes.items()}
        turn = UserTurn(concepts=turn.concepts, attributes=attributes, acts=turn.acts)
        return super().update_state(task, situation, turn)


class DestinationNlg(Nlg):
    name = "destination"

    def generate_text(self, answer, context):
        index = context.task.fields.index("Destination")
        return f"destination={context.situation.register.values[index]}"


@pytest.fixture
def custom_manager():
    """Answers "to Ithaca" with "destination=ITHACA" only if all three custom stages run."""
    return DialogManager(
        "dihana", "wizard", nlu=LastWordNlu(), tracker=UpperCaseTracker(), nlg=DestinationNlg()
    )


@pytest.fixture
def registered_stages(monkeypatch):
    """Registers the custom stages under their names, for one test."""
    for registry, stage_class in (
        (NLU_REGISTRY, LastWordNlu),
        (TRACKER_REGISTRY, UpperCaseTracker),
        (NLG_REGISTRY, DestinationNlg),
    ):
        monkeypatch.setattr(registry, "_registered", {})
        registry.register(stage_class.name, stage_class)


def forbid_summaries(moment, answer):
    is_simple_confirmation = moment.unsure and len(answer.acts) == 1
    return False if answer.acts[-1].kind == "Confirmation" and not is_simple_confirmation else None


@pytest.fixture(scope="session")
def wizard_manager():
    """A deterministic DIHANA wizard in English, with the bundled timetable."""
    return DialogManager(
        "dihana", "wizard", language="en", rules=[forbid_summaries], backend=Timetable()
    )


@pytest.fixture(scope="session")
def trained_manager():
    return DialogManager("dihana", "nb", language="en", guard=True).fit("synthetic-dihana")


@pytest.fixture(scope="session")
def model_path(trained_manager, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "trains.dm"
    trained_manager.save(path)
    return path


def accepts_connections(socket_path):
    """The socket file alone is insufficient: it exists after bind() and before listen()."""
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(str(socket_path)) == 0


@contextmanager
def run_redis_server():
    pytest.importorskip("redis")
    if not shutil.which("redis-server"):
        pytest.skip("needs Redis: apt-get install redis-server")
    with tempfile.TemporaryDirectory() as directory:  # tmp_path is too long for a socket path
        socket_path = Path(directory, "redis.sock")
        command = ["redis-server", "--port", "0", "--unixsocket", socket_path, "--save", ""]
        with subprocess.Popen(command, cwd=directory, stdout=subprocess.DEVNULL) as process:
            try:
                while not accepts_connections(socket_path):
                    assert process.poll() is None
                    time.sleep(0.01)
                yield f"unix://{socket_path}", process
            finally:
                process.kill()


@pytest.fixture(scope="session")
def redis_url():
    with run_redis_server() as (url, _):
        yield url


@pytest.fixture
def isolated_redis():
    """A server's URL and its process, for a test that stops it."""
    with run_redis_server() as server:
        yield server


@pytest.fixture(params=["sqlite", "redis"])
def store_address(request, tmp_path):
    if request.param == "redis":
        url = request.getfixturevalue("redis_url")
        with pytest.importorskip("redis").from_url(url) as client:
            client.flushall()
        return url
    return str(tmp_path / "conversations.sqlite")


AGE_REDIS_SCRIPT = """
    for _, key in ipairs(redis.call('KEYS', '*')) do
        local ttl = redis.call('PTTL', key)
        if ttl > 0 then redis.call('PEXPIRE', key, ttl - ARGV[1]) end
        if redis.call('TYPE', key).ok == 'zset' then
            for _, id in ipairs(redis.call('ZRANGE', key, 0, -1)) do
                redis.call('ZINCRBY', key, -ARGV[1], id)
            end
        end
    end
"""


@pytest.fixture
def age_store(monkeypatch):
    """A function that makes a store's contents older by some seconds. Sweeps become frequent."""
    app = pytest.importorskip("dihana_dm.serving.app")
    monkeypatch.setattr(app, "_CLEANUP_INTERVAL_SECONDS", 0.02)

    def age_store(address, seconds):
        if str(address).startswith("unix://"):
            with pytest.importorskip("redis").from_url(address) as client:
                client.eval(AGE_REDIS_SCRIPT, 0, seconds * 1000)
            return
        with closing(sqlite3.connect(address, timeout=DEADLINE_SECONDS)) as database, database:
            database.execute("UPDATE conversations SET expires = expires - ?", [seconds])
            database.execute("UPDATE log_queue SET due = due - ?", [seconds])

    return age_store


@pytest.fixture
def create_client(wizard_manager, tmp_path, monkeypatch):
    """A function that creates an in-process service and returns a client for it."""
    testclient = pytest.importorskip("fastapi.testclient")
    from dihana_dm.serving.app import create_app
    from dihana_dm.serving.http import call_log
    from dihana_dm.serving.stores import sqlite_writer

    # However slow the machine is, a call is in the log before its last reply, and no write fails.
    monkeypatch.setattr(call_log, "_MAX_WAIT_SECONDS", DEADLINE_SECONDS)
    monkeypatch.setattr(sqlite_writer, "LOCK_TIMEOUT_SECONDS", DEADLINE_SECONDS)
    with ExitStack() as stack:

        def create_client(
            store_address=tmp_path / "default.sqlite", manager=wizard_manager, **options
        ):
            app = create_app(manager, store_address, **{"timeout": DEADLINE_SECONDS} | options)
            return stack.enter_context(testclient.TestClient(app, "http://127.0.0.1"))

        yield create_client


@pytest.fixture
def start_server(tmp_path):
    """A function that runs `dihana-dm serve` on a free port and returns its URL and process."""
    pytest.importorskip("fastapi")
    base_environment = {
        name: value for name, value in os.environ.items() if not name.startswith("DIHANA_DM_")
    }
    with ExitStack() as stack:

        def start_server(*arguments, **environment):
            command = [sys.executable, "-m", "dihana_dm", "serve", "--port", "0", *arguments]
            process = subprocess.Popen(
                command,
                cwd=tmp_path,
                env=base_environment | environment,
                stdout=subprocess.PIPE,
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            startup_line = process.stdout.readline()
            if not startup_line:
                pytest.fail(f"{command} exited with status {process.wait()}; see captured stderr")
            assert startup_line.startswith("Serving on ")
            return startup_line.split()[2], process

        yield start_server
