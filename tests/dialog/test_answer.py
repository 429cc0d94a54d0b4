import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dihana_dm import Answer, DihanaError
from dihana_dm.dialog.answer import Act, ActionLabel

NAMES = st.text("abñÑ-_7", min_size=1, max_size=4)
ACTS = st.lists(st.tuples(NAMES, NAMES, st.lists(NAMES, max_size=3).map(tuple)), min_size=1)


def format_acts(acts, space=""):
    return space.join(
        f"({kind}{space}:{topic}:{space}{f',{space}'.join(details) or 'Nil'})"
        for kind, topic, details in acts
    )


@pytest.mark.parametrize(
    ("text", "acts"),
    [
        (
            "(Confirmation:Departure-Hour:Destination)(Confirmation:Origin:Origin)",
            [
                ("Confirmation", "Departure-Hour", ("Destination",)),
                ("Confirmation", "Origin", ("Origin",)),
            ],
        ),
        ("(Confirmation:Date:Date)", [("Confirmation", "Date", ("Date",))]),
        (
            "(Answer:Departure-Hour:Departure-Hour,Number-Trains,Train-Type)(New-Query:Nil:Nil)",
            [
                ("Answer", "Departure-Hour", ("Departure-Hour", "Number-Trains", "Train-Type")),
                ("New-Query", "Nil", ()),
            ],
        ),
    ],
)
def test_answer_parses_examples_of_figure_1(task, text, acts):
    assert list(Answer(text).acts) == acts
    assert str(Answer(text)) == text == task.resolve_answer(text).answer


def test_label_depends_on_first_two_levels_only():
    label = Answer("(Answer:Price:Price)(New-Query:Nil:Nil)").label
    assert Answer("(New-Query:Nil:Nil)(Answer:Price:Class,Origin)").label == label
    assert Answer("(Answer:Price:Price)").label != label
    assert Answer("(Answer:Services:Price)(New-Query:Nil:Nil)").label != label


@pytest.mark.parametrize(
    "text",
    [
        *("", " ", "Answer", "(Answer)", "(Answer:Price)", "(Answer:Price:)", "(:Price:Nil)"),
        *("(A:B:C:D)", "(A:B:C", "A:B:C)", "(A:B:C)x", "x(A:B:C)", "((A:B:C))", "(A:B:C,)", None),
    ],
)
def test_answer_rejects_malformed_text(text):
    with pytest.raises(DihanaError, match="answer"):
        Answer(text)


@given(ACTS, st.sampled_from(["", " ", "\t\n"]))
def test_answer_round_trips_with_any_whitespace(acts, space):
    answer = Answer(format_acts(acts, space))
    assert list(answer.acts) == acts
    assert str(answer) == format_acts(acts)
    assert copy.deepcopy(answer).acts == answer.acts


@given(ACTS, st.randoms())
def test_label_ignores_order_of_acts(acts, random):
    assert (
        Answer(format_acts(random.sample(acts, len(acts)))).label == Answer(format_acts(acts)).label
    )


@given(st.text("(:,) aNil"))
def test_answer_round_trips_or_rejects_any_text(text):
    try:
        answer = Answer(text)
    except DihanaError:
        return
    assert Answer(str(answer)).acts == answer.acts != ()


@given(ACTS)
def test_label_has_distinct_acts_without_details(acts):
    label = Answer(format_acts(acts)).label
    assert sorted(label.acts) == sorted({Act(kind, topic) for kind, topic, _ in acts})
    assert ActionLabel(str(label)).acts == copy.deepcopy(label).acts == label.acts


@pytest.mark.parametrize("text", ["", "Answer", "(Answer)", "(A:B:C)", "(A:B)x"])
def test_action_label_rejects_malformed_text(text):
    with pytest.raises(DihanaError, match="action label"):
        ActionLabel(text)
