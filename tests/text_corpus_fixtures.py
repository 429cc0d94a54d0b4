"""A synthetic corpus of coach bookings with text, canonical values and no spans."""

import random

import pytest

from dihana_dm import Answer, Corpus, Dialog, DialogManager, Turn, UserTurn

TODAY = "2027-03-01"  # a Monday
CITIES = ["Leeds", "York", "Bristol", "New Romney", "Milton Keynes", "Bath"]
DATES = {"tomorrow": "2027-03-02", "on Friday": "2027-03-05", "on March 9th": "2027-03-09"}
TIMES = {"half past six in the evening": "18:30", "9 am": "09:00", "2:15 pm": "14:15"}
SEATS = {"two": "2", "3": "3", "four": "4"}
COACHES = ["Comet", "Blue Arrow", "Night Owl"]
ASK_WHEN = "(Question:date:Nil)(Question:time:Nil)"
OFFER = "(Answer:Search:coach)"
CONFIRM = "(Confirmation:Book:coach,seats)"


def create_turn(text, notation, answer, **answer_values):
    user = UserTurn.from_notation(notation, acts=["Select"])._replace(text=text)
    return Turn(user, Answer(answer), answer_values=answer_values)


def create_dialog(rng):
    origin, destination = rng.sample(CITIES, 2)
    (date, iso_date), (time, iso_time), (seats, count) = (
        rng.choice(list(table.items())) for table in (DATES, TIMES, SEATS)
    )
    coach = rng.choice(COACHES)
    request = rng.choice(
        [
            "I need a coach from {} to {}.",
            "Find me a coach to {1} from {0}, please.",
            "Is there a coach that goes from {} to {}?",
        ]
    ).format(origin, destination.replace("Milton Keynes", "the new town"))
    when = rng.choice(["I want to leave {} at {}.", "At {1} {0}, please."]).format(date, time)
    choice = rng.choice(["That one is good. Book {} seats.", "Great, I'll take it for {} people."])
    turns = [
        create_turn(request, f"(Search)(origin={origin})(destination={destination})", ASK_WHEN),
        create_turn(when, f"(date={iso_date})(time={iso_time})", OFFER, coach=coach),
    ]
    if rng.random() < 0.5:
        question = rng.choice(["How much is it?", "What is the fare?"])
        turns.append(create_turn(question, "(fare)", "(Answer:fare:fare)"))
    turns.append(
        create_turn(choice.format(seats), f"(Select)(Book)(coach={coach})(seats={count})", CONFIRM)
    )
    if rng.random() < 0.3:
        turns.append(create_turn("No, make it 5 seats.", "(Negation)(seats=5)", CONFIRM))
    yes = rng.choice(["Yes.", "Yes, that is right.", "Splendid."])
    turns.append(create_turn(yes, "(Affirmation)", "(Answer:Book:Nil)(New-Query:Nil:Nil)"))
    turns.append(create_turn("No, thank you.", "(Negation)", "(Closing:Nil:Nil)"))
    return Dialog(tuple(turns), today=TODAY)


@pytest.fixture(scope="session")
def text_corpus():
    rng = random.Random(0)
    return Corpus([create_dialog(rng) for _ in range(50)], "coaches")


@pytest.fixture(scope="session")
def text_manager(text_corpus):
    return DialogManager(policy="nb").fit(text_corpus)
