"""Safety rule 1, through the manager."""

import json
import warnings
from copy import replace

import pytest
from click.testing import CliRunner
from transaction_fixtures import (
    ARGUMENTS,
    BOOKING_TASK,
    REQUEST,
    TODAY,
    YES,
    RecordingFunction,
    create_booking_manager,
    get_kinds,
    load_benchmark,
)

from dihana_dm import ActionError, DialogManager, evaluate, read_corpus, simulate
from dihana_dm.cli.chat import run_chat
from dihana_dm.dialog.task_data import task_from_data, task_to_data
from dihana_dm.errors import InputError, MissingActionWarning, StateError
from dihana_dm.pipeline.transactions import approval

SUCCESS = "(Answer:Book:Nil)"


def start_booking(function, **options):
    """Return a call whose last answer is the read-back of `ARGUMENTS`."""
    call = create_booking_manager(function, **options).start(today=TODAY)
    read_back = call.respond(REQUEST)
    assert (get_kinds(read_back.answer), read_back.answer_values) == (["Confirmation"], ARGUMENTS)
    return call


@pytest.mark.parametrize(
    "reply", [YES, "(Affirmation@0.7)(Thanks)", YES + "(Closing)", YES + "(Book)(Place=ROMA)"]
)
def test_sure_yes_executes_with_defaults(reply):
    decision = start_booking(function := RecordingFunction({"Phone": 5550102})).respond(reply)
    assert function.values == [ARGUMENTS]
    assert (decision.answer, decision.action.status) == (SUCCESS, "succeeded")
    assert decision.answer_values["Phone"] == "5550102"


@pytest.mark.parametrize(
    ("reply", "changes"),
    [
        ("(Affirmation@0.69)", {}),
        (YES + "(Time=21:00)", {"Time": "21:00"}),
        (YES + "(Seats=4@0.2)", {"Seats": "4"}),
        (YES + "(Area=north)", {}),
        (YES + "(Negation@0.1)", None),
        (YES + "(Request-Alts)", {}),
        ("(Negation)(Place=Lyon)", {"Place": "Lyon"}),
        ("(No-Input)", {}),
        ("(Not-Understood)", {}),
    ],
)
def test_qualified_reply_executes_nothing_until_a_new_read_back(reply, changes):
    call = start_booking(function := RecordingFunction())
    decision = call.respond(reply)
    assert function.values == []
    if changes is not None:
        assert decision.answer_values == ARGUMENTS | changes
        call.respond(YES)
        assert function.values == [ARGUMENTS | changes]


@pytest.mark.parametrize("denial", ["(Negation)", "(Negation@0.5)"])
def test_bare_denial_asks_for_the_correction(denial):
    call = start_booking(RecordingFunction())
    assert call.respond(denial).answer == "(Question:Nil:Nil)"
    assert call.respond("(Time=21:00)").answer_values == ARGUMENTS | {"Time": "21:00"}


def test_low_task_threshold_does_not_lower_the_required_confidence():
    call = create_booking_manager(function := RecordingFunction()).with_threshold(0.1).start()
    call.respond(REQUEST)
    call.respond("(Affirmation@0.5)")
    assert function.values == []


def test_repeated_unsure_yes_transfers_the_call():
    call = start_booking(function := RecordingFunction())
    outcomes = [call.respond("(Affirmation@0.3)").outcome for _ in range(4)]
    assert (outcomes, function.values) == ([None, None, None, "transferred"], [])


def test_range_is_asked_again_instead_of_being_booked():
    call = create_booking_manager(RecordingFunction()).start()
    assert call.respond("(Book)(Place=Roma)(Time=after 19:00)").answer == "(Question:Time:Nil)"


def test_call_defaults_take_precedence_over_transaction_defaults():
    call = create_booking_manager(RecordingFunction()).start({"Seats": 6}, TODAY)
    assert call.respond(REQUEST).answer_values == ARGUMENTS | {"Seats": "6"}


def test_second_yes_after_success_executes_nothing():
    call = start_booking(function := RecordingFunction())
    kinds = [get_kinds(call.respond(turn).answer)[0] for turn in (YES, YES, REQUEST, YES)]
    assert kinds[2] == "Notify-Duplicate"
    assert function.values == [ARGUMENTS]


def test_failure_offers_each_alternative_and_reads_back_the_accepted_one():
    error = ActionError("full", [{"time": "20:30", "Place": "Roma"}, {"Time": "21:00", "Note": 1}])
    call = start_booking(function := RecordingFunction(error))
    failure = call.respond(YES)
    assert failure.answer == "(Rejection:Book:Nil)(Offer-Alternative:Book:Time)"
    assert (failure.answer_values["Time"], failure.action.error) == ("20:30", "full")
    assert call.respond("(Negation)").answer_values["Time"] == "21:00"
    assert get_kinds(call.respond(YES).answer) == ["Confirmation"]
    assert call.respond(YES).answer == SUCCESS
    assert [values["Time"] for values in function.values] == ["20:00", "21:00"]


@pytest.mark.parametrize(
    ("outcome", "kind", "keeps_key"),
    [(OSError(), "Notify-Unknown", True), (ActionError("full"), "Rejection", False)],
)
def test_retry_keeps_the_key_only_after_an_unknown_outcome(outcome, kind, keeps_key):
    call = start_booking(function := RecordingFunction(outcome))
    assert get_kinds(call.respond(YES).answer) == [kind, "New-Query"]
    call.respond("(Book)")
    assert call.respond(YES).answer == SUCCESS
    assert (function.keys[0] == function.keys[1]) == keeps_key


def test_key_differs_between_identical_calls():
    function = RecordingFunction()
    for _ in range(2):
        start_booking(function).respond(YES)
    assert len(set(function.keys)) == 2


def test_returned_value_answers_a_question_in_the_same_or_a_later_turn():
    call = start_booking(RecordingFunction({"Phone": "555-0102"}))
    assert call.respond(YES + "(Phone)").answer == SUCCESS + "(Answer:Phone:Phone)"
    call.respond("(Phone@0.5)")
    assert call.respond(YES).answer_values["Phone"] == "555-0102"


def test_step_requests_the_action_without_executing_it():
    manager = create_booking_manager(function := RecordingFunction())
    state, _ = manager.step(manager.start(today=TODAY).state, REQUEST)
    pending_state, decision = manager.step(state, YES)
    assert manager.step(state, YES) == (pending_state, decision)
    assert (decision.answer, function.values) == ("(Notify-Pending:Book:Nil)", [])
    stored_state = json.loads(json.dumps(pending_state))
    assert manager.step(stored_state, YES)[1].answer.startswith("(Notify-Unknown")
    call = manager.resume(stored_state)
    assert call.execute_action().answer == SUCCESS
    assert function.keys == [decision.action.idempotency_key]
    with pytest.raises(StateError, match="requests no action"):
        call.execute_action()


@pytest.mark.parametrize(
    "answer", [SUCCESS, "(Notify-Pending:Book:Nil)", "(Confirmation:Book:Place,Time)"]
)
def test_commit_of_another_answer_does_not_approve(answer):
    manager = create_booking_manager(function := RecordingFunction())
    state = manager.commit(manager.observe(manager.start().state, REQUEST), answer)
    assert manager.resume(state).respond(YES).answer != SUCCESS
    assert function.values == []


def test_rule_cannot_force_a_success():
    call = start_booking(function := RecordingFunction(), rules=[lambda *_: SUCCESS], guard=False)
    assert function.values == []
    assert call.respond(YES).answer == SUCCESS
    assert function.values == [ARGUMENTS]


@pytest.mark.parametrize(
    ("verdict", "expected"), [(False, "Transfer"), ("(Rejection:Book:Nil)", "Rejection")]
)
def test_rule_can_prevent_an_action(verdict, expected):
    def refuse_booking(moment, answer):
        return verdict if "Affirmation" in moment.turn.acts and "Answer" in answer else None

    call = start_booking(function := RecordingFunction(), rules=[refuse_booking])
    assert (get_kinds(call.respond(YES).answer), function.values) == ([expected], [])


def test_missing_function_warns_and_never_claims_success(tmp_path):
    create_booking_manager(RecordingFunction()).save(path := tmp_path / "model.dm")
    with pytest.warns(MissingActionWarning, match="no function for Book"):
        call = DialogManager.load(path).start()
    call.respond(REQUEST)
    assert get_kinds(call.respond(YES).answer) == ["Notify-Unavailable", "New-Query"]
    with warnings.catch_warnings(action="error"):
        call = DialogManager.load(path, actions={"Book": RecordingFunction()}).start()
    call.respond(REQUEST)
    assert call.respond(YES).answer == SUCCESS


def test_unknown_action_name_is_rejected():
    with pytest.raises(InputError, match=r"'Bok', which is not in the task's .*Book"):
        DialogManager(BOOKING_TASK, "wizard", actions={"Bok": RecordingFunction()})


def test_simulation_executes_nothing():
    task = replace(BOOKING_TASK, values=dict.fromkeys(BOOKING_TASK.attributes, ("1", "2")))
    manager = DialogManager(task, "wizard", actions={"Book": (function := RecordingFunction())})
    corpus = simulate(manager, calls=10, error_rates=[0], keep_calls=True).corpus
    assert any("(Answer:Book:" in turn.answer for turn in corpus.turns())
    assert function.values == []


def test_task_data_round_trip_keeps_transactions():
    assert task_from_data(json.loads(json.dumps(task_to_data(BOOKING_TASK)))) == BOOKING_TASK


@pytest.mark.parametrize(
    ("transactions", "message"),
    [
        (["Bok"], "transactions.Bok: unknown concept"),
        ({"Book": {"defaults": {"Seets": 2}}}, "unknown attribute 'Seets'"),
        ({"Book": {"success": "(Closing:Nil:Nil)"}}, "success must have the role fulfils"),
        ({"Book": {"timeout": 1}}, "timeout"),
    ],
)
def test_invalid_transaction_is_rejected(transactions, message):
    with pytest.raises(InputError, match=message):
        task_from_data(task_to_data(BOOKING_TASK) | {"transactions": transactions})


@pytest.mark.parametrize("policy", ["wizard", "nb", "blend"])
def test_random_calls_never_violate_rule_1(policy):
    checker = load_benchmark("transaction_safety")["check_policy"](policy, 1_200)
    assert checker.violations == []
    assert checker.counts["actions"] > 30


def test_checker_detects_an_approval_without_a_sure_yes(monkeypatch):
    monkeypatch.setattr(approval, "is_approved", lambda _, state, *rest: bool(state.read_back))
    assert load_benchmark("transaction_safety")["check_policy"]("wizard", 300).violations


@pytest.fixture(scope="module")
def bank_corpus(shared):
    return read_corpus(shared / "sgd-services/Banks_1-test.tar.xz", service="Banks_1")


def test_sgd_model_reads_back_defaults_and_executes(bank_corpus):
    actions = {"TransferMoney": (function := RecordingFunction())}
    call = (
        DialogManager(policy="nb", nlu=False, nlg=False, actions=actions).fit(bank_corpus).start()
    )
    values = {"account_type": "savings", "amount": "50", "recipient_account_name": "Ana"}
    read_back = call.respond({"concepts": ["TransferMoney"], "attributes": values})
    assert read_back.answer_values == values | {"recipient_account_type": "checking"}
    assert call.respond(YES).answer == "(Notify-Success:TransferMoney:Nil)"
    assert function.values == [read_back.answer_values]


@pytest.mark.filterwarnings("ignore::dihana_dm.errors.MissingActionWarning")
def test_manual_replay_without_actions_matches_evaluate(bank_corpus):
    training, test = bank_corpus[:25], bank_corpus[25:]
    manager, answers = DialogManager(policy="nb", nlu=False, nlg=False).fit(training), []
    for dialog in test:
        state = manager.start(dialog.defaults, dialog.today).state
        for turn in dialog.turns:
            state = manager.observe(state, turn.user)
            answers.append(manager.decide(state).answer)
            state = manager.commit(state, turn.answer)
    scored = evaluate(training, test=test, policies=["nb"]).policies["nb"].as_given
    assert answers == list(scored["answer"])
    assert "(Notify-Success:TransferMoney:Nil)" in answers


PHRASES = """
[says]
opens = "Hello."
closes = "Goodbye."
transfers = "Transferring."
invites = "Anything else?"
asks = "How can I help?"
clarifies = "Sorry?"
confirms = "Shall I[ {concepts}][ {attributes}]?"
reads_back = "Right."
fulfils = "Here it is."
rejects = "That failed[: {error}]."
Offer-Alternative = "Would it suit you {alternative}?"
Notify-Pending = "One moment."
Notify-Unknown = "I could not confirm that."
Notify-Unavailable = "I cannot book."
Notify-Duplicate = "That is booked already."
[asks]
Time = "When?"
[concepts]
Book = "book a table"
[attributes]
Time = "at {Time}"
[fulfils]
Book = "Booked[, reference {reference}]."
"""
TIME_TASK = task_from_data(
    {"attributes": ["Time"], "concepts": {"Book": ["Time"]}, "transactions": ["Book"]}
)


def test_phrase_file_words_each_outcome(tmp_path):
    (path := tmp_path / "phrases.toml").write_text(PHRASES)
    error = ActionError("full", [{"Time": "21:00"}])
    actions = {"Book": RecordingFunction(error, OSError(), {"reference": "A7"})}
    call = DialogManager(TIME_TASK, "wizard", phrases=path, actions=actions).start()
    turns = "(Book)(Time=20:00)", YES, YES, YES, "(Book)", YES, "(Book)"
    assert [call.respond(turn).text for turn in turns] == [
        "Shall I book a table at 20:00?",
        "That failed: full. Would it suit you at 21:00?",
        "Shall I book a table at 21:00?",
        "I could not confirm that. Anything else?",
        "Shall I book a table at 21:00?",
        "Booked, reference A7.",
        "That is booked already. Anything else?",
    ]


def test_phrase_file_without_an_outcome_is_rejected(tmp_path):
    (path := tmp_path / "phrases.toml").write_text(PHRASES.replace("Notify-Unknown", "Other"))
    with pytest.raises(InputError, match=r"no template for \[says\] Notify-Unknown"):
        DialogManager(TIME_TASK, "wizard", phrases=path)


@pytest.mark.filterwarnings("ignore::dihana_dm.errors.MissingActionWarning")
def test_predicted_success_is_never_worded_as_one(tmp_path):
    (path := tmp_path / "phrases.toml").write_text(PHRASES)
    manager = DialogManager(TIME_TASK, "wizard", phrases=path, rules=[lambda *_: SUCCESS])
    decision = manager.decide(manager.observe(manager.start().state, "(Book)(Time=20:00)"))
    assert (decision.answer, decision.text) == (SUCCESS, "I cannot book. Anything else?")


def test_chat_labels_a_dry_run(tmp_path):
    DialogManager(TIME_TASK, "wizard").save(path := tmp_path / "model.dm")
    result = CliRunner().invoke(run_chat, [str(path)], input=f"(Book)(Time=20:00)\n{YES}\n")
    lines = result.output.splitlines()
    assert lines[0] == "[dry run] Book has no function, so it is not executed."
    assert lines[-2].startswith("[dry run] Book(Time=20:00) was not executed.")
