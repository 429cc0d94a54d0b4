"""Whether the logs explain the words of time beside a value."""

from collections.abc import Iterator, Sequence

from dihana_dm.nlu.interpretation.coverage import MAX_DISTANCE
from dihana_dm.nlu.lexicon import load_lexicon
from dihana_dm.nlu.statistical.candidates import Utterance
from dihana_dm.nlu.statistical.frame_features import Mention
from dihana_dm.nlu.statistical.linear import LinearModel
from dihana_dm.nlu.statistical.value_finder import ValueFinder


def find_familiar_time_words(
    span_model: LinearModel, finder: ValueFinder, utterance: Utterance, mentions: Sequence[Mention]
) -> set[int]:
    """Return the index of each word of time that goes with a value as in the logs: "until".

    Where the logs quote only part of an entity, the rest of that entity counts too.
    """
    if not mentions:
        return set()
    time_words = load_lexicon(finder.language).word_classes["time"]
    entity_indices: set[int] = set()
    quoted_indices: set[int] = set()
    for entity in utterance.entities:
        start, end = utterance.find_token_span(entity.start, entity.end)
        entity_indices.update(range(start, end))
        if any(
            each.attribute in finder.text_attributes and each.start < end and start < each.end
            for each in mentions
        ):
            quoted_indices.update(range(start, end))
    quoted_indices.difference_update(*(range(each.start, each.end) for each in mentions))
    return quoted_indices | {
        index
        for mention in mentions
        for index in range(max(0, mention.start - MAX_DISTANCE), mention.start)
        if utterance.words[index] in time_words
        and index not in entity_indices
        and _has_indicator(span_model, finder, f"left:{utterance.words[index]}", mention.attribute)
    }


def find_unfamiliar_counts(
    span_model: LinearModel, finder: ValueFinder, utterance: Utterance, mentions: Sequence[Mention]
) -> Iterator[str]:
    """Yield each attribute whose number counts something else: "3 nights" is no party size."""
    for attribute, _, _, end in mentions:
        if finder.formats[attribute].type == "number" and end < len(utterance.tokens):
            token = utterance.tokens[end]
            is_unit = utterance.chart.match_rule("duration_noun", end) and not token.follows_pause
            if is_unit and not _has_indicator(
                span_model, finder, f"right1:{token.text}", attribute
            ):
                yield attribute


def _has_indicator(
    span_model: LinearModel, finder: ValueFinder, feature: str, attribute: str
) -> bool:
    row = span_model.feature_indices.get(feature)
    output = list(finder.formats).index(attribute)
    return row is not None and int(span_model.weights[row].argmax()) == output
