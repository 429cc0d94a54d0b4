"""A simulated call that advances one turn at a time, with Gymnasium's `reset` and `step`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from random import Random
from typing import Any, NamedTuple

from dihana_dm.corpus.corpus import Turn
from dihana_dm.dialog.action import ActionStatus
from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.roles import Role
from dihana_dm.errors import InputError, StateError
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.pipeline.state import Outcome, State
from dihana_dm.pipeline.transactions.pipeline import get_requested_action
from dihana_dm.policies.registry import RASA_POLICY
from dihana_dm.simulation.domain_goals import create_goal_sampler
from dihana_dm.simulation.error_model import ErrorModel
from dihana_dm.simulation.goals import GoalSampler, Query
from dihana_dm.simulation.habits import Habits
from dihana_dm.simulation.items import Item
from dihana_dm.simulation.metrics import EpisodeMetrics
from dihana_dm.simulation.noise import Noise
from dihana_dm.simulation.prompt import Prompt, build_prompt
from dihana_dm.simulation.scoring import (
    clear_accepted_defaults,
    is_correct_result,
    restrict_to_action,
)
from dihana_dm.simulation.user_simulator import UserSimulator

DEFAULT_HABITS, DEFAULT_NOISE = Habits(), Noise()
_OPENING_PROMPT = Prompt(role=Role.OPENS)
_LOOP_LENGTH = 3
_EPISODES_PER_SPEAKER = 4


class StepResult(NamedTuple):
    """The result of `DialogEnvironment.step`, in the order of Gymnasium's tuple."""

    observation: State
    """The state after the user's next turn, or the final state of the episode."""
    reward: float
    """1 for the last step of a successful episode, otherwise 0."""
    terminated: bool
    """Whether the answer ended the call."""
    truncated: bool
    """Whether the user hung up at a turn limit."""
    info: dict[str, Any]
    """Empty until the last step, which has `metrics` (`EpisodeMetrics`) and `turns`."""


@dataclass(slots=True, kw_only=True)
class _Episode:
    """The mutable state of the active episode."""

    user: UserSimulator
    behavior_rng: Random
    state: State
    metrics: EpisodeMetrics
    turns: list[Turn] = field(default_factory=list)
    last_prompt: Prompt = _OPENING_PROMPT
    repeat_count: int = 0
    correct_query_count: int = 0
    query_had_incorrect_result: bool = False

    def advance_user(self, prompt: Prompt, values: Mapping[str, str]) -> list[Item] | None:
        """Return the user's reply to `prompt`, and score it against the register's `values`."""
        user = self.user
        self.repeat_count = self.repeat_count + 1 if prompt == self.last_prompt else 1
        self.last_prompt = prompt
        if self.repeat_count == _LOOP_LENGTH:
            self.metrics.loop_count = 1

        is_scored = prompt.is_result and user.expects_result
        is_correct = is_scored and is_correct_result(user.query, prompt, values)
        self.query_had_incorrect_result |= is_scored and not is_correct
        previous_count = user.completed_query_count
        reply = user.generate_reply(prompt)
        if user.completed_query_count > previous_count:
            self.correct_query_count += is_correct
            self.metrics.right_first_time_count += not self.query_had_incorrect_result
            self.query_had_incorrect_result, self.repeat_count = False, 0
        return reply


class DialogEnvironment:
    """A simulated user and error model in front of a manager's tracker and backend.

    An observation is a manager `State`, and an action is an `Answer` from any source.
    Transactions run as in a live call, except that each succeeds without being executed.

    Args:
        manager: Tracks the state. Only `run_episode` lets it select answers.
        error_rate: The probability of a recognition error for each item.
        habits: The behaviour of the users.
        noise: The distribution of the recognition errors.
        goals: The source of the users' goals. By default they are derived from the task.

    Raises:
        InputError: A parameter is out of range, or the task has no concepts and no attributes.
    """

    def __init__(
        self,
        manager: DialogManager,
        *,
        error_rate: float = 0,
        habits: Habits = DEFAULT_HABITS,
        noise: Noise = DEFAULT_NOISE,
        goals: GoalSampler | None = None,
    ) -> None:
        habits.validate_fields()
        if manager.policy.name == RASA_POLICY:
            raise InputError("a model of a Rasa project cannot be simulated; use `dihana-dm test`")
        if manager.actions:  # a simulated caller must never cause a real action
            manager = manager.with_actions({})
        self.manager, self.error_rate, self._habits = manager, error_rate, habits
        self._goal_sampler = goals or create_goal_sampler(manager.task, manager.pipeline.backend)
        value_pools = self._goal_sampler.value_pools
        self._error_model = ErrorModel(manager.task, value_pools, noise, error_rate)
        self._seed = self._next_episode_index = 0
        self._episode: _Episode | None = None

    @property
    def goal(self) -> Query | None:
        """The user's current query, or None if the user has finished or no episode is active."""
        episode = self._episode
        return None if episode is None or episode.user.is_finished else episode.user.query

    def run_episode(self, seed: int, episode_index: int) -> dict[str, Any]:
        """Let the manager answer the episode that `seed` and `episode_index` determine.

        Returns:
            The dicts of `reset` and of the last `step`, merged.
        """
        select_action = self.manager.pipeline.select_action
        state, reset_info = self.reset(seed=seed, options={"episode_index": episode_index})
        result = self.step(select_action(state).answer)
        while not (result.terminated or result.truncated):
            result = self.step(select_action(result.observation).answer)
        return reset_info | result.info

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[State, dict[str, Any]]:
        """Start an episode. The seed, the error rate and the episode index determine its user.

        Args:
            seed: Restarts the sequence of episodes at index 0 with this seed. None continues the
                sequence, whose initial seed is 0.
            options: `episode_index` selects an episode of the sequence.

        Returns:
            The state after the user's first turn, and a dict with `episode_index` and `speaker`.
        """
        if seed is not None:
            self._seed, self._next_episode_index = seed, 0
        index = (options or {}).get("episode_index", self._next_episode_index)
        self._next_episode_index = index + 1
        # Each error rate has its own speakers, so a corpus of several rates has no duplicate call.
        speaker = f"speaker-{self.error_rate:g}-{index // _EPISODES_PER_SPEAKER + 1}"
        # The bundled corpus depends on the exact text of these three seeds.
        speaker_rng = Random(f"{self._seed} {speaker}")
        goal_rng = Random(f"{self._seed} {speaker} {index} wishes")
        behavior_rng = Random(f"{self._seed} {speaker} {index} whims")
        habits = self._habits.sample_speaker_habits(speaker_rng)
        user = UserSimulator(self._goal_sampler, habits, goal_rng, behavior_rng)
        first_items = user.generate_reply(_OPENING_PROMPT) or []
        first_turn = self._error_model.corrupt_turn(first_items, behavior_rng)
        pipeline = self.manager.pipeline
        state = pipeline.observe_turn(pipeline.open_call()[0], first_turn)
        metrics = EpisodeMetrics(episode_count=1, query_count=user.query_count)
        self._episode = _Episode(user=user, behavior_rng=behavior_rng, state=state, metrics=metrics)
        return state, {"episode_index": index, "speaker": speaker}

    def step(self, action: str) -> StepResult:
        """Commit a system answer and observe the user's reply.

        Args:
            action: The answer to the last observation, as an `Answer` or in its notation.

        Returns:
            The next observation, the reward, the two end flags and the episode's results.

        Raises:
            StateError: No episode is active.
            InputError: `action` is not valid answer notation.
        """
        episode, pipeline, task = self._episode, self.manager.pipeline, self.manager.task
        if episode is None:
            raise StateError("step() requires an active episode; call reset() first")
        answer = action if isinstance(action, Answer) else Answer(action)
        situation = episode.state.situation
        state, register = pipeline.commit_answer(episode.state, answer), situation.register
        if request := state.transactions.requested:
            transaction_pipeline, _ = get_requested_action(pipeline, state)
            success = request._replace(status=ActionStatus.SUCCEEDED)
            state, report = transaction_pipeline.finish_action(state, success)
            answer = report.answer
        elif state.transactions.read_back:  # it states the transaction's defaults too
            register = state.situation.register
        if task.transactions:
            register = clear_accepted_defaults(task, register, episode.user.query)
        episode.turns.append(Turn(user=situation.turn, answer=answer))
        prompt = build_prompt(task, task.resolve_answer(answer), register)
        # The user observes only the prompt. Scoring also uses the values that were not read back.
        values = task.get_values(register) if prompt.is_result else {}
        if request:
            prompt, values = restrict_to_action(
                task, request.name, episode.user.query, prompt, values
            )
        reply = episode.advance_user(prompt, values)
        if reply is None or state.outcome:
            return self._finish_episode(episode, state)
        turn = self._error_model.corrupt_turn(reply, episode.behavior_rng)
        episode.state = pipeline.observe_turn(state, turn)
        return StepResult(episode.state, reward=0.0, terminated=False, truncated=False, info={})

    def _finish_episode(self, episode: _Episode, state: State) -> StepResult:
        self._episode = None
        metrics = episode.metrics
        metrics.turn_count = len(episode.turns)
        metrics.success_count = int(episode.correct_query_count == metrics.query_count)
        metrics.transfer_count = int(state.outcome == Outcome.TRANSFERRED)
        metrics.hang_up_count = int(not (state.outcome or episode.user.has_left))
        return StepResult(
            observation=state,
            reward=float(metrics.success_count),
            terminated=bool(state.outcome),
            truncated=not state.outcome,
            info={"metrics": metrics, "turns": tuple(episode.turns)},
        )
