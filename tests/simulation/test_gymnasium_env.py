import runpy
import sys
from pathlib import Path

import pytest

from dihana_dm import DialogManager, read_corpus
from dihana_dm.errors import InputError, StateError

pytest.importorskip("gymnasium")

from gymnasium.utils.env_checker import check_env

from dihana_dm.simulation.gymnasium_env import DialogGymEnv

EXAMPLE = Path(__file__).parents[2] / "examples" / "train_rl_agent.py"


@pytest.fixture(scope="module")
def environment():
    manager = DialogManager(policy="nb", guard=True).fit(read_corpus("synthetic-dihana")[::9])
    return DialogGymEnv(manager, wrong_answer_cost=10)


def test_environment_passes_gymnasium_checker(environment):
    check_env(environment, skip_render_check=True)


def test_rewards_sum_to_negative_cost(environment):
    environment.action_space.seed(0)
    wrong_count = 0
    for seed in range(15):
        (_, info), total, terminated = environment.reset(seed=seed), 0, False
        while not terminated:
            action = environment.action_space.sample(info["action_mask"].astype("int8"))
            observation, reward, terminated, _, info = environment.step(action)
            assert observation in environment.observation_space
            total += reward
        metrics = info["metrics"]
        assert total == -metrics.turn_count - 10 * metrics.wrong_answer_count
        wrong_count += metrics.wrong_answer_count
    assert wrong_count
    with pytest.raises(StateError, match="reset"):
        environment.step(0)


def test_masked_action_is_replaced(environment):
    closing = environment.labels.index("(Closing:Nil)")
    _, info = environment.reset(seed=0)
    assert not info["action_mask"][closing]
    _, _, terminated, _, info = environment.step(closing)
    assert not terminated
    assert info["answer"].label != "(Closing:Nil)"
    with pytest.raises(InputError, match="action must be from 0"):
        environment.step(-1)


def test_environment_rejects_manager_without_labels():
    with pytest.raises(InputError, match="fitted on a corpus"):
        DialogGymEnv(DialogManager("dihana", "wizard"))


def test_example_trains_agent(monkeypatch, capsys):
    pytest.importorskip("sb3_contrib")
    monkeypatch.setattr(sys, "argv", [str(EXAMPLE), "--steps=64", "--calls=2"])
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert "after 64 steps: " in capsys.readouterr().out
