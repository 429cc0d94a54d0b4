import pytest

from dihana_dm import Answer, Dialog, ServiceCall, Turn, UserTurn
from dihana_dm.training.task_inference import infer_task


def build_turn(user, answer, **call):
    service_call = ServiceCall.from_json(call) if call else None
    return Turn(UserTurn.from_notation(user), Answer(answer), service_call=service_call)


def build_dialog(index, name="Book"):
    """Callers 0 and 1 give the seats, the day and an area. The booking of caller 2 fails."""
    today = f"2027-01-{index + 1:02}"
    given = {"Seats": "5", "Day": "2027-02-01", "Area": "north"} if index < 2 else {}
    items = "".join(f"({key}={value})" for key, value in given.items())
    arguments = {"Place": "Roma", "Seats": "2", "Day": today, "Internal": "1"} | given
    report, error = ("(Notify-Failure:Nil:Nil)", "full") if index == 2 else ("(Done:Book:Nil)", "")
    turns = (
        build_turn("(Find)", "(Confirmation:Find:Nil)"),
        build_turn("(Affirmation)", "(Answer:Find:Nil)", name="Find", results=[{}, {}]),
        build_turn("(Menu)", "(Answer:Menu:Nil)", name="Menu", results=[{}]),
        build_turn("(Book)(Place=Roma)" + items, "(Confirmation:Place:Place)"),
        build_turn("(Affirmation)", report, name=name, arguments=arguments, error=error),
    )
    return Dialog(turns, today=today)


def test_infer_task_finds_transaction_with_arguments_defaults_and_reports():
    task = infer_task([build_dialog(index) for index in range(8)])
    assert list(task.transactions) == ["Book"]
    assert task.concepts["Book"] == (("Place",),)
    assert task.transactions["Book"]._asdict() == {
        "optional": ("Area", "Day", "Seats"),
        "defaults": {"Day": "today", "Seats": "2"},
        "success": "(Done:Book:Nil)",
        "failure": "(Notify-Failure:Nil:Nil)",
    }


def test_infer_task_omits_default_from_fewer_than_three_dialogs():
    assert (
        infer_task([build_dialog(index) for index in range(4)]).transactions["Book"].defaults == {}
    )


def test_infer_task_matches_service_name_in_any_letter_case():
    assert list(infer_task([build_dialog(3, name="BOOK")]).transactions) == ["Book"]


@pytest.mark.parametrize(
    ("name", "is_transaction"),
    [
        *((name, True) for name in ("book", "ReserveTable", "cancel_order", "reservar-mesa")),
        *((name, False) for name in ("get_transfer", "TransferStatus", "Weather", "bookshops")),
    ],
)
def test_infer_task_uses_service_name_if_logs_never_confirm(name, is_transaction):
    turn = build_turn(f"({name})(Day=1)", f"(Answer:{name}:Nil)", name=name, arguments={"Day": "1"})
    assert (name in infer_task([Dialog((turn,))]).transactions) == is_transaction
