import pytest

from dihana_dm import DihanaError
from dihana_dm.errors import StateError
from dihana_dm.simulation import DialogEnvironment, EpisodeMetrics, Habits, simulate


def run_episode(environment, **reset_arguments):
    """Let the environment's manager answer until the episode ends, and return every step."""
    state, _ = environment.reset(**reset_arguments)
    steps = []
    while not steps or not (steps[-1].terminated or steps[-1].truncated):
        steps.append(environment.step(environment.manager.decide(state).answer))
        state = steps[-1].observation
    return steps


def test_reset_without_seed_continues_episode_sequence_of_simulate(wizard):
    environment = DialogEnvironment(wizard, error_rate=0.3)
    episodes = [run_episode(environment, seed=7), *(run_episode(environment) for _ in range(9))]
    simulation = simulate(wizard, calls=10, error_rates=[0.3], seed=7, keep_calls=True)
    assert [steps[-1].info["turns"] for steps in episodes] == [
        dialog.turns for dialog in simulation.corpus
    ]
    totals = sum((steps[-1].info["metrics"] for steps in episodes), EpisodeMetrics())
    assert (totals.episode_count, totals.turn_count) == (10, simulation.corpus.turn_count)


def test_step_rewards_only_last_step_of_successful_episode(wizard):
    *earlier_steps, last_step = run_episode(DialogEnvironment(wizard), seed=1)
    assert {(step.reward, step.terminated, step.truncated) for step in earlier_steps} == {
        (0, False, False)
    }
    assert (last_step.reward, last_step.terminated, last_step.truncated) == (1, True, False)


def test_step_truncates_episode_at_turn_limit(wizard):
    environment = DialogEnvironment(wizard, habits=Habits(patience=3, lapses=0))
    environment.reset()
    steps = [environment.step("(Not-Understood:Nil:Nil)") for _ in range(3)]
    assert [step.truncated for step in steps] == [False, False, True]
    metrics = steps[-1].info["metrics"]
    assert (steps[-1].reward, metrics.hang_up_count, metrics.loop_count) == (0, 1, 1)


def test_step_raises_without_active_episode(wizard):
    environment = DialogEnvironment(wizard)
    with pytest.raises(StateError, match="reset"):
        environment.step("(Transfer:Nil:Nil)")
    environment.reset()
    assert environment.step("(Transfer:Nil:Nil)").info["metrics"].transfer_count == 1
    with pytest.raises(StateError, match="reset"):
        environment.step("(Transfer:Nil:Nil)")


def test_step_keeps_episode_after_invalid_action(wizard):
    environment = DialogEnvironment(wizard)
    environment.reset()
    with pytest.raises(DihanaError):
        environment.step("(Transfer")
    assert environment.step("(Transfer:Nil:Nil)").info["metrics"].turn_count == 1
