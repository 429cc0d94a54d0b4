import pytest

from dihana_dm import DialogManager, DihanaError, evaluate, read_task, write_task

OFFER, CONFIRM, ASK = "(Offer:order:drink)", "(Confirm:drink:drink)", "(Request:drink:Nil)"


@pytest.fixture(scope="module")
def cafe_dialogs(dialog):
    """The system confirms a drink whose confidence is below 0.45."""

    def make_dialog(confidence):
        confirmation = [CONFIRM, "(Affirmation)"] if confidence < 0.45 else []
        return dialog("(order)", ASK, f"(drink=tea@{confidence})", *confirmation, OFFER)

    dialog_with_size = dialog("(order)(drink=tea)(size=big)", OFFER)
    return [
        *(make_dialog(tenths / 10) for tenths in range(1, 11) for _ in range(4)),
        dialog_with_size,
    ]


@pytest.fixture(scope="module")
def inferred_manager(cafe_dialogs):
    return DialogManager(policy="nb", guard=True).fit(cafe_dialogs)


def test_infer_task_finds_fields_required_attributes_and_threshold(inferred_manager):
    task = inferred_manager.task
    assert (task.concepts, task.attributes) == ({"order": (("drink",),)}, ("drink", "size"))
    assert 0.4 < task.threshold <= 0.5
    assert task.default_concept == "order"


def test_inferred_task_answers_with_corpus_labels(inferred_manager):
    call = inferred_manager.start()
    turns = "(order)", "(drink=milk@0.2)", "(Affirmation)"
    assert [call.respond(turn).answer for turn in turns] == [ASK, CONFIRM, OFFER]


def test_infer_task_uses_default_threshold_without_evidence(dialog):
    assert DialogManager(policy="nb").fit([dialog("(drink=tea)", OFFER)]).task.threshold == 0.7


def test_inferred_task_ignores_and_counts_unknown_items(inferred_manager, cafe_dialogs, dialog):
    decision = inferred_manager.start().respond("(order)(drink=tea)(colour=red)(dance)")
    assert (decision.answer, decision.values) == (OFFER, {"drink": "tea"})
    test = [dialog("(order)(colour=red)(dance)", ASK)]
    assert evaluate(cafe_dialogs, test=test, policies="nb").to_json()["ignored_items"] == 2


def test_written_task_answers_identically_and_rejects_unknown_items(
    inferred_manager, cafe_dialogs, tmp_path
):
    write_task(inferred_manager.task, tmp_path / "cafe.toml")
    declared_manager = DialogManager(read_task(tmp_path / "cafe.toml"), "nb", guard=True).fit(
        cafe_dialogs
    )
    for turn in "(order)", "(drink=milk@0.2)", "(drink=milk@0.5)":
        assert declared_manager.start().respond(turn) == inferred_manager.start().respond(turn)
    with pytest.raises(DihanaError, match=r"'drnk'.*'drink'"):
        declared_manager.start().respond("(drnk=tea)")


@pytest.mark.parametrize("name", [r"to:city", r"size \(cm\)", "a,b", "Nil"])
def test_inferred_task_name_is_rejected_or_survives_saving(dialog, tmp_path, name):
    turn = f"({name})({name}=tea@0.1)"
    try:
        manager = DialogManager(policy="nb", guard=True).fit([dialog(turn, OFFER)])
    except DihanaError:
        return
    manager.save(tmp_path / "model.dm")
    loaded = DialogManager.load(tmp_path / "model.dm")
    assert loaded.start().respond(turn) == manager.start().respond(turn)
