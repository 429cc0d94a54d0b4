"""Calls with a manager whose logs, like MultiWOZ's, offer a row by one act for each cell."""

import shutil

import pytest

from dihana_dm import Answer, Corpus, Dialog, DialogManager, DomainBackends, Turn, UserTurn
from dihana_dm.cli.database_options import open_database
from dihana_dm.dialog.service_call import ServiceCall
from dihana_dm.errors import InputError

TRAINS = "trainid,destination,arriveBy,price\nT1,Ely,09:00,5\nT2,Ely,11:00,6\nT3,Ely,13:00,7\n"
HOTELS = "name,area,phone\nAlpha,north,101\nBeta,north,102\n"


def build_turn(user, answer, answer_values=None, call=None):
    return Turn(
        UserTurn.from_input(user),
        Answer(answer),
        answer_values=answer_values or {},
        service_call=call and ServiceCall.from_json(call),
    )


def build_train_call(number):
    arguments = {"train.people": str(number), "train.trainid": f"T{number}"}
    return (
        build_turn(
            "(train.find)(train.destination=Ely)(train.arriveby=12:00)",
            "(Answer:train.trainid:train.trainid)(Offer-Book:train.book:Nil)",
            {"train.trainid": f"T{number}"},
        ),
        build_turn(
            f"(train.book)(train.people={number})",
            "(Book:train.ref:train.ref)",
            call={"name": "train.book", "arguments": arguments},
        ),
        build_turn("(train.ref)", "(Book:train.ref:train.ref)"),
        build_turn("(train.find)", "(Inform-Count:train.find:Nil)"),
    )


HOTEL_CALL = (
    build_turn("(hotel.find)(hotel.area=north)", "(Inform-Count:hotel.find:Nil)"),
    build_turn("(hotel.phone)", "(Answer:hotel.phone:hotel.phone)"),
    build_turn("(hotel.find)(hotel.name=Alpha)", "(Answer:hotel.name:hotel.name)"),
)
TAXI_CALL = (
    build_turn(
        "(taxi.book)(taxi.destination=Ely)",
        "(Answer:taxi.type:taxi.type)",
        call={"name": "taxi.book", "arguments": {"taxi.destination": "Ely"}},
    ),
)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tables")
    (directory / "train.csv").write_text(TRAINS)
    (directory / "hotel.csv").write_text(HOTELS)
    return directory


@pytest.fixture(scope="module")
def manager(tables):
    def book_trip(values, idempotency_key):
        return {"train.ref": f"R-{values.get('train.trainid')}"}

    calls = [*map(build_train_call, range(1, 5)), *[HOTEL_CALL, TAXI_CALL] * 4]
    corpus = Corpus([Dialog(turns, id=str(index)) for index, turns in enumerate(calls)])
    actions = dict.fromkeys(("train.book", "taxi.book"), book_trip)
    backend = DomainBackends.from_directory(tables)
    return DialogManager(policy="nb", backend=backend, actions=actions).fit(corpus)


def test_search_names_one_row_instead_of_only_counting(manager):
    decision = manager.start().respond("(hotel.find)(hotel.area=north)")
    assert decision.answer_values == {"count": "2", "hotel.name": "Alpha"}


def test_property_of_new_row_comes_with_its_name_alone(manager):
    decision = manager.start().respond("(hotel.phone)(hotel.area=north)")
    assert decision.answer_values.items() >= {("hotel.name", "Alpha"), ("hotel.phone", "101")}
    assert "hotel.area" not in decision.answer_values


def test_booking_takes_offered_row_and_restates_its_result(manager):
    call = manager.start()
    offer = call.respond("(train.find)(train.destination=Ely)(train.arriveby=12:00)")
    assert offer.answer_values["train.trainid"] == "T2"
    assert call.respond("(Affirmation)").answer == "(Question:train.people:Nil)"
    call.respond("(train.people=3)")
    action = call.respond("(Affirmation)").action
    assert action.arguments == {"train.people": "3", "train.trainid": "T2"}
    assert call.respond("(train.ref)").answer_values == {"train.ref": "R-T2"}


def test_booking_without_row_offers_one(manager):
    decision = manager.start().respond("(train.book)(train.destination=Ely)(train.people=2)")
    assert decision.answer_values == {"train.trainid": "T1"}


def test_booking_without_row_first_confirms_unsure_value(manager):
    decision = manager.start().respond("(train.book)(train.destination=Ely@0.4)(train.people=2)")
    assert decision.answer.label == "(Confirmation:train.destination)"


def test_result_of_unexecuted_transaction_becomes_read_back(manager):
    decision = manager.start().respond("(taxi.destination=Ely)")
    assert "(Confirmation:taxi.book)" in decision.answer.label


@pytest.mark.parametrize("archive_format", ["zip", "xztar"])
def test_open_database_reads_archive_and_model_reopens_it(
    manager, tables, tmp_path, archive_format
):
    path = shutil.make_archive(tmp_path / "db", archive_format, tables)
    assert DomainBackends.from_directory(tmp_path).backends.keys() == {"hotel", "train"}
    assert open_database(path, "hotel", ()).columns == ("name", "area", "phone")
    manager.with_backend(open_database(path, None, ())).save(tmp_path / "bot.dm")
    decision = (
        DialogManager.load(tmp_path / "bot.dm", actions=manager.actions)
        .start()
        .respond("(hotel.area=north)")
    )
    assert decision.answer_values["hotel.name"] == "Alpha"


def test_open_database_names_damaged_archive(tmp_path):
    (path := tmp_path / "db.zip").write_text("no archive")
    with pytest.raises(InputError, match=r"db\.zip: the archive cannot be read"):
        open_database(str(path), None, ())
