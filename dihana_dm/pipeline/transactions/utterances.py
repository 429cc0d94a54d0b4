"""English and Spanish replies within a transaction that logs seldom contain."""

import re

from dihana_dm.dialog.domain import get_local_name
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import ANY, UserTurn, Value
from dihana_dm.dialog.words import words
from dihana_dm.pipeline.transactions.corrections import ABANDONMENT_ACT

_MAX_WORD_COUNT = 12
_OBJECT = r"(?: (?:it|that|this|(?:the|a|my) \w+|about (?:it|that)))?"
_ABANDONMENT = re.compile(
    r"(?:(?:no|oh|actually|sorry|wait|ok|okay|just|please|mejor) )*"
    r"(?:(?:never ?mind|forget|cancel|(?:i )?(?:dont|do not)(?: want to)? (?:book|reserve|do))"
    rf"{_OBJECT}|leave it|i(?:ve| have)? changed my mind"
    r"|(?:dejalo|dejelo|olvidalo|olvidelo|cancela(?:lo|r)?|cancelelo|ya no (?:lo )?quiero))"
    r"(?: (?:any ?more|after all|then|please|thanks|thank you|gracias|por favor))*"
)
_IDENTIFIER_WORD = re.compile(r"[A-Z]?[a-z]{3,}")
_SYNONYMS = {
    "date": ("day", "dia", "fecha"),
    "time": ("hour", "hora"),
    "party": ("people", "guests", "personas"),
    "seats": ("people", "guests", "personas"),
}


def interpret_reply(
    task: Task, name: str, previous: Situation, turn: UserTurn, confidence: float
) -> UserTurn | None:
    """Find "never mind", or "the time" as the reply to "what would you like to change?".

    Args:
        task: The task.
        name: The active transaction.
        previous: The situation before the turn.
        turn: The NLU's result.
        confidence: The recogniser's confidence in the text.

    Returns:
        The turn that abandons `name` or withdraws its named arguments, or None for any other text.
    """
    tokens = words(turn.text)
    if len(tokens) > _MAX_WORD_COUNT or confidence < task.threshold:
        return None
    # "Cancel it" is a request, or even a yes, on a line that has such a transaction.
    can_cancel = any("cancel" in concept.lower() for concept in task.concepts)
    is_request = can_cancel and any(token.startswith("cancel") for token in tokens)
    if _ABANDONMENT.fullmatch(" ".join(tokens)) and not is_request:
        return UserTurn(acts={ABANDONMENT_ACT: confidence}, text=turn.text)
    pending = task.resolve_answer(previous.pending_answer)
    is_open_question = pending.primary_role == Role.ASKS and not any(pending.question_masks)
    denied_mask = previous.register.denied_mask & task.argument_masks[name]
    if turn.attributes or not is_open_question:
        return None
    withdrawn_values = {
        attribute: Value(ANY, confidence)
        for attribute in task.get_field_names(denied_mask)
        if not _list_attribute_words(attribute).isdisjoint(tokens)
    }
    if not withdrawn_values:
        return None
    return UserTurn(attributes=withdrawn_values, text=turn.text)


def _list_attribute_words(attribute: str) -> set[str]:
    own_words = {word.lower() for word in _IDENTIFIER_WORD.findall(get_local_name(attribute))}
    return own_words.union(*(_SYNONYMS.get(word, ()) for word in own_words))
