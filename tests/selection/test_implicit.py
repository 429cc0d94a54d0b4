from copy import replace

import pytest

from dihana_dm import DialogManager, check, read_task
from dihana_dm.nlg.protocol import Nlg

OFFER = "(Answer:food:food)(Offer:name:name)"
PHONE = "(Answer:phone:phone)(Offer:name:name)"
CONFIRM = "(Confirmation:food:food)"
SPOKEN_QUERY = {
    "concepts": ["Price"],
    "attributes": {"Origin": "Vigo", "Destination": "Soria"},
    "text": "um",
}


class FixedNlg(Nlg):
    def __init__(self, text):
        self.text = text

    def generate_text(self, answer, context):
        return self.text


@pytest.fixture(scope="module")
def fit_manager(dialog):
    """Return a function that trains on logs that give `lookup` on an unsure food `count` times."""

    def fit_manager(count, lookup=OFFER, nlg=False):
        implicit = dialog("(food=thai@0.5)", lookup, "(phone@0.5)", PHONE)
        explicit = dialog("(food=thai@0.2)(area=north)", CONFIRM, "(Affirmation)", OFFER)
        manager = DialogManager(policy="nb", guard=True, nlu=False, nlg=nlg)
        return manager.fit([implicit] * count + [explicit] * 3)

    return fit_manager


def test_lookup_states_unsure_value_where_logs_do(fit_manager, tmp_path):
    fit_manager(10).save(tmp_path / "model.dm")
    conversation = DialogManager.load(tmp_path / "model.dm").start()
    decision = conversation.respond("(food=greek@0.3)")
    assert (decision.answer, decision.answer_values["food"]) == (OFFER, "greek")
    assert conversation.respond("(phone@0.3)").answer == PHONE


def test_unsure_value_is_confirmed_when_logs_have_few_implicit_confirmations(fit_manager):
    assert fit_manager(9).start().respond("(food=greek@0.3)").answer == CONFIRM


def test_unsure_value_is_confirmed_when_logs_never_state_it(fit_manager):
    manager = fit_manager(10, lookup="(Offer:name:name)")
    assert manager.start().respond("(food=greek@0.3)").answer == CONFIRM


def test_transaction_result_never_confirms_implicitly(fit_manager):
    manager = fit_manager(10, lookup="(Notify-Success:food:food)")
    assert manager.start().respond("(food=greek@0.3)").answer == CONFIRM


def test_lookup_adds_unsure_value_that_its_label_omits(fit_manager, replay_exchanges):
    manager = fit_manager(10)
    state = replay_exchanges(manager, "(food=thai)", OFFER, "(phone@0.3)(food=greek@0.3)")
    scores = manager.decide(replay_exchanges(manager, "(food=thai)", OFFER, "(phone@0.3)")).scores
    decision = manager.pipeline.select_action(state, scores)
    assert decision.answer == "(Answer:phone:phone,food)(Offer:name:name)"
    assert decision.answer_values["food"] == "greek"


@pytest.mark.parametrize(
    ("text", "expected"), [("Try this Greek one.", OFFER), ("Try it.", CONFIRM)]
)
def test_implicit_confirmation_requires_value_in_response(fit_manager, text, expected):
    manager = fit_manager(10, nlg=FixedNlg(text))
    assert manager.start().respond("(food=greek@0.3)").answer == expected


def test_denial_of_implicit_confirmation_offers_runner_up(dialog):
    dialogs = [dialog("(food=thai@0.5)", OFFER, "(Negation)", OFFER)] * 10
    manager = DialogManager(policy="nb", tracker="belief", guard=True, nlu=False, nlg=False)
    conversation = manager.fit(dialogs).start()
    conversation.respond({"hypotheses": [("(food=greek)", 0.5), ("(food=korean)", 0.3)]})
    decision = conversation.respond("(Negation)")
    assert (decision.answer, decision.values) == (CONFIRM, {"food": "korean"})


@pytest.mark.parametrize(
    ("count", "enforce", "is_relaxed"), [(10, None, True), (9, None, False), (10, ("asks",), False)]
)
def test_declared_task_drops_only_unlisted_rules_that_logs_refute(
    dialog, count, enforce, is_relaxed
):
    turn, question = SPOKEN_QUERY, "(Question:Destination:Nil)"
    task, dialogs = replace(read_task("dihana"), enforce=enforce), [dialog(turn, question)] * count
    manager = DialogManager(task, "nb", guard=True, nlu=False, nlg=False).fit(dialogs)
    assert (manager.start().respond(turn).answer == question) == is_relaxed
    assert manager.start().respond(turn | {"text": ""}).answer != question
    findings = check(dialogs, task=task)
    assert findings.to_json()["guard"]["rules"]["asks"] == {
        "turns": count,
        "violations": count,
        "enforced": not is_relaxed,
    }
    assert (f"broken in {count} of {count} turns; not enforced" in str(findings)) == is_relaxed


def test_open_question_may_follow_denied_summary(dialog):
    summary = "(Confirmation:Origin:Origin)(Confirmation:Destination:Destination)"
    turn, question = "(Price)(Origin=Vigo)(Destination=Soria)", "(Question:Nil:Nil)"
    manager = DialogManager("dihana", "nb", guard=True, nlu=False, nlg=False)
    call = manager.fit([dialog(turn, summary, "(Negation)", question)]).start()
    assert [call.respond(turn).answer, call.respond("(Negation)").answer] == [summary, question]


def test_relaxed_rule_is_enforced_against_repeated_answer(dialog):
    turn, question = SPOKEN_QUERY, "(Question:Destination:Nil)"
    dialogs = [dialog(turn, question, turn, question)] * 10
    call = DialogManager("dihana", "nb", guard=True, nlu=False, nlg=False).fit(dialogs).start()
    assert call.respond(turn).answer == question
    assert "(Answer:Price" in call.respond(turn).answer


@pytest.mark.parametrize("answer", ["(Closing:Nil:Nil)", "(Answer:Price:Price)"])
def test_logs_never_permit_early_closing_or_incomplete_query(dialog, answer):
    manager = DialogManager("dihana", "nb", guard=True, nlu=False, nlg=False)
    manager.fit([dialog("(Price)", answer)] * 20)
    assert manager.start().respond("(Price)").answer != answer
