"""Complete calls between a manager and simulated users, with simulated recognition errors.

>>> from dihana_dm import DialogManager
>>> from dihana_dm.simulation import simulate
>>> (run,) = simulate(DialogManager("dihana", "wizard"), calls=50, error_rates=[0]).runs
>>> run.success
100.0
"""

from dihana_dm.simulation.caller import Caller
from dihana_dm.simulation.caller_fitting import fit_caller
from dihana_dm.simulation.environment import DialogEnvironment, StepResult
from dihana_dm.simulation.habits import Habits
from dihana_dm.simulation.metrics import EpisodeMetrics
from dihana_dm.simulation.noise import Noise
from dihana_dm.simulation.result import Run, Simulation
from dihana_dm.simulation.runner import simulate
from dihana_dm.simulation.text.runner import TextSimulation, simulate_text

__all__ = [
    "Caller",
    "DialogEnvironment",
    "EpisodeMetrics",
    "Habits",
    "Noise",
    "Run",
    "Simulation",
    "StepResult",
    "TextSimulation",
    "fit_caller",
    "simulate",
    "simulate_text",
]
