import json
from collections import namedtuple

import pytest
from click.testing import CliRunner

from dihana_dm import Answer, Dialog, DialogManager, Turn, UserTurn, read_corpus, read_task
from dihana_dm.cli.main import main

CommandResult = namedtuple("CommandResult", "status out err")


@pytest.fixture(scope="session")
def task():
    return read_task("dihana")


@pytest.fixture(scope="session")
def corpus():
    return read_corpus("synthetic-dihana")[:150]


@pytest.fixture(scope="session")
def manager(corpus):
    return DialogManager("dihana", "nb", guard=True).fit(corpus)


@pytest.fixture(scope="session")
def dialog():
    """Return a factory that builds a `Dialog` from alternating user turns and answers."""

    def build_dialog(*exchanges, group=""):
        pairs = zip(exchanges[::2], exchanges[1::2], strict=True)
        turns = tuple(Turn(UserTurn.from_input(user), Answer(answer)) for user, answer in pairs)
        return Dialog(turns, group=group)

    return build_dialog


@pytest.fixture(scope="session")
def replay_exchanges():
    """Return a function that replays alternating user turns and answers, and returns the state."""

    def replay_exchanges(manager, *exchanges, defaults=None):
        state = manager.start(defaults).state
        for index, exchange in enumerate(exchanges):
            state = (manager.commit if index % 2 else manager.observe)(state, exchange)
        return state

    return replay_exchanges


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Return a function that runs `dihana-dm` in an empty directory.

    A keyword such as `calls_jsonl=...` writes the file `calls.jsonl` first.
    """
    monkeypatch.chdir(tmp_path)

    def run_command(command, **files):
        for name, content in files.items():
            if not isinstance(content, str):
                content = "".join(f"{json.dumps(line)}\n" for line in content)
            (tmp_path / name.replace("_", ".")).write_text(content, encoding="utf-8")
        result = CliRunner().invoke(main, command, catch_exceptions=False)
        return CommandResult(status=result.exit_code, out=result.stdout, err=result.stderr)

    return run_command
