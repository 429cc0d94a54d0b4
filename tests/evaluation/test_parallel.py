import json
import os
import pty
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from click.testing import CliRunner

from dihana_dm import Corpus, Database, DihanaError, evaluate, read_corpus
from dihana_dm.bundled import CORPORA
from dihana_dm.cli.main import main
from dihana_dm.corpus.writing import write_corpus
from dihana_dm.utils import parallel
from dihana_dm.utils.parallel import Workers

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=2, threads_per_worker=2, **LOOPBACK) as cluster:
        yield cluster.scheduler_address


def extract_results(evaluation):
    answers = [
        policy_answers.as_given[["answer", "probability", "explanation"]].tolist()
        for policy_answers in evaluation.policies.values()
    ]
    return evaluation.to_json(), evaluation.turns.tolist(), answers


def test_evaluate_result_is_identical_with_processes(small_corpus, comparison):
    parallel_result = evaluate(small_corpus, policies=["nb", "wizard"], curve=True, jobs=2)
    assert extract_results(parallel_result) == extract_results(comparison)


def test_evaluate_result_is_identical_on_dask_cluster(small_corpus, cluster):
    corpus = Corpus(small_corpus[:30])  # with no task, so that each worker infers one
    settings = {"policies": ["nb", "blend"], "folds": 2, "split": "turn", "seed": 3}
    local = extract_results(evaluate(corpus, **settings))
    assert extract_results(evaluate(corpus, **settings, dask=cluster)) == local
    assert os.getpid() not in Workers(dask=cluster).map_items(lambda _: os.getpid(), [0], "")


def test_whole_pipeline_result_is_identical_on_dask_cluster(cluster, tmp_path):
    table_path = Path(shutil.copy(CORPORA / "synthetic-restaurants.csv", tmp_path))
    settings = {"input": "text", "tracker": "learned", "policies": "nb", "folds": 2}
    settings["backend"] = Database(table_path)
    table_path.unlink()  # as on a worker's machine
    corpus = read_corpus(CORPORA / "synthetic-restaurants.jsonl")[:12]
    local = extract_results(evaluate(corpus, **settings))
    assert extract_results(evaluate(corpus, **settings, dask=cluster)) == local
    assert local[0]["nlu"]["names_exact"] > 0


@pytest.mark.parametrize(
    "command",
    [["evaluate", "calls.csv", "--curve"], ["simulate", "--calls", "20", "--policy", "wizard"]],
)
def test_command_output_is_identical_on_dask_cluster(
    small_corpus, cluster, tmp_path, monkeypatch, command
):
    monkeypatch.chdir(tmp_path)
    write_corpus(small_corpus[:20], "calls.csv")
    command = [*command, "--json", *(["--policy", "nb"] if "evaluate" in command else [])]
    local, remote = (
        CliRunner().invoke(main, command + options) for options in ([], ["--dask", cluster])
    )
    assert json.loads(remote.stdout) == json.loads(local.stdout)


def test_workers_propagate_error_from_worker(cluster):
    def raise_error(item):
        raise DihanaError(f"item {item} is bad")

    for workers in Workers(2), Workers(dask=cluster):
        with pytest.raises(DihanaError, match="is bad"):
            workers.map_items(raise_error, [1, 2], "")


def test_workers_raise_for_empty_or_stopped_cluster(monkeypatch):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(n_workers=0, **LOOPBACK) as empty_cluster:
        address = empty_cluster.scheduler_address
        monkeypatch.setattr(parallel, "_WORKER_TIMEOUT_SECONDS", 0.2)
        with pytest.raises(DihanaError, match="has no workers"):
            Workers(dask=address).map_items(abs, [1], "")
    monkeypatch.setattr(parallel, "_CONNECT_TIMEOUT_SECONDS", 0.2)
    with pytest.raises(DihanaError, match="no Dask scheduler answers"):
        Workers(dask=address).map_items(abs, [1], "")


def test_workers_auto_parallelizes_only_above_threshold():
    def get_worker_pid(_):
        time.sleep(0.01)
        return os.getpid()

    assert set(Workers("auto").map_items(get_worker_pid, range(4), "")) == {os.getpid()}
    first, *others = Workers("auto", parallel_threshold_seconds=0.001).map_items(
        get_worker_pid, range(4), ""
    )
    assert (first, os.getpid() in others) == (os.getpid(), False)


def test_progress_bar_is_shown_only_on_terminal():
    script = (
        "import time; from dihana_dm.utils import parallel, progress\n"
        "progress.DISPLAY_DELAY_SECONDS = 0\n"
        "print(parallel.Workers().map_items(time.sleep, [0.5] * 4, 'Sleeping'))"
    )
    command, environment = [sys.executable, "-c", script], {**os.environ, "TERM": "xterm"}
    piped = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    primary_fd, secondary_fd = pty.openpty()
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=secondary_fd, env=environment)
    os.close(secondary_fd)
    output = b""
    with suppress(OSError), open(primary_fd, "rb", buffering=0) as file:
        while chunk := file.read(4096):
            output += chunk
    assert (b"Sleeping" in output, b"3 of 4" in output) == (True, True)
    assert (result.stdout, piped.communicate()[1]) == (b"[None, None, None, None]\n", b"")
