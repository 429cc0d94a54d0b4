"""Populations of callers that differ in habits, error rates and confidence distributions."""

from collections.abc import Sequence
from random import Random

from dihana_dm.simulation.caller import Caller

_TYPED_INPUT_INTERVAL = 10
_MIN_ERROR_RATE, _MAX_ERROR_RATE = 0.05, 0.35


def sample_population(center: Caller, size: int, seed: str) -> list[Caller]:
    """Draw callers around one caller.

    Args:
        center: The typical caller. Every caller has its goals.
        size: The number of callers.
        seed: Determines the callers. Populations with different seeds share none.

    Returns:
        The callers. Every second one is near `center`, and the others are drawn from the whole
        range of each parameter. One in ten has no recognition errors, as with typed input.
    """
    rng = Random(seed)
    population = []
    for index in range(size):
        caller = _sample_caller(center, rng, rng.uniform(0.5, 1) if index % 2 else 0.15)
        is_typed = index % _TYPED_INPUT_INTERVAL == _TYPED_INPUT_INTERVAL - 1
        population.append(caller._replace(error_rate=0) if is_typed else caller)
    return population


def _sample_caller(center: Caller, rng: Random, distance: float) -> Caller:
    """Move each parameter of `center` by the fraction `distance` towards a random value."""

    def interpolate_value(value: float, target: float) -> float:
        return value + distance * (target - value)

    def sample_probability(value: float) -> float:
        return interpolate_value(value, rng.betavariate(0.5, 0.5))

    def sample_quantiles(values: Sequence[float], low: float, high: float) -> tuple[float, ...]:
        levels = [index / (len(values) - 1) for index in range(len(values))]
        return tuple(
            interpolate_value(value, low + level * (high - low))
            for value, level in zip(values, levels, strict=True)
        )

    habits, noise = center.habits, center.noise
    total = noise.substitutions + noise.drops + noise.insertions
    return center._replace(
        error_rate=interpolate_value(
            center.error_rate, rng.uniform(_MIN_ERROR_RATE, _MAX_ERROR_RATE)
        ),
        habits=habits._replace(
            volunteers=sample_probability(habits.volunteers),
            corrects=sample_probability(habits.corrects),
            reminds=sample_probability(habits.reminds),
            skips_question=sample_probability(habits.skips_question),
            ignores_script=interpolate_value(habits.ignores_script, 0.8),
        ),
        noise=noise._replace(
            substitutions=interpolate_value(noise.substitutions / total, rng.random()),
            drops=interpolate_value(noise.drops / total, rng.uniform(0, 0.4)),
            insertions=interpolate_value(noise.insertions / total, rng.uniform(0, 0.3)),
            right=sample_quantiles(noise.right, rng.uniform(0.3, 0.8), 1),
            wrong=sample_quantiles(noise.wrong, rng.uniform(0, 0.4), rng.uniform(0.7, 1)),
        ),
    )
