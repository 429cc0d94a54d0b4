"""From text to scored hypotheses with calibrated item confidences."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from dihana_dm.dialog.turn import AFFIRMATION, NEGATION, RESTART, TRANSFER
from dihana_dm.nlu.lexicon import load_lexicon
from dihana_dm.nlu.notices import format_notice
from dihana_dm.nlu.statistical.calibration import (
    CalibrationWeights,
    build_calibration_features,
    compute_confidence,
)
from dihana_dm.nlu.statistical.decoder import Decoder
from dihana_dm.nlu.statistical.frame_model import ACTS, CONCEPTS, Label
from dihana_dm.nlu.statistical.named_concepts import find_named_concepts
from dihana_dm.nlu.statistical.parse import Hypotheses, Parse
from dihana_dm.nlu.statistical.replies import CONTROL_ACTS, is_greeting
from dihana_dm.nlu.statistical.topic import compute_topic_probability, has_topic_evidence
from dihana_dm.nlu.statistical.turn_context import TurnContext
from dihana_dm.nlu.statistical.value_finder import ValueFinder
from dihana_dm.nlu.statistical.value_index import ValueIndex

MIN_CONFIDENCE = 0.2
"""An utterance whose best item is less likely than this counts as not understood."""
_MIN_IMPLIED_CONFIDENCE = 0.45
"""The same for an item that no word indicates by itself."""
_MIN_ITEM_PROBABILITY = 0.1
_CLEAR_ACT_CONFIDENCE = 0.9
_NAMED_CONFIDENCE = 0.75
_MAX_MISSPELT_CONFIDENCE = 0.6
"""Below the default threshold, so that a name which only resembles the words is confirmed."""


class ParsedItem(NamedTuple):
    """What is known about one item of an utterance.

    Attributes:
        confidence: The probability that the item is right.
        offsets: The start and end character of its value, or None if no span spells it.
    """

    confidence: float
    offsets: tuple[int, int] | None


class ParsedUtterance(NamedTuple):
    """The result of `UtteranceParser.parse_text`.

    Attributes:
        hypotheses: Sets of items with their probabilities, the best first. It is empty if nothing
            was understood.
        items: Each item of any hypothesis.
        notice: A sentence that names the wishes which no attribute can hold, or "".
        is_greeting: Whether the utterance is only a hello.
        is_on_topic: Whether it has unknown words, but its items show that it is about the task.
    """

    hypotheses: Hypotheses
    items: dict[Label, ParsedItem]
    notice: str
    is_greeting: bool = False
    is_on_topic: bool = False


@dataclass(frozen=True)
class UtteranceParser:
    """A fitted statistical NLU. Threads can share one."""

    finder: ValueFinder
    decoder: Decoder
    calibration: CalibrationWeights
    concepts_by_word: Mapping[str, str]
    unknown_word_rate: float

    def parse_text(
        self, text: str, context: TurnContext, backend_index: ValueIndex
    ) -> ParsedUtterance:
        """Return the hypotheses for `text` in `context`, given the database's values."""
        utterance = self.finder.build_utterance(text, context)
        analysis = self.finder.analyze_utterance(utterance, backend_index)
        parse = self.decoder.decode_utterance(self.finder, analysis)
        lexicon, tokens = load_lexicon(self.finder.language), utterance.tokens
        notice = format_notice(lexicon, parse.unsupported_wishes)
        probabilities = self._calibrate_items(parse)
        hypotheses, items = _drop_unsupported_items(parse, probabilities, context), {}
        topic_probability = compute_topic_probability(
            self.finder, utterance, parse, probabilities, self.unknown_word_rate
        )
        for label, confidence in _apply_rules(parse, probabilities, hypotheses[0][0]).items():
            span = parse.evidence[label].span
            offsets = (tokens[span[0]].start, tokens[span[1] - 1].end) if span else None
            items[label] = ParsedItem(confidence * topic_probability, offsets)
        if is_greeting(utterance) and not any(
            label.kind == ACTS and parse.evidence[label].has_keyword for label in hypotheses[0][0]
        ):
            return ParsedUtterance([], {}, notice, is_greeting=True)
        is_understood = any(
            items[label].confidence
            >= (MIN_CONFIDENCE if parse.evidence[label].has_keyword else _MIN_IMPLIED_CONFIDENCE)
            for label in hypotheses[0][0]
            if parse.evidence[label].source != "reference"
        )
        if parse.clear_act and (parse.clear_act in CONTROL_ACTS or not is_understood):
            label = Label(ACTS, parse.clear_act)
            confidence = _CLEAR_ACT_CONFIDENCE * parse.factors.get(label.name, 1)
            return ParsedUtterance([((label,), 1.0)], {label: ParsedItem(confidence, None)}, notice)
        if not is_understood and (names := find_named_concepts(utterance, self.concepts_by_word)):
            item = ParsedItem(_NAMED_CONFIDENCE * topic_probability, None)
            items = {Label(CONCEPTS, name): item for name in names}
            return ParsedUtterance([(tuple(items), 1.0)], items, notice)
        if not is_understood:
            return ParsedUtterance([], items, notice)
        is_on_topic = has_topic_evidence(self.finder, utterance, parse, probabilities)
        return ParsedUtterance(hypotheses, items, notice, is_on_topic=is_on_topic)

    def to_data(self) -> dict[str, Any]:
        """Return the parameters as JSON values and arrays."""
        return {
            "finder": self.finder.to_data(),
            "decoder": self.decoder.to_data(),
            "calibration": dict(self.calibration),
            "concepts_by_word": dict(self.concepts_by_word),
            "unknown_word_rate": self.unknown_word_rate,
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """Return the parser whose `to_data` is `data`.

        Raises:
            ValueError: If an array does not have the shape that the names imply.
        """
        finder = ValueFinder.from_data(data["finder"])
        decoder = Decoder.from_data(data["decoder"], len(finder.formats))
        return cls(
            finder,
            decoder,
            data["calibration"],
            data["concepts_by_word"],
            data["unknown_word_rate"],
        )

    def _calibrate_items(self, parse: Parse) -> dict[Label, float]:
        probabilities = {}
        for label in {label for labels, _ in parse.hypotheses for label in labels}:
            evidence = parse.evidence[label]
            probabilities[label] = evidence.probability
            if evidence.source != "rule":
                features = build_calibration_features(label, evidence, parse.familiarity)
                probabilities[label] = compute_confidence(self.calibration, features)
        return probabilities


def _drop_unsupported_items(
    parse: Parse, probabilities: Mapping[Label, float], context: TurnContext
) -> Hypotheses:
    """Return the hypotheses without improbable items, and irreversible acts with no keyword.

    After a read-back, logs have a yes so often that any words would pass for one.
    """
    irreversible = (AFFIRMATION, TRANSFER, RESTART, *((NEGATION,) if context.is_inviting else ()))
    dropped = {
        label
        for label, probability in probabilities.items()
        if (label.name in irreversible and not parse.evidence[label].has_keyword)
        or probability < _MIN_ITEM_PROBABILITY
    }
    if not dropped:
        return parse.hypotheses
    merged: dict[tuple[Label, ...], float] = defaultdict(float)
    for labels, probability in parse.hypotheses:
        merged[tuple(label for label in labels if label not in dropped)] += probability
    return sorted(merged.items(), key=lambda item: -item[1])


def _apply_rules(
    parse: Parse, probabilities: Mapping[Label, float], best_labels: Sequence[Label]
) -> dict[Label, float]:
    """Return the confidence of each item: its calibrated probability, adjusted by the rules."""
    confidences = {}
    # "Yes, but" weakens a yes only if what follows was not understood.
    has_only_acts = all(label.kind == ACTS for label in best_labels)
    for label, confidence in probabilities.items():
        evidence = parse.evidence[label]
        if label.name == parse.clear_act and label.kind == ACTS:
            confidence = max(confidence, _CLEAR_ACT_CONFIDENCE)
        elif evidence.source == "misspelt":
            confidence = min(confidence, _MAX_MISSPELT_CONFIDENCE)
        if evidence.span or (label.kind == ACTS and has_only_acts):
            confidence *= parse.factors.get(label.name, 1)
        confidences[label] = confidence
    references = [label for label in confidences if parse.evidence[label].source == "reference"]
    if not references:
        return confidences
    # A reference is no surer than the rest of the turn, which implies it.
    limit = max([confidences[x] for x in best_labels if x not in references], default=0)
    return confidences | {label: min(confidences[label], limit) for label in references}
