import pytest

from dihana_dm import DialogManager
from dihana_dm.dialog.task_data import task_from_data
from dihana_dm.optimization.settings_search import create_initial_settings
from dihana_dm.policies.optimized.policy import OptimizedPolicy

BOOKING = "(Book@0.9)(Name=Roma@0.9)(Time=8@0.9)"
SEARCH = "(Find@0.9)(Area=North@0.9)"


def start_call(weights):
    """Start a call in which each slot's log-odds are the sum of its features' `weights`."""
    concepts = {"Find": ["Area"], "Book": ["Name", "Time"], "Phone": []}
    data = {"attributes": ["Area", "Name", "Time"], "concepts": concepts, "transactions": ["Book"]}
    actions = {"Book": lambda values, idempotency_key: None}
    wizard = DialogManager(task_from_data(data), "wizard", tracker="belief", actions=actions)
    policy = OptimizedPolicy(wizard.policy, weights, create_initial_settings(40))
    return wizard.with_policy(policy.bind_task(wizard.task)).start()


@pytest.fixture
def call():
    """A call in which a heard field has a risk of 5%, and nothing else has any."""
    weights = {"heard 5": -3, "heard 4": -3, "heard 7": -9, "omission": -9}
    return start_call(weights | {"carried sure required": -9, "carried sure concept": -9})


def test_summary_after_booking_omits_its_arguments(call):
    call.respond(BOOKING)
    assert call.respond("(Affirmation)").action.status == "succeeded"
    decision = call.respond(SEARCH)
    assert decision.answer.acts[0].kind == "Confirmation"
    assert decision.answer_values == {"Area": "North"}


def test_property_after_booking_is_answered(call):
    call.respond(BOOKING)
    call.respond("(Affirmation)")
    assert "(Answer:Phone:Phone)" in call.respond("(Phone@0.9)").answer


def test_incomplete_booking_asks_for_all_arguments_without_summary(call):
    assert call.respond("(Book@0.9)").answer == "(Question:Name:Nil)(Question:Time:Nil)"


def test_side_question_during_booking_is_left_to_imitation_policy(call):
    call.respond("(Book@0.9)")
    assert call.respond("(Phone@0.9)").scores.plan is None


@pytest.mark.parametrize(("logit", "is_answered"), [(-3, True), (-1, False)])
def test_summary_without_reply_is_answered_only_at_low_risk(logit, is_answered):
    call = start_call({"heard 5": logit, "omission": -9})
    kinds = [call.respond(turn).answer.label for turn in (SEARCH, "", "")]
    assert ["(Answer:" in label for label in kinds] == [False, False, is_answered]


def test_denied_summary_offers_runner_up():
    call = start_call({"heard 2": -1, "heard 5": -3, "heard 7": -9, "omission": -9})
    hypotheses = [
        {"concepts": ["Find"], "attributes": {"Area": area}, "score": score}
        for area, score in (("North", 0.6), ("South", 0.4))
    ]
    assert call.respond({"hypotheses": hypotheses}).answer_values == {"Area": "North"}
    assert call.respond("(Negation)").answer_values == {"Area": "South"}
