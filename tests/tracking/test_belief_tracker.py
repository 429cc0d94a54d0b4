import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dihana_dm import DialogManager, UserTurn, read_corpus, write_corpus
from dihana_dm.dialog.belief import MAX_RUNNER_UPS
from dihana_dm.errors import InputError, StateError
from dihana_dm.training.replay import replay_dialogs

CONFIRM_DESTINATION = "(Confirmation:Destination:Destination)"
SUMMARY = "(Confirmation:Price:Destination)(Confirmation:Origin:Origin)"
ASK_DESTINATION = "(Question:Destination:Nil)"
QUERY = "(Price)(Origin=Vigo)"


def build_n_best(prefix="", **scores):
    return UserTurn(
        hypotheses=[(f"{prefix}(Destination={value})", score) for value, score in scores.items()]
    )


@pytest.fixture(scope="module")
def wizard():
    return DialogManager("dihana", "wizard", tracker="belief", nlu=False, nlg=False)


@pytest.fixture(scope="module")
def default_manager(corpus):
    return DialogManager("dihana", language="en").fit(corpus)


@pytest.fixture
def decide(wizard, replay_exchanges):
    return lambda *exchanges: wizard.decide(replay_exchanges(wizard, *exchanges))


@pytest.mark.parametrize("tracker", ["register", "belief", "learned"])
def test_turn_with_only_hypotheses_fills_register_in_every_tracker(tracker):
    manager = DialogManager("dihana", "wizard", tracker=tracker, nlu=False, nlg=False)
    hypotheses = [
        {"attributes": {"Destination": "Segovia"}, "score": 0.3},
        {"attributes": {"Destination": "Soria"}, "concepts": ["Price"], "score": 0.5},
        {"attributes": {"Destination": "soria"}, "score": 0.1},
    ]
    decision = manager.start().respond({"hypotheses": hypotheses})
    assert decision.belief["Destination"]["Soria"] == pytest.approx(0.6)
    assert decision.turn.concepts == {"Price": 0.5}
    assert ("Segovia" in decision.belief["Destination"]) == (tracker != "register")


@pytest.mark.parametrize(
    ("policy", "expected"), [("blend", "belief"), ("nb", "register"), ("wizard", "register")]
)
def test_default_tracker_depends_on_policy(corpus, policy, expected):
    manager = DialogManager("dihana", policy, nlu=False, nlg=False).fit(corpus[:5])
    assert manager.pipeline.model.tracker.name == expected


def test_value_that_is_second_twice_overtakes_both_first_values(decide):
    first, second = build_n_best(Soria=0.5, Segovia=0.4), build_n_best(Sevilla=0.5, Segovia=0.4)
    decision = decide(first, ASK_DESTINATION, second)
    assert list(decision.belief["Destination"]) == ["Segovia", "Sevilla", "Soria"]
    assert decision.values["Destination"] == "Segovia"


def test_sure_value_gets_no_advantage_over_new_best_hypothesis(decide):
    decision = decide("(Destination=Soria)", ASK_DESTINATION, build_n_best(Segovia=0.5, Soria=0.3))
    assert decision.belief["Destination"] == pytest.approx({"Segovia": 0.5, "Soria": 0.5})
    assert decision.values["Destination"] == "Segovia"


def test_value_outside_best_hypotheses_fills_field_once_it_is_likely(decide):
    turn = UserTurn(hypotheses=[("(Price)", 0.6), ("(Price)(Destination=Soria)", 0.4)])
    first, second = decide(turn), decide(turn, ASK_DESTINATION, turn)
    assert "Destination" not in first.values
    assert first.belief["Destination"] == {"Soria": 0.4}
    assert second.values["Destination"] == "Soria"
    assert second.belief["Destination"] == pytest.approx({"Soria": 0.4 + 0.6 * 0.4})


@pytest.mark.parametrize("question", [CONFIRM_DESTINATION, SUMMARY])
def test_denial_offers_runner_up_for_confirmation(default_manager, replay_exchanges, question):
    turn = build_n_best(QUERY, Soria=0.5, Segovia=0.45)
    state = replay_exchanges(default_manager, turn, question, "(Negation)")
    decision = default_manager.decide(state)
    assert decision.values["Destination"] == "Segovia"
    assert 0.45 < decision.belief["Destination"]["Segovia"] < default_manager.task.threshold
    assert decision.belief["Origin"] == {"Vigo": 0.95}
    assert decision.answer.acts[0].kind == "Confirmation"
    assert "Segovia" in decision.text


def test_denial_asks_again_when_runner_up_is_unlikely(decide):
    turn = build_n_best(QUERY, Soria=0.6, Segovia=0.02)
    assert "Destination" not in decide(turn, CONFIRM_DESTINATION, "(Negation)").values


def test_denied_value_loses_to_alternative_in_later_list(decide):
    denial = "(Destination=Soria@0.5)", CONFIRM_DESTINATION, "(Negation)", ASK_DESTINATION
    assert decide(*denial, build_n_best(Soria=0.5, Segovia=0.3)).values["Destination"] == "Segovia"
    assert decide(*denial, "(Destination=Soria)").belief["Destination"] == {"Soria": 1}


def test_denial_of_unsure_replacement_restores_earlier_value(decide):
    replaced = "(Destination=Soria)", ASK_DESTINATION, "(Destination=Lugo@0.3)"
    assert decide(*replaced).values["Destination"] == "Lugo"
    assert decide(*replaced, CONFIRM_DESTINATION, "(Negation)").values["Destination"] == "Soria"


def test_sure_replacement_discards_earlier_value(decide):
    exchanges = build_n_best(Soria=0.6, Vigo=0.3), ASK_DESTINATION, "(Destination=Lugo@0.8)"
    assert "Soria" not in decide(*exchanges).belief["Destination"]


def test_denied_summary_does_not_swap_sure_value(decide):
    decision = decide(build_n_best(QUERY, Soria=0.8, Segovia=0.2), SUMMARY, "(Negation)")
    assert decision.belief["Destination"] == {"Soria": 0}


def test_denial_does_not_offer_value_that_found_no_result(decide):
    replaced = "(Destination=Soria)", "(Rejection:Nil:Nil)", "(Destination=Lugo@0.3)"
    assert "Destination" not in decide(*replaced, CONFIRM_DESTINATION, "(Negation)").belief


def test_denial_does_not_offer_replaced_default(decide):
    exchanges = "(Origin=Vigo@0.3)", "(Confirmation:Origin:Origin)", "(Negation)"
    assert "Origin" not in decide(*exchanges).belief


def test_correction_of_unfilled_field_denies_no_other_field(decide):
    summary = SUMMARY + "(Confirmation:Train-Type:Train-Type)"
    decision = decide(QUERY + "(Destination=Soria)", summary, "(Negation)(Train-Type=AVE)")
    assert "2" not in decision.register


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("(Affirmation)", {"Soria": 1}),
        ("(Destination=Lugo)", {"Lugo": 1}),
        ("(Destination=*)", None),
        ("(Restart)", None),
        ("(No-Input)", {"Soria": 0.5, "Segovia": 0.4}),
        ("(Negation@0.2)", {"Soria": 0.5, "Segovia": 0.4}),
    ],
)
def test_reply_settles_or_keeps_runner_ups(decide, reply, expected):
    decision = decide(build_n_best(Soria=0.5, Segovia=0.4), CONFIRM_DESTINATION, reply)
    assert decision.belief.get("Destination") == expected


def test_certain_input_gives_same_registers_as_register_tracker(task, corpus):
    dialogs = [
        dialog
        for dialog in corpus
        if all(
            item.confidence == 1 for turn in dialog.turns for item in turn.user.attributes.values()
        )
    ]
    assert len(dialogs) > 20
    registers = [
        [
            example.situation.register
            for dialog in replay_dialogs(task, dialogs, name)
            for example in dialog
        ]
        for name in ("register", "belief")
    ]
    assert registers[0] == registers[1]


ITEMS = st.sampled_from(
    [f"({name}={value})" for name in ("Origin", "Destination") for value in "abcdefA*"]
    + ["(Price)", "(Affirmation)", "(Negation)", "(Negation)", "(Restart)", "(Origin=a@0)"]
)
FRAMES = st.lists(ITEMS, max_size=3, unique_by=lambda item: item.split("=")[0]).map("".join)
SCORES = st.sampled_from([0, 0.05, 0.3, 0.5, 1])
TURNS = st.lists(st.tuples(FRAMES, SCORES), min_size=1, max_size=6)


@settings(max_examples=60)
@given(n_best_lists=st.lists(TURNS, min_size=3, max_size=10))
def test_belief_is_bounded_distribution_whose_top_is_register(default_manager, n_best_lists):
    state = default_manager.start().state
    for hypotheses in n_best_lists:
        turn, stored_state = UserTurn(hypotheses=hypotheses), json.loads(json.dumps(state))
        state, decision = default_manager.step(state, turn)
        assert default_manager.step(stored_state, turn)[0] == state
        for name, distribution in decision.belief.items():
            assert len(distribution) <= 1 + MAX_RUNNER_UPS
            assert 0 <= sum(distribution.values()) <= 1 + 1e-5
            if name in decision.values:
                assert distribution[decision.values[name]] == max(distribution.values())
        if decision.done:
            break


@pytest.mark.parametrize("runner_up", [[0, "a", 0.5], [99, "a", 0.5], [6, "", 0.5], [6, "a", 2]])
def test_resume_rejects_damaged_runner_up(wizard, runner_up):
    state = wizard.start().state
    damaged = state._replace(situation=state.situation._replace(runner_ups=[runner_up]))
    with pytest.raises(StateError, match="damaged"):
        wizard.resume(json.loads(json.dumps(damaged)))


def test_unknown_name_in_runner_up_hypothesis_is_error_for_declared_task(wizard):
    with pytest.raises(InputError, match="no attribute 'Destinaton'"):
        wizard.start().respond(UserTurn(hypotheses=[("(Price)", 0.6), ("(Destinaton=a)", 0.4)]))


@pytest.mark.parametrize("suffix", [".jsonl", ".csv"])
def test_n_best_lists_round_trip_through_corpus_file(tmp_path, dialog, suffix):
    turn = UserTurn(
        hypotheses=[("", 0.6), ("(Destination=Soria)", 0.4)],
        transcripts=[("sorry", 0.7), {"text": "soria", "score": 0.3}],
    )
    write_corpus([dialog(turn, ASK_DESTINATION)], path := tmp_path / f"calls{suffix}")
    assert read_corpus(path)[0].turns[0].user == turn
    assert not turn.has_items
