"""`DialogEnvironment` with Gymnasium's spaces. Importing it needs the `gymnasium` extra."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dihana_dm.dialog.roles import ROLES
from dihana_dm.dialog.situation import Event
from dihana_dm.dialog.turn import AFFIRMATION, CLOSING, NEGATION
from dihana_dm.errors import InputError, StateError, import_optional
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.pipeline.state import State
from dihana_dm.policies.protocol import Scores, Source
from dihana_dm.simulation.caller import Caller
from dihana_dm.simulation.metrics import DEFAULT_WRONG_ANSWER_COST, validate_wrong_answer_cost

if TYPE_CHECKING:
    import gymnasium
else:
    gymnasium = import_optional("gymnasium", "gymnasium")

type Observation = NDArray[np.float32]

_OBSERVED_ACTS = AFFIRMATION, NEGATION, CLOSING
_DEFAULT_CALLER = Caller()


class DialogGymEnv(gymnasium.Env[Observation, np.int64]):
    """A simulated call in which an agent selects the label of each answer.

    An observation has, for each field, its confidence and whether it is filled, unsure, a default,
    just mentioned and just read back. The confidences of yes, no and goodbye follow, and then the
    event and the pending answer's role, both one-hot.

    An action is an index into `labels`. The manager's rules, guard and transaction gate replace
    an action that they reject. The reward is -1 for each turn, and on the last one also
    `-wrong_answer_cost` for each query that was not right first time. So a hang-up is `terminated`.

    Args:
        manager: A manager that was fitted on a corpus, whose labels are the actions.
        caller: The simulated caller.
        wrong_answer_cost: The number of turns that one wrong answer is as bad as.

    Raises:
        InputError: `manager` has no labels, or a parameter is out of range.
    """

    def __init__(
        self,
        manager: DialogManager,
        *,
        caller: Caller = _DEFAULT_CALLER,
        wrong_answer_cost: float = DEFAULT_WRONG_ANSWER_COST,
    ) -> None:
        validate_wrong_answer_cost(wrong_answer_cost)
        self._environment, self._cost = caller.create_environment(manager), wrong_answer_cost
        self._pipeline = self._environment.manager.pipeline
        self.labels = self._pipeline.model.action_space.labels
        if not self.labels:
            raise InputError(
                "manager must be fitted on a corpus, whose answers are the actions, got no labels"
            )
        self._state: State | None = None
        size = len(self._encode_state(self._pipeline.open_call()[0]))
        self.observation_space = gymnasium.spaces.Box(0, 1, (size,), np.float32)
        self.action_space = gymnasium.spaces.Discrete(len(self.labels))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start a call; see `DialogEnvironment.reset`. The dict also has `action_mask`."""
        super().reset(seed=seed)
        if seed is None and not options:  # so that unseeded copies simulate different calls
            seed = int(self.np_random.integers(2**63))
        self._state, info = self._environment.reset(seed=seed, options=options)
        return self._encode_state(self._state), info | {"action_mask": self.action_masks()}

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Answer with the label at index `action`.

        Returns:
            Gymnasium's tuple. Its dict has the given `answer` and the next `action_mask`, and on
            the last step the `metrics` and `turns` of the call.

        Raises:
            InputError: `action` is not in `action_space`.
            StateError: No call is active.
        """
        if not self.action_space.contains(action):
            raise InputError(f"action must be from 0 to {len(self.labels) - 1}, got {action!r}")
        scores = Scores((self.labels[int(action)],), np.ones(1), Source.NETWORK)
        answer = self._pipeline.select_action(self._get_state(), scores).answer
        result = self._environment.step(answer)
        is_done, reward = result.terminated or result.truncated, -1.0
        self._state = None if is_done else result.observation
        if is_done:
            reward -= self._cost * result.info["metrics"].wrong_answer_count
        info = result.info | {"answer": answer, "action_mask": self.action_masks()}
        return self._encode_state(result.observation), reward, is_done, False, info

    def action_masks(self) -> NDArray[np.bool_]:
        """Return which labels the guard accepts now, under the name that sb3-contrib calls.

        If it accepts none, or no call is active, every entry is true: the choice has no effect.
        """
        if state := self._state:
            selector = self._pipeline.selector
            mask = selector.compute_action_mask(state.situation, state.attempt_history)
            if mask.any():
                return mask
        return np.ones(len(self.labels), np.bool_)

    def _get_state(self) -> State:
        if self._state is None:
            raise StateError("step() requires an active episode; call reset() first")
        return self._state

    def _encode_state(self, state: State) -> Observation:
        situation, register = state.situation, state.situation.register
        pending = self._pipeline.model.task.resolve_answer(situation.pending_answer)
        masks = (
            register.filled_mask,
            register.unsure_mask,
            register.default_mask,
            situation.mentioned_mask,
            pending.confirmed_mask,
        )
        features = [
            *register.confidences,
            *(mask >> index & 1 for mask in masks for index in range(len(register.values))),
            *(situation.turn.acts.get(act, 0) for act in _OBSERVED_ACTS),
            *(situation.event == event for event in Event),
            *(pending.primary_role == role for role in ROLES),
        ]
        return np.array(features, np.float32)
