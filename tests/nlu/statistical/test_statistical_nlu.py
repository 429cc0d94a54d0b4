import json
import random
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from text_corpus_fixtures import ASK_WHEN, CONFIRM, OFFER, create_dialog, create_turn

from dihana_dm import Answer, Corpus, Dialog, DialogManager, Turn, UserTurn
from dihana_dm.errors import InputError
from dihana_dm.nlu.statistical.statistical_nlu import StatisticalNlu

ASKED = [("a coach from Leeds to York", ASK_WHEN, {})]
OFFERED = [*ASKED, ("tomorrow at 9 am", OFFER, {"coach": "Silver Fox"})]
CONFIRMING = [*OFFERED, ("that one, two seats", CONFIRM, {})]
INVITED = [*CONFIRMING, ("yes", "(Answer:Book:Nil)(New-Query:Nil:Nil)", {})]
THRESHOLD = 0.7
TRICKY_WORDS = "no not or to York 3 at , ? I mean any Friday Zed"


def parse_words(manager, words, history=()):
    pipeline = manager.pipeline
    state, _ = pipeline.open_call(today="2027-01-06")  # a Wednesday
    for text, answer, answer_values in history:
        state, turn = pipeline.parse_utterance(state, text)
        state = pipeline.commit_answer(pipeline.observe_turn(state, turn), answer, answer_values)
        state = json.loads(json.dumps(state))
    return pipeline.parse_utterance(state, words)[1]


def get_values(turn):
    return {name: attribute.value for name, attribute in turn.attributes.items()}


def serialize_nlu(manager):
    return json.dumps(manager.pipeline.language.nlu.to_data(), default=lambda array: None).lower()


@pytest.mark.parametrize(
    ("history", "text", "expected"),
    [
        ([], "I need a coach to Leeds from Bath", {"origin": "Bath", "destination": "Leeds"}),
        ([], "a coach from york to new romney", {"origin": "York", "destination": "New Romney"}),
        ([], "A coach from Penzance to Truro", {"origin": "Penzance", "destination": "Truro"}),
        ([], "from Bath to the new town", {"origin": "Bath", "destination": "Milton Keynes"}),
        (ASKED, "tomorrow at a quarter to five pm", {"date": "2027-01-07", "time": "16:45"}),
        (ASKED, "friday", {"date": "2027-01-08"}),
        (ASKED, "Friday, not Thursday", {"date": "2027-01-08"}),
        (ASKED, "not Thursday, Friday", {"date": "2027-01-08"}),
        (ASKED, "Monday, I mean Tuesday", {"date": "2027-01-12"}),
        (OFFERED, "that one is good, for seven people", {"coach": "Silver Fox", "seats": "7"}),
        (
            [*OFFERED, ("how much is it?", "(Answer:fare:fare)", {})],
            "I'll take it for 2 people",
            {"coach": "Silver Fox", "seats": "2"},
        ),
    ],
)
def test_parse_utterance_returns_canonical_values(text_manager, history, text, expected):
    assert get_values(parse_words(text_manager, text, history)) == expected


@pytest.mark.parametrize(
    ("history", "text", "attribute"),
    [
        ([], "a coach from Leeds to Brisstol", "destination"),
        (ASKED, "Friday or Saturday", "date"),
        (OFFERED, "Great, I'll take it for 3 nights", "seats"),
    ],
)
def test_parse_utterance_is_unsure_of_doubtful_value(text_manager, history, text, attribute):
    value = parse_words(text_manager, text, history).attributes.get(attribute)
    assert value is None or value.confidence < THRESHOLD


@pytest.mark.parametrize("text", ["yes", "yep", "ok", "sounds perfect", "Splendid."])
def test_parse_utterance_is_sure_of_clear_yes(text_manager, text):
    assert parse_words(text_manager, text, CONFIRMING).acts["Affirmation"] >= THRESHOLD


@pytest.mark.parametrize(
    "text",
    [
        *("absolutely not", "that is not right", "banana", "wait", "tell me about football"),
        *("yes but earlier", "how much is it?", "I'm not sure", "that doesn't sound good"),
    ],
)
def test_parse_utterance_finds_no_sure_yes_in_other_reply(text_manager, text):
    assert parse_words(text_manager, text, CONFIRMING).acts.get("Affirmation", 0) < THRESHOLD


@pytest.mark.parametrize(
    "text", ["yes", "no, that's wrong", "don't hang up", "cancel my booking", "no but why is that"]
)
def test_parse_utterance_does_not_end_call_without_clear_intent(text_manager, text):
    assert not {"Negation", "Closing"} & parse_words(text_manager, text, INVITED).acts.keys()


@pytest.mark.parametrize(
    ("text", "act"),
    [
        ("let me talk to a human", "Transfer"),
        ("start over", "Restart"),
        ("can you repeat that", "Not-Understood"),
        ("bye", "Closing"),
    ],
)
def test_parse_utterance_finds_reserved_act_that_logs_lack(text_manager, text, act):
    turn = parse_words(text_manager, text, ASKED)
    assert list(turn.acts) == [act]
    assert turn.acts[act] >= THRESHOLD


def test_parse_utterance_offers_no_negated_value_as_alternative(text_manager):
    turn = parse_words(text_manager, "Friday, not Thursday", ASKED)
    assert {get_values(each.turn).get("date") for each in turn.hypotheses} <= {"2027-01-08", None}


def test_hear_keeps_value_before_negated_wish(text_manager):
    state, _ = text_manager.pipeline.open_call()
    state, turn = text_manager.understand(state, "I need a coach to York, not too pricey")
    assert turn.attributes["destination"].confidence >= THRESHOLD
    assert "not too pricey" in state.nlu_context["notice"]


@pytest.mark.parametrize("history", [[], ASKED, CONFIRMING, INVITED])
def test_parse_utterance_finds_request_in_unlogged_context(text_manager, history):
    assert list(parse_words(text_manager, "what is the fare?", history).concepts) == ["fare"]


def test_parse_utterance_finds_no_item_in_greeting(text_manager):
    turn = parse_words(text_manager, "Hi there!")
    assert (turn.has_items, turn.context) == (False, {"remark": "greeting"})


@pytest.mark.parametrize("history", [[], OFFERED, CONFIRMING])
@pytest.mark.parametrize(
    "text",
    [
        "how much oxygen do penguins breathe underwater",
        "I need a plumber to repair my leaking boiler",
        "what's a good way of peeling garlic",
    ],
)
def test_parse_utterance_is_sure_of_no_item_in_off_topic_sentence(text_manager, history, text):
    turn = parse_words(text_manager, text, history)
    confidences = [*turn.acts.values(), *turn.concepts.values()]
    confidences += [value.confidence for value in turn.attributes.values()]
    assert max(confidences, default=0) < THRESHOLD


def test_parse_utterance_keeps_listed_values_among_unknown_words(text_manager):
    turn = parse_words(text_manager, "visiting granny, who adores trams: a coach from Bath to York")
    assert get_values(turn) == {"origin": "Bath", "destination": "York"}


def test_parse_utterance_uses_backend_names(text_manager):
    def backend(concepts, values):
        return None, {}

    backend.names = {"destination": {"Stoke-on-Trent": "Stoke-on-Trent"}}
    turn = parse_words(text_manager.with_backend(backend), "from Bath to stoke on trent")
    assert turn.attributes["destination"].value == "Stoke-on-Trent"
    assert turn.attributes["destination"].confidence >= THRESHOLD


def test_parse_utterance_keeps_recogniser_alternatives(text_manager):
    n_best = [("a coach from Leeds to York", 0.5), ("a coach from Leeds to Bath", 0.45)]
    turn = parse_words(text_manager, n_best)
    assert turn.attributes["origin"].confidence == pytest.approx(0.95, abs=0.05)
    assert turn.attributes["destination"] == ("York", pytest.approx(0.5, abs=0.05))
    assert "Bath" in {get_values(each.turn).get("destination") for each in turn.hypotheses}


def test_parse_utterance_applies_word_confidence_to_its_value_only(text_manager):
    words = [("from", 0.95), ("Leeds", 0.3), ("to", 0.95), ("York", 0.95)]
    attributes = parse_words(text_manager, {"words": words}).attributes
    assert attributes["origin"].confidence <= 0.3
    assert attributes["destination"].confidence >= THRESHOLD


@settings(max_examples=30)
@given(st.text(max_size=30) | st.lists(st.sampled_from(TRICKY_WORDS.split())).map(" ".join))
def test_parse_utterance_returns_valid_turn_for_any_text(text_manager, text):
    turn = parse_words(text_manager, text, ASKED)
    assert not text_manager.task.normalize_turn(UserTurn.from_json(turn.to_json()))[1]


def test_load_restores_same_parses_without_scipy(text_manager, tmp_path):
    text_manager.save(tmp_path / "bot.dm")
    text = "I need a coach from Penzance to York tomorrow"
    script = (
        "import sys; from dihana_dm import DialogManager\n"
        "manager = DialogManager.load(sys.argv[1])\n"
        "print(manager.understand(manager.start(today='2027-01-06').state, sys.argv[2])[1])\n"
        "assert not {'scipy', 'sklearn', 'pynini', 'torch'} & sys.modules.keys()"
    )
    command = [sys.executable, "-c", script, tmp_path / "bot.dm", text]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert output.strip() == str(parse_words(text_manager, text))


def test_fit_stores_no_rare_word_and_no_identifier(text_corpus):
    def create_private_dialog(name):
        attributes = {"mail": "jdoe@corp.example", "phone": "0113 496 0000"}
        user = UserTurn(attributes=attributes, text="Mail jdoe@corp.example or ring 0113 496 0000")
        contact = Turn(user, Answer("(Question:name:Nil)"))
        signature = create_turn(f"I am {name} {name} {name}", f"(name={name})", "(Closing:Nil:Nil)")
        return Dialog((contact, signature, signature))

    names = ["Quixley", "Quixley", "Marple", "Marple", "Marple"]
    corpus = Corpus([*text_corpus[:10], *map(create_private_dialog, names)])
    stored = serialize_nlu(DialogManager(policy="nb").fit(corpus))
    assert "marple" in stored
    assert [part for part in ("quix", "xley", "jdoe", "corp", "0113") if part in stored] == []


def test_fit_keeps_owner_synonyms(text_corpus):
    nlu = StatisticalNlu(synonyms={"destination": {"the spa": "Bath"}})
    manager = DialogManager(policy="nb", nlu=nlu).fit(text_corpus[:15])
    assert get_values(parse_words(manager, "from York to the spa"))["destination"] == "Bath"


def test_fit_learns_language_without_lexicon():
    rng, cities = random.Random(0), ["Köln", "Bonn", "Mainz", "Trier"]

    def create_german_dialog():
        origin, destination = rng.sample(cities, 2)
        text = rng.choice(["Ich möchte von {} nach {}", "Bitte nach {1} von {0}"])
        notation = f"(origin={origin})(destination={destination})"
        return Dialog((create_turn(text.format(origin, destination), notation, OFFER),))

    manager = DialogManager(policy="nb").fit([create_german_dialog() for _ in range(30)])
    turn = parse_words(manager, "von koln nach Ulm")
    assert get_values(turn) == {"origin": "Köln", "destination": "Ulm"}


def test_fit_learns_values_that_quote_part_of_a_date():
    def create_quoting_dialog(day):
        return Dialog((create_turn(f"I leave next {day}, please", f"(day={day})", OFFER),))

    days = ["Monday", "Tuesday", "Friday"] * 8
    manager = DialogManager(policy="nb").fit(list(map(create_quoting_dialog, days)))
    value = parse_words(manager, "I leave next Friday").attributes["day"]
    assert value.value == "Friday"
    assert value.confidence >= THRESHOLD


def test_fit_learns_dates_from_logs_without_today(text_corpus):
    def backdate_turn(turn):
        attributes = get_values(turn.user)
        if "date" in attributes:
            attributes["date"] = "2004" + attributes["date"][4:]
        return replace(turn, user=UserTurn(**turn.user._asdict() | {"attributes": attributes}))

    corpus = Corpus(Dialog(tuple(map(backdate_turn, dialog.turns))) for dialog in text_corpus)
    date = parse_words(DialogManager(policy="nb").fit(corpus), "friday", ASKED).attributes["date"]
    assert date.value == "2027-01-08"
    assert date.confidence >= THRESHOLD


def test_fit_warns_about_rare_item_and_missing_today():
    rng = random.Random(0)
    dialogs = [replace(create_dialog(rng), today=None) for _ in range(12)]
    dialogs.append(Dialog((create_turn("Can I bring a bike?", "(bike)", "(Answer:bike:bike)"),)))
    rare, undated = DialogManager(policy="nb").fit(dialogs).pipeline.language.nlu.warnings
    assert "bike (1)" in rare
    assert '"today"' in undated


def remove_text(corpus):
    return [
        replace(
            dialog, turns=tuple(replace(x, user=x.user._replace(text="")) for x in dialog.turns)
        )
        for dialog in corpus
    ]


def test_hear_names_missing_text_if_logs_have_none(text_corpus):
    manager = DialogManager(policy="nb").fit(remove_text(text_corpus))
    with pytest.raises(InputError, match=r"user\.text"):
        manager.start().hear("to York")


def test_fit_rejects_statistical_nlu_if_too_few_dialogs_have_text(text_corpus):
    corpus = [*text_corpus[:2], *remove_text(text_corpus[2:])]
    with pytest.raises(InputError, match="at least 3 dialogs, but 2 have any"):
        DialogManager(policy="nb", nlu="statistical").fit(corpus)


def test_fit_learns_no_nlu_if_disabled(text_corpus):
    assert DialogManager(policy="nb", nlu=False).fit(text_corpus).pipeline.language.nlu is None
