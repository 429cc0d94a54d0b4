"""The decoder's result, before calibration."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dihana_dm.nlu.statistical.frame_model import Label

type Hypotheses = list[tuple[tuple[Label, ...], float]]


class Evidence(NamedTuple):
    """Why an item is in a hypothesis.

    Attributes:
        probability: The model's marginal probability of the item.
        source: `label`, `reference`, `rule`, or the `Reading.source` of a span.
        span: The start and end token of the value, or None if no span spells it.
        support: How much the words, rather than the dialog state, speak for a label.
        has_keyword: Whether some word or phrase of the utterance indicates the label by itself.
    """

    probability: float
    source: str
    span: tuple[int, int] | None = None
    support: float = 0.0
    has_keyword: bool = True


class Familiarity(NamedTuple):
    """The shares of an utterance's words and word pairs that the logs do not have."""

    unknown_word_share: float
    unknown_bigram_share: float


class Parse(NamedTuple):
    """The hypotheses for one utterance.

    Attributes:
        hypotheses: Each set of items with its probability, the likeliest first.
        evidence: The evidence for each item of any hypothesis.
        familiarity: How much the utterance resembles the logs.
        factors: See `Revision.factors`.
        clear_act: See `Reply.clear_act`.
        unsupported_wishes: The caller's words for each wish that no attribute can hold.
    """

    hypotheses: Hypotheses
    evidence: dict[Label, Evidence]
    familiarity: Familiarity
    factors: Mapping[str, float]
    clear_act: str | None
    unsupported_wishes: Sequence[str]


def add_evidence(evidence: dict[Label, Evidence], label: Label, candidate: Evidence) -> None:
    """Store `candidate` for `label` in `evidence`, unless a likelier one is there."""
    if label not in evidence or candidate.probability > evidence[label].probability:
        evidence[label] = candidate
