"""Parses a user message into an intent and entities."""

import json
import re
from collections.abc import Collection, Sequence
from datetime import date
from typing import Any, NamedTuple, Self

import msgspec

from dihana_dm.dialog.turn import AFFIRMATION, NEGATION
from dihana_dm.nlu.statistical.linear import compute_softmax
from dihana_dm.nlu.tokens import find_tokens
from dihana_dm.rasa.core.predictor import Predictor
from dihana_dm.rasa.domain import (
    DEFAULT_INTENT_ACTIONS,
    FALLBACK_INTENT,
    Entity,
    Message,
    format_slot_value,
)
from dihana_dm.rasa.nlu.builtin_entities import Span, find_builtin_entities
from dihana_dm.rasa.nlu.entity_extractor import EntityLexicon, extract_entities, join_tokens
from dihana_dm.rasa.nlu.features import Classifier, list_message_features
from dihana_dm.rasa.nlu.replies import classify_reply

FALLBACK_THRESHOLD = 0.4
MARGIN_SCALE = 5.0
"""Converts the intent margins to logits."""
_MAX_BARE_VALUE_LENGTH = 4
_INFORM_INTENT = "inform"
_NEGATOR = re.compile(
    r"\b(?:not|instead of|rather than|en (?:vez|lugar) de)"
    r"(?: (?:to|from|in|on|at|for|an?|the|el|la)){0,2} $",
    re.IGNORECASE,
)
_NEGATOR_LENGTH = 32
_PAYLOAD = re.compile(r"/(?P<intent>[^{@\s]+)(?:@[\d.]+)?\s*(?P<entities>\{.*\})?", re.DOTALL)


class Parse(NamedTuple):
    """A `message`, its `confidence`, and `AFFIRMATION` or `NEGATION` if it is only that."""

    message: Message
    confidence: float
    reply: str | None = None


class ParserSettings(msgspec.Struct):
    """The parser's data other than weights.

    Attributes:
        lexicon: The listed entity values.
        dimensions: The Duckling dimensions to extract.
        affirm_phrases: The examples of the intents that mean yes.
    """

    lexicon: EntityLexicon
    dimensions: list[str]
    affirm_phrases: list[str]


class MessageParser:
    """The trained NLU: an intent `classifier`, a token `tagger` and their `settings`."""

    def __init__(self, classifier: Classifier, tagger: Classifier, settings: ParserSettings):
        self.classifier, self.tagger, self.settings = classifier, tagger, settings

    def parse_text(
        self, text: str, predictor: Predictor, today: date, expected_entities: Collection[str] = ()
    ) -> Parse:
        """Parse `text`, which is a message or a button's payload such as `/inform{"size": "S"}`.

        Args:
            text: The message. An uncertain one gets the intent `nlu_fallback`.
            predictor: The policy, for its domain and its intents for yes and no.
            today: The date from which "tomorrow" counts.
            expected_entities: The entities that a form has asked for.
        """
        domain, settings = predictor.domain, self.settings
        if text.startswith("/"):
            return _parse_payload(text, predictor)
        reply = classify_reply(text, domain.language, settings.affirm_phrases)
        intent, confidence = self.classify_intent(text)
        reply_intents = predictor.affirm_intents if reply == AFFIRMATION else predictor.deny_intents
        if reply and reply_intents:
            return Parse(
                Message(intent if intent in reply_intents else reply_intents[0], (), text), 1, reply
            )
        if reply:
            return Parse(
                Message(
                    intent
                    if reply == NEGATION and confidence >= FALLBACK_THRESHOLD
                    else FALLBACK_INTENT,
                    (),
                    text,
                ),
                1,
                reply,
            )
        builtin_spans = find_builtin_entities(
            text, settings.dimensions, domain.language, today, expected_entities
        )
        spans = extract_entities(text, intent, settings.lexicon, self.tagger, builtin_spans)
        entities = _drop_replaced_entities(text, spans)
        is_value_intent = intent == _INFORM_INTENT or confidence < FALLBACK_THRESHOLD
        if confidence < FALLBACK_THRESHOLD:
            intent = FALLBACK_INTENT
        if is_value_intent and expected_entities:
            entities = entities or self._read_bare_value(text, expected_entities)
            if entities and _INFORM_INTENT in domain.intents:
                intent = _INFORM_INTENT
        return Parse(Message(intent, entities, text), confidence, reply)

    def classify_intent(self, text: str) -> tuple[str, float]:
        """Return the likeliest intent of `text` and its probability."""
        margins = self.classifier.compute_margins([list_message_features(text)])[0]
        probabilities = compute_softmax(MARGIN_SCALE * margins)
        index = int(probabilities.argmax())
        return self.classifier.labels[index], float(probabilities[index])

    def to_data(self) -> dict[str, Any]:
        """Return the parameters, for a model file."""
        return {
            "classifier": self.classifier.to_data(),
            "tagger": self.tagger.to_data(),
            "settings": msgspec.to_builtins(self.settings),
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """Return the parser whose `to_data` is `data`, or raise `ValueError`."""
        classifier, tagger = (Classifier.from_data(data[key]) for key in ("classifier", "tagger"))
        return cls(classifier, tagger, msgspec.convert(data["settings"], ParserSettings))

    def _read_bare_value(self, text: str, expected: Collection[str]) -> tuple[Entity, ...]:
        """Return a short reply as the value that was asked for, if any text can be one."""
        lexicon, tokens = self.settings.lexicon, find_tokens(text)
        names = [name for name in expected if name in lexicon.open_entities]
        if not names or not 0 < len(tokens) <= _MAX_BARE_VALUE_LENGTH or "?" in text:
            return ()
        value = text[tokens[0].start : tokens[-1].end]
        return (Entity(names[0], lexicon.synonyms.get(join_tokens(tokens), value)),)


def _drop_replaced_entities(text: str, spans: Sequence[Span]) -> tuple[Entity, ...]:
    """Return the entities of `spans`, without the Porto of "Faro, not Porto" in `text`."""
    kept = [span for span in spans if not _NEGATOR.search(text[: span.start][-_NEGATOR_LENGTH:])]
    names = {span.entity.name for span in kept}
    return tuple(span.entity for span in spans if span in kept or span.entity.name not in names)


def _parse_payload(text: str, predictor: Predictor) -> Parse:
    domain, unknown = predictor.domain, Parse(Message(FALLBACK_INTENT, (), text), 0)
    if not (match := _PAYLOAD.match(text)):
        return unknown
    try:
        values = json.loads(match["entities"] or "{}")
    except ValueError, RecursionError:
        return unknown
    entities = tuple(
        Entity(name, format_slot_value(item))
        for name, value in values.items()
        if name in domain.entities
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    )
    message = Message(match["intent"], entities, text)
    if message.intent not in domain.intents and message.intent not in DEFAULT_INTENT_ACTIONS:
        return unknown
    replies = dict.fromkeys(predictor.affirm_intents, AFFIRMATION)
    replies |= dict.fromkeys(predictor.deny_intents, NEGATION)
    return Parse(message, 1, None if values else replies.get(message.intent))
