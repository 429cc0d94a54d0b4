"""The time of each feature through Python, the command line and HTTP, on a small and a large input.

    python benchmarks/interfaces.py

The inputs are the bundled synthetic restaurant calls and their table. It starts its own servers on
127.0.0.1. Requires Linux.
"""

import csv
import http.client
import json
import os
import re
import subprocess
import tempfile
from contextlib import chdir, closing, contextmanager
from pathlib import Path
from statistics import median
from time import perf_counter, process_time

import tomli_w
from labeling_latency import write_transcripts
from markdown_tables import print_table
from processes import DIHANA_COMMAND, SINGLE_THREAD_ENVIRONMENT, time_command

from dihana_dm import (
    Database,
    DialogManager,
    check,
    evaluate,
    optimize,
    read_corpus,
    simulate,
    write_corpus,
)
from dihana_dm.bundled import CORPORA
from dihana_dm.labeling.calls import read_calls
from dihana_dm.labeling.transcript_session import TranscriptSession
from dihana_dm.nlu.statistical.statistical_nlu import StatisticalNlu
from dihana_dm.policies.registry import create_policy
from dihana_dm.testing import read_dialog_tests, run_dialog_test
from dihana_dm.tracking.protocol import TRACKER_REGISTRY
from dihana_dm.training.nlg_training import induce_nlg
from dihana_dm.training.replay import replay_dialogs
from dihana_dm.training.task_inference import infer_task

SCALES = (1, 10)
DIALOG_COUNT, TEST_COUNT, SIMULATED_CALL_COUNT = 40, 10, 50
TODAY = "2027-01-06"
TYPED_CALL = {
    "text turn with a lookup": "a cheap Italian place in Old Town",
    "text turn": "book it for two tomorrow at 8 pm",
    "text turn with an action": "yes",
}
FRAME_CALL = {
    "frame turn with a lookup": "(FindRestaurant)(cuisine=Thai)",
    "frame turn": "(rating)",
}
REPEAT_COUNT = 30


def load_manager(path="bot.dm"):
    """Return the model at `path`, with an action that succeeds at once."""
    return DialogManager.load(path, actions={"ReserveTable": lambda values, key: {}})


def write_inputs(scale):
    """Write the inputs of every feature to the current directory, at `scale` times the size."""
    corpus = read_corpus(CORPORA / "synthetic-restaurants.jsonl")
    write_corpus(corpus[: scale * DIALOG_COUNT], "calls.jsonl")
    write_transcripts(Path("transcripts.csv"), scale * DIALOG_COUNT)
    header, *rows = csv.reader((CORPORA / "synthetic-restaurants.csv").read_text().splitlines())
    copies = [[f"{name} {index}", *cells] for index in range(1, scale) for name, *cells in rows]
    with open("table.csv", "w", newline="") as file:
        csv.writer(file).writerows([header, *rows, *copies])
    test = {"today": TODAY, "turns": [{"user": text} for text in TYPED_CALL.values()]}
    Path("tests.toml").write_text(tomli_w.dumps({"dialogs": [test] * scale * TEST_COUNT}))


def time_function(function, *arguments):
    """Return the CPU seconds of `function(*arguments)`."""
    start_time = process_time()
    function(*arguments)
    return process_time() - start_time


def time_stages():
    """Return the CPU seconds of fitting each stage alone, by name."""
    corpus = read_corpus("calls.jsonl")
    task = infer_task(corpus)
    examples = replay_dialogs(task, corpus)
    fit_functions = {
        "tracker": TRACKER_REGISTRY.resolve_component("learned").fit,
        "policy": create_policy("blend").fit,
        "NLU": StatisticalNlu().fit,
        "NLG": lambda task, examples: induce_nlg(task, examples, "en"),
    }
    return {
        f"train the {name}": time_function(fit, task, examples)
        for name, fit in fit_functions.items()
    }


def run_dialog_tests():
    manager = DialogManager.load("bot.dm")
    return [run_dialog_test(manager, case) for case in read_dialog_tests("tests.toml")]


def select_first_question():
    with closing(TranscriptSession(read_calls("transcripts.csv"), "labelled.jsonl")) as session:
        return session.select_question()


def list_features(scale):
    """Return the name, the Python function and the command of each feature, in running order."""
    calls = scale * SIMULATED_CALL_COUNT
    return [
        (
            "`convert`",
            lambda: write_corpus(read_corpus("calls.jsonl"), "calls.csv"),
            "convert calls.jsonl -o calls.csv",
        ),
        ("`check`", lambda: check("calls.jsonl"), "check calls.jsonl"),
        (
            "`train`",
            lambda: DialogManager(backend=Database("table.csv")).fit("calls.jsonl").save("bot.dm"),
            "train calls.jsonl --database table.csv -o bot.dm",
        ),
        (
            "`evaluate`, two folds",
            lambda: evaluate("calls.jsonl", folds=2).to_json(),
            "evaluate calls.jsonl --folds 2 --jobs 1",
        ),
        (
            "`simulate`",
            lambda: simulate(
                DialogManager.load("bot.dm"), calls=calls, error_rates=[0.2], thresholds=[0.7]
            ),
            f"simulate bot.dm --calls {calls} --error-rate 0.2 --threshold 0.7 --jobs 1",
        ),
        (
            "`optimize`",
            lambda: optimize(DialogManager.load("bot.dm"), calls=2 * calls).save("optimized.dm"),
            f"optimize bot.dm --calls {2 * calls} -o optimized.dm --jobs 1",
        ),
        ("`test`", run_dialog_tests, "test bot.dm tests.toml"),
    ]


@contextmanager
def start_server(*arguments):
    """Run `dihana-dm` with `arguments`. Yield its process id, and a function that posts JSON."""
    paths = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    environment = SINGLE_THREAD_ENVIRONMENT | {"PYTHONPATH": paths, "DIHANA_DM_TOKEN": ""}
    command = [*DIHANA_COMMAND, *arguments, "--port=0"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            port = re.search(r"127\.0\.0\.1:(\d+)", process.stdout.readline())[1]
            with closing(http.client.HTTPConnection("127.0.0.1", int(port))) as connection:

                def post_json(path, **body):
                    connection.request("POST", path, json.dumps(body))
                    response = connection.getresponse()
                    if response.status >= 400:
                        raise SystemExit(f"{path}: {response.status} {response.read()}")
                    return json.load(response)

                yield process.pid, post_json
        finally:
            process.kill()


def time_label_command():
    """Return the CPU seconds that `dihana-dm label` takes until it serves its first question."""
    with start_server("label", "transcripts.csv", "-o", "served.jsonl") as (pid, post_json):
        post_json("/api/status")
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user_ticks, system_ticks = map(int, fields[11:13])
    return (user_ticks + system_ticks) / os.sysconf("SC_CLK_TCK")


def time_turns(start_call, send_turn):
    """Return the median wall-clock milliseconds of each turn of the two calls, by name.

    Args:
        start_call: Returns a new call.
        send_turn: Receives the call, the turn number, "words" or "frames", and the user's input.
    """
    durations = {name: [] for name in FRAME_CALL | TYPED_CALL}
    for kind, script in [("frames", FRAME_CALL), ("words", TYPED_CALL)] * REPEAT_COUNT:
        call = start_call()
        for number, (name, content) in enumerate(script.items(), 1):
            start_time = perf_counter()
            send_turn(call, number, kind, content)
            durations[name].append(perf_counter() - start_time)
    return {name: 1e3 * median(seconds) for name, seconds in durations.items()}


def time_python_turns():
    manager = load_manager()

    def send_turn(call, number, kind, content):
        decision = call.hear(content) if kind == "words" else call.respond(content)
        if bool(decision.action) != (content == "yes"):
            raise SystemExit(f"{content!r} had the action {decision.action}: {decision.text}")
        return decision.text

    return time_turns(lambda: manager.start(today=TODAY), send_turn)


def time_http_turns():
    with start_server("serve", "bot.dm", "--app", "interfaces:load_manager") as (_, post_json):
        return time_turns(
            lambda: post_json("/conversations", today=TODAY)["id"],
            lambda call, number, kind, content: post_json(
                f"/conversations/{call}/turns", turn=number, **{kind: content}
            ),
        )


def measure_features(scale):
    """Return the seconds of the features and the milliseconds of the turns, by interface."""
    write_inputs(scale)
    python_seconds, command_seconds = {"read": time_function(read_corpus, "calls.jsonl")}, {}
    for name, function, command in list_features(scale):
        python_seconds[name] = time_function(function)
        # `check` exits with 1 when it has findings.
        statuses = (0, 1) if name == "`check`" else (0,)
        command_seconds[name] = time_command([*DIHANA_COMMAND, *command.split()], None, statuses)
        if name == "`train`":
            python_seconds |= time_stages()
    name = "`label`, to the first question"
    python_seconds[name] = time_function(select_first_question)
    command_seconds[name] = time_label_command()
    chat_command = [*DIHANA_COMMAND, "chat", "bot.dm", "--today", TODAY]
    chat_seconds = time_command(chat_command, stdin_text="\n".join(TYPED_CALL.values()))
    command_seconds["`chat`, a booking in three turns"] = chat_seconds
    seconds = {"Python": python_seconds, "command": command_seconds}
    return seconds, {"Python": time_python_turns(), "HTTP": time_http_turns()}


def print_timings(title, small, large):
    """Print the timings `small` and `large`, each by interface and then by feature."""
    columns = {
        f"{interface}, {size}": timings[interface]
        for interface in small
        for size, timings in (("small", small), ("large", large))
    }
    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = [
        [name, *(f"{column[name]:.2f}" if name in column else None for column in columns.values())]
        for name in names
    ]
    print_table([title, *columns], rows)


def main():
    # The first training imports scikit-learn, which only the commands' times should include.
    DialogManager(policy="nb").fit(read_corpus(CORPORA / "synthetic-restaurants.jsonl")[:5])
    results = []
    for scale in SCALES:
        with tempfile.TemporaryDirectory() as directory, chdir(directory):
            results.append(measure_features(scale))
    seconds, milliseconds = zip(*results, strict=True)
    print_timings("CPU seconds", *seconds)
    print_timings("Milliseconds", *milliseconds)


if __name__ == "__main__":
    main()
