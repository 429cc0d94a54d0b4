"""Calls to bots trained on Schema-Guided Dialogue, with tables built from the service results."""

import csv

import pytest

from dihana_dm import Database, DialogManager, read_corpus, write_corpus

SERVICES = {
    "Services_1": (
        "(FindProvider)(city=san jose)",
        "(BookAppointment)(appointment_date=2019-03-04)(appointment_time=10:00)",
        "stylist_name",
    ),
    "Homes_1": (
        "(FindApartment)(area=Fremont)(number_of_beds=2)",
        "(ScheduleVisit)(visit_date=2019-03-04)",
        "property_name",
    ),
    "Hotels_2": (
        "(SearchHouse)(where_to=London)",
        "(BookHouse)(number_of_adults=2)(check_in_date=2019-03-04)(check_out_date=2019-03-06)",
        "address",
    ),
}


@pytest.mark.parametrize("has_schema", [True, False])
@pytest.mark.parametrize("service", SERVICES)
def test_call_searches_refers_and_books(shared, tmp_path, service, has_schema):
    search_turn, booking_turn, name = SERVICES[service]
    corpus = read_corpus(shared / f"sgd-services/{service}-train.tar.xz", service=service)
    (transaction,) = corpus.task.transactions
    calls = [turn.service_call for turn in corpus.turns() if turn.service_call]
    rows = [row for call in calls if call.name != transaction for row in call.results]
    with (tmp_path / "table.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([rows[0], *(map(row.get, rows[0]) for row in rows)])
    corpus = corpus[:120]
    if not has_schema:
        write_corpus(corpus, tmp_path / "calls.jsonl")
        corpus = read_corpus(tmp_path / "calls.jsonl")
    bookings = []
    manager = DialogManager(
        backend=Database(tmp_path / "table.csv"),
        actions={transaction: lambda values, idempotency_key: bookings.append(values)},
        nlu=False,
        nlg=False,
    ).fit(corpus)

    call = manager.start(today="2019-03-01")
    turns = search_turn, "(Request-Alts)", "(Request-Alts)"
    names = [call.respond(turn).answer_values[name] for turn in turns]
    assert len(set(names)) == 3
    phone_number = call.respond("(phone_number)").answer_values["phone_number"]
    assert any((row[name], row["phone_number"]) == (names[2], phone_number) for row in rows)
    call.respond("(Order-Number=first)")
    assert "Confirmation" in call.respond(booking_turn).answer
    assert not bookings
    assert "Notify-Success" in call.respond("(Affirmation)").answer
    (values,) = bookings
    assert names[0] in values.values() or (name, values["where_to"]) == ("address", "London")
