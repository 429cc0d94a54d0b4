"""`dihana-dm test`, and its file format."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from dihana_dm import DialogManager, DihanaError
from dihana_dm.testing import read_dialog_tests, run_dialog_test
from dihana_dm.testing.dialogs.cases import DialogCase, TurnCase, append_dialog_test

MANUAL = (Path(__file__).parents[2] / "docs" / "testing.md").read_text(encoding="utf-8")
DOCUMENTED_TEST = re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]
BOOKING_TASK = """
attributes = ["Size"]
[concepts]
Book = ["Size"]
[transactions.Book]
"""


@pytest.fixture(scope="module")
def wizard():
    return DialogManager("dihana", "wizard", language="en")


@pytest.fixture(scope="module")
def model_path(wizard, tmp_path_factory):
    wizard.save(path := tmp_path_factory.mktemp("models") / "trains.dm")
    return path


def test_command_passes_documented_test(cli, model_path):
    result = cli(f"test {model_path} calls.toml", calls_toml=DOCUMENTED_TEST)
    assert (result.status, result.out.strip()) == (0, "1 passed, 0 failed")


def test_command_reports_failure_and_writes_junit(cli, model_path):
    failing_test = DOCUMENTED_TEST.replace("2027-01-08", "2027-01-07").replace(
        'day"\nt', 'day <&\\u0007>"\nt'
    )
    result = cli(f"test {model_path} a.toml --junit out.xml", a_toml=DOCUMENTED_TEST + failing_test)
    message = "values.Departure-Date: expected '2027-01-07', got '2027-01-08'"
    assert result.status == 1
    for fragment in "a.toml, line 9", message, "Why:", "1 passed, 1 failed":
        assert fragment in result.out
    (suite,) = ElementTree.parse("out.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert suite[1].get("name") == "corrects the day <&\\x07>"
    assert [failure.get("message") for failure in suite.iter("failure")] == [message]


def test_command_lists_changes_from_baseline(cli, wizard, model_path):
    wizard.with_threshold(0.2).save("lenient.dm")
    text = """[[dialogs]]
    turns = [{user = "(Price)(Origin=Madrid)(Destination=Toledo@0.3)", answer = "(Confirmation:Destination:Nil)"}]
    [[dialogs]]
    turns = [{user = "(Transfer)", outcome = "transferred"}]"""  # noqa: E501
    result = cli(f"test lenient.dm a.toml --baseline {model_path}", a_toml=text)
    assert "BROKEN a.toml, line 1" in result.out
    assert "answer: was '(Confirmation:Destination:Destination)'" in result.out
    assert "1 of 2 dialogs differ" in result.out


@pytest.mark.parametrize(
    ("expectation", "keys"),
    [
        ({"values": {"destination": "SORIA", "Arrival-Date": ""}, "action": False}, []),
        ({"values": {"Destination": ""}}, ["values.Destination"]),
        ({"answer": "(Confirmation:Destination:Nil)", "text_contains": ["soria"]}, []),
        ({"answer": "(Confirmation:Destination:Origin)"}, ["answer"]),
        ({"answer": "(Question:Destination:Nil)"}, ["answer"]),
        ({"text_contains": "Lugo", "text_excludes": "Soria"}, ["text_contains", "text_excludes"]),
        ({"done": True, "outcome": "completed"}, ["done", "outcome"]),
        ({"action": "Book"}, ["action"]),
        ({"action_arguments": {"Origin": "Madrid"}}, ["action"]),
    ],
)
def test_run_dialog_test_checks_each_expectation(wizard, expectation, keys):
    turn = TurnCase(user="(Price)(Origin=Madrid)(Destination=Soria@0.3)", **expectation)
    (result,) = run_dialog_test(wizard, DialogCase(turns=[turn])).turns
    assert [mismatch.key for mismatch in result.mismatches] == keys


def test_run_dialog_test_fails_when_call_ends_early(wizard):
    case = DialogCase(turns=[TurnCase(user="(Transfer)"), TurnCase(user="hello")])
    assert not run_dialog_test(wizard, case).passed


def test_run_dialog_test_stubs_only_missing_actions(tmp_path):
    (task_path := tmp_path / "task.toml").write_text(BOOKING_TASK)
    manager, bookings = DialogManager(task_path, "wizard"), []

    def run_booking(manager, **expectations):
        turns = [
            TurnCase(user="(Book)(Size=2)", action=False),
            TurnCase(
                user="(Affirmation)", action="Book", action_arguments={"Size": 2}, **expectations
            ),
        ]
        result = run_dialog_test(manager, DialogCase(turns=turns))
        assert result.passed
        return result.turns[-1].decision.action.status

    assert run_booking(manager) == "succeeded"
    assert run_booking(manager, action_error="fully booked") == "failed"
    run_booking(manager.with_actions({"Book": lambda values, key: bookings.append(values)}))
    assert bookings == [{"Size": "2"}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "at least one"),
        ("[[dialogs]", "not valid TOML"),
        ("\n[[dialogs]]\nturns = []", "line 2.*length"),
        ('[[dialogs]]\nturns = [{user = "a"}, {user = "b", dones = true}]', "turn 2.*'done'"),
        ('[[dialogs]]\nturns = [{user = "a", confidence = 90}]', "turn 1.*confidence"),
        ('[[dialogs]]\nturns = [{user = "a", values = {Orign = "x"}}]', "turn 1.*'Origin'"),
        ('[[dialogs]]\ntoday = "soon"\nturns = [{user = "a"}]', "line 1.*today"),
    ],
)
def test_invalid_test_file_gets_located_error(wizard, tmp_path, text, cause):
    (path := tmp_path / "a.toml").write_text(text)
    with pytest.raises(DihanaError, match=rf"a\.toml.*{cause}"):
        [run_dialog_test(wizard, case) for case in read_dialog_tests(path)]


def test_append_dialog_test_keeps_existing_text(tmp_path):
    (path := tmp_path / "a.toml").write_text(f"# a comment\n{DOCUMENTED_TEST}")
    turns = [TurnCase(user='say "x"\n[[dialogs]]', values={"a b": "1"}, done=False)] * 2
    append_dialog_test(DialogCase(name="new", defaults={"Origin": "Vigo"}, turns=turns), path)
    _, case = read_dialog_tests(path)
    assert (case.name, case.defaults, case.turns) == ("new", {"Origin": "Vigo"}, turns)
    assert path.read_text().startswith(f"# a comment\n{DOCUMENTED_TEST}")
