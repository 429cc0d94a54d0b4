"""Withdrawal of attributes: "I don't care what time", "wrong day"."""

from collections.abc import Collection

from dihana_dm.dialog.turn import NEGATION
from dihana_dm.nlu.interpretation.mentions import Mention, Polarity
from dihana_dm.nlu.interpretation.scope import find_forward_scope
from dihana_dm.nlu.interpretation.utterance import Cue, CueType, Utterance

_MAX_NOUN_DISTANCE = 6


def apply_withdrawal(utterance: Utterance, cue: Cue) -> bool:
    """Withdraw the attributes that `cue` is about, and return whether it is about anything.

    They are those that a noun of its clause names; else those of the optional values in its
    scope; else those that were asked for. A value given in the same utterance is kept.
    """
    context = utterance.context
    if cue.type is CueType.WITHDRAWAL:
        noun_index = cue.end + utterance.is_in_class(cue.end, "determiner")
        return _withdraw_named_attributes(utterance, [noun_index])
    scope = find_forward_scope(utterance, cue)
    if _withdraw_named_attributes(utterance, _list_noun_indices(utterance, cue)):
        return True
    for mention in scope.mentions:
        if mention.name in context.concepts and not mention.has_value:
            mention.polarity = Polarity.DISCARDED
        elif mention.has_value and context.get_kind(mention) not in context.required_kinds:
            mention.value = None
    replies = [m for m in utterance.list_mentions(0, 1) if m.name == NEGATION]
    if not scope.mentions and not replies:
        _add_withdrawals(utterance, context.asked_attributes, cue.start, cue.end)
    return True


def _list_noun_indices(utterance: Utterance, cue: Cue) -> list[int]:
    """Return the indices that may hold the noun: the cue, the words after it, those before it."""
    clause = utterance.get_clause(cue.start)
    indices = list(range(cue.start, cue.end))
    for index in range(cue.end, min(clause.stop, cue.end + _MAX_NOUN_DISTANCE)):
        if utterance.is_in_class(index, "scope_end") or utterance.list_values(index, index + 1):
            break
        indices.append(index)
    for index in range(cue.start - 1, max(clause.start, cue.start - _MAX_NOUN_DISTANCE) - 1, -1):
        if utterance.list_values(index, index + 1) or utterance.is_in_class(index, "conjunction"):
            break
        indices.append(index)
    return indices


def _withdraw_named_attributes(utterance: Utterance, indices: list[int]) -> bool:
    find_attributes = utterance.context.find_named_attributes
    index = next((index for index in indices if find_attributes(utterance.texts[index])), None)
    if index is None or utterance.list_values(index, index + 1):
        return False
    for mention in utterance.list_mentions(index, index + 1):  # "what time" asks nothing here
        if mention.value is True:
            mention.polarity = Polarity.DISCARDED
    _add_withdrawals(utterance, find_attributes(utterance.texts[index]), index, index + 1)
    return True


def _add_withdrawals(
    utterance: Utterance, attributes: Collection[str], start: int, end: int
) -> None:
    for name in attributes:
        utterance.add_mention(Mention(name, None, start, end, is_weak=True))
