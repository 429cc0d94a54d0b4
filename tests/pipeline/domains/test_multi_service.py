"""Calls with a manager that is trained on three services of the Schema-Guided corpus."""

import pytest

from dihana_dm import Corpus, DialogManager, read_corpus

DOMAINS = {"Services_4", "Weather_1", "Banks_2"}


@pytest.fixture(scope="module")
def trained_manager(shared):
    corpus = read_corpus(shared / "sgd-services" / "multi-service-train.tar.xz")
    dialogs = [
        dialog
        for dialog in corpus
        if {corpus.task.find_domain(x) for turn in dialog.turns for x in turn.user.concepts}
        <= DOMAINS
    ]
    actions = dict.fromkeys(corpus.task.transactions, lambda values, idempotency_key: None)
    return DialogManager(actions=actions).fit(Corpus(dialogs, task=corpus.task))


def test_hear_switches_carries_over_and_returns(trained_manager):
    call = trained_manager.start(today="2019-03-01")
    call.hear("I am looking for a psychologist in San Jose")
    decision = call.hear("What is the weather there?")
    assert (decision.domain, decision.values["Weather_1.city"]) == ("Weather_1", "San Jose")
    decision = call.hear("I want to book an appointment with that therapist on March 5th")
    assert decision.domain == "Services_4"
    assert decision.values["Services_4.appointment_date"] == "2019-03-05"
    assert "{" not in decision.text


def test_respond_follows_strategy_in_domain_without_logs(trained_manager):
    decision = trained_manager.start().respond("(Hotels_4.SearchHotel)")
    assert decision.answer == "(Question:Hotels_4.location:Nil)"
