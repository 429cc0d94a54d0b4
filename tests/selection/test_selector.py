import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dihana_dm import DialogManager, UserTurn, evaluate, read_task

ROUTE = "(Origin=Vigo)(Destination=Soria)"
PRICES = "(Answer:Price:Price)(New-Query:Nil:Nil)"
TASK = read_task("dihana")
CONFIDENCE = st.sampled_from([0.0, 0.3, 0.7, 1.0, 1.0])
ACTS = ["Affirmation", "Negation"] * 6 + ["Not-Understood", "Closing", "No-Input", "Restart"]
TURNS = st.builds(
    UserTurn,
    st.dictionaries(st.sampled_from(list(TASK.concepts)), CONFIDENCE, max_size=2),
    st.dictionaries(
        st.sampled_from(TASK.attributes[:3] * 3 + TASK.attributes),
        st.tuples(st.sampled_from("aab*"), CONFIDENCE),
        max_size=3,
    ),
    st.dictionaries(st.sampled_from(ACTS), CONFIDENCE, max_size=2),
    st.sampled_from(["", "", "hm"]),
    context=st.none(),
    hypotheses=st.none(),
    transcripts=st.none(),
) | st.sampled_from(["(Affirmation)", "(Negation)", f"(Price){ROUTE}", ""]).map(
    UserTurn.from_notation
)


def get_act_kinds(decision):
    return {act.kind for act in decision.answer.acts}


def test_select_action_returns_most_probable_coherent_answer(dialog):
    answers = ["(Closing:Nil:Nil)"] * 3 + ["(Question:Class:Nil)"] * 4 + [PRICES]
    corpus = [
        dialog(f"(Price){ROUTE}", answer) for answer in [*answers, *["(Question:Date:Nil)"] * 2]
    ]
    unguarded, guarded = (
        DialogManager("dihana", "nb", guard=guard).fit(corpus).start().respond(f"(Price){ROUTE}")
        for guard in (None, True)
    )
    assert unguarded.answer == "(Question:Class:Nil)"
    assert (guarded.answer, guarded.probability) == ("(Question:Date:Nil)", 0.2)
    assert "Question:Class" in guarded.explain()


@pytest.mark.parametrize("task", ["dihana", None])
def test_guard_confirms_unsure_value_without_training_example(dialog, task):
    manager = DialogManager(task, "nb", guard=True).fit([dialog(f"(Price){ROUTE}", PRICES)] * 9)
    conversation = manager.start()
    first = conversation.respond("(Price)(Origin=Vigo)(Destination=Soria@0.3)")
    assert first.answer == "(Confirmation:Destination:Destination)"
    assert conversation.respond("(Affirmation)").answer == PRICES


def test_guard_allows_fulfilment_with_unsure_default(dialog):
    corpus = [dialog("(Price)(Destination=Soria)", PRICES)]
    conversation = DialogManager("dihana", "nb", guard=True).fit(corpus).start()
    assert conversation.respond("(Price)(Destination=Lugo)").answer == PRICES


@pytest.mark.parametrize(("compliant_count", "enforced"), [(19, True), (18, False)])
def test_inferred_task_enforces_rule_at_95_percent_compliance(dialog, compliant_count, enforced):
    question = "(Question:Origin:Nil)"
    corpus = [dialog("(Price)", question)] * compliant_count + [
        dialog("(Price)(Origin=Vigo)", question)
    ]
    conversation = DialogManager(policy="nb", guard=True).fit(corpus).start()
    assert (conversation.respond("(Price)(Origin=Vigo)").answer != question) == enforced


@pytest.fixture(scope="module", params=["blend", "real", "incoherent"])
def guarded_manager(request, corpus, dialog):
    if request.param == "real":
        path = request.getfixturevalue("shared") / "bench" / "dihana-train.jsonl"
        return DialogManager("dihana", "nb", guard=True).fit(path)
    if request.param == "incoherent":
        answers = PRICES, "(Closing:Nil:Nil)", "(Waiting:Nil:Nil)", "(Confirmation:Date:Class)"
        return DialogManager("dihana", "nb", guard=True).fit(
            [dialog("(Hour)", answer) for answer in answers]
        )
    return DialogManager(policy=request.param).fit(corpus)


@settings(max_examples=120)
@given(turns=st.lists(TURNS, min_size=4, max_size=14))
def test_guard_returns_coherent_answer_for_any_valid_turns(guarded_manager, dialog, turns):
    conversation, exchanges, decisions = guarded_manager.start(), [], []
    for turn in turns:
        stored_state = json.loads(json.dumps(conversation.state))
        decision = conversation.respond(turn)
        assert guarded_manager.step(stored_state, turn) == (conversation.state, decision)
        assert 0 < decision.probability <= 1
        assert decision.answer in decision.explain()
        if decision.outcome == "transferred":
            break
        exchanges += [turn, decision.answer]
        decisions.append(decision)
        if decision.done:
            break
    assert decisions, "only repeated failure transfers a call"
    replayed = [dialog(*exchanges)]
    training = [dialog("(No-Input)", "(Waiting:Nil:Nil)")]
    assert evaluate(training, test=replayed, task=TASK, policies="nb").reference["correct"].all()
    for decision in decisions:
        if "Answer" in get_act_kinds(decision) and "Not-Understood" not in decision.turn.acts:
            digits = dict(zip(TASK.attributes, decision.register[5:], strict=True))
            assert {"Origin", "Destination"} <= decision.values.keys()
            assert not [
                name
                for name, value in decision.values.items()
                if value in "ab" and digits[name] == "2"
            ]


@pytest.fixture(scope="module", params=["nb", "nearest"])
def inferred_manager(request, corpus):
    return DialogManager(policy=request.param, guard=request.param == "nb").fit(list(corpus[:20]))


@given(turns=st.lists(TURNS, min_size=4, max_size=14))
def test_respond_accepts_any_valid_turns_with_inferred_task(inferred_manager, turns):
    conversation = inferred_manager.start()
    for turn in turns:
        if not conversation.done:
            decision = conversation.respond(turn)
            assert decision.answer.acts
            assert (
                inferred_manager.resume(json.loads(json.dumps(conversation.state))).state
                == conversation.state
            )
