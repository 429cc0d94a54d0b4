"""Calls with a `Database`, on the bundled restaurant corpus."""

import csv
import json
import random

import pytest
from click.testing import CliRunner

from dihana_dm import ActionError, Database, DialogManager
from dihana_dm.bundled import CORPORA
from dihana_dm.cli.main import main
from dihana_dm.dialog.task_data import task_from_data
from dihana_dm.errors import InputError, StateError

TABLE = """\
restaurant_name,cuisine,area,price_range,price,rating,address,phone_number
Roma,Italian,Westgate,moderate,30,4.3,1 Elm Road,555-0101
Roma,Italian,Westgate,moderate,35,4.3,1 Elm Road,555-0101
Luna,Italian,Westgate,expensive,60,4.9,2 Elm Road,555-0102
Faro,italian,Westgate,cheap,15,3.8,3 Elm Road,
Siam,Thai,Northfield,cheap,20,4.1,4 Oak Road,555-0104
Kyoto,Japanese,Northfield,expensive,80,4.6,5 Oak Road,555-0105
"""
ITALIAN = "(FindRestaurant)(cuisine=ITALIAN)(area=westgate)"


@pytest.fixture(scope="module")
def manager(tmp_path_factory):
    directory = tmp_path_factory.mktemp("restaurants")
    (directory / "table.csv").write_text(TABLE.replace("area", "district"))
    arguments = [CORPORA / "synthetic-restaurants.jsonl", "-o", directory / "bot.dm"]
    arguments += ["--database", directory / "table.csv", "--column", "area=district"]
    result = CliRunner().invoke(main, ["train", *map(str, arguments)])
    assert result.exit_code == 0, result.output
    return DialogManager.load(directory / "bot.dm", actions={"ReserveTable": lambda *_, **__: {}})


def run_call(manager, *turns, confidence=1.0):
    """Return the decisions. Each state passes through JSON, as it does in the service."""
    call, decisions = manager.start(today="2027-01-06"), []
    for turn in turns:
        call = manager.resume(json.loads(json.dumps(call.state)))
        decisions.append(call.respond(turn) if turn[0] == "(" else call.hear(turn, confidence))
    return decisions


def get_offered_names(decisions):
    return [decision.answer_values.get("restaurant_name") for decision in decisions]


@pytest.mark.parametrize("request_turn", ["(Request-Alts)", "(Negation)", "another one"])
def test_alternative_never_repeats_and_then_says_so(manager, request_turn):
    decisions = run_call(manager, ITALIAN, *[request_turn] * 3)
    assert get_offered_names(decisions) == ["Roma", "Luna", "Faro", None]
    assert "no other option" in decisions[-1].text


def test_unsure_alternative_does_not_repeat_after_confirmation(manager):
    decisions = run_call(manager, ITALIAN, "(Request-Alts@0.2)", "(Affirmation)")
    assert next(filter(None, get_offered_names(decisions[1:]))) == "Luna"


def test_property_refers_to_current_offer(manager):
    *_, decision = run_call(manager, ITALIAN, "(Request-Alts)", "(phone_number)(address)")
    assert decision.answer_values == {"phone_number": "555-0102", "address": "2 Elm Road"}


def test_empty_cell_is_not_invented(manager):
    *_, decision = run_call(manager, ITALIAN, "(Order-Number=cheapest)", "(phone_number)")
    assert decision.answer_values == {}
    assert "don't have the phone number" in decision.text


def test_property_of_named_row_needs_no_offer(manager):
    (decision,) = run_call(manager, "(phone_number)(restaurant_name=siam)")
    assert decision.answer_values["phone_number"] == "555-0104"


def test_property_without_row_asks_for_search_values(manager):
    (decision,) = run_call(manager, "(phone_number)")
    assert decision.answer.acts[0].kind == "Question"


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        ("(Select)", "Faro"),
        ("(Affirmation)", "Faro"),
        ("(ReserveTable)", "Faro"),
        ("(ReserveTable)(restaurant_name=Kyoto)", "Kyoto"),
        ("(Order-Number=first)", "Roma"),
        ("I'll take the first one", "Roma"),
        ("the second, please", "Luna"),
        ("no, the previous restaurant", "Luna"),
        ("the last one", "Faro"),
    ],
)
def test_acceptance_fills_values_of_referred_offer(manager, turn, expected):
    *_, decision = run_call(manager, ITALIAN, "(Request-Alts)", "(Request-Alts)", turn)
    assert decision.values["restaurant_name"] == expected


def test_position_with_property_refers_without_accepting(manager):
    turns = ITALIAN, "(Request-Alts)", "what is the phone number of the first one?", "(address)"
    *_, phone, address = run_call(manager, *turns)
    assert phone.answer_values == {"phone_number": "555-0101"}
    assert address.answer_values == {"address": "1 Elm Road"}
    assert "restaurant_name" not in address.values


def test_position_adds_no_number_and_keeps_dont_care(manager):
    turns = "(FindRestaurant)(cuisine=Italian)(area=dontcare)", "(Request-Alts)"
    *_, decision = run_call(manager, *turns, "what about the second one")
    assert decision.values == {"cuisine": "Italian", "area": "dontcare", "restaurant_name": "Luna"}


def test_task_without_offer_acts_supports_references(manager):
    concepts = {"Find": ["cuisine"], "address": []}
    task = task_from_data({"concepts": concepts, "attributes": ["cuisine", "restaurant_name"]})
    call = DialogManager(task, "wizard", backend=manager.backend).start()
    offered_names = []
    for turn in "(Find)(cuisine=Italian)", "(Request-Alts)", "(address)", "(Order-Number=first)":
        if (decision := call.respond(turn)).answer.acts[-1].kind == "Confirmation":
            decision = call.respond("(Affirmation)")
        offered_names += get_offered_names([decision])
    assert offered_names == ["Roma", "Luna", None, "Roma"]
    assert decision.values["restaurant_name"] == "Roma"


def test_reference_in_text_keeps_recogniser_confidence(manager):
    *_, decision = run_call(manager, ITALIAN, "(Request-Alts)", "the first one", confidence=0.3)
    assert decision.turn.attributes["restaurant_name"] == ("Roma", 0.3)


def test_accepted_name_does_not_restrict_later_search(manager):
    decisions = run_call(manager, ITALIAN, "(Select)", "(Request-Alts)", "(ReserveTable)")
    assert get_offered_names(decisions)[2] == decisions[3].values["restaurant_name"] == "Luna"


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        ("which is the cheapest?", "Faro"),
        ("the most expensive one", "Luna"),
        ("the best rated", "Luna"),
        ("anything under 20 dollars?", "Faro"),
        ("(rating=at least 4.5)", "Luna"),
        ("(price_range=except moderate|expensive)", "Faro"),
        ("(cuisine=except Italian)(area=dontcare)", "Siam"),
    ],
)
def test_search_sorts_and_filters(manager, turn, expected):
    assert get_offered_names(run_call(manager, ITALIAN, turn))[-1] == expected


def test_bound_does_not_accept_current_offer(manager):
    _, decision = run_call(manager, "Italian food in Westgate", "at least 4.5 stars")
    assert "restaurant_name" not in decision.turn.attributes
    assert get_offered_names([decision]) == ["Luna"]


def test_new_filter_after_property_starts_search(manager):
    decisions = run_call(manager, ITALIAN, "(address)", "(price_range=cheap)")
    assert get_offered_names(decisions)[-1] == "Faro"


def test_no_match_names_constraint_and_nearest_row_which_can_be_accepted(manager):
    failure, acceptance = run_call(
        manager, "(FindRestaurant)(cuisine=Greek)(area=Northfield)", "ok, that one"
    )
    assert failure.answer == "(Rejection:FindRestaurant:cuisine)"
    assert all(word in failure.text for word in ("Greek", "Siam", "Thai"))
    assert "no row has cuisine Greek" in failure.explain()
    assert acceptance.values.items() >= {("restaurant_name", "Siam"), ("cuisine", "Thai")}


def test_no_match_for_bound_suggests_closest_number(manager):
    (decision,) = run_call(manager, f"{ITALIAN}(price=under 10)")
    assert decision.answer_values["nearest_restaurant_name"] == "Faro"
    assert "nothing where the price is under 10" in decision.text


def test_filter_without_column_is_named(manager, tmp_path):
    (tmp_path / "table.csv").write_text(TABLE.replace("price_range", "level"))
    manager = manager.with_backend(Database(tmp_path / "table.csv"))
    (decision,) = run_call(manager, f"{ITALIAN}(price_range=cheap)")
    assert decision.answer == "(Rejection:FindRestaurant:price_range)"


def test_repeat_states_same_offer_and_restart_forgets_offers(manager):
    turns = ITALIAN, "(Request-Alts)", "(Not-Understood)", "(Restart)", ITALIAN
    assert get_offered_names(run_call(manager, *turns)) == ["Roma", "Luna", "Luna", None, "Roma"]


def test_random_calls_offer_only_matching_rows(manager):
    rows = {row["restaurant_name"]: row for row in csv.DictReader(TABLE.splitlines())}
    turns = [
        *("(FindRestaurant)", "(Request-Alts)", "(Request-Alts)", "(Select)", "(Negation)"),
        *("(cuisine=Italian)", "(cuisine=Thai)", "(cuisine=dontcare)", "(area=Westgate)"),
        *("(area=Northfield)", "(price_range=cheap)", "(address)", "(Not-Understood)"),
    ]
    rng, offer_count = random.Random(0), 0
    for _ in range(150):
        call = manager.start()
        while not call.done and len(call.state.offer_memory.offers) < 4 and rng.random() > 0.1:
            decision = call.respond(rng.choice(turns))
            if any(act.kind == "Offer" for act in decision.answer.acts):
                row, offer_count = rows[decision.answer_values["restaurant_name"]], offer_count + 1
                for name in decision.values.keys() & {"cuisine", "area"}:
                    assert decision.values[name].lower() in ("dontcare", row[name].lower())
    assert offer_count > 100


def test_damaged_offer_memory_is_refused(manager):
    state, _ = manager.step(manager.start().state, ITALIAN)
    damaged = state._replace(offer_memory=state.offer_memory._replace(current_index=5))
    with pytest.raises(StateError, match="current offer"):
        manager.resume(json.loads(json.dumps(damaged)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("restaurant_name,cuisine\nRoma,Italian\n", "no column for the attribute 'area'"),
        ("Roma,Italian\nSiam,Thai\n", "Is the header row missing"),
    ],
)
def test_table_that_does_not_fit_task_is_refused(manager, tmp_path, text, message):
    (tmp_path / "bad.csv").write_text(text)
    with pytest.raises(InputError, match=rf"bad\.csv: .*{message}"):
        manager.with_backend(Database(tmp_path / "bad.csv"))


BOOKING = "(ReserveTable)(restaurant_name=Roma)(date=2027-01-08)(time=19:00)(party_size=2)"


@pytest.mark.parametrize(
    "turns",
    [
        [BOOKING.replace("Roma", "Zeno")],
        [BOOKING.replace("Roma", "Zeno@0.3")],
        [BOOKING, "(Negation)(restaurant_name=Zeno)"],
        [BOOKING, "(Affirmation)(restaurant_name=Zeno)"],
        ["(restaurant_name=Zeno)", BOOKING.replace("(restaurant_name=Roma)", "")],
    ],
)
def test_transaction_with_unlisted_name_is_rejected_and_never_executed(manager, turns):
    *_, rejection, first_reply, second_reply = run_call(manager, *turns, *["(Affirmation)"] * 2)
    assert "nothing where the restaurant name is Zeno. Which restaurant" in rejection.text
    assert not (rejection.action)
    assert not (first_reply.action)
    assert not (second_reply.action)


def test_transaction_continues_with_listed_name_after_rejection(manager):
    turns = BOOKING.replace("Roma", "Zeno"), "(restaurant_name=SIAM)", "(Affirmation)"
    assert run_call(manager, *turns)[-1].action.arguments["restaurant_name"] == "SIAM"


@pytest.mark.parametrize(
    "turns",
    [
        ["(cuisine=Thai)", "(area=Northfield)"],
        ["(FindRestaurant@0.3)(cuisine=Thai)(area=Northfield)"],
        ["(FindRestaurant@0.4)", "(cuisine=Thai)(area=Northfield)"],
        [BOOKING, "(Negation)(cuisine=Thai)(area=Northfield)"],
        [BOOKING, "(Negation)", "(FindRestaurant)(cuisine=Thai)(area=Northfield)"],
        ["(ReserveTable)", "(cuisine=Thai)(area=Northfield)"],
    ],
)
def test_search_values_start_search_without_confirmation(manager, turns):
    decisions = run_call(manager, *turns)
    assert get_offered_names(decisions)[-1] == "Siam"
    assert not any("Confirmation:FindRestaurant" in decision.answer for decision in decisions)


def test_unsure_value_moves_to_column_that_lists_it(manager):
    (decision,) = run_call(manager, "(FindRestaurant)(area=Thai@0.4)")
    assert decision.values == {"cuisine": "Thai"}


def test_suspended_transaction_resumes_with_new_offer(manager):
    turns = BOOKING, "(FindRestaurant)(cuisine=Thai)(area=Northfield)", "(ReserveTable)"
    arguments = run_call(manager, *turns, "(Affirmation)")[-1].action.arguments
    assert (arguments["restaurant_name"], arguments["time"]) == ("Siam", "19:00")


def test_likely_property_request_is_answered_without_confirmation(manager):
    assert run_call(manager, ITALIAN, "(address@0.55)")[-1].answer_values == {
        "address": "1 Elm Road"
    }


def test_greeting_does_not_start_search(manager):
    assert run_call(manager, "hi")[0].text == "Hello. What can I do for you?"


def test_unparsed_utterance_does_not_repeat_offer(manager):
    call = manager.start()
    call.respond(ITALIAN)
    decision = call.respond({"text": "is it any good?"})
    assert decision.text.startswith("Sorry")
    assert not decision.answer_values


@pytest.mark.parametrize("utterance", ["never mind", "no, cancel that", "I don't want to book it"])
@pytest.mark.parametrize("request_turn", [BOOKING, "(ReserveTable)(restaurant_name=Roma)"])
def test_abandonment_clears_transaction(manager, request_turn, utterance):
    _, reply, affirmation = run_call(manager, request_turn, utterance, "(Affirmation)")
    assert (reply.text, reply.values) == ("Anything else?", {})
    assert not (affirmation.action)
    assert not (affirmation.done)


@pytest.mark.parametrize(
    ("utterance", "name", "value"), [("the time", "time", "21:00"), ("day", "date", "2027-01-09")]
)
def test_named_argument_after_denial_is_requested_and_then_read_back(
    manager, utterance, name, value
):
    turns = BOOKING, "(Negation)", utterance, f"({name}={value})", "(Affirmation)"
    _, _, question, _, result = run_call(manager, *turns)
    assert question.answer == f"(Question:{name}:Nil)"
    assert result.action.arguments[name] == value


def test_denial_does_not_restore_replaced_argument(manager):
    turns = BOOKING, "(restaurant_name=Siam@0.5)", "(Negation)", "(Affirmation)"
    assert all(
        each.values.get("restaurant_name") != "Roma" for each in run_call(manager, *turns)[1:]
    )


def test_denial_states_promoted_runner_up(manager):
    call = manager.start(today="2027-01-06")
    text = "book a table at {} tomorrow at 7 pm for two"
    call.hear([(text.format("Roma"), 0.5), (text.format("Kyoto"), 0.4)])
    assert call.respond("(Negation)").answer_values == {"restaurant_name": "Kyoto"}


def test_affirmation_accepts_last_offered_alternative(manager):
    def reserve_table(values, idempotency_key):
        raise ActionError("full", alternatives=[{"time": "20:30"}, {"time": "21:00"}])

    manager = manager.with_actions({"ReserveTable": reserve_table})
    assert run_call(manager, BOOKING, "yes", "no", "yes")[-1].answer_values["time"] == "21:00"


def test_read_back_after_success_says_that_earlier_booking_remains(manager):
    first, _, second = run_call(manager, BOOKING, "(Affirmation)", "(ReserveTable)(time=20:00)")
    assert "does not replace" in second.text
    assert "does not replace" not in first.text
