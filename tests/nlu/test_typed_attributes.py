import subprocess
import sys

import pytest

from dihana_dm import DialogManager, DihanaError, read_task, write_task

TASK = """
attributes = ["Day", "Time", "Guests", "Food"]
default_concept = "Book"
[concepts]
Book = ["Day", "Time", "Guests"]
[types]
Day = "date"
Time = "time"
Guests = "number"
[values]
Food = ["Thai", "Italian"]
"""


@pytest.fixture
def task_path(tmp_path):
    path = tmp_path / "task.toml"
    path.write_text(TASK, encoding="utf-8")
    return path


def start_conversation(task_path, language="en"):
    return DialogManager(task_path, "wizard", language=language).start(today="2027-01-06")


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "Thai for four, not tomorrow but a week from tomorrow at 730 pm"),
        ("es", "thai para cuatro personas el 14 de enero a las siete y media de la tarde"),
    ],
)
def test_hear_fills_typed_attributes_without_grammar(task_path, language, text):
    values = start_conversation(task_path, language).hear(text).values
    assert values == {"Day": "2027-01-14", "Time": "19:30", "Guests": "4", "Food": "Thai"}


def test_hear_reads_bare_number_as_asked_attribute(task_path):
    conversation = start_conversation(task_path)
    for text in ("Italian please", "12", "8", "2"):
        decision = conversation.hear(text)
    assert decision.values == {
        "Day": "2027-01-12",
        "Time": "08:00",
        "Guests": "2",
        "Food": "Italian",
    }


def test_hear_excludes_and_repairs_listed_values(task_path):
    decision = start_conversation(task_path).hear("anything but Thai, for 3, I mean 4")
    assert (decision.values, decision.exclusions) == ({"Guests": "4"}, {"Food": ("Thai",)})


def test_hear_adds_typed_attribute_to_grammar(task_path):
    pytest.importorskip("pynini")
    grammar_path = task_path.with_name("food.grxml")
    grammar_path.write_text(
        '<grammar root="r" xml:lang="en-GB"><rule id="r">pasta'
        '<tag>out.Food = "Italian"</tag></rule></grammar>'
    )
    manager = DialogManager(task_path, "wizard", grammar=grammar_path)
    values = manager.start(today="2027-01-06").hear("pasta tomorrow").values
    assert values == {"Day": "2027-01-07", "Food": "Italian"}


def test_saved_model_hears_typed_attributes_without_pynini(task_path):
    code = """
import sys; sys.modules["pynini"] = None
from dihana_dm import DialogManager
DialogManager(sys.argv[1], "wizard").save(sys.argv[2])
print(DialogManager.load(sys.argv[2], language="es").start().hear("a las 19h30").values["Time"])"""
    command = [sys.executable, "-c", code, task_path, task_path.with_name("model.dm")]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "19:30\n"


def test_write_task_keeps_types(task_path):
    write_task(read_task(task_path), task_path)
    assert read_task(task_path).types == {"Day": "date", "Time": "time", "Guests": "number"}


def test_read_task_rejects_unknown_type(task_path):
    task_path.write_text(TASK.replace('"date"', '"dates"'), encoding="utf-8")
    with pytest.raises(DihanaError, match=r"types.Day: unknown type 'dates'"):
        read_task(task_path)
