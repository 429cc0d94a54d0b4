"""Reads the domain, from one file or several."""

from collections.abc import Sequence
from copy import replace

from dihana_dm.rasa.domain import (
    CONTENT_KEYS,
    Domain,
    Form,
    MappingCondition,
    Response,
    Slot,
    SlotMapping,
    format_slot_value,
)
from dihana_dm.rasa.project.yaml_reader import Location, Node, Notice

DOMAIN_KEYS = (
    *("intents", "entities", "slots", "forms", "responses", "actions", "session_config", "config"),
)
_SLOT_TYPES = ("text", "bool", "categorical", "float", "list", "any", "unfeaturized")
_SLOT_KEYS = (
    *("type", "influence_conversation", "initial_value", "values", "mappings", "auto_fill"),
    *("min_value", "max_value"),
)
_MAPPING_TYPES = ("from_entity", "from_text", "from_intent", "from_trigger_intent", "custom")
_MAPPING_KEYS = (
    *("type", "entity", "role", "group", "value", "action", "intent", "not_intent", "conditions"),
)


class DomainReader:
    """Merges the domain sections of `documents`, and appends what it ignores to `notices`.

    Attributes:
        domain: The result.
        action_locations: Where each custom action is declared.

    Raises:
        InputError: If a section has the wrong structure.
    """

    def __init__(self, documents: Sequence[Node], notices: list[Notice]) -> None:
        self.domain, self._documents, self._notices = Domain(), documents, notices
        self.action_locations: dict[str, Location] = {}
        self._stores_entities = True
        for document in documents:
            self._read_settings(document)
        self._read_intents()
        for name, node in self._list_entries("slots"):
            self.domain.slots[name] = self._read_slot(name, node)
        for name, node in self._list_entries("forms"):
            self.domain.forms[name] = self._read_form(name, node)
        for name, node in self._list_entries("responses"):
            self.domain.responses.setdefault(name, []).extend(self._read_responses(name, node))
        for name, node in self._list_entries("actions"):
            if not (name.startswith("utter_") or name in self.domain.responses | self.domain.forms):
                self.action_locations[name] = node.location
        self.domain.custom_actions = list(self.action_locations)

    def _list_entries(self, section: str) -> list[tuple[str, Node]]:
        return [
            entry
            for document in self._documents
            for entry in document.get_child(section).iter_named_items()
        ]

    def _add_notice(self, node: Node, message: str) -> None:
        self._notices.append(Notice(node.location, message))

    def _read_settings(self, document: Node) -> None:
        session = document.get_child("session_config")
        if (expiration := session.get_child("session_expiration_time")).value:
            self._add_notice(expiration, "sessions expire by `serve --ttl`, and lose their slots")
        if session.get_child("carry_over_slots_to_new_session").value is False:
            self.domain.carries_over_slots = False
        if document.get_child("config").get_child("store_entities_as_slots").value is False:
            self._stores_entities = False

    def _read_intents(self) -> None:
        unfeaturized = set()
        for name, node in self._list_entries("entities"):
            self.domain.entities.append(name)
            if node.get_child("influence_conversation").value is False:
                unfeaturized.add(name)
        for name, node in self._list_entries("intents"):
            known_keys = "use_entities", "ignore_entities", "is_retrieval_intent"
            self._notices += node.find_unknown_keys(known_keys, f"intent {name}")
            used = node.get_entries().get("use_entities") or Node(True, node.location)
            if used.value is True:
                names = [entity for entity in self.domain.entities if entity not in unfeaturized]
            else:
                names = list(used.get_names()) if used.value else []
            ignored = node.get_child("ignore_entities").get_names()
            self.domain.intents[name] = tuple(entity for entity in names if entity not in ignored)

    def _read_slot(self, name: str, node: Node) -> Slot:
        self._notices += node.find_unknown_keys(_SLOT_KEYS, f"slot {name}")
        if (slot_type := node.get_child("type").get_text() or "any") not in _SLOT_TYPES:
            self._add_notice(
                node, f"slot {name} has the custom type {slot_type}; it is read as text"
            )
            slot_type = "text"
        is_featurized = (
            slot_type not in ("any", "unfeaturized")
            and node.get_child("influence_conversation").value is not False
        )
        if is_featurized and slot_type == "float":
            self._add_notice(node, f"float slot {name} influences predictions only by being set")
        mappings = self._read_mappings(node.get_child("mappings"))
        # Rasa 2 has no mappings here, and fills a slot from the entity of the same name.
        has_auto_fill = self._stores_entities and node.get_child("auto_fill").value is not False
        if "mappings" not in node.get_entries() and has_auto_fill and name in self.domain.entities:
            mappings = [SlotMapping("from_entity", entity=name)]
        values = node.get_child("values").get_items()
        return Slot(
            type=slot_type,
            is_featurized=is_featurized,
            initial_value=format_slot_value(node.get_child("initial_value").to_data()),
            values=tuple((format_slot_value(item.to_data()) or "").lower() for item in values),
            mappings=tuple(mappings),
        )

    def _read_mappings(self, node: Node) -> list[SlotMapping]:
        mappings = []
        for item in node.get_items():
            if (mapping_type := item.get_child("type").get_name()) not in _MAPPING_TYPES:
                self._add_notice(item, f"the slot mapping {mapping_type} is not supported")
                continue
            self._notices += item.find_unknown_keys(_MAPPING_KEYS, "a slot mapping")
            conditions = (
                MappingCondition(
                    active_loop=condition.get_child("active_loop").get_text() or None,
                    requested_slot=condition.get_child("requested_slot").get_text() or None,
                )
                for condition in item.get_child("conditions").get_items()
            )
            mappings.append(
                SlotMapping(
                    type=mapping_type,
                    entity=item.get_child("entity").get_text() or None,
                    role=item.get_child("role").get_text() or None,
                    group=item.get_child("group").get_text() or None,
                    value=format_slot_value(item.get_child("value").to_data()),
                    action=item.get_child("action").get_text() or None,
                    intents=item.get_child("intent").get_names(),
                    excluded_intents=item.get_child("not_intent").get_names(),
                    conditions=tuple(conditions),
                )
            )
        return mappings

    def _read_form(self, name: str, node: Node) -> Form:
        entries = dict(node.get_entries())
        ignored_intents = entries.pop("ignored_intents", Node(None, node.location)).get_names()
        # Before Rasa 2.6 the slots are the form's own keys.
        required_slots = entries.get("required_slots") or Node(entries, node.location)
        slots = dict(required_slots.iter_named_items())
        for slot_name, slot_node in slots.items():
            slot = self.domain.slots.setdefault(slot_name, Slot())
            form_mappings = tuple(  # Rasa 2 declares them in the form
                replace(mapping, conditions=(_create_condition(name, slot_name, mapping),))
                for mapping in self._read_mappings(slot_node)
            )
            self.domain.slots[slot_name] = replace(slot, mappings=form_mappings + slot.mappings)
            if all(mapping.type == "custom" for mapping in form_mappings + slot.mappings):
                message = f"no mapping fills slot {slot_name}, so {name} takes the reply's text"
                self._add_notice(slot_node, message)
        return Form(required_slots=tuple(slots), ignored_intents=ignored_intents)

    def _read_responses(self, name: str, node: Node) -> list[Response]:
        responses: list[Response] = []
        rest_responses: list[Response] = []
        for item in node.get_items():
            if isinstance(item.value, str):
                responses.append(Response({"text": item.value}))
                continue
            known_keys = (*CONTENT_KEYS, "condition", "channel", "id")
            self._notices += item.find_unknown_keys(known_keys, f"response {name}")
            if (channel := item.get_child("channel").get_text()) not in ("", "rest"):
                self._add_notice(item, f"the variation of {name} for channel {channel} is ignored")
                continue
            content = {key: item.get_child(key).to_data() for key in CONTENT_KEYS}
            content["text"] = item.get_child("text").get_text().strip()
            content["buttons"] = [
                {key: value.to_data() for key, value in button.get_entries().items()}
                for button in item.get_child("buttons").get_items()
            ]
            condition = {
                entry.get_child("name").get_name(): format_slot_value(
                    entry.get_child("value").to_data()
                )
                for entry in item.get_child("condition").get_items()
            }
            content = {key: value for key, value in content.items() if value}
            (rest_responses if channel else responses).append(Response(content, condition))
        # A variation for the channel replaces the general ones that have the same condition.
        conditions = [response.condition for response in rest_responses]
        return rest_responses + [each for each in responses if each.condition not in conditions]


def _create_condition(form_name: str, slot_name: str, mapping: SlotMapping) -> MappingCondition:
    is_for_any_question = mapping.type in ("from_entity", "from_trigger_intent")
    return MappingCondition(form_name, None if is_for_any_question else slot_name)
