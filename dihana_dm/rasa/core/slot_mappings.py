"""Fills slots from a message, by the domain's slot mappings."""

from dihana_dm.rasa.domain import Domain, Message, SlotMapping, format_slot_value


def extract_slots(
    domain: Domain,
    message: Message,
    loop: str | None,
    requested_slot: str | None,
    *mapping_types: str,
) -> dict[str, str]:
    """Return the value that `message` gives each slot. A slot's first matching mapping wins.

    Args:
        domain: The domain with the mappings.
        message: The user message.
        loop, requested_slot: The active form and its question, if any.
        mapping_types: The types of mapping to apply.
    """
    form, values = domain.forms.get(loop or ""), {}
    for name, slot in domain.slots.items():
        is_required = form is not None and name in form.required_slots
        if form and is_required and message.intent in form.ignored_intents:
            continue
        for mapping in slot.mappings:
            if mapping.type not in mapping_types or not _accepts_intent(mapping, message.intent):
                continue
            if not meets_conditions(mapping, loop, requested_slot):
                continue
            found_values = _list_values(mapping, message)
            if not found_values or (
                is_required and name != requested_slot and _is_ambiguous(domain, mapping, loop)
            ):
                continue
            is_list = slot.type == "list" and mapping.type == "from_entity"
            values[name] = format_slot_value(found_values if is_list else found_values[-1]) or ""
            break
    return values


def meets_conditions(mapping: SlotMapping, loop: str | None, requested_slot: str | None) -> bool:
    """Return whether `mapping` applies while the form `loop` requests `requested_slot`."""
    return not mapping.conditions or any(
        condition.active_loop == loop
        and (
            condition.requested_slot in (None, requested_slot)
            or mapping.type == "from_trigger_intent"
        )
        for condition in mapping.conditions
    )


def _accepts_intent(mapping: SlotMapping, intent: str) -> bool:
    is_listed = not mapping.intents or intent in mapping.intents
    return is_listed and intent not in mapping.excluded_intents


def _list_values(mapping: SlotMapping, message: Message) -> list[str]:
    if mapping.type == "from_entity":
        return [
            entity.value or "filled"
            for entity in message.entities
            if (entity.name, entity.role, entity.group) == _get_entity_key(mapping)
        ]
    value = message.text if mapping.type == "from_text" else mapping.value
    return [value] if value else []


def _is_ambiguous(domain: Domain, mapping: SlotMapping, loop: str | None) -> bool:
    """Return whether the entity of `mapping` could fill several slots of the form `loop`."""
    matching_slots = [
        name
        for name in domain.forms[loop or ""].required_slots
        if _get_entity_key(mapping) in map(_get_entity_key, domain.slots[name].mappings)
    ]
    return mapping.type == "from_entity" and len(matching_slots) > 1


def _get_entity_key(mapping: SlotMapping) -> tuple[str | None, ...]:
    return mapping.entity, mapping.role, mapping.group
