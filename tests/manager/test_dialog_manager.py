import json
from concurrent.futures import ThreadPoolExecutor
from copy import replace

import pytest

from dihana_dm import DialogManager, DihanaError, UserTurn

ROUTE = "(Origin=Vigo)(Destination=Soria)"
QUERY = f"(Price){ROUTE}"
PRICES = "(Answer:Price:Price)(New-Query:Nil:Nil)"
NO_TRAINS = "(Rejection:Price:Nil)(New-Query:Nil:Nil)"
QUESTION, CLOSING = "(Question:Destination:Nil)", "(Closing:Nil:Nil)"


@pytest.fixture
def build_manager(dialog):
    calls = [
        dialog(
            "(Price)(Origin=Vigo)", QUESTION, "(Destination=Soria)", PRICES, "(Negation)", CLOSING
        ),
        dialog(QUERY, PRICES, "(Negation)", CLOSING),
    ]
    return lambda **options: DialogManager("dihana", "nb", **options).fit(calls)


def test_respond_returns_documented_decision(manager):
    decision = manager.start().respond("(Hour@0.9)(Destination=Granada@0.4)")
    assert decision.register == "100002200001000"
    assert decision.values == {"Origin": "Valencia", "Destination": "Granada", "Class": "turista"}
    assert decision.answer.acts[0].kind == "Confirmation"
    assert (decision.done, decision.outcome, decision.results) == (False, None, None)
    probabilities = [probability for _, probability in decision.alternatives]
    assert probabilities == sorted(probabilities, reverse=True)
    assert decision.probability + sum(probabilities) <= 1 + 1e-9
    assert 2 <= len(decision.explain().splitlines()) <= 8


def test_respond_accepts_every_turn_form(manager):
    turn = UserTurn.from_notation("(Hour@0.9)(Destination=Granada@0.4)")
    forms = turn, str(turn), turn.to_json(), "(hour@0.9)(DESTINATION=Granada@0.4)"
    assert len({json.dumps(manager.start().respond(form).to_json()) for form in forms}) == 1


def test_step_is_pure_and_equals_observe_decide_commit(manager):
    state = manager.start().state
    previous_state = json.dumps(state)
    observed = manager.observe(state, QUERY)
    decision = manager.decide(observed)
    expected = manager.commit(observed, decision.answer), decision
    assert manager.step(state, QUERY) == manager.step(state, QUERY) == expected
    assert json.dumps(state) == previous_state
    assert hash(expected[0]) == hash(manager.step(state, QUERY)[0])


def test_step_does_not_confirm_uncommitted_answer(manager):
    observed = manager.observe(manager.start().state, "(Price)(Origin=Vigo)(Destination=Soria@0.2)")
    assert manager.decide(observed).answer.acts[0].kind == "Confirmation"
    assert manager.step(observed, "(Affirmation)")[1].register[6] == "2"


def test_manager_is_thread_safe(corpus):
    def run_call(manager, dialog):
        call = manager.start()
        return [call.respond(turn.user).to_json() for turn in dialog.turns if not call.done]

    sequential_manager, shared_manager = (
        DialogManager(policy="nb", guard=True).fit(corpus[:50]) for _ in range(2)
    )
    with ThreadPoolExecutor(8) as pool:
        actual = list(pool.map(run_call, [shared_manager] * len(corpus), corpus))
    assert actual == [run_call(sequential_manager, dialog) for dialog in corpus]


def test_respond_keeps_state_when_turn_raises(build_manager):
    def query_trains(concepts, values):
        if values["Origin"] == "Atlantis":
            raise ConnectionError
        return [], {}

    call = build_manager(backend=query_trains).start()
    call.respond("(Price)(Origin=Vigo)")
    previous_state = call.state
    for turn in "(Origin=Atlantis)", "(Destination=Soria)(Colour=red)", "(Hour@2)", None:
        with pytest.raises((DihanaError, ConnectionError)):
            call.respond(turn)
        assert call.state == previous_state


def test_state_size_is_bounded(build_manager):
    call, sizes = build_manager().start(), []
    for index in range(300):
        call.respond(f"(Price)(Origin={index:03})")
        sizes.append(len(json.dumps(call.state)))
    assert max(sizes[50:]) <= max(sizes[:50])


def test_manager_requires_fit(tmp_path):
    manager = DialogManager("dihana")
    for operation in manager.start, lambda: manager.save(tmp_path / "model.dm"):
        with pytest.raises(DihanaError, match="fit"):
            operation()


def test_respond_rejects_turn_after_completion(build_manager):
    call = build_manager().start()
    assert [call.respond(turn).outcome for turn in (QUERY, "(Negation)")] == [None, "completed"]
    with pytest.raises(DihanaError, match="ended"):
        call.respond(QUERY)


def test_outcome_is_gave_up_without_answer(build_manager):
    call = build_manager(guard=True).start()
    call.respond("(Price)(Origin=Vigo)")
    assert call.respond("(Closing)").outcome == "gave-up"


@pytest.mark.parametrize("guard", [False, True])
class TestEventsWithoutTrainingExamples:
    @pytest.mark.parametrize("turn", ["(Price)(Origin=Vigo)", QUERY])
    def test_not_understood_repeats_last_answer(self, build_manager, guard, turn):
        call = build_manager(guard=guard).start()
        answer = call.respond(turn).answer
        assert call.respond("(Not-Understood)").answer == answer

    def test_repeated_not_understood_transfers(self, build_manager, guard):
        call = build_manager(guard=guard).start()
        call.respond(QUERY)
        decisions = [call.respond("(Not-Understood)") for _ in range(8) if not call.done]
        assert decisions[-1].outcome == "transferred"

    def test_restart_resets_register(self, build_manager, guard):
        call = build_manager(guard=guard).start()
        call.respond(QUERY)
        decision = call.respond("(Restart)")
        assert (decision.register, decision.done) == (call.opening.register, False)
        assert call.respond("(Price)(Origin=Vigo)").answer == QUESTION

    def test_transfer_act_ends_call(self, build_manager, guard):
        decision = build_manager(guard=guard).start().respond("(Transfer)")
        assert (decision.done, decision.outcome) == (True, "transferred")

    @pytest.mark.parametrize("turn", ["(No-Input)", "", "(Not-Understood)"])
    def test_failures_past_limit_transfer(self, build_manager, task, guard, turn):
        call = build_manager(guard=guard).start()
        outcomes = [call.respond(turn).outcome for _ in range(task.failure_limit + 1)]
        assert outcomes == [None] * task.failure_limit + ["transferred"]

    def test_understood_turn_resets_failure_count(self, build_manager, task, guard):
        call = build_manager(guard=guard).start()
        for city in "ABCDE":
            for turn in [f"(Price)(Origin={city})", *["(No-Input)"] * task.failure_limit]:
                assert not call.respond(turn).done

    def test_repeated_query_is_not_loop(self, build_manager, guard):
        call = build_manager(guard=guard).start()
        assert {call.respond(QUERY).answer for _ in range(20)} == {PRICES}


def test_guard_tries_alternatives_then_transfers_in_loop(build_manager):
    call = build_manager(guard=True).start()
    decisions = [call.respond("(Price)(Origin=Vigo)") for _ in range(12) if not call.done]
    assert [decision.answer for decision in decisions].count(QUESTION) == 2
    assert decisions[-1].outcome == "transferred"


def test_backend_context_reaches_policy_and_logged_turn(dialog):
    def create_logged_turn(matches):
        return replace(UserTurn.from_notation(QUERY), context={"matches": matches})

    def query_trains(concepts, values):
        queries.append((concepts, dict(values)))
        trains = ["AVE"] if values["Destination"] == "Soria" else []
        return trains, {"matches": "one" if trains else "none"}

    queries, corpus = (
        [],
        [dialog(create_logged_turn("one"), PRICES), dialog(create_logged_turn("none"), NO_TRAINS)],
    )
    manager = DialogManager("dihana", "nb", backend=query_trains).fit(corpus * 3)
    assert queries == []
    actual = manager.start().respond(QUERY)
    assert queries == [(("Price",), {"Origin": "Vigo", "Destination": "Soria", "Class": "turista"})]
    assert (actual.answer, actual.results, actual.turn) == (
        PRICES,
        ["AVE"],
        create_logged_turn("one"),
    )
    assert manager.start().respond(QUERY.replace("Soria", "Lugo")).answer == NO_TRAINS


def test_state_omits_backend_results(build_manager):
    results = object()
    call = build_manager(backend=lambda concepts, values: (results, {})).start()
    assert call.respond(QUERY).results is results
    assert json.dumps(call.state)


def test_rule_forces_or_forbids_answer(build_manager):
    def transfer_paris_calls(moment, answer):
        return "(Transfer:Nil:Nil)" if moment.values.get("Destination") == "Paris" else None

    def forbid_lugo_prices(moment, answer):
        return False if answer == PRICES and moment.values["Origin"] == "Lugo" else None

    manager = build_manager(rules=[transfer_paris_calls, forbid_lugo_prices])
    assert manager.start().respond(QUERY).answer == PRICES
    forced = manager.start().respond("(Price)(Destination=Paris)")
    assert (forced.source, forced.outcome) == ("rule", "transferred")
    assert "transfer_paris_calls" in forced.explain()
    forbidden = manager.start().respond(QUERY.replace("Vigo", "Lugo"))
    assert forbidden.answer != PRICES
    assert "forbid_lugo_prices" in forbidden.explain()


def test_rule_forbidding_all_answers_transfers(build_manager):
    assert build_manager(rules=[lambda *_: False]).start().respond(QUERY).outcome == "transferred"


def test_rule_allows_incoherent_answer(dialog):
    corpus = [dialog("(Price)", "(Waiting:Nil:Nil)")]
    manager = DialogManager("dihana", "nb", guard=True, rules=[lambda *_: True]).fit(corpus)
    assert manager.start().respond("(Price)").answer == "(Waiting:Nil:Nil)"


def test_rule_cannot_allow_answer_on_unsure_value(build_manager):
    def never_close(moment, answer):
        return answer != CLOSING

    call = build_manager(guard=True, rules=[never_close]).start()
    call.respond("(Price)(Origin=Vigo)")
    assert call.respond("(Destination=Soria@0.1)").answer != PRICES
