"""Converts a parsed utterance to the scored user turns of the NLU protocol."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from dihana_dm.dialog.frozen import freeze_mapping
from dihana_dm.dialog.turn import NO_TURN, UserTurn, Value
from dihana_dm.language.notices import NOTICE, ON_TOPIC
from dihana_dm.language.recognisers.recognition import Hypothesis
from dihana_dm.nlu.protocol import NluHypothesis
from dihana_dm.nlu.statistical.frame_model import ACTS, ATTRIBUTES, CONCEPTS, Label
from dihana_dm.nlu.statistical.parser import ParsedUtterance


def build_hypotheses(
    parsed: ParsedUtterance, heard: Hypothesis, variables: Mapping[str, str]
) -> list[NluHypothesis]:
    """Return the user turns of `parsed`, weighted by the recogniser's confidences in `heard`.

    The tracker sums an item's confidences over the hypotheses, so each hypothesis carries its
    share of the item's calibrated confidence.
    """
    new_variables = {**variables, NOTICE: parsed.notice} if parsed.notice else variables
    if parsed.is_on_topic:
        new_variables = {**new_variables, ON_TOPIC: "true"}
    if not parsed.hypotheses:
        remark = "greeting" if parsed.is_greeting else parsed.notice and NOTICE
        turn = UserTurn(text=heard.text, context={"remark": remark} if remark else None)
        return [NluHypothesis(turn, heard.confidence, new_variables)]
    total_probability = sum([probability for _, probability in parsed.hypotheses])
    masses: dict[Label, float] = defaultdict(float)
    for labels, probability in parsed.hypotheses:
        for label in labels:
            masses[label] += probability
    confidences = {
        label: item.confidence * _get_recognition_confidence(heard, item.offsets)
        for label, item in parsed.items.items()
    }
    hypotheses = []
    for labels, probability in parsed.hypotheses:
        items: dict[str, dict[str, Any]] = {ACTS: {}, CONCEPTS: {}, ATTRIBUTES: {}}
        for label in labels:
            share = round(confidences[label] * probability / masses[label], 6)
            items[label.kind][label.name] = Value(label.value, share) if label.value else share
        # The items are valid by construction, so the constructor's validation is skipped.
        turn = NO_TURN._replace(
            concepts=freeze_mapping(items[CONCEPTS]),
            attributes=freeze_mapping(items[ATTRIBUTES]),
            acts=freeze_mapping(items[ACTS]),
            text=heard.text,
        )
        score = heard.confidence * probability / total_probability
        hypotheses.append(NluHypothesis(turn, min(score, 1.0), new_variables))
    return hypotheses


def _get_recognition_confidence(heard: Hypothesis, offsets: tuple[int, int] | None) -> float:
    """Return the confidence of the least sure word in `offsets`, or the mean without a span."""
    if not heard.words:
        return heard.confidence
    if offsets is None:
        return min(heard.confidence, sum(score for _, score in heard.words) / len(heard.words))
    start, end = offsets
    scores, position, text = [heard.confidence], 0, heard.text.lower()
    for word, score in heard.words:
        # A word that the transcript spells otherwise is placed after the previous one.
        word_start = max(position, text.find(word.lower(), position))
        position = word_start + len(word)
        if word_start < end and start < position:
            scores.append(score)
    return min(scores)
