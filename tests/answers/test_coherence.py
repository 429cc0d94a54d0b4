"""%exact, %strategy and %correct, against expected values derived from their definitions."""

import pytest

from dihana_dm import evaluate

ROUTE = "(Origin=Vigo)(Destination=Soria)"
QUERY = f"(Hour){ROUTE}(Departure-Date=2027-03-05)"
TIMES = "(Answer:Departure-Hour:Departure-Hour)(New-Query:Nil:Nil)"
PRICES = "(Answer:Price:Price)(New-Query:Nil:Nil)"
CLOSING, CLARIFICATION, NEW_QUERY = (
    "(Closing:Nil:Nil)",
    "(Not-Understood:Nil:Nil)",
    "(New-Query:Nil:Nil)",
)
STRATEGY, COHERENT, INCOHERENT = (True, True), (False, True), (False, False)


def format_confirmation(*names):
    return "".join(f"(Confirmation:{name}:{name})" for name in names)


def format_question(name):
    return f"(Question:{name}:Nil)"


UNSURE = ["(Price)(Origin=Vigo@0.2)(Destination=Soria@0.2)"]
DATE_MISSING = [f"(Hour){ROUTE}"]
DATE_MENTIONED = [*DATE_MISSING, format_question("Date"), "(Departure-Date=2027-03-05)"]
FINISHED = [QUERY, TIMES, "(Negation)"]
NEW_QUERY_ACCEPTED = [QUERY, TIMES, "(Affirmation)"]

CASES = [
    (UNSURE, format_confirmation("Origin"), STRATEGY),
    (UNSURE, format_confirmation("Destination"), COHERENT),  # not the first unsure field
    (UNSURE, format_confirmation("Destination", "Class"), STRATEGY),
    (UNSURE, format_confirmation("Class"), INCOHERENT),
    (UNSURE, format_confirmation("Date"), INCOHERENT),
    (UNSURE, format_question("Destination"), COHERENT),
    (UNSURE, format_question("Class"), INCOHERENT),
    (UNSURE, PRICES, COHERENT),  # only the guard forbids this
    (UNSURE, TIMES, INCOHERENT),
    (UNSURE, CLARIFICATION, COHERENT),
    (["(Hour@0.2)"], "(Confirmation:Departure-Hour:Nil)", STRATEGY),
    (["(Hour@0.2)"], format_confirmation("Origin"), COHERENT),
    (DATE_MISSING, format_question("Date"), STRATEGY),
    (DATE_MISSING, format_question("Arrival-Hour"), COHERENT),  # absent, but not required
    (DATE_MISSING, format_question("Destination"), INCOHERENT),
    (DATE_MISSING, format_question("Date") + format_question("Destination"), INCOHERENT),
    (DATE_MISSING, TIMES, INCOHERENT),
    (DATE_MISSING, format_confirmation("Origin") + TIMES, INCOHERENT),  # it counts as an Answer
    (DATE_MISSING, format_confirmation("Origin", "Destination"), STRATEGY),
    (DATE_MISSING, format_confirmation("Origin"), COHERENT),
    (DATE_MISSING, CLARIFICATION, INCOHERENT),
    (DATE_MISSING, NEW_QUERY, INCOHERENT),
    (DATE_MISSING, CLOSING, INCOHERENT),
    (DATE_MISSING, "(Waiting:Nil:Nil)", INCOHERENT),
    (DATE_MISSING, "(Undefined:Nil:Nil)", INCOHERENT),
    (DATE_MISSING, "(Waiting:Nil:Nil)" + format_question("Arrival-Hour"), COHERENT),
    (DATE_MENTIONED, TIMES, STRATEGY),
    (DATE_MENTIONED, format_confirmation("Origin") + TIMES, STRATEGY),
    (DATE_MENTIONED, format_confirmation("Origin", "Date"), STRATEGY),
    (DATE_MENTIONED, format_confirmation("Origin", "Destination"), INCOHERENT),
    (DATE_MENTIONED, PRICES, INCOHERENT),
    (DATE_MENTIONED, format_question("Date"), INCOHERENT),
    (DATE_MENTIONED, TIMES + CLOSING, INCOHERENT),
    ([f"(Hour){ROUTE}(Arrival-Date=2027-03-05)"], TIMES, STRATEGY),
    ([f"(Price){ROUTE}"], PRICES, STRATEGY),
    ([f"(Price){ROUTE}"], format_question("Date"), COHERENT),
    (["(Price)(Origin=Vigo)"], format_question("Destination"), STRATEGY),
    (["(Price)(Origin=Vigo)"], PRICES, INCOHERENT),
    (NEW_QUERY_ACCEPTED, format_question("Nil"), STRATEGY),
    (NEW_QUERY_ACCEPTED, CLOSING, INCOHERENT),
    (NEW_QUERY_ACCEPTED, TIMES, INCOHERENT),
    (DATE_MISSING, format_question("Nil"), INCOHERENT),  # a concept is already active
    (DATE_MISSING, "(Transfer:Nil:Nil)", INCOHERENT),
    (["(Transfer)"], "(Transfer:Nil:Nil)", STRATEGY),
    (["(No-Input)"], "(Transfer:Nil:Nil)", COHERENT),
    (["(Affirmation)"], format_question("Date"), COHERENT),  # Origin is unsure
    (["(Hour)", format_confirmation("Origin"), "(Affirmation)(Closing)"], CLOSING, INCOHERENT),
    ([QUERY, format_confirmation("Origin") + TIMES, "(Affirmation)(Closing)"], CLOSING, STRATEGY),
    ([*DATE_MISSING, format_question("Date"), "(Not-Understood)(Closing)"], CLOSING, STRATEGY),
    (FINISHED, CLOSING, STRATEGY),
    (FINISHED, NEW_QUERY, COHERENT),
    (FINISHED, TIMES, INCOHERENT),
    ([*DATE_MISSING, format_question("Date"), "(Closing)"], CLOSING, STRATEGY),
    ([*DATE_MISSING, format_question("Date"), ""], CLARIFICATION, STRATEGY),
    ([*DATE_MISSING, format_question("Date"), ""], format_question("Date"), COHERENT),
    ([*DATE_MISSING, format_question("Date"), "(No-Input)"], CLARIFICATION, STRATEGY),
]


@pytest.mark.parametrize(("exchanges", "answer", "expected"), CASES)
def test_evaluate_classifies_strategy_and_coherence(task, dialog, exchanges, answer, expected):
    dialogs = [dialog(*exchanges, answer)]
    training = [dialog("(Services)(Class=cama)", "(Waiting:Nil:Nil)")]
    record = evaluate(training, test=dialogs, task=task, policies="nb").reference[-1]
    assert (record["strategy"], record["correct"]) == expected


@pytest.mark.parametrize(
    ("logged_answer", "exact"),
    [
        (PRICES, 100),
        ("(New-Query:Nil:Nil)(Answer:Price:Class,Origin)", 100),
        ("(answer:price:price)(new-query:nil:nil)", 100),
        ("(Answer:Price:Price)", 0),
        (TIMES, 0),
    ],
)
def test_exact_compares_two_levels_in_any_order(task, dialog, logged_answer, exact):
    training = [dialog("(Price)(Origin=Vigo)(Destination=Lugo)", PRICES)]
    test = [dialog(f"(Price){ROUTE}", logged_answer)]
    scores = evaluate(training, test=test, task=task, policies="nb").to_json()["policies"]["nb"]
    assert scores["all"]["exact"] == exact


def test_evaluate_summary_matches_expected_percentages(task, dialog):
    training = [
        dialog("(Hour)(Origin=Vigo)(Destination=Lugo)", answer)
        for answer in (format_question("Date"), format_question("Date"), TIMES)
    ]
    test = [
        dialog(*DATE_MISSING, format_question("Date")),  # seen: exact, and by the strategy
        dialog(*DATE_MISSING, TIMES),  # seen: second choice, and by the strategy
        dialog(f"(Price){ROUTE}", PRICES),  # unseen: coherent only
        dialog(QUERY, TIMES),  # unseen: second choice, and asks for what is sure
    ]
    summary = evaluate(training, test=test, task=task, policies="nb").to_json()
    keys, scores = ("turns", "exact", "top3", "strategy", "correct"), summary["policies"]["nb"]
    assert [scores["all"][key] for key in keys] == [4, 25, 75, 50, 75]
    assert [scores["seen"][key] for key in keys] == [2, 50, 100, 100, 100]
    assert [scores["unseen"][key] for key in keys] == [2, 0, 50, 0, 50]
    assert [summary["reference"]["all"][key] for key in keys] == [4, 100, 100, 75, 75]
    assert summary["unseen_share"] == 50
