"""Fills slots from a message, and runs forms."""

from copy import replace

from dihana_dm.dialog.action import ActionStatus
from dihana_dm.rasa.core.slot_mappings import extract_slots, meets_conditions
from dihana_dm.rasa.core.tracker import Tracker
from dihana_dm.rasa.domain import (
    REQUESTED_SLOT,
    VALIDATE_MAPPINGS,
    Domain,
    Message,
    Response,
    SlotMapping,
    is_confirmation_name,
)
from dihana_dm.rasa.runtime import submission
from dihana_dm.rasa.runtime.read_back import collect_arguments, say_read_back
from dihana_dm.rasa.runtime.responses import format_name, is_complete
from dihana_dm.rasa.runtime.session import Request
from dihana_dm.rasa.runtime.turn_context import TurnContext

_MESSAGE_MAPPINGS = "from_entity", "from_intent", "from_text"


def list_expected_mappings(domain: Domain, tracker: Tracker) -> list[SlotMapping]:
    """Return the mappings that can fill the slot which the form in `tracker` has asked for."""
    name = tracker.slots.get(REQUESTED_SLOT)
    if not tracker.loop or tracker.is_loop_rejected or name not in domain.slots:
        return []
    mappings = domain.slots[name or ""].mappings
    return [mapping for mapping in mappings if meets_conditions(mapping, tracker.loop, name)]


def fill_slots(context: TurnContext) -> None:
    """Fill the slots that the message of `context` provides."""
    domain, tracker, message = context.domain, context.session.tracker, context.message
    # After a rejection, the message answers another question than the form's.
    requested = None if tracker.is_loop_rejected else context.slots.get(REQUESTED_SLOT)
    values = extract_slots(domain, message, tracker.loop, requested, *_MESSAGE_MAPPINGS)
    if requested in domain.slots and requested and tracker.loop:
        mappings = domain.slots[requested].mappings
        if all(each.type == "custom" and not each.action for each in mappings) and message.text:
            values[requested] = message.text
        if domain.is_control_slot(requested) and requested in values:
            required_slots = domain.forms[tracker.loop].required_slots
            is_correction = any(
                name != requested and name in values and values[name] != context.slots.get(name)
                for name in required_slots
            )
            if is_correction or (
                values[requested] == message.text != "" and not context.is_reply()
            ):
                del values[requested]
            else:
                context.is_denied = message.intent in context.predictor.deny_intents
    context.slots.update(values)
    context.filled_slots = set(values)
    if tracker.loop or context.session.submitted_form:
        submission.add_extra_arguments(context)
    mapping_actions = (each.action for slot in domain.slots.values() for each in slot.mappings)
    for name in dict.fromkeys((*filter(None, mapping_actions), VALIDATE_MAPPINGS)):
        if context.has_function(name):
            context.filled_slots |= context.call_function(name).values.keys() & domain.slots.keys()


def has_validators(context: TurnContext, form_name: str) -> bool:
    """Return whether each declared validator of the form `form_name` has a function."""
    validators = context.domain.list_validators(form_name)
    return context.executor is None or all(map(context.has_function, validators))


def is_message_rejected(context: TurnContext) -> bool:
    """Return whether the active form gets none of its slots from the message of `context`."""
    form = context.domain.forms[context.session.tracker.loop or ""]
    requested = context.slots.get(REQUESTED_SLOT)
    return context.filled_slots.isdisjoint((*form.required_slots, requested))


def run_form(context: TurnContext, name: str) -> None:
    """Activate or continue the form `name`: validate new values, then ask or finish."""
    domain, tracker = context.domain, context.session.tracker
    required_slots = domain.forms[name].required_slots
    is_activation = tracker.loop != name
    if is_activation:
        tracker.set_loop(name)
        context.reset_slots(REQUESTED_SLOT, *filter(domain.is_control_slot, required_slots))
        types = "from_entity", "from_trigger_intent"
        context.slots.update(
            extract_slots(domain, _drop_used_entities(context, name), name, None, *types)
        )
        context.filled_slots = context.slots.keys() & set(required_slots)
        submission.add_extra_arguments(context)
    next_slot = None
    if (is_activation or context.filled_slots) and context.has_function(f"validate_{name}"):
        was_requested = REQUESTED_SLOT in context.slots
        result = context.call_function(f"validate_{name}")
        if result.status != ActionStatus.SUCCEEDED:
            context.reset_slots(*context.filled_slots.intersection(required_slots))
        elif was_requested and REQUESTED_SLOT not in context.slots:
            required_slots = ()
        next_slot = result.values.get(REQUESTED_SLOT)
    if context.is_reply():
        filled_slots = context.filled_slots.intersection(required_slots)
        context.reset_slots(*(slot for slot in filled_slots if _is_shortcut(context, slot)))
    context.filled_slots = set()
    missing_slots = (slot for slot in required_slots if slot not in context.slots)
    next_slot = next_slot or next(missing_slots, None)
    if next_slot and context.is_denied:
        cancel_form(context, name)
    elif next_slot:
        context.slots[REQUESTED_SLOT] = next_slot
        _ask_for_slot(context, name, next_slot)
    else:
        deactivate_form(context)
        context.session.submitted_form = name


def deactivate_form(context: TurnContext) -> None:
    """Leave the active form, and keep its slots."""
    context.session.tracker.set_loop(None)
    context.session.tracker.set_slot(REQUESTED_SLOT, None)


def cancel_form(context: TurnContext, name: str) -> None:
    """Leave the form `name`, reset its slots, and say so."""
    deactivate_form(context)
    context.reset_slots(*context.domain.forms[name].required_slots)
    context.say_builtin("cancelled")


def _drop_used_entities(context: TurnContext, form_name: str) -> Message:
    """Return the message without the entities that this turn gave another form than `form_name`.

    The 9 of "size 9" must not also be the rating of a survey that follows the order.
    """
    domain, message = context.domain, context.message
    used_keys = {
        (mapping.entity, mapping.role, mapping.group)
        for name in context.session.actions
        if name in domain.forms and name != form_name
        for slot_name in domain.forms[name].required_slots
        for mapping in domain.slots[slot_name].mappings
    }
    entities = (
        each for each in message.entities if (each.name, each.role, each.group) not in used_keys
    )
    return replace(message, entities=tuple(entities))


def _ask_for_slot(context: TurnContext, form_name: str, slot_name: str) -> None:
    is_confirmation = context.domain.is_control_slot(slot_name) and is_confirmation_name(slot_name)
    for suffix in f"{form_name}_{slot_name}", slot_name:
        if context.has_function(f"action_ask_{suffix}"):
            message_count = len(context.session.messages)
            context.call_function(f"action_ask_{suffix}")
            if len(context.session.messages) > message_count:
                return
        response = context.find_response(f"utter_ask_{suffix}")
        if response and (is_complete(response, context.slots) or not is_confirmation):
            if is_confirmation:
                context.confirmation = response, len(context.session.messages)
            context.say_response(f"utter_ask_{suffix}")
            return
    if is_confirmation:
        context.confirmation = Response({}), len(context.session.messages)
        say_read_back(context, Request(form_name, collect_arguments(context, form_name)))
    else:
        context.say_builtin("ask", slot=format_name(slot_name))


def _is_shortcut(context: TurnContext, slot_name: str) -> bool:
    """Return whether the data slot `slot_name` holds a flag, which only a validator can resolve.

    A project maps yes to true in a slot such as `email` to mean "the same as last time".
    """
    slot = context.domain.slots[slot_name]
    return (
        context.slots.get(slot_name) in ("true", "false")
        and slot.type == "text"
        and not context.domain.is_control_slot(slot_name)
        and any(mapping.type == "from_entity" for mapping in slot.mappings)
    )
