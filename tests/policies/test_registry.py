import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from dihana_dm import DialogManager, DihanaError, write_corpus
from dihana_dm.policies.coverage.naive_bayes import NaiveBayes
from dihana_dm.policies.registry import create_policy

PLUGIN_DIRECTORY = Path(__file__).parents[2] / "examples" / "plugin"
EXTRA_ENTRY_POINTS = """
Smooth-NB = "by_last_answer:create_smooth_nb"
broken = "no_such_module:Policy"
nb = "by_last_answer:ByLastAnswer"
"""
EXTRA_CODE = """
def create_smooth_nb():
    from dihana_dm.policies.coverage.naive_bayes import NaiveBayes
    return NaiveBayes(alpha=5)
"""


@pytest.fixture(scope="module")
def run_python(tmp_path_factory, corpus):
    """A function that runs Python with examples/plugin and `EXTRA_ENTRY_POINTS` installed."""
    directory = tmp_path_factory.mktemp("plugin")
    source = shutil.copytree(PLUGIN_DIRECTORY, directory / "source")
    for name, extra_text in {
        "pyproject.toml": EXTRA_ENTRY_POINTS,
        "by_last_answer.py": EXTRA_CODE,
    }.items():
        (source / name).write_text((source / name).read_text() + extra_text)
    install = "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--quiet"
    subprocess.run(
        [sys.executable, "-m", *install, "--target", directory / "site", source], check=True
    )
    write_corpus(corpus, directory / "calls.jsonl")

    def run_python(*arguments, installed=True):
        environment = os.environ | ({"PYTHONPATH": str(directory / "site")} if installed else {})
        command = sys.executable, *arguments
        return subprocess.run(
            command, cwd=directory, env=environment, capture_output=True, text=True
        )

    return run_python


def test_evaluate_accepts_entry_point_names(run_python):
    options = "--policy", "by-last-answer", "--policy", "nb", "--policy", "smooth-nb", "--json"
    result = run_python("-m", "dihana_dm", "evaluate", "calls.jsonl", "--task", "dihana", *options)
    unseen = {name: row["unseen"] for name, row in json.loads(result.stdout)["policies"].items()}
    assert list(unseen) == ["by-last-answer", "nb", "smooth-nb"]
    assert unseen["by-last-answer"] != unseen["nb"] != unseen["smooth-nb"]


def test_load_requires_plugin_to_be_installed(run_python):
    train = "train", "calls.jsonl", "--task", "dihana", "--policy", "by-last-answer", "-o", "m.dm"
    assert run_python("-m", "dihana_dm", *train).returncode == 0
    script = "import dihana_dm as d; print(d.DialogManager.load('m.dm').policy.classifier)"
    assert "ByLastAnswer" in run_python("-c", script).stdout
    assert "unknown policy 'by-last-answer'" in run_python("-c", script, installed=False).stderr


def test_check_policy_accepts_plugin_name(run_python):
    result = run_python("-c", "from dihana_dm.testing import *; check_policy('by-last-answer')")
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("name", "message"),
    [("broken", "cannot be loaded from no_such_module"), ("by-last", "is 'by-last-answer'")],
)
def test_cli_reports_unloadable_or_unknown_policy(run_python, name, message):
    result = run_python("-m", "dihana_dm", "evaluate", "calls.jsonl", "--policy", name)
    assert result.returncode == 2
    assert message in result.stderr


def test_create_policy_avoids_heavy_imports_for_builtin_names(run_python):
    script = """
import sys
from dihana_dm.policies.registry import create_policy
assert "numpy" not in sys.modules
for name in "nb", "bigram", "trigram", "mggi", "nearest":
    create_policy(name)
print(sys.modules.keys() & {"importlib.metadata", "pynini", "scipy", "sklearn"})
"""
    assert run_python("-c", script).stdout == "set()\n"


def test_create_policy_ignores_case_and_whitespace():
    assert create_policy(" MGGI ").name == "mggi"


@pytest.mark.parametrize(
    ("policy", "message"), [(NaiveBayes, r"NaiveBayes\(\)"), (3, "policy must be.*got 3")]
)
def test_manager_rejects_class_or_non_policy_object(policy, message):
    with pytest.raises(DihanaError, match=message):
        DialogManager(policy=policy)


def test_save_rejects_subclass_with_inherited_name(corpus, tmp_path):
    class NaiveBayesSubclass(NaiveBayes):
        pass

    with pytest.raises(DihanaError, match="stands for NaiveBayes, not NaiveBayesSubclass"):
        DialogManager(policy=NaiveBayesSubclass()).fit(corpus).save(tmp_path / "model.dm")
