"""What the learned NLU makes of words that the logs lack."""

import random

import pytest
from text_corpus_fixtures import create_turn

from dihana_dm import Corpus, Dialog, DialogManager

CITIES = ["Leeds", "York", "Bristol", "Bath"]
PRICES = ["cheap", "moderate", "expensive"]
REQUESTS = ["I need a {} cafe in {}.", "Find me a {} cafe in {}.", "Is there a {} cafe in {}?"]


def create_dialog(rng):
    price, city = rng.choice(PRICES), rng.choice(CITIES)
    request = rng.choice(REQUESTS).format(price, city)
    other_city = rng.choice(CITIES)
    turns = (
        create_turn(request, f"(Search)(price={price})(city={city})", "(Answer:Search:Nil)"),
        create_turn(f"What about {other_city}?", f"(city={other_city})", "(Answer:Search:Nil)"),
        create_turn(f"{city}, please.", f"(city={city})", "(Answer:Search:Nil)"),
        create_turn("What is the address?", "(address)", "(Answer:address:Nil)"),
        create_turn("Thank you, goodbye.", "(Closing)", "(Closing:Nil:Nil)"),
    )
    return Dialog(turns)


@pytest.fixture(scope="module")
def manager():
    rng = random.Random(0)
    corpus = Corpus([create_dialog(rng) for _ in range(40)], "cafes")
    return DialogManager(policy="nb", nlg=False).fit(corpus)


@pytest.fixture
def rejecting_manager(manager, monkeypatch):
    policy_class = type(manager.policy)
    listen = policy_class.listen

    def reject_text(policy, situation, memory):
        return (memory, True) if situation.turn.text else listen(policy, situation, memory)

    monkeypatch.setattr(policy_class, "listen", reject_text)
    return manager


def parse_text(manager, text):
    state, turn = manager.pipeline.parse_utterance(manager.start().state, text)
    values = {name: attribute.value for name, attribute in turn.attributes.items()}
    return values, state.nlu_context.get("notice")


@pytest.mark.parametrize(
    ("text", "expected_values", "wish"),
    [
        ("I need a swanky cafe in York", {"city": "York"}, "swanky"),
        ("Find me a cafe with a hammock", {}, "with a hammock"),
        ("I need a cheap cafe with a hammock", {"price": "cheap"}, "with a hammock"),
    ],
)
def test_parse_utterance_names_unsupported_wish(manager, text, expected_values, wish):
    values, notice = parse_text(manager, text)
    assert values == expected_values
    assert wish in notice


def test_parse_utterance_keeps_new_name_although_logs_have_few(manager):
    values, notice = parse_text(manager, "I need a cheap cafe in Truro.")
    assert (values, notice) == ({"price": "cheap", "city": "Truro"}, None)


@pytest.mark.parametrize(
    ("text", "expected_event"),
    [
        ("My niece graduates soon, so I need a cafe in York", "ordinary"),
        ("I need a cafe in Truro", "ordinary"),
        ("York had heavy flooding", "out-of-domain"),
        ("I need a new passport photo", "out-of-domain"),
    ],
)
def test_hear_overrules_detector_only_with_concept_and_value(
    rejecting_manager, text, expected_event
):
    assert rejecting_manager.start().hear(text).event == expected_event


def test_hear_overrules_detector_for_one_turn_only(rejecting_manager):
    call = rejecting_manager.start()
    assert call.hear("My niece graduates soon, so I need a cheap cafe in York").event == "ordinary"
    assert call.hear("Do penguins have knees?").event == "out-of-domain"
