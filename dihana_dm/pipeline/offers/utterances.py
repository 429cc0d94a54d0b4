"""The addition of references to offers to a parsed utterance, whichever NLU parsed it."""

import re
from copy import replace

from dihana_dm.dialog.constraints import is_bound
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.turn import UserTurn, Value
from dihana_dm.pipeline.offers import phrases
from dihana_dm.pipeline.offers.frame import ALTERNATIVE_ACT, POSITION_ATTRIBUTE, SELECTION_ACT
from dihana_dm.pipeline.offers.memory import OfferMemory, OfferStatus
from dihana_dm.pipeline.offers.schema import TableSchema

_COUNTED_ONE = re.compile(
    r"\b(?:for|just|only|at) one\b|\bone (?:person|bed|bath|ticket|seat)", re.I
)
MAX_TEXT_LENGTH = 300
"""A longer utterance is left to the NLU alone, which bounds the cost of the patterns."""


def add_references(
    schema: TableSchema, previous: Situation, memory: OfferMemory, turn: UserTurn, confidence: float
) -> UserTurn | None:
    """Find "the first one", "another one", "the cheapest" and "under 50 dollars" in a turn's text.

    Args:
        schema: The task and its table.
        previous: The situation before the turn.
        memory: The offers before the turn.
        turn: The NLU's result.
        confidence: The recogniser's confidence in the text.

    Returns:
        The turn with an item for each reference, or None if the text has none. The NLU's unsure
        items are removed, as they are its guesses about words that are now explained.
    """
    task, text = schema.task, turn.text.replace("’", "'")
    if len(text) > MAX_TEXT_LENGTH:
        return None
    pending = task.resolve_answer(previous.pending_answer)
    is_near_match = pending.primary_role == Role.REJECTS and memory.status == OfferStatus.OPEN
    if not (is_near_match or phrases.may_have_expression(text)):
        return None
    is_question = pending.primary_role in (Role.ASKS, Role.CONFIRMS)
    attributes, acts = _find_bound(schema, text, confidence), {}
    superlative = phrases.find_superlative(text)
    position_word = memory.offers and phrases.find_position_word(
        text, schema.row_nouns, not is_question
    )
    if word := superlative[0] if superlative else position_word:
        attributes[POSITION_ATTRIBUTE] = Value(word, confidence)
    if memory.offers and not (position_word or is_question) and phrases.requests_alternative(text):
        acts[ALTERNATIVE_ACT] = confidence
    if is_near_match and phrases.is_acceptance(text):
        acts[SELECTION_ACT] = confidence
    if not (attributes or acts):
        return None
    numbers = [item.value.rpartition(" ")[2] for item in attributes.values()]
    if re.search(r"\bone\b", text, re.IGNORECASE) and not re.search(_COUNTED_ONE, text):
        numbers.append("1")  # as in "the second one" and "another one"
    misread_values = _get_ordinal_pattern(position_word or None, numbers)

    def is_implied(name: str, value: str) -> bool:
        """Return whether the NLU took `value` from an offer that the turn turns away from."""
        is_unspoken = attributes and value.casefold() not in text.casefold()
        return bool(position_word or is_unspoken) and memory.has_stated(name, value)

    kept_attributes = {
        name: item
        for name, item in turn.attributes.items()
        if not (misread_values.fullmatch(item.value) or is_implied(name, item.value))
    }
    # A sort or a bound starts a search, so that "the cheapest" does not decline "anything else?".
    kept_acts = turn.acts if position_word or acts else {}
    return replace(
        turn,
        concepts={name: score for name, score in turn.concepts.items() if score >= task.threshold},
        attributes=kept_attributes | attributes,
        acts={name: score for name, score in kept_acts.items() if score >= task.threshold} | acts,
        hypotheses=(),
    )


def _find_bound(schema: TableSchema, text: str, confidence: float) -> dict[str, Value]:
    """Return the value for the price or rating column, if `text` has one bound with such a unit."""
    quantity = phrases.find_quantity(text)
    if not (quantity and (name := schema.find_quantity_name(quantity.column_words))):
        return {}
    if "range" in name.lower():  # Its cells are words such as "cheap".
        return {}
    from dihana_dm.nlu.entities import find_entities  # a manager for frames never needs it

    bounds = {
        value
        for language in ("en", "es")
        for entity in find_entities(text, language, types=("number_range",))
        for value in entity.values[:1]
        if is_bound(value)
    }
    return {name: Value(bounds.pop(), confidence)} if len(bounds) == 1 else {}


def _get_ordinal_pattern(position_word: str | None, numbers: list[str]) -> re.Pattern[str]:
    """Return the pattern for the values that an NLU may have made of the ordinal or `numbers`."""
    patterns = [rf"(?:[a-z ]+ )?{re.escape(number)}" for number in numbers]
    if position_word and (position := phrases.parse_position(position_word) or 0) > 0:
        patterns.append(rf"{position}|\d{{4}}-\d\d-0{position}|(?:0{position}|{position + 12}):00")
    return re.compile("|".join(patterns))
