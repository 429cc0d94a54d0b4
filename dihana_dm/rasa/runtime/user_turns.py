"""Converts between recognised words, user turns and a project's messages."""

from copy import replace
from datetime import date

import msgspec

from dihana_dm.dialog.task import DEFAULT_THRESHOLD, Task
from dihana_dm.dialog.turn import AFFIRMATION, NEGATION, UserTurn
from dihana_dm.errors import InputError
from dihana_dm.language.recognisers.recognition import Recognition
from dihana_dm.rasa.core.predictor import Predictor
from dihana_dm.rasa.domain import FALLBACK_INTENT, Entity, Message, SlotMapping
from dihana_dm.rasa.nlu.parser import FALLBACK_THRESHOLD
from dihana_dm.rasa.policy import RasaPolicy
from dihana_dm.rasa.runtime.forms import list_expected_mappings
from dihana_dm.rasa.runtime.session import Session

_ENTITIES_KEY = "entities"
"""The key of `UserTurn.context` with the entities as JSON, because attributes have no roles."""


def parse_recognition(
    policy: RasaPolicy, session: Session, recognition: Recognition, today: date
) -> UserTurn:
    """Return the turn for the best hypothesis of `recognition`, whose concept is the intent.

    `session` has the question that it answers, and "tomorrow" counts from `today`.
    """
    best = next(iter(recognition.rank_hypotheses().hypotheses), None)
    confidence = min((best.confidence, *(score for _, score in best.words))) if best else 0
    if best is None or confidence < FALLBACK_THRESHOLD or not (text := best.text.strip()):
        return UserTurn(concepts=[FALLBACK_INTENT])
    mappings = list_expected_mappings(policy.predictor.domain, session.tracker)
    message, intent_confidence, reply = policy.parser.parse_text(
        _find_button_payload(session, text) or text,
        policy.predictor,
        today,
        [mapping.entity for mapping in mappings if mapping.entity],
    )
    entities = [each for each in _assign_role(message, mappings) if (each.value or "").strip()]
    return UserTurn(
        concepts={message.full_intent: min(confidence, intent_confidence)},
        attributes={entity.name: (entity.value, confidence) for entity in entities},
        acts={reply: confidence} if reply else None,
        text=text,
        context={_ENTITIES_KEY: msgspec.json.encode(entities).decode()} if entities else None,
    )


def convert_turn(task: Task, predictor: Predictor, turn: UserTurn) -> Message:
    """Return `turn` as a message, without the names that `task` lacks.

    Raises:
        InputError: If the entities in the context of `turn` are invalid.
    """
    known_turn, _ = task.normalize_turn(turn)
    intents = dict(known_turn.concepts)
    for act, names in (NEGATION, predictor.deny_intents), (AFFIRMATION, predictor.affirm_intents):
        if act in turn.acts and names and not intents:
            intents[names[0]] = turn.acts[act]
    entities = tuple(Entity(name, item.value) for name, item in known_turn.attributes.items())
    if isinstance(stored := turn.context.get(_ENTITIES_KEY), str):
        try:
            entities = msgspec.json.decode(stored, type=tuple[Entity, ...])
        except msgspec.DecodeError as error:
            raise InputError(f"context {_ENTITIES_KEY!r} is not valid: {error}") from error
    intent = max(intents, key=intents.__getitem__, default=FALLBACK_INTENT)
    return Message(intent, entities, turn.text)


def is_sure_yes(task: Task, predictor: Predictor, turn: UserTurn, message: Message) -> bool:
    """Return whether `turn`, whose conversion is `message`, is a confident yes and nothing else.

    An intent alone counts only in a frame. In text, the parser must have found the act.
    """
    is_affirm = message.intent in predictor.affirm_intents
    frame_confidence = turn.concepts.get(message.intent, 0) if is_affirm and not turn.text else 0
    return (
        turn.acts.get(AFFIRMATION, frame_confidence) >= max(task.threshold, DEFAULT_THRESHOLD)
        and turn.acts.keys() <= {AFFIRMATION}
        and turn.concepts.keys() <= {message.intent}
        and (is_affirm or message.intent == FALLBACK_INTENT)
        and not (message.entities or turn.attributes)
    )


def _find_button_payload(session: Session, text: str) -> str | None:
    """Return the intent payload of the last message's button whose title is `text`, if any."""
    for button in session.messages[-1].get("buttons", ()) if session.messages else ():
        title, payload = str(button.get("title")), str(button.get("payload"))
        if title.casefold() == text.casefold() and payload.startswith("/"):
            return payload
    return None


def _assign_role(message: Message, mappings: list[SlotMapping]) -> tuple[Entity, ...]:
    """Return the entities of `message`. A bare "Paris" gets the role that was asked for."""
    for mapping in mappings:
        if [entity.name for entity in message.entities] == [mapping.entity]:
            (entity,) = message.entities
            is_bare = len(message.text.split()) <= len((entity.value or "").split())
            if is_bare or not (entity.role or entity.group):
                return (replace(entity, role=mapping.role, group=mapping.group),)
    return message.entities
