"""The resolution of a user turn's references to offers, before the tracker receives the turn."""

from collections.abc import Mapping
from typing import NamedTuple

from dihana_dm.backends.database.cells import compute_key, is_name
from dihana_dm.backends.database.conditions import is_ordered_value, satisfies_value
from dihana_dm.dialog.frozen import freeze_mapping
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.turn import AFFIRMATION, NEGATION, UserTurn, Value
from dihana_dm.pipeline.offers import phrases
from dihana_dm.pipeline.offers.frame import Frame
from dihana_dm.pipeline.offers.memory import Offer, OfferMemory, OfferStatus
from dihana_dm.pipeline.offers.requests import (
    add_implied_requests,
    reassign_listed_values,
    suspend_transactions,
)
from dihana_dm.pipeline.offers.schema import TableSchema


class ResolvedTurn(NamedTuple):
    """A user turn whose references are explicit.

    Attributes:
        turn: The turn, with the values of an accepted offer.
        memory: The memory, whose current offer is the one that the turn refers to.
        sort_order: The superlative in the turn, if it does not also ask for another row.
        unsupported_values: The superlative's quantity and direction, if it has no column.
        previous: The situation that the turn updates, without a transaction that it suspends.
    """

    turn: UserTurn
    memory: OfferMemory
    sort_order: phrases.SortOrder | None
    unsupported_values: Mapping[str, str]
    previous: Situation


def resolve_references(
    schema: TableSchema, previous: Situation, memory: OfferMemory, turn: UserTurn
) -> ResolvedTurn:
    """Resolve "another one", "the first one", "the cheapest" and the acceptance of an offer.

    Args:
        schema: The task and its table.
        previous: The situation before the turn.
        memory: The offers before the turn.
        turn: The user turn.

    Raises:
        InputError: If `turn` has a name that the task does not define.
    """
    task, frame = schema.task, Frame(schema, turn)
    pending = task.resolve_answer(previous.pending_answer)
    reassign_listed_values(schema, frame)
    add_implied_requests(schema, previous, frame)
    value, confidence = frame.position or ("", 0.0)
    sort_order, unsupported_values = None, {}
    if value and (superlative := phrases.find_superlative(value)):
        _, sort_order = superlative
        if name := schema.find_quantity_name(sort_order.quantity.column_words):
            memory = memory._replace(sort_values=freeze_mapping({name: sort_order.direction}))
        else:
            unsupported_values[sort_order.quantity.name] = sort_order.direction
    elif value and memory.offers and (position := phrases.parse_position(value)):
        memory = _select_position(schema, frame, memory, position, confidence)
    elif memory.status == OfferStatus.OPEN:
        _interpret_reply(schema, frame, pending)
    if frame.column_values:
        values = {name: item.value for name, item in frame.column_values.items()}
        memory = memory._replace(column_values=freeze_mapping(memory.column_values | values))
    search_confidences = [item.confidence for item in frame.column_values.values()]
    search_confidences += [frame.alternative, confidence if sort_order else 0]
    if _is_row_answer(schema, pending) and not (frame.concepts or frame.acts or frame.selection):
        # The tracker would continue the last concept, which may be a property.
        filters = schema.column_names.intersection(frame.attributes)
        if not previous.last_concept_mask & schema.search_mask:
            search_confidences += [frame.attributes[name].confidence for name in filters]
    if search_confidence := max(search_confidences):
        frame.selection = 0
        _request_search(schema, frame, memory, search_confidence)
        if frame.alternative:
            memory = memory._replace(status=OfferStatus.DECLINED)
    else:
        memory = _follow_named_row(schema, frame, memory)
        if (offer := memory.current_offer) and (
            acceptance := _get_acceptance(schema, frame, memory, pending)
        ):
            values = task.get_values(previous.register)
            memory = _accept_offer(schema, frame, memory, offer, values, acceptance)
            if offer.concept and not (frame.concepts or frame.defines_selection):
                frame.concepts[offer.concept] = acceptance  # not the last property
    previous = suspend_transactions(schema, previous, frame)
    return ResolvedTurn(
        turn=frame.build_turn(),
        memory=memory,
        sort_order=None if frame.alternative else sort_order,
        unsupported_values=unsupported_values,
        previous=previous,
    )


def _is_row_answer(schema: TableSchema, answer: ResolvedAnswer) -> bool:
    return all(map(schema.is_row_act, answer.answer.acts))


def _interpret_reply(schema: TableSchema, frame: Frame, pending: ResolvedAnswer) -> None:
    """Read a bare no to an offer as "another one", and a yes as its selection."""
    is_offer = pending.roles == (Role.REJECTS,) or _is_row_answer(schema, pending)
    if not is_offer or frame.concepts or frame.alternative:
        return
    if frame.acts.keys() == {NEGATION}:
        frame.alternative = frame.acts.pop(NEGATION)
    elif AFFIRMATION in frame.acts and NEGATION not in frame.acts:
        frame.selection = frame.acts.pop(AFFIRMATION)


def _request_search(
    schema: TableSchema, frame: Frame, memory: OfferMemory, confidence: float
) -> None:
    """Add the concept of the search that the turn continues."""
    concepts = [name for name in frame.concepts if name in schema.searches]
    if not concepts and memory.offers:
        concepts = [memory.offers[-1].concept]
    elif not concepts and len(schema.searches) == 1:
        concepts = list(schema.searches)
    for concept in filter(None, concepts):
        frame.concepts[concept] = max(confidence, frame.concepts.get(concept, 0))


def _select_position(
    schema: TableSchema, frame: Frame, memory: OfferMemory, position: int, confidence: float
) -> OfferMemory:
    """Make the offer at `position` current. One that is still to be offered is "another one"."""
    concept = memory.offers[-1].concept
    indices = [index for index, offer in enumerate(memory.offers) if offer.concept == concept]
    frame.acts.pop(NEGATION, None)
    frame.acts.pop(AFFIRMATION, None)
    if position > len(indices):
        frame.alternative = confidence
        return memory
    if position == phrases.PREVIOUS:
        current_index = len(memory.offers) if memory.current_index is None else memory.current_index
        index = max((each for each in indices if each < current_index), default=indices[0])
    else:
        index = indices[position - 1 if position > 0 else position]
    frame.alternative = 0
    frame.concepts.pop(concept, None)
    if schema.properties.isdisjoint(frame.concepts):
        frame.selection = confidence
    return memory._replace(current_index=index, status=OfferStatus.OPEN)


def _follow_named_row(schema: TableSchema, frame: Frame, memory: OfferMemory) -> OfferMemory:
    """Leave the current offer if the turn names another row. It may be an earlier offer."""
    names = {
        name: item.value
        for name, item in frame.attributes.items()
        if name in schema.column_names and is_name(item.value)
    }

    def matches_names(offer: Offer) -> bool:
        return all(satisfies_value(offer.row.get(name, names[name]), names[name]) for name in names)

    if not names or ((current := memory.current_offer) and matches_names(current)):
        return memory
    for index, offer in reversed(list(enumerate(memory.offers))):
        if matches_names(offer) and not names.keys().isdisjoint(offer.identifying_names):
            return memory._replace(current_index=index, status=OfferStatus.OPEN)
    return memory._replace(current_index=None, status=OfferStatus.CLOSED)


def _get_acceptance(
    schema: TableSchema, frame: Frame, memory: OfferMemory, pending: ResolvedAnswer
) -> float:
    """Return the confidence with which the turn accepts the current offer, or 0."""
    offer = memory.current_offer
    if (
        frame.selection
        or NEGATION in frame.acts
        or not offer
        or memory.status == OfferStatus.CLOSED
    ):
        return frame.selection
    # "Book it" accepts the offer, as does a yes to "shall I book it?".
    roles = schema.task.all_roles
    suggestions = [act.topic for act in pending.answer.acts if roles.get(act.kind) == Role.INVITES]
    requests = dict.fromkeys(suggestions, frame.affirmation) | frame.concepts
    confidences = (
        confidence
        for concept, confidence in requests.items()
        if concept != offer.concept
        and concept not in schema.properties
        and not set(offer.identifying_names).isdisjoint(schema.get_input_attributes(concept))
    )
    return max(confidences, default=0)


def _accept_offer(
    schema: TableSchema,
    frame: Frame,
    memory: OfferMemory,
    offer: Offer,
    register_values: Mapping[str, str],
    confidence: float,
) -> OfferMemory:
    """Add the stated values of `offer` to `frame`, except where the turn has its own."""
    non_filter_values = dict(memory.non_filter_values)
    taken_names = {
        name
        for concept in schema.task.concepts
        if concept != offer.concept and not (concept in schema.properties and schema.task.inferred)
        for name in schema.get_input_attributes(concept)
    }
    for name in filter(schema.task.attribute_indices.__contains__, offer.stated_names):
        cell, old_value = offer.row[name], register_values.get(name, "")
        if compute_key(old_value) == compute_key(cell):
            continue
        is_filter = old_value and non_filter_values.get(name) != old_value
        if is_filter and not satisfies_value(cell, old_value):
            # The nearest row's value replaces the constraint that failed.
            frame.attributes.setdefault(name, Value(cell, confidence))
            if is_ordered_value(old_value):
                non_filter_values[name] = cell
            continue
        # A cell such as the phone number is only information, unless a concept takes it.
        if name in taken_names or not (is_filter or name in schema.properties):
            frame.attributes.setdefault(name, Value(cell, confidence))
        if (item := frame.attributes.get(name)) and compute_key(item.value) == compute_key(cell):
            non_filter_values[name] = item.value
    column_values = memory.column_values.items()
    return memory._replace(
        status=OfferStatus.CLOSED,
        non_filter_values=freeze_mapping(non_filter_values),
        column_values=freeze_mapping(
            {
                name: value
                for name, value in column_values
                if satisfies_value(offer.row.get(name), value)
            }
        ),
    )
