import json
import subprocess
import sys
from pathlib import Path

import pytest

from dihana_dm import DialogManager, evaluate

QUESTION = "(Question:Destination:Nil)"
VALID_DIALOG = {"turns": [{"user": {"concepts": {"Hour": 0.9}}, "answer": QUESTION}]}
COMMANDS = "evaluate calls.jsonl", "train calls.jsonl -o model.dm"


def encode_line(user, answer=QUESTION, **extra_keys):
    return json.dumps({"turns": [{"user": user, "answer": answer, **extra_keys}]})


def test_evaluate_json_equals_python_result(cli):
    result = cli(
        "evaluate calls.jsonl --task dihana --policy nb --json", calls_jsonl=[VALID_DIALOG] * 5
    )
    summary = json.loads(result.out)
    assert summary == evaluate("calls.jsonl", task="dihana", policies="nb").to_json()
    assert summary["corpus"].items() >= {"dialogs": 5, "turns": 5, "answers": 1}.items()
    nb = summary["policies"]["nb"]
    assert nb["ood_f1"] is None
    for subset in "all", "seen", "unseen":
        for scores in nb[subset], nb["unguarded"][subset]:
            assert scores.keys() >= {"turns", "exact", "top3", "strategy", "correct"}


def test_evaluate_table_lists_subsets_and_reference_answers(cli):
    result = cli(
        "evaluate a.jsonl b.jsonl --policy nb",
        a_jsonl=[VALID_DIALOG | {"id": name} for name in "ab"],
        b_jsonl=[VALID_DIALOG | {"id": name} for name in "cde"],
    )
    assert result.status == 0
    for fragment in "5 dialogs", "%exact", "%strategy", "%correct", "unseen", "95%", "corpus's own":
        assert fragment in result.out


def test_train_writes_loadable_model(cli):
    assert (
        cli("train calls.jsonl -o model.dm --task dihana", calls_jsonl=[VALID_DIALOG]).status == 0
    )
    assert DialogManager.load("model.dm").start().respond("(Hour)").answer == QUESTION


def test_train_refuses_to_overwrite_corpus(cli):
    assert cli("train calls.jsonl -o ./calls.jsonl", calls_jsonl=[VALID_DIALOG]).status == 2
    assert json.loads(Path("calls.jsonl").read_text()) == VALID_DIALOG


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("invalid_line", "expected_message"),
    [
        (encode_line({"concepts": {"Hour": float("nan")}}), "confidence"),
        (encode_line({"concepts": {"Hour": 1.5}}), "1.5"),
        (encode_line({"acts": {"Negation": -0.1}}), "-0.1"),
        (encode_line({"attributes": {"Origin": {"value": "Vigo", "confidence": 90}}}), "90"),
        (encode_line("(Hour@2)"), "confidence"),
        (encode_line({}, "(Question:Destination)"), "malformed"),
        (encode_line({}, None), "answer"),
        (encode_line({"concpets": {}}), "'concepts'"),
        (encode_line({}, answer_txt=""), "'answer_text'"),
        ('{"turn": []}', "'turns'"),
        (encode_line({"concepts": {"Hours": 1}}), "'Hour'"),
        (encode_line({"attributes": {"Destino": "Vigo"}}), "'Destination'"),
        (encode_line({"acts": {"Afirmation": 1}}), "'Affirmation'"),
        (encode_line({}, "(Qestion:Destination:Nil)"), "'Question'"),
        (encode_line({}, "(Question:Destinaton:Nil)"), "'Destination'"),
        (json.dumps(VALID_DIALOG)[:-9], "JSON"),
        ("[1, 2]", "object"),
        ('{"turns": []}', "turn"),
        ('{"turns": [{"user": {}}]}', "answer"),
        pytest.param("[" * 100_000, "JSON", id="deep"),
    ],
)
def test_command_reports_location_and_cause_of_invalid_line(
    cli, command, invalid_line, expected_message
):
    valid_line = f"{json.dumps(VALID_DIALOG)}\n"
    result = cli(
        f"{command} --task dihana --policy nb",
        calls_jsonl=f"{valid_line}\n{invalid_line}\n{valid_line * 5}",
    )
    assert (result.status, result.out) == (2, "")
    assert "calls.jsonl, line 3" in result.err
    assert expected_message in result.err
    assert not Path("model.dm").exists()


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("content", ["", "\n \n", "\ufeff"])
def test_command_exits_2_on_empty_corpus(cli, command, content):
    result = cli(command, calls_jsonl=content)
    assert result.status == 2
    assert "calls.jsonl: the corpus is empty" in result.err


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ("", "calls.jsonl: 5 folds need at least 5 dialogs, and the corpus has 4"),
        ("--folds 2 --split group", "group"),
        ("--folds 0", "folds"),
        ("--folds 2 --policy bayes", "unknown policy 'bayes'"),
        ("--task nowhere.toml", "nowhere.toml"),
        ("--test nowhere.jsonl", "nowhere.jsonl"),
    ],
)
def test_evaluate_exits_2_on_invalid_options(cli, options, expected_message):
    result = cli(f"evaluate calls.jsonl {options}", calls_jsonl=[VALID_DIALOG] * 4)
    assert result.status == 2
    assert expected_message in result.err


@pytest.mark.parametrize("seed", [-1, 2**64])
def test_evaluate_accepts_or_rejects_out_of_range_seed_without_traceback(cli, seed):
    result = cli(f"evaluate calls.jsonl --seed {seed}", calls_jsonl=[VALID_DIALOG] * 5)
    assert result.status == 0 or (result.status == 2 and "seed" in result.err)


def test_evaluate_output_is_unchanged_by_bom_and_crlf(cli):
    expected = cli("evaluate calls.jsonl --policy nb", calls_jsonl=[VALID_DIALOG] * 5)
    windows_text = "\ufeff" + f"{json.dumps(VALID_DIALOG)}\r\n\r\n" * 5
    assert cli("evaluate calls.jsonl --policy nb", calls_jsonl=windows_text) == expected
    assert expected.status == 0


def test_help_does_not_import_numpy():
    command = sys.executable, "-X", "importtime", "-m", "dihana_dm", "--help"
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "evaluate" in result.stdout
    assert "click" in result.stderr
    assert "numpy" not in result.stderr
