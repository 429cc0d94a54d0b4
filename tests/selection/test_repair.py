import pytest

from dihana_dm import DialogManager

SUMMARY = "(Confirmation:Price:Destination)(Confirmation:Origin:Origin)"
DENIED_EXCHANGES = "(Price)(Destination=Soria)", SUMMARY, "(Negation)"


def test_repair_requests_default_value_then_repeats_summary(manager, replay_exchanges):
    state = replay_exchanges(manager, *DENIED_EXCHANGES)
    decision = manager.decide(state)
    assert (decision.answer, decision.source) == ("(Question:Origin:Nil)", "rule")
    assert "refused the summary" in decision.explain()
    conversation = manager.resume(manager.commit(state, decision.answer))
    assert conversation.respond("(Origin=Vigo)").answer == SUMMARY
    assert "(Answer:Price:" in conversation.respond("(Affirmation)").answer


def test_repair_requests_low_confidence_value(manager, replay_exchanges):
    state = replay_exchanges(
        manager, "(Price)(Origin=Vigo)(Destination=Soria@0.5)", SUMMARY, "(Negation)"
    )
    assert manager.decide(state).answer == "(Question:Destination:Nil)"


@pytest.mark.parametrize(
    "turn",
    [
        "(Price)(Origin=Vigo)(Destination=Soria)",
        "(Price@0.5)(Origin=Vigo)(Destination=Soria@0.5)",
        "(Price)(Origin=Vigo)(Destination=Soria)(Train-Type=AVE@0.5)",
    ],
    ids=["no unsure field", "unsure concept", "unsure optional attribute"],
)
def test_repair_defers_to_policy_without_required_unsure_attribute(manager, replay_exchanges, turn):
    summary = SUMMARY.replace("Destination", "Destination,Train-Type")
    assert manager.decide(replay_exchanges(manager, turn, summary, "(Negation)")).source != "rule"


def test_repair_is_disabled_for_wizard_and_without_guard(corpus, replay_exchanges):
    for manager in DialogManager("dihana", "wizard"), DialogManager(policy="nb").fit(corpus):
        assert (
            "refused the summary"
            not in manager.decide(replay_exchanges(manager, *DENIED_EXCHANGES)).explain()
        )
