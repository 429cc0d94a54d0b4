"""Simulated recognition errors: substitutions, deletions and insertions, with confidences."""

from collections.abc import Iterable, Mapping, Sequence
from random import Random

from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import AFFIRMATION, NEGATION, NO_INPUT, UserTurn
from dihana_dm.errors import InputError
from dihana_dm.simulation.items import Item, ItemKind, ScoredItem, build_turn
from dihana_dm.simulation.noise import Noise

_OPPOSITE_ACTS = {AFFIRMATION: NEGATION, NEGATION: AFFIRMATION}
_SILENCE = Item(ItemKind.ACT, NO_INPUT)


class ErrorModel:
    """Corrupts each item of a turn independently.

    Args:
        task: Supplies the concepts and attributes that can be inserted.
        value_pools: The values of each attribute.
        noise: The relative frequencies of the error types, and the confidence distributions.
        error_rate: The probability of an error for each item. At 0 every confidence is 1, as for
            typed input. At any other rate confidences are at most 0.99.

    Raises:
        InputError: `error_rate` is outside [0, 1], or `noise` is invalid.
    """

    def __init__(
        self, task: Task, value_pools: Mapping[str, Sequence[str]], noise: Noise, error_rate: float
    ) -> None:
        if not 0 <= error_rate <= 1:
            raise InputError(f"error_rate must be from 0 to 1, such as 0.2, got {error_rate:g}")
        noise.validate_fields()
        self._concepts, self._value_pools, self._noise = list(task.concepts), value_pools, noise
        self._insertable_items = [
            *(Item(ItemKind.CONCEPT, name) for name in task.concepts),
            *(Item(ItemKind.ATTRIBUTE, name) for name in task.attributes),
            *(Item(ItemKind.ACT, name) for name in _OPPOSITE_ACTS),
        ]
        # Cumulative probabilities of a substitution, a deletion and an insertion.
        scale = error_rate / (noise.substitutions + noise.drops + noise.insertions)
        self._substitution_bound = scale * noise.substitutions
        self._deletion_bound = scale * (noise.substitutions + noise.drops)
        self._error_rate = error_rate

    def corrupt_turn(self, items: Iterable[Item], rng: Random) -> UserTurn:
        """Return the recognised turn for the spoken `items`, with errors drawn from `rng`."""
        if not self._error_rate:
            return build_turn((item, 1.0) for item in items)
        noise = self._noise
        recognised: list[ScoredItem] = []
        inserted: list[ScoredItem] = []
        for item in items:
            sample = rng.random()
            if item == _SILENCE:  # a timeout detects silence, so it has no recognition errors
                recognised.append((item, 1.0))
            elif sample >= self._deletion_bound:
                recognised.append((item, _sample_confidence(noise.right, rng)))
                if sample < self._error_rate:
                    insertion = self._sample_insertion(rng)
                    inserted.append((insertion, _sample_confidence(noise.wrong, rng)))
            elif sample < self._substitution_bound and (
                substitute := self._sample_substitute(item, rng)
            ):
                recognised.append((substitute, _sample_confidence(noise.wrong, rng)))
        return build_turn(recognised + inserted)

    def _sample_substitute(self, item: Item, rng: Random) -> Item | None:
        """Draw another value, another concept or the opposite act. None deletes the item."""
        if item.kind is ItemKind.ATTRIBUTE:
            values = [value for value in self._value_pools[item.name] if value != item.value]
            return item._replace(value=rng.choice(values)) if values else None
        if item.kind is ItemKind.CONCEPT:
            names = [name for name in self._concepts if name != item.name]
        else:
            names = [_OPPOSITE_ACTS[item.name]] if item.name in _OPPOSITE_ACTS else []
        return item._replace(name=rng.choice(names)) if names else None

    def _sample_insertion(self, rng: Random) -> Item:
        item = rng.choice(self._insertable_items)
        if item.kind is ItemKind.ATTRIBUTE:
            return item._replace(value=rng.choice(self._value_pools[item.name]))
        return item


def _sample_confidence(quantiles: Sequence[float], rng: Random) -> float:
    """Draw from the distribution that interpolates linearly between evenly spaced `quantiles`."""
    position = rng.random() * (len(quantiles) - 1)
    index = int(position)
    confidence = quantiles[index] + (position - index) * (quantiles[index + 1] - quantiles[index])
    return min(round(confidence * 100), 99) / 100
