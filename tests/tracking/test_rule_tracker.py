"""Each case gives the exchanges so far, and the fields that must then be sure and unsure."""

from copy import replace

import pytest

from dihana_dm import Dialog, DialogManager, UserTurn
from dihana_dm.policies.coverage.naive_bayes import NaiveBayes
from dihana_dm.policies.table import TablePolicy
from dihana_dm.training.replay import replay_dialogs

# Class is sure by default, and is left out of every case.
ROUTE = "(Origin=Vigo)(Destination=Soria)"
QUERY = f"(Hour){ROUTE}(Departure-Date=2027-03-05)"
UNSURE = "(Hour)(Origin=Vigo@0.3)(Destination=Soria@0.3)"
ASK = "(Question:Date:Nil)"
CONFIRM_ONE = "(Confirmation:Destination:Destination)"
CONFIRM_BOTH = f"(Confirmation:Origin:Origin){CONFIRM_ONE}"
CONFIRM_QUERY = "(Confirmation:Departure-Hour:Destination)"
TIMES = "(Answer:Departure-Hour:Departure-Hour)(New-Query:Nil:Nil)"
PRICES = "(Answer:Price:Price)(New-Query:Nil:Nil)"
READ_BACK = f"(Confirmation:Origin:Origin){PRICES}"
CLARIFY = "(Not-Understood:Nil:Nil)"
YES, NO = "(Affirmation)", "(Negation)"
FIELDS = (
    *("Hour", "Price", "Train-Type", "Trip-Time", "Services", "Origin", "Destination", "Date"),
    *("Arrival-Date", "Time", "Arrival-Hour", "Class", "Train", "Order-Number", "Service"),
)

# fmt: off
CASES = {
    "the threshold itself is sure": (["(Hour@0.7)(Price@0.69)"], "Hour", "Price Origin"),
    "no confidence at all is still held": (["(Hour@0)"], "", "Hour Origin"),
    "the paper's sentence": (
        ["(Affirmation)(Hour)(Origin=Valencia)(Price)(Origin=Valencia)"], "Hour Price Origin", ""),
    "a name as a concept": (["(Train-Type)(Services)"], "Train-Type Services", "Origin"),
    "a name as an attribute": (
        ["(Price)(Train-Type=AVE)(Services=wifi@0.1)"], "Price Train", "Origin Service"),
    "a new value brings its own confidence": (
        [f"(Hour){ROUTE}", ASK, "(Destination=Lugo@0.2)"], "Hour Origin", "Destination"),
    "the same value twice adds up": (
        ["(Hour)(Destination=Soria@0.6)", ASK, "(Destination=Soria@0.6)"],
        "Hour Destination", "Origin"),
    "the same value never lowers": (
        [f"(Hour){ROUTE}", ASK, "(Destination=Soria@0.1)"], "Hour Origin Destination", ""),
    "another value does not add up": (
        ["(Hour)(Destination=Soria@0.6)", ASK, "(Destination=Lugo@0.6)"],
        "Hour", "Origin Destination"),
    "yes makes only the confirmed sure": ([UNSURE, CONFIRM_ONE, YES], "Hour Destination", "Origin"),
    "yes to several": ([UNSURE, CONFIRM_BOTH, YES], "Hour Origin Destination", ""),
    "yes except what it changes": (
        [UNSURE, CONFIRM_BOTH, f"{YES}(Origin=Lugo@0.3)"], "Hour Destination", "Origin"),
    "yes with the same value": (
        [UNSURE, CONFIRM_BOTH, f"{YES}(Origin=Vigo@0.1)"], "Hour Origin Destination", ""),
    "yes to a question confirms nothing": ([UNSURE, ASK, YES], "Hour", "Origin Destination"),
    "yes to Date": (
        ["(Hour)(Arrival-Date=2027-03-05@0.2)", "(Confirmation:Date:Date)", YES],
        "Hour Arrival-Date", "Origin"),
    "yes to the concept Hour": (
        ["(Hour@0.2)(Departure-Hour=09:00@0.2)", "(Confirmation:Departure-Hour:Nil)", YES],
        "Hour", "Origin Time"),
    "yes to the time": (
        ["(Hour@0.2)(Departure-Hour=09:00@0.2)", "(Confirmation:Departure-Hour:Departure-Hour)",
         YES], "Time", "Hour Origin"),
    "yes to figure 1": (
        ["(Hour@0.2)(Destination=Granada@0.4)", f"{CONFIRM_QUERY}(Confirmation:Origin:Origin)",
         YES], "Hour Origin Destination", ""),
    "no clears a lone field": ([UNSURE, CONFIRM_ONE, NO], "Hour", "Origin"),
    "no clears a default": (["(Hour)", "(Confirmation:Origin:Origin)", NO], "Hour", ""),
    "no makes several unsure": ([QUERY, CONFIRM_BOTH, NO], "Hour Date", "Origin Destination"),
    "no with a correction leaves the rest": (
        [QUERY, CONFIRM_BOTH, f"{NO}(Origin=Lugo)"], "Hour Origin Destination Date", ""),
    "no with something that corrects nothing": (
        [UNSURE, CONFIRM_ONE, f"{NO}(Departure-Date=2027-03-05)"], "Hour Date", "Origin"),
    "no with another concept": (
        [f"(Hour){ROUTE}", CONFIRM_QUERY, f"{NO}(Price)"], "Price Origin Destination", ""),
    "no with the other kind of date": (
        [QUERY, "(Confirmation:Date:Date)", f"{NO}(Arrival-Date=2027-03-05)"],
        "Hour Origin Destination Arrival-Date", ""),
    "no to a question clears nothing": ([UNSURE, ASK, NO], "Hour", "Origin Destination"),
    "yes to anything else": (["(Price)(Destination=Soria)", PRICES, YES], "Destination", "Origin"),
    "no to anything else": ([QUERY, TIMES, NO], "Origin Destination Date", ""),
    "what was read back becomes sure": (
        ["(Price)(Destination=Soria)", READ_BACK, NO], "Origin Destination", ""),
    "what was read back becomes sure with no reply": (
        ["(Price)(Destination=Soria)", READ_BACK, "(Services)"], "Services Origin Destination", ""),
    "unless it is corrected": (
        ["(Price)(Destination=Soria)", READ_BACK, f"{NO}(Origin=Lugo@0.2)"],
        "Price Destination", "Origin"),
    "only the answered concept is cleared": (
        [f"{QUERY}(Price)", TIMES, YES], "Price Origin Destination Date", ""),
    "a follow-up continues the last concept": (
        [f"(Price){ROUTE}", PRICES, "(Destination=Lugo)"], "Price Origin Destination", ""),
    "a follow-up may name another": (
        [QUERY, TIMES, "(Price)"], "Price Origin Destination Date", ""),
    "with no last concept the default serves": ([ROUTE], "Hour Origin Destination", ""),
    "a named concept replaces the default": (
        [ROUTE, ASK, "(Price)"], "Price Origin Destination", ""),
    "an empty turn changes nothing": ([UNSURE, CONFIRM_ONE, ""], "Hour", "Origin Destination"),
    "an empty first turn raises nothing": ([""], "", "Origin"),
    "yes after an empty turn": (
        [UNSURE, CONFIRM_ONE, "", CLARIFY, YES], "Hour Destination", "Origin"),
    "no after two silences": (
        [UNSURE, CONFIRM_ONE, *["(No-Input)", CLARIFY] * 2, NO], "Hour", "Origin"),
    "yes after words that meant nothing": (
        [UNSURE, CONFIRM_ONE, {"text": "hm"}, CLARIFY, YES], "Hour Destination", "Origin"),
    "a late yes does not confirm a value that was never read back": (
        [UNSURE, CONFIRM_ONE, f"{NO}(Destination=Lugo@0.2)", CLARIFY, YES],
        "Hour", "Origin Destination"),
    "nor one that changed without a no": (
        [UNSURE, CONFIRM_ONE, "(Destination=Lugo@0.2)", CLARIFY, YES],
        "Hour", "Origin Destination"),
    "nor what was denied": (
        [QUERY, CONFIRM_BOTH, NO, CLARIFY, YES], "Hour Date", "Origin Destination"),
    "a denied concept does not come back as the default": (
        ["(Hour@0.2)", "(Confirmation:Departure-Hour:Nil)", f"{NO}(Destination=Soria)"],
        "Destination", "Origin"),
    "restart": ([QUERY, TIMES, "(Restart)"], "", "Origin"),
    "restart forgets the last concept": (
        [f"(Price){ROUTE}", PRICES, "(Restart)", "(Opening:Nil:Nil)", "(Destination=Lugo)"],
        "Hour Destination", "Origin"),
}
# fmt: on


@pytest.mark.parametrize(("exchanges", "sure", "unsure"), CASES.values(), ids=CASES)
def test_update_state_sets_register_codes(manager, replay_exchanges, exchanges, sure, unsure):
    fields = dict(
        zip(FIELDS, manager.decide(replay_exchanges(manager, *exchanges)).register, strict=True)
    )
    expected = dict.fromkeys(["Class", *sure.split()], "1") | dict.fromkeys(unsure.split(), "2")
    assert {name: digit for name, digit in fields.items() if digit != "0"} == expected


def test_create_situation_applies_task_defaults(manager):
    opening = manager.start().opening
    assert (opening.answer, opening.register) == ("(Opening:Nil:Nil)", "000002000001000")


def test_update_state_replaces_old_value(manager, replay_exchanges):
    state = replay_exchanges(manager, UNSURE, CONFIRM_BOTH, f"{NO}(Origin=Lugo@0.2)")
    assert manager.decide(state).values == {
        "Origin": "Lugo",
        "Destination": "Soria",
        "Class": "turista",
    }


def test_out_of_domain_turn_keeps_pending_confirmation(corpus, replay_exchanges):
    class KeywordRejectingPolicy(TablePolicy):
        def listen(self, situation, memory):
            return None, "pizza" in situation.turn.text

    manager = DialogManager(policy=KeywordRejectingPolicy(NaiveBayes())).fit(corpus)
    call = manager.resume(replay_exchanges(manager, UNSURE, CONFIRM_ONE))
    out_of_domain = call.respond(
        replace(UserTurn.from_notation(f"{NO}(Price)(Destination=Roma)"), text="pizza")
    )
    assert (out_of_domain.answer, out_of_domain.source, out_of_domain.register) == (
        CLARIFY,
        "fallback",
        "100002200001000",
    )
    confirmed = call.respond(YES)
    assert (confirmed.register, confirmed.values["Destination"]) == ("100002100001000", "Soria")


def test_logged_out_of_domain_turn_keeps_pending_confirmation(task, dialog):
    first, out_of_domain, yes = dialog(UNSURE, CONFIRM_ONE, f"{NO}(Price)", CLARIFY, YES, ASK).turns
    (examples,) = replay_dialogs(
        task, [Dialog((first, replace(out_of_domain, out_of_domain=True), yes))]
    )
    assert examples[-1].situation.register.code == "100002100001000"


@pytest.mark.parametrize(
    ("defaults", "register"),
    [
        ({"Origin": "Bilbao"}, "000002000001000"),
        ({"Origin": {"value": "Bilbao", "confidence": 1}}, "000001000001000"),
        ({"Destination": "Soria", "Class": None}, "000002100000000"),
    ],
)
def test_call_default_inherits_task_confidence(manager, defaults, register):
    assert manager.start(defaults).opening.register == register


def test_call_defaults_survive_restart_of_one_call(manager, replay_exchanges):
    state = replay_exchanges(manager, QUERY, TIMES, "(Restart)", defaults={"Origin": "Bilbao"})
    assert manager.decide(state).values["Origin"] == "Bilbao"
    assert manager.start().opening.values["Origin"] == "Valencia"


@pytest.mark.parametrize(
    ("training_answers", "turn", "expected"),
    [
        (["(Confirmation:Departure-Hour:Nil)"], "(Hour)(Departure-Hour=9@0.2)", ["Departure-Hour"]),
        (["(Confirmation:Departure-Hour:Departure-Hour)"], "(Hour@0.2)(Departure-Hour=9)", []),
        (["(Confirmation:Departure-Hour:Departure-Hour)"], "(Hour@0.2)", []),
        ([CONFIRM_QUERY], "(Hour@0.2)(Destination=Soria)", ["Destination"]),
        ([CONFIRM_QUERY], "(Hour@0.2)", []),
        ([*[CONFIRM_QUERY] * 3, "(Confirmation:Departure-Hour:Class)"], QUERY, ["Destination"]),
        (["(Confirmation:Date:Nil)"], "(Hour)(Arrival-Date=2027-03-05@0.2)", ["Date"]),
    ],
)
def test_complete_answer_fills_details_from_register(dialog, training_answers, turn, expected):
    fitted = DialogManager("dihana", "nb").fit(
        [dialog(QUERY, answer) for answer in training_answers]
    )
    (act,) = fitted.start().respond(turn).answer.acts
    assert list(act.details) == expected


@pytest.mark.parametrize(("reply", "digit"), [("(Price)", "1"), ("(Negation)", "2")])
def test_restated_value_is_confirmed_unless_denied(reply, digit):
    manager = DialogManager("dihana", "wizard")
    state = manager.observe(manager.start().state, "(Hour)(Destination=Soria@0.3)")
    state = manager.commit(state, "(Rejection:Destination:Destination)")
    assert manager.step(state, reply)[1].register[6] == digit
