"""Assigns attributes to candidate spans: no overlaps, and one value for each attribute."""

from collections.abc import Sequence
from typing import NamedTuple

from dihana_dm.nlu.statistical.candidates import Candidate
from dihana_dm.nlu.statistical.frame_features import Mention
from dihana_dm.nlu.statistical.linear import Weights, compute_softmax
from dihana_dm.nlu.statistical.value_finder import Analysis, ValueFinder
from dihana_dm.nlu.tokens import have_overlap

_BEAM_WIDTH = 12
_MIN_PROBABILITY = 0.01
_MAX_READINGS = 3
_BEAM_THRESHOLD = 0.003
_ORPHAN_FRAGMENT_WEIGHT = 0.3
_NEGLIGIBLE_FACTOR = 0.9
_MIN_NO_VALUE_PROBABILITY = 1e-3


class Choice(NamedTuple):
    """A mention, with the candidate and the `Reading.source` that it came from."""

    mention: Mention
    candidate: Candidate
    source: str


class Assignment(NamedTuple):
    """Compatible choices, and their joint probability."""

    choices: tuple[Choice, ...]
    probability: float


def assign_attributes(finder: ValueFinder, analysis: Analysis, scores: Weights) -> list[Assignment]:
    """Return the likeliest assignments, the best first, by beam search.

    Args:
        finder: Supplies the canonical values.
        analysis: The candidates.
        scores: Shape (candidates, attributes + 2). The last two columns are for "no value" and
            "a fragment of a value".
    """
    attributes = list(finder.formats)
    beam = [Assignment((), 1.0)]
    fragments: list[tuple[Candidate, float]] = []
    rows = compute_softmax(scores + analysis.offsets).tolist()
    for candidate, (*probabilities, no_value, misaligned) in zip(
        analysis.candidates, rows, strict=True
    ):
        no_value_probability = no_value + misaligned
        if no_value_probability > 1 - _MIN_PROBABILITY:
            continue
        options = [
            (
                Choice(
                    Mention(attribute, value, candidate.start, candidate.end), candidate, source
                ),
                probability * share,
            )
            for attribute, probability in zip(attributes, probabilities, strict=True)
            if probability > _MIN_PROBABILITY / 5
            for value, share, source in finder.list_readings(analysis, candidate, attribute)[
                :_MAX_READINGS
            ]
        ]
        skip_probability = max(no_value_probability, _MIN_NO_VALUE_PROBABILITY)
        fragments.append(
            (candidate, 1 - (1 - _ORPHAN_FRAGMENT_WEIGHT) * misaligned / skip_probability)
        )
        extended = []
        for choices, weight in beam:
            extended.append(Assignment(choices, weight * skip_probability))
            extended += [
                Assignment((*choices, choice), weight * probability)
                for choice, probability in options
                if _is_compatible(choice, choices)
            ]
        beam = _prune_beam(extended)
    # A span can only be a fragment of a value if an overlapping span is chosen.
    for candidate, factor in fragments:
        if factor < _NEGLIGIBLE_FACTOR:
            beam = [
                each
                if any(have_overlap(candidate, choice.candidate) for choice in each.choices)
                else Assignment(each.choices, each.probability * factor)
                for each in beam
            ]
    return _prune_beam(beam)


def _prune_beam(assignments: list[Assignment]) -> list[Assignment]:
    """Return the likeliest of `assignments`, normalized."""
    assignments.sort(key=lambda assignment: -assignment.probability)
    threshold = assignments[0].probability * _BEAM_THRESHOLD
    kept = [each for each in assignments[:_BEAM_WIDTH] if each.probability >= threshold]
    total = sum([each.probability for each in kept])
    return [Assignment(choices, weight / total) for choices, weight in kept]


def _is_compatible(choice: Choice, earlier_choices: Sequence[Choice]) -> bool:
    mention = choice.mention
    for earlier, _, _ in earlier_choices:
        if earlier.end > mention.start:
            return False
        if earlier.attribute == mention.attribute and earlier.value != mention.value:
            return False
    return True
