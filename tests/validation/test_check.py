import json
from copy import replace

import pytest
from click.testing import CliRunner

from dihana_dm import DialogManager, read_task
from dihana_dm.cli.main import main
from dihana_dm.validation.check import check

ASK, CONFIRM = "(Question:Destination:Nil)", "(Confirmation:Origin:Origin)"
CALLS = f"""\
dialog,user,answer
a,(Price),{ASK}
a,(Destination=Vigo),{CONFIRM}
b,(Price),{ASK}
b,(Destination=Lugo),{CONFIRM}
c,(Price),{CONFIRM}
d,(Price),{ASK}
d,(Destination=Vigo),{CONFIRM}
e,(Hour)(Destination=Vigo),{ASK}
e,(Negation),(Closing:Nil:Nil)
"""


@pytest.fixture(autouse=True)
def corpus_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "calls.csv").write_text(CALLS)
    return tmp_path / "calls.csv"


def run_command(*arguments):
    return CliRunner().invoke(main, arguments)


def format_locations(finding):
    return {
        case: [f"{location['dialog']}{location['turn']}" for location in locations]
        for case, locations in finding["cases"].items()
    }


def test_check_json_matches_worked_example():
    report = json.loads(run_command("check", "calls.csv", "--task", "dihana", "--json").stdout)
    statistics = report["corpus"]
    assert [statistics[key] for key in ("dialogs", "turns", "answers", "situations")] == [
        5,
        9,
        3,
        4,
    ]
    # Only c's answer is a minority answer: 8 of 9 turns, 6 of 7 in repeated situations.
    assert (statistics["ceiling"], statistics["ceiling_of_repeated"]) == (88.89, 85.71)
    assert [*map(format_locations, report["conflicts"])] == [
        {"(Question:Destination)": ["a1", "b1", "d1"], "(Confirmation:Origin)": ["c1"]}
    ]
    assert {finding["what"]: format_locations(finding) for finding in report["incoherent"]} == {
        "it asks for what is already sure": {"(Question:Destination)": ["e1"]},
        "it closes before the caller has finished": {"(Closing:Nil)": ["e2"]},
    }
    assert [*map(format_locations, report["rare_answers"])] == [{"(Closing:Nil)": ["e2"]}]
    assert [*map(format_locations, report["duplicates"])] == [{"2 copies": ["a1", "d1"]}]
    assert report["rare_answers"][0]["cases"]["(Closing:Nil)"][0]["line"] == 10


def test_check_report_lists_locations():
    text = run_command("check", "calls.csv", "--task", "dihana", "--all").stdout
    assert "(Closing:Nil): line 10, dialog e, turn 2" in text
    assert "line 7, dialog d, turn 1" in text
    assert "88.9 %exact" in text


@pytest.mark.parametrize(
    ("row", "misspelling", "correction"),
    [
        (f"(Pirce),{ASK}", "Pirce", "Price"),
        (f"(Destinaton=Vigo),{ASK}", "Destinaton", "Destination"),
        (f"(Afirmation),{ASK}", "Afirmation", "Affirmation"),
        ("(Price),(Qestion:Destination:Nil)", "Qestion", "Question"),
        ("(Price),(Confirmation:Origin:Origen)", "Origen", "Origin"),
        ("(Price),(New_Query:Nil:Nil)", "New_Query", "New-Query"),
    ],
)
def test_check_finds_misspelled_name(corpus_path, row, misspelling, correction):
    corpus_path.write_text(f"{CALLS}f,{row}\n")
    (finding,) = check(corpus_path).misspellings
    assert finding.description.startswith(f"{misspelling!r} looks like {correction!r}")
    assert finding.cases == {misspelling: [(5, 0)]}


def test_check_accepts_numbered_names_and_case_variants(corpus_path):
    corpus_path.write_text(CALLS + f"f,(leg1=a)(PRICE),{ASK}\n" * 5 + f"f,(leg2=a),{ASK}\n")
    assert check(corpus_path).misspellings == []


def test_check_finds_no_misspellings_in_real_corpora(shared):
    for name in "dstc2", "flights", "movies":
        assert check(shared / f"bench/{name}-test.jsonl").misspellings == []


def test_check_lists_all_names_missing_from_declared_task(corpus_path):
    corpus_path.write_text(CALLS + f"f,(Pirce),{ASK}\nf,(Price),(Answer:Prize:Nil)\n")
    result = run_command("check", "calls.csv", "--task", "dihana")
    assert result.exit_code == 2
    assert "line 11, dialog f, turn 1: task 'dihana' has no concept 'Pirce'" in result.stderr
    assert "line 12, dialog f, turn 2: task 'dihana' has no label 'Prize'" in result.stderr


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (CALLS, 0),
        (f"dialog,user,answer\na,,{ASK}", 0),
        (f"dialog,user,answer\na,(Nil)(x)(x=1)(X=2),(x:x:x)\na,(Closing),{ASK}", 0),
        (f"dialog,user,answer\na,(to:city=Vigo),{ASK}", 2),
        (f"dialog,user,answer,out_of_domain\na,,{ASK},TRUE", 2),
    ],
)
def test_corpus_that_passes_check_trains_with_and_without_written_task(corpus_path, text, status):
    corpus_path.write_text(text)
    assert run_command("check", "calls.csv", "--write-task", "task.toml").exit_code == status
    for task in [(), ("--task", "task.toml")] if status == 0 else []:
        assert run_command("train", "calls.csv", "-o", "model.dm", *task).exit_code == 0
        assert DialogManager.load("model.dm").start().respond("(Negation)").answer


def test_check_writes_inferred_task_without_overwriting(corpus_path):
    run_command("check", "calls.csv", "--write-task", "task.toml")
    assert read_task("task.toml") == replace(check(corpus_path).task, inferred=False)
    second_run = run_command("check", "calls.csv", "--task", "dihana", "--write-task", "task.toml")
    assert (second_run.exit_code, read_task("task.toml").name) == (2, "inferred")


def test_check_report_escapes_control_codes(corpus_path):
    corpus_path.write_text(CALLS.replace("\ne,", "\n\x1b[2J[red]e,"))
    assert r"dialog \x1b[2J[red]e, turn 2" in str(check(corpus_path))
