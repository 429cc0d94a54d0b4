"""The complete parameters of one kind of simulated caller."""

from typing import NamedTuple

from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.simulation.environment import DEFAULT_HABITS, DEFAULT_NOISE, DialogEnvironment
from dihana_dm.simulation.goals import GoalSampler
from dihana_dm.simulation.habits import Habits
from dihana_dm.simulation.noise import Noise

DEFAULT_ERROR_RATE = 0.2


class Caller(NamedTuple):
    """A user simulator and its error model. The fields are those of `DialogEnvironment`."""

    error_rate: float = DEFAULT_ERROR_RATE
    habits: Habits = DEFAULT_HABITS
    noise: Noise = DEFAULT_NOISE
    goals: GoalSampler | None = None

    def create_environment(self, manager: DialogManager) -> DialogEnvironment:
        """Return an environment in which this caller talks to `manager`."""
        return DialogEnvironment(manager, **self._asdict())
