import json
import random

import pytest

from dihana_dm import ActionError, DialogManager, simulate
from dihana_dm.errors import InputError, MissingActionWarning, StateError

ORDER = "order a lemon cake for Mia", "2"
READ_BACK = "Order 2 lemon for Mia?"
ARGUMENTS = {"flavour": "lemon", "quantity": "2", "customer": "Mia"}


def send_messages(call, *texts):
    return [call.hear(text) for text in texts][-1]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["hi there"], "Welcome to the bakery!"),
        (["what time do you open"], "We open at nine."),
        (["are there nuts in it"], "Every cake may contain nuts."),
        (["is the lemon cake in stock"], "We have it."),
        (["do you have carrot in stock"], "It is sold out."),
        (["deliver from Leeds to Hull"], "We deliver to Hull."),
        (["deliver from Hull to Leeds"], "Delivery in Leeds is free."),
        (["yes"], "Sorry, I didn't understand that."),
        (["I want a cake", "when do you open"], "We open at nine.\nWhich flavour?"),
        (["I want a cake", "zzz"], "Sorry, I didn't understand that.\nWhich flavour?"),
        (["I want a cake", "stop", "yes"], "Stopped."),
        (["I want a cake", "stop", "no"], "Which flavour?"),
        (["I want a cake", "citrus", "two", "Xu Wei"], "Order 2 lemon for Xu Wei?"),
        (["order 4 red velvet cakes for Zoe Kim"], "Order 4 red velvet for Zoe Kim?"),
        (["I want a cake", '/inform{"flavour": "carrot"}'], "How many?"),
        ([*ORDER, "no, make it 5"], "Order 5 lemon for Mia?"),
        ([*ORDER, "/restart", "I want a cake"], "Which flavour?"),
        ([*ORDER, "yes", "I want a cake"], "Which flavour?"),
        (["I want a cake", "LEMON"], "How many?"),
        (["/unknown_intent"], "Sorry, I didn't understand that."),
    ],
)
def test_hear_answers_by_rules_stories_and_forms(load_bakery, texts, expected):
    assert send_messages(load_bakery().start(), *texts).text == expected


def test_hear_executes_action_after_one_yes_to_project_confirmation(load_bakery, executions):
    call = load_bakery().start()
    assert send_messages(call, *ORDER).text == READ_BACK
    decision = call.hear("yes please")
    assert (decision.text, decision.action.status) == ("Your order is placed.", "succeeded")
    call.hear("yes")
    assert [(name, values) for name, values, _ in executions] == [("action_place_order", ARGUMENTS)]


def test_hear_reads_back_action_of_form_without_confirmation(load_bakery, executions):
    call = load_bakery().start()
    decision = send_messages(call, "join the club", "al@example.org")
    assert decision.text == "Shall I go ahead with “join club” (email: al@example.org)?"
    assert "bo@example.org" in call.hear("no, bo@example.org").text
    assert not executions
    assert call.hear("yes").text == "Done."
    assert executions[0][1] == {"email": "bo@example.org"}


@pytest.mark.parametrize("prefix", [ORDER, ("join the club", "al@example.org")])
@pytest.mark.parametrize(
    "reply",
    ["no", "yes?", "yes but wait", "not sure", "yes, 3", "yes no", "hi", [("yes", 0.6)], []],
)
def test_hear_never_executes_without_sure_yes(load_bakery, executions, prefix, reply):
    send_messages(load_bakery().start(), *prefix, reply)
    assert not executions


def test_hear_completes_confirmation_that_omits_argument(load_bakery):
    call = load_bakery().start({"email": "al@example.org"})
    text = send_messages(call, *ORDER).text
    assert text == f"Details: email: al@example.org.\n{READ_BACK}"
    assert call.hear("yes").action.status == "succeeded"


def test_hear_warns_before_repeat_and_uses_new_key(load_bakery, executions):
    call = load_bakery().start()
    assert send_messages(call, *ORDER, "yes", *ORDER).text.startswith("I have already done this")
    call.hear("yes")
    assert len({key for _, _, key in executions}) == 2


@pytest.mark.parametrize(
    ("error", "expected"),
    [(ActionError("The oven is off."), "The oven is off."), (OSError(), "I couldn't verify")],
)
def test_hear_omits_success_response_after_failure(load_bakery, error, expected):
    def raise_error(values, key):
        raise error

    text = send_messages(load_bakery(action_place_order=raise_error).start(), *ORDER, "yes").text
    assert text.startswith(expected)
    assert "placed" not in text


def test_hear_refuses_action_without_function(bakery_model):
    actions = {"validate_order_form": lambda values, key: None}
    with pytest.warns(MissingActionWarning):
        call = DialogManager.load(bakery_model, actions=actions).start()
    assert send_messages(call, *ORDER, "yes").text == "Sorry, I can't do that at the moment."


def test_hear_refuses_form_whose_validator_has_no_function(bakery_model):
    with pytest.warns(MissingActionWarning, match="validate_order_form"):
        call = DialogManager.load(bakery_model).start()
    assert call.hear(ORDER[0]).text == "Sorry, I can't do that at the moment."


def test_hear_drops_value_that_message_replaces(load_bakery):
    decision = send_messages(load_bakery().start(), "I want a cake", "lemon, not carrot")
    assert decision.values["flavour"] == "lemon"


def test_hear_asks_again_after_validator_resets_slot(load_bakery):
    def validate_order(values, key):
        if int(values.get("quantity", 0)) > 9:
            return {"reset_slots": ["quantity"], "text": "At most 9."}
        return {"customer": values.get("customer", "").upper()}

    call = load_bakery(validate_order_form=validate_order).start()
    assert send_messages(call, "order a lemon cake for Mia", "50").text == "At most 9.\nHow many?"
    assert call.hear("2").text == "Order 2 lemon for MIA?"


def test_random_calls_execute_only_what_was_just_read_back(load_bakery, executions):
    manager, generator, execution_count = load_bakery(), random.Random(0), 0
    texts = [
        *ORDER,
        "yes",
        "yes",
        "no",
        "stop",
        "join the club",
        "al@example.org",
        "make it 7",
        "zzz",
    ]
    for _ in range(30):
        call, question = manager.start(), ""
        for text in generator.choices(texts, k=25):
            executions.clear()
            answer = call.hear(text).text
            for _, values, _ in executions:
                assert text == "yes"
                assert len(executions) == 1
                assert question.endswith("?")
                assert values
                assert all(value in question for value in values.values())
                execution_count += 1
            question = answer
            call = manager.resume(json.loads(json.dumps(call.state)))
    assert execution_count > 10


def test_step_only_requests_action(load_bakery, executions):
    manager = load_bakery()
    state = manager.start().state
    for turn in "(order_cake)(flavour=lemon)(customer=Mia)(number=2)", "(affirm)":
        state, decision = manager.step(state, turn)
    assert (decision.action.status, executions) == ("pending", [])
    assert manager.resume(state).execute_action().text == "Your order is placed."


def test_explain_cites_rule_with_file_and_line(load_bakery):
    assert "rule 'greet' (data/rules.yml, line 2)" in load_bakery().start().hear("hi").explain()


def test_resume_rejects_damaged_memory(load_bakery):
    manager = load_bakery()
    state = manager.start().state._replace(memory='{"tracker": {"loop": "other_form"}}')
    with pytest.raises(StateError, match="damaged"):
        manager.resume(json.loads(json.dumps(state)))


def test_load_rejects_unknown_action_name(load_bakery):
    with pytest.raises(InputError, match="action_place_order"):
        load_bakery(action_place_ordr=lambda values, key: None)


def test_simulate_rejects_imported_model(load_bakery):
    with pytest.raises(InputError, match="cannot be simulated"):
        simulate(load_bakery(), calls=1)
