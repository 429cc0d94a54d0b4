"""Calls with a manager whose logs, like MultiWOZ's, label no yes or no, and close on a thanks."""

import pytest
from sklearn.dummy import DummyClassifier

from dihana_dm import Answer, Corpus, Dialog, DialogManager, Turn, UserTurn
from dihana_dm.dialog.service_call import ServiceCall

REQUEST = "(hotel.book)(hotel.day=friday)"
BOOKING = ServiceCall.from_json({"name": "hotel.book", "arguments": {"hotel.day": "friday"}})


def build_turn(text, user, answer, **fields):
    return Turn(
        UserTurn.from_input(user, ("Thank-You",))._replace(text=text), Answer(answer), **fields
    )


THANKS = build_turn("thank you", "(Thank-You)", "(Closing:Nil:Nil)")
HOTEL_CALL = (
    build_turn(
        "I need a hotel", "(hotel.find)", "(Answer:hotel.find:Nil)(Offer-Book:hotel.book:Nil)"
    ),
    build_turn("please book it", "(hotel.book)", "(Question:hotel.day:Nil)"),
    build_turn(
        "on friday",
        REQUEST,
        "(Book:hotel.ref:hotel.ref)",
        service_call=BOOKING,
        answer_values={"hotel.ref": "R1"},
        answer_text="Your reference is R1.",
    ),
    THANKS,
)
REBOOKING_CALL = (build_turn("book on friday", REQUEST, "(Book:hotel.book:Nil)"), THANKS)
UNLABELLED_CALL = (build_turn("please hold", "", "(Closing:Nil:Nil)"),)
TRAIN_CALL = (build_turn("I need a train", "(train.find)", "(Answer:train.find:Nil)"), THANKS)


@pytest.fixture(scope="module")
def manager():
    calls = [*[HOTEL_CALL, TRAIN_CALL] * 12, REBOOKING_CALL, *[UNLABELLED_CALL] * 12]
    corpus = Corpus([Dialog(turns, id=str(index)) for index, turns in enumerate(calls)])
    actions = {"hotel.book": lambda values, idempotency_key: None}
    # In an unseen situation, this policy prefers the commonest answer, which is the Closing.
    return DialogManager(policy=DummyClassifier(), guard=True, actions=actions).fit(corpus)


@pytest.mark.parametrize("request_turn", ["(hotel.find)", "(hotel.book)", REQUEST])
def test_thanks_does_not_end_call_with_open_request(manager, request_turn):
    call = manager.start()
    call.respond(request_turn)
    assert call.respond("(Thank-You)").outcome is None


def test_thanks_resumes_interrupted_booking(manager):
    call = manager.start()
    read_back = call.respond(REQUEST).answer
    state = manager.commit(manager.observe(call.state, "(hotel.day=friday)"), "(New-Query:Nil:Nil)")
    assert manager.step(state, "(Thank-You)")[1].answer == read_back


def test_turn_without_items_does_not_end_call(manager):
    call = manager.start()
    call.respond("(train.find)")
    assert call.respond(UserTurn(text="please hold")).outcome is None


def test_thanks_repeats_read_back(manager):
    call = manager.start()
    assert call.respond(REQUEST).answer == call.respond("(Thank-You)").answer


def test_success_without_returned_value_is_stated_and_thanks_ends_call(manager):
    call = manager.start()
    call.respond(REQUEST)
    assert call.respond("(Affirmation)").text == "That is done."
    assert call.respond("(Thank-You)").outcome == "completed"


@pytest.mark.parametrize(
    ("text", "is_consent"),
    [
        ("yes please book it", True),
        ("yes, thank you", True),
        ("yes, and I need a train", True),
        ("thank you", False),
        ("ok, first I need a train", False),
        ("sure, let me ask my wife", False),
        ("yes, but I need a train", False),
        ("yes, and is it cheap?", False),
        ("no, thank you", False),
    ],
)
def test_reply_to_read_back_books_only_after_unqualified_yes(manager, text, is_consent):
    call = manager.start()
    call.respond(REQUEST)
    assert bool(call.hear(text).action) == is_consent
