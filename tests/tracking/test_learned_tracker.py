import json
import random
import subprocess
import sys

import numpy as np
import pytest

from dihana_dm import Answer, Dialog, DialogManager, Turn, UserTurn, evaluate
from dihana_dm.dialog.belief import STATISTIC_COUNT
from dihana_dm.dialog.frozen import FrozenDict
from dihana_dm.tracking.learned import optimization
from dihana_dm.tracking.learned.evidence import Statistics
from dihana_dm.tracking.learned.network import ROW_COUNT, Batch, RankingNetwork

FOODS = ["thai", "greek", "korean", "french"]
ASK_AREA, CONFIRM_FOOD = "(Question:area:Nil)", "(Confirmation:food:food)"


def build_food_turn(food, wrong_food):
    """The synthetic NLU prefers `wrong_food`, but the transcripts show `food`."""
    word = "tie" if food == "thai" else food
    return UserTurn(
        hypotheses=[(f"(food={wrong_food})", 0.6), (f"(food={food})", 0.3)],
        transcripts=[(f"{word} food", 0.8), ("food", 0.2)],
    )


def build_dialogs(count, seed):
    rng, dialogs = random.Random(seed), []
    for _ in range(count):
        (food, wrong_food), area = rng.sample(FOODS, 2), rng.choice(["north", "south"])
        first = build_food_turn(food, wrong_food)
        if rng.random() < 0.3:  # the NLU misses the food
            first = UserTurn(text="food", transcripts=first.transcripts)
        second = UserTurn(hypotheses=[(f"(area={area})", 0.9), ("", 0.1)], text=f"{area} {seed}")
        turns = (
            Turn(first, Answer(ASK_AREA), state=FrozenDict(food=food)),
            Turn(second, Answer("(Offer:name:name)"), state=FrozenDict(food=food, area=area)),
        )
        dialogs.append(Dialog(turns))
    return dialogs


@pytest.fixture(scope="module")
def learned():
    secret = UserTurn(hypotheses=[("(food=zzyzx)", 0.7), ("", 0.3)], text="zzyzx")
    rare_dialog = Dialog((Turn(secret, Answer(ASK_AREA), state=FrozenDict(food="zzyzx")),) * 5)
    return DialogManager(nlu=False, nlg=False).fit([*build_dialogs(150, seed=0), rare_dialog])


def test_fit_learns_to_prefer_transcripts_over_biased_nlu(learned):
    decision = learned.start().respond(build_food_turn("greek", "korean"))
    assert learned.pipeline.model.tracker.name == "learned"
    assert decision.values == {"food": "greek"}
    assert decision.belief["food"]["greek"] > 0.9


def test_learned_cue_fills_value_that_no_hypothesis_has(learned):
    decision = learned.start().respond(UserTurn(transcripts=[("tie food", 0.8), ("food", 0.2)]))
    assert (decision.values, decision.event) == ({"food": "thai"}, "ordinary")


@pytest.mark.parametrize("confidence", [0.3, 1])
def test_input_without_alternatives_keeps_its_confidence(learned, confidence):
    turn = UserTurn(attributes={"food": ("greek", confidence)}, text="greek food")
    assert learned.start().respond(turn).belief == {"food": {"greek": confidence}}


@pytest.mark.parametrize(
    ("reply", "is_kept"), [("(Affirmation)", True), ("(Negation)", False), ("(food=*)", False)]
)
def test_sure_reply_outlasts_later_turns(learned, replay_exchanges, reply, is_kept):
    later_turn = UserTurn(hypotheses=[("(area=north)", 0.9), ("", 0.1)], text="north")
    first_turn = build_food_turn("greek", "korean")
    state = replay_exchanges(learned, first_turn, CONFIRM_FOOD, reply, ASK_AREA, later_turn)
    assert learned.decide(state).belief.get("food", {}).get("greek") == (1 if is_kept else None)


def test_state_stays_bounded_and_resumes(learned):
    state, sizes = learned.start().state, []
    for index in range(60):
        turn = build_food_turn(f"food{index:02}", f"other{index:02}")
        stored_state = json.loads(json.dumps(state))
        assert learned.observe(stored_state, turn) == learned.observe(state, turn)
        state = learned.commit(learned.observe(state, turn), ASK_AREA)
        sizes.append(len(json.dumps(state)))
    assert max(sizes[30:]) < 1.1 * max(sizes[:10])
    assert len(Statistics._fields) == STATISTIC_COUNT


def test_model_omits_value_of_single_dialog(learned):
    data = str(learned.pipeline.model.tracker.to_data())
    assert "greek" in data
    assert "zzyzx" not in data


def test_saved_model_tracks_identically_without_scipy(learned, tmp_path):
    learned.save(path := tmp_path / "model.dm")
    turn = build_food_turn("thai", "french")
    script = (
        "import json, sys; from dihana_dm import DialogManager\n"
        "decision = DialogManager.load(sys.argv[1]).start().respond(json.loads(sys.argv[2]))\n"
        "print(json.dumps([decision.belief, 'scipy' in sys.modules]))"
    )
    command = [sys.executable, "-c", script, path, json.dumps(turn.to_json())]
    assert json.loads(subprocess.check_output(command)) == [
        learned.start().respond(turn).belief,
        False,
    ]


def test_fit_on_certain_input_leaves_rules_in_charge():
    turn = Turn(
        UserTurn(attributes={"food": "thai"}), Answer(ASK_AREA), state=FrozenDict(food="thai")
    )
    manager = DialogManager(nlu=False, nlg=False).fit([Dialog((turn,))] * 60)
    assert manager.start().respond("(food=thai@0.3)").belief == {"food": {"thai": 0.3}}


def test_fit_learns_which_attributes_new_query_does_not_inherit(replay_exchanges):
    transfer, done = "(Transfer-Money)(amount=5)(account=savings)", "(Answer:Transfer-Money:Nil)"
    turns = (
        Turn(
            UserTurn.from_input(transfer), Answer(done), state={"amount": "5", "account": "savings"}
        ),
        Turn(UserTurn(["Balance"]), Answer("(Answer:Balance:Nil)"), state={"account": "savings"}),
    )
    manager = DialogManager(policy="nb", tracker="learned", nlu=False, nlg=False)
    manager.fit([Dialog(turns)] * 5)

    def get_names(turn):
        return list(manager.decide(replay_exchanges(manager, transfer, done, turn)).values)

    assert get_names("(Balance)") == ["account"]
    assert get_names("(Balance@0.3)") == get_names("(Transfer-Money)") == ["account", "amount"]


def test_evaluate_scores_each_policy_with_its_own_tracker():
    test_dialogs = build_dialogs(30, seed=1)
    result = evaluate(build_dialogs(120, seed=0), test=test_dialogs, policies=["blend", "nb"])
    scores = result.to_json()["policies"]
    assert scores["blend"]["joint_goal_accuracy"] == 100
    assert scores["blend"]["joint_goal_calibration_error"] < 0.05
    assert scores["nb"]["joint_goal_accuracy"] == 0
    assert "joint goal accuracy 100.0%" in str(result)


def test_gradients_match_finite_differences():
    rng, size = np.random.default_rng(0), 4
    mask = np.arange(ROW_COUNT) < np.array([[2], [ROW_COUNT], [3]])
    batch = Batch(
        candidates=rng.random((3, ROW_COUNT, 5)),
        value_ids=rng.integers(0, 3, mask.shape),
        mask=mask,
        contexts=rng.random((3, 2)),
        field_indices=np.array([0, 1, 1]),
    )
    shapes = (5, size), (2, size), (2, size), (3, size), (size, size), (size, size), size, size
    network = RankingNetwork._make(rng.normal(0, 0.5, shape) for shape in shapes)
    targets = np.array([1, 4, 0])

    def compute_loss():
        return -np.log(network.compute_activations(batch).probabilities[range(3), targets]).mean()

    gradients = optimization.compute_gradients(network, batch, targets)
    for weights, gradient in zip(network, gradients, strict=True):
        direction, loss = rng.standard_normal(weights.shape), compute_loss()
        weights += 1e-7 * direction
        assert (compute_loss() - loss) / 1e-7 == pytest.approx(
            (gradient * direction).sum(), abs=1e-4
        )
