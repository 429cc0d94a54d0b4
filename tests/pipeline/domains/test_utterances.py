from datetime import date

import pytest

from dihana_dm import DialogManager, DomainBackends, UserTurn
from dihana_dm.errors import InputError
from dihana_dm.nlu.protocol import Nlu, NluHypothesis
from dihana_dm.pipeline.domains.phrases import add_carried_values, remove_assumed_date
from dihana_dm.pipeline.domains.utterances import confine_utterance

ASKING_FOR_DAY = "(hotel.book)(hotel.name=Alpha)"


def build_turn(notation, text):
    return UserTurn.from_input(notation, ("Thank-You",))._replace(text=text)


def observe_turn(manager, turn):
    call = manager.start()
    call.respond(turn)
    return call.state.situation


@pytest.mark.parametrize(
    ("parsed", "text", "expected"),
    [
        ("(restaurant.day=friday)", "on friday", "(hotel.day=friday)"),
        ("(restaurant.book@0.8)(restaurant.day=friday)", "for friday", "(hotel.day=friday)"),
        ("(restaurant.book@0.8)", "first the restaurant", "(restaurant.book@0.8)"),
        ("(restaurant.find@0.9)", "somewhere to eat", "(restaurant.find@0.9)"),
        ("(restaurant.food=thai)", "make that thai", "(restaurant.food=thai)"),
        ("(restaurant.name=Roma)", "what about Roma", "(restaurant.name=Roma)"),
        ("(taxi.destination=Roma)", "then to Roma", "(taxi.destination=Roma)"),
        ("(Negation)", "no thanks, get me a taxi", "(Negation)(taxi.book)"),
        ("(Thank-You)", "back to the restaurant", "(Thank-You)(restaurant.find)"),
        ("(Thank-You)", "thanks for the restaurant", "(Thank-You)"),
        ("(Negation)", "I don't need a taxi", "(Negation)"),
        ("(taxi.book)(restaurant.find@0.4)", "a taxi to that restaurant", "(taxi.book)"),
        (
            "(hotel.find)(restaurant.find@0.5)(restaurant.area=north)",
            "a hotel in the north",
            "(hotel.find)(hotel.area=north)",
        ),
        ("", "ok, book that one", "(hotel.book)"),
        ("", "don't book it", ""),
    ],
)
def test_confine_utterance_follows_named_or_active_domain(manager, parsed, text, expected):
    situation = observe_turn(manager, ASKING_FOR_DAY)
    turn = confine_utterance(manager.task, situation, build_turn(parsed, text), 1.0)
    assert turn == build_turn(expected, text)


def test_add_carried_values_does_not_guess_area_for_unknown_name(manager):
    situation = observe_turn(manager, "(restaurant.area=north)")
    turn = build_turn("(taxi.book)", "a taxi to that restaurant")
    assert add_carried_values(manager.task, situation, turn, {}, 1) == turn


@pytest.mark.parametrize(("text", "is_kept"), [("the same day", False), ("today", True)])
def test_remove_assumed_date_keeps_only_spoken_today(text, is_kept):
    turn = remove_assumed_date(build_turn("(hotel.day=2027-01-06)", text), date(2027, 1, 6))
    assert bool(turn.attributes) == is_kept


@pytest.mark.parametrize(
    ("reference", "hint"),
    [
        ("resturant", "restaurant"),
        ("resturant.name", "restaurant.name"),
        ("restaurant.nmae", "restaurant.name"),
    ],
)
def test_respond_rejects_misspelt_reference(manager, reference, hint):
    with pytest.raises(InputError, match=f"from '{reference}'; the nearest known one is '{hint}'"):
        manager.start().respond(f"(taxi.destination={reference})")


@pytest.mark.parametrize("value", ["St.Ives", "hostelry", "the restaurant"])
def test_respond_keeps_value_that_is_no_reference(manager, value):
    decision = manager.start().respond(f"(taxi.destination={value})")
    assert decision.values["taxi.destination"] == value


class FixedNlu(Nlu):
    def parse_utterance(self, recognition, context):
        return [NluHypothesis(UserTurn.from_input("(hotel.find)(hotel.area=north@0.6)"))]


@pytest.mark.parametrize(
    ("text", "confidence", "is_sure"),
    [("in the north", 1, True), ("in the north", 0.6, False), ("up there", 1, False)],
)
def test_hear_accepts_spelt_value_that_table_lists(
    task_path, table_directory, text, confidence, is_sure
):
    backend = DomainBackends.from_directory(table_directory)
    manager = DialogManager(task_path, "wizard", backend=backend, nlu=FixedNlu())
    _, turn = manager.understand(manager.pipeline.open_call()[0], text, confidence)
    assert (turn.attributes["hotel.area"].confidence >= manager.task.threshold) == is_sure
