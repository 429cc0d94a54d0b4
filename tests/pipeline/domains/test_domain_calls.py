import json
from copy import replace

import pytest

from dihana_dm import Answer, Database, DialogManager, DomainBackends, UserTurn
from dihana_dm.errors import InputError
from dihana_dm.pipeline.domains.phrases import add_carried_values
from dihana_dm.pipeline.transactions.answers import TransactionAnswers

READY_TO_BOOK = "(restaurant.book)(restaurant.name=Roma)(restaurant.day=friday)(people=2)"
TABLE_BOOKING = {"restaurant.name": "Roma", "restaurant.day": "friday", "people": "2"}


def run_call(manager, *turns):
    """Return the last decision. The state passes through JSON before each turn."""
    call = manager.start()
    for turn in turns:
        call = manager.resume(json.loads(json.dumps(call.state)))
        decision = call.respond(turn)
    return decision


def test_switch_suspends_unsure_value_until_return(manager):
    turns = "(restaurant.find)(restaurant.food=thai@0.2)", "(taxi.book)"
    switched = run_call(manager, *turns)
    assert (switched.domain, switched.answer) == ("taxi", "(Question:taxi.departure:Nil)")
    assert switched.values == {"restaurant.food": "thai"}
    returned = run_call(manager, *turns, "(restaurant.find)")
    assert returned.answer == "(Confirmation:restaurant.food:restaurant.food)"


def test_value_alone_selects_default_concept(manager):
    assert run_call(manager, "(taxi.departure=Alpha)").answer == "(Question:taxi.destination:Nil)"


@pytest.mark.parametrize("turn", ["(Thank-You)", "(Affirmation)", "(hotel.name=Alpha)"])
def test_interrupted_request_resumes(manager, turn):
    decision = run_call(manager, "(hotel.book)", "(restaurant.find)(restaurant.food=thai)", turn)
    assert decision.domain == "hotel"
    assert decision.answer.acts[0].kind == "Question"


def test_request_withdrawn_with_negation_does_not_resume(manager):
    turns = "(hotel.book)", "(Negation)(restaurant.find)(restaurant.food=thai)", "(Thank-You)"
    assert run_call(manager, *turns).domain == "restaurant"


def test_denied_switch_returns_to_request(manager):
    decision = run_call(manager, "(hotel.book)", "(restaurant.find@0.2)", "(Negation)")
    assert decision.answer == "(Question:hotel.name:Nil)"


def test_booking_has_only_its_domain_and_shared_values(manager, bookings):
    run_call(manager, "(hotel.area=north)", READY_TO_BOOK, "(Affirmation)")
    assert bookings == [TABLE_BOOKING]


def test_yes_with_new_request_completes_booking_first(manager, bookings):
    decision = run_call(manager, READY_TO_BOOK, "(Affirmation)(hotel.find)", "(Thank-You)")
    assert bookings == [TABLE_BOOKING]
    assert decision.answer == "(Question:hotel.area:Nil)"


@pytest.mark.parametrize(
    "turns",
    [
        ["(hotel.find)(hotel.area=north)", "(Affirmation)"],
        ["(Affirmation)(hotel.day=monday)"],
        ["(taxi.book)", "(Affirmation)(restaurant.book)"],
    ],
)
def test_yes_outside_read_back_books_nothing(manager, bookings, turns):
    run_call(manager, READY_TO_BOOK, *turns)
    assert bookings == []


def test_restart_clears_every_domain(manager):
    decision = run_call(manager, "(hotel.area=north)", "(taxi.departure=Alpha)", "(Restart)")
    assert (decision.domain, decision.values) == (None, {})


@pytest.mark.parametrize("reference", ["restaurant", "restaurant.name"])
def test_reference_takes_value_of_other_domain(manager, reference):
    turn = f"(taxi.book)(taxi.destination={reference})"
    assert run_call(manager, "(restaurant.name=Roma)", turn).values["taxi.destination"] == "Roma"
    assert run_call(manager, turn).values == {}


def test_each_domain_searches_its_own_table_and_keeps_its_offers(database_manager):
    turns = ["(restaurant.food=italian)", "(Request-Alts)", "(hotel.area=north)"]
    assert run_call(database_manager, *turns).answer_values["hotel.name"] == "Alpha"
    decision = run_call(database_manager, *turns, "(restaurant.phone)")
    assert decision.answer_values["restaurant.phone"] == "102"
    decision = run_call(
        database_manager, *turns, "(taxi.departure=hotel)(taxi.destination=restaurant)"
    )
    assert decision.answer_values == {"taxi.departure": "Alpha", "taxi.destination": "Sole"}


def test_selection_on_leaving_accepts_offer(database_manager):
    decision = run_call(database_manager, "(restaurant.food=italian)", "(Select)(taxi.book)")
    assert (decision.domain, decision.values["restaurant.name"]) == ("taxi", "Roma")


def test_saved_model_reopens_its_tables(database_manager, tmp_path):
    manager = DialogManager(database_manager.task, "wizard", backend=database_manager.backend)
    manager.save(tmp_path / "city.dm")
    loaded = DialogManager.load(tmp_path / "city.dm", actions=database_manager.actions)
    assert loaded.task == database_manager.task
    assert run_call(loaded, "(hotel.area=south)").results[0]["hotel.name"] == "Beta"


def test_function_backend_receives_only_its_domain(manager):
    queries = []

    def find_taxi(concepts, values):
        queries.append((concepts, values))
        return None, {}

    manager = manager.with_backend(DomainBackends({"Taxi": find_taxi}))
    run_call(manager, "(hotel.area=north)", "(taxi.departure=Alpha)")
    assert queries == [(("taxi.book",), {"taxi.departure": "Alpha"})]


def test_backend_that_fits_no_domain_is_refused(manager, table_directory):
    database = Database(table_directory / "restaurant.csv")
    with pytest.raises(InputError, match="one table cannot serve the domains"):
        manager.with_backend(database)
    with pytest.raises(InputError, match="no domain restaurants; its domains are restaurant, "):
        manager.with_backend(DomainBackends({"restaurants": database}))


@pytest.mark.parametrize(
    ("concept", "text", "expected"),
    [
        ("taxi.book", "a taxi to that restaurant", {"taxi.destination": ("Roma", True)}),
        (
            "taxi.book",
            "from the restaurant to my hotel",
            {"taxi.departure": ("Roma", True), "taxi.destination": ("Alpha", True)},
        ),
        ("taxi.book", "I need a taxi there", {"taxi.destination": ("Roma", False)}),
        ("taxi.book", "is there a taxi? I liked the hotel", {}),
        ("hotel.find", "a hotel in the same part of town", {"hotel.area": ("north", True)}),
        ("hotel.book", "book it for that day", {"hotel.day": ("friday", True)}),
        ("hotel.book", "for the same group", {}),
        ("hotel.find", "not in the same area", {}),
    ],
)
def test_add_carried_values_resolves_phrase(manager, concept, text, expected):
    call = manager.start()
    call.respond("(restaurant.name=Roma)(restaurant.area=north)(restaurant.day=friday)")
    turn = UserTurn([concept], text=text)
    turn = add_carried_values(manager.task, call.state.situation, turn, {"hotel.name": "Alpha"}, 1)
    is_sure = manager.task.threshold.__le__
    assert {key: (x.value, is_sure(x.confidence)) for key, x in turn.attributes.items()} == expected


def test_add_carried_values_without_entry_is_unsure(manager):
    call = manager.start()
    call.respond("(hotel.day=friday)")
    turn = UserTurn(["restaurant.book"], text="a table on the same day")
    turn = add_carried_values(manager.task, call.state.situation, turn, {}, 1)
    assert call.respond(turn).answer == "(Confirmation:restaurant.day:restaurant.day)"
    assert turn.attributes["restaurant.day"].value == "friday"


def test_failed_search_is_no_transaction_of_other_domain(manager):
    transaction = manager.task.transactions["taxi.book"]._replace(
        failure=Answer("(Notify-Failure:taxi.book:Nil)")
    )
    task = replace(
        manager.task, roles={"Notify-Failure": "rejects"}, transactions={"taxi.book": transaction}
    )
    resolved = task.resolve_answer("(Notify-Failure:hotel.find:Nil)")
    assert TransactionAnswers(task, ()).find_notified_transaction(resolved, None) is None
