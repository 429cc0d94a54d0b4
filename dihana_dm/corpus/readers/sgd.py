"""Schema-Guided Dialogue (Rastogi et al.): lists of dialogs, and the services' `schema.json`.

Intents and requested slots are concepts, and slots with values are attributes. Unless one service
is chosen, each name begins with its service's: `Trains_1.from`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from copy import replace
from posixpath import dirname, join
from typing import Any, override

from dihana_dm.corpus.corpus import Corpus, Dialog
from dihana_dm.corpus.files import CorpusFile
from dihana_dm.corpus.readers.protocol import CorpusReader, resolve_service
from dihana_dm.corpus.readers.utterances import (
    Utterance,
    build_turns,
    filter_answered_dialogs,
    format_act_kind,
    sanitize_name,
    translate_schema_errors,
)
from dihana_dm.dialog import roles
from dihana_dm.dialog.answer import NIL, Act
from dihana_dm.dialog.frozen import freeze_mapping
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.service_call import ServiceCall
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.task_data import task_from_data
from dihana_dm.dialog.transaction import TODAY_DEFAULT
from dihana_dm.dialog.turn import AFFIRMATION, CLOSING, NEGATION
from dihana_dm.errors import InputError

_TODAY = "2019-03-01"  # The date from which the corpus counts "tomorrow".
_USER_ACTS = {
    "AFFIRM": AFFIRMATION,
    "NEGATE": NEGATION,
    "GOODBYE": CLOSING,
    **{
        act: format_act_kind(act)
        for act in ("AFFIRM_INTENT", "NEGATE_INTENT", "REQUEST_ALTS", "SELECT", "THANK_YOU")
    },
}
_INTENT_ACTIVATING_ACTS = ("INFORM_INTENT", "AFFIRM_INTENT", "REQUEST_ALTS")
_KINDS = {
    "REQUEST": "Question",
    "CONFIRM": "Confirmation",
    "INFORM": "Answer",
    "REQ_MORE": "New-Query",
    "GOODBYE": "Closing",
}
_ROLES = {
    "Offer": Role.FULFILS,
    "Inform-Count": Role.FULFILS,
    "Notify-Success": Role.FULFILS,
    "Notify-Failure": Role.REJECTS,
    "Offer-Intent": Role.INVITES,
}
# This corpus's system confirms sure values before a booking, asks for them anew for a second one,
# and offers more or closes once the caller has picked a result. The guard must allow all that.
_UNENFORCED_RULES = (Role.CONFIRMS, Role.ASKS, Role.INVITES, Role.CLOSES)

type NameFormatter = Callable[[str, str], str]


class SgdReader(CorpusReader):
    """Reads Schema-Guided dialogs, and derives the task from their schema."""

    supports_services = True

    @override
    def matches_format(self, file: CorpusFile) -> bool:
        head = file.head
        return head.lstrip().startswith("[") and '"frames"' in head and '"service"' in head

    @override
    def read_files(self, files: Sequence[CorpusFile], service: str | None = None) -> Corpus:
        selected_files = self.select_files(files)

        def format_name(service_name: str, local_name: str) -> str:
            return sanitize_name(local_name if service else f"{service_name}.{local_name}")

        dialogs: list[Dialog] = []
        dialog_services: list[list[str]] = []
        standalone_services: set[str] = set()
        for file in selected_files:
            for dialog_number, entry in enumerate(file.read_json_list("dialogs"), 1):
                with translate_schema_errors(f"{file.location}, dialog {dialog_number}"):
                    used_services = {item.casefold() for item in entry["services"]}
                    standalone_services.update(entry["services"] if len(used_services) == 1 else ())
                    if not service or used_services == {service.casefold()}:
                        dialogs.append(_parse_dialog(entry, file, format_name))
                        dialog_services.append(entry["services"])
        service = service and resolve_service(
            service, standalone_services, selected_files[0].location
        )
        task = _build_task(_find_schemas(selected_files, files), service, format_name)
        if task and task.defaults:
            for index, services in enumerate(dialog_services):
                prefixes = tuple(format_name(name, "") for name in services)
                defaults: dict[str, Any] = {
                    name: default.value
                    for name, default in task.defaults.items()
                    if name.startswith(prefixes)
                }
                dialogs[index] = replace(dialogs[index], defaults=freeze_mapping(defaults))
        return Corpus(filter_answered_dialogs(dialogs), task=task)


def _parse_dialog(entry: Any, file: CorpusFile, format_name: NameFormatter) -> Dialog:
    utterances = []
    states: dict[str, Any] = defaultdict(dict)
    canonical_values: dict[str, str] = {}
    state_values: dict[str, dict[str, str]] = defaultdict(dict)
    for turn in entry["turns"]:
        utterance = Utterance(turn["speaker"].upper() == "USER", turn["utterance"])
        canonical_values.update(_iter_canonical_values(turn))
        for frame in turn["frames"]:
            service = frame["service"]
            if utterance.is_user:
                _add_user_items(utterance, frame, states[service], canonical_values, format_name)
                states[service] = frame["state"]
                # A value that did not change keeps the canonical form that it had when given.
                known_values = state_values[service] | utterance.attributes
                names = (format_name(service, slot) for slot in frame["state"]["slot_values"])
                state_values[service] = {
                    name: known_values[name] for name in names if name in known_values
                }
                utterance.state = dict(
                    item for values in state_values.values() for item in values.items()
                )
            else:
                utterance.answer_values.update(_iter_answer_values(frame, format_name))
                if "service_call" in frame:
                    utterance.service_call = _parse_service_call(frame, format_name)
                utterance.answer += _iter_system_acts(
                    frame, _get_active_intent(service, states[service], format_name), format_name
                )
        utterances.append(utterance)
    # Dialog ids are unique only within a split.
    split = dirname(file.name).rpartition("/")[2]
    return Dialog(
        build_turns(utterances),
        id=join(split, str(entry["dialogue_id"])),
        file=file.location,
        today=_TODAY,
    )


def _get_canonical_values(action: Any) -> list[str]:
    return list(action.get("canonical_values") or action.get("values", ()))


def _iter_canonical_values(turn: Any) -> Iterator[tuple[str, str]]:
    """Yield each spoken value in `turn` with its canonical form. States hold only the former."""
    for frame in turn["frames"]:
        for action in frame["actions"]:
            yield from zip(action.get("values", ()), _get_canonical_values(action), strict=False)


def _iter_answer_values(frame: Any, format_name: NameFormatter) -> Iterator[tuple[str, str]]:
    """Yield the stated values. An offer of several names them `slot`, `slot#2` and so on."""
    for action in frame["actions"]:
        act, values = action["act"], _get_canonical_values(action)
        if act == "INFORM_COUNT":
            yield from (("count", value) for value in values)
        elif act != "OFFER_INTENT" and (act == "OFFER" or len(values) == 1):
            name = format_name(frame["service"], action["slot"])
            for number, value in enumerate(values, 1):
                yield name if number == 1 else f"{name}#{number}", value


def _parse_service_call(frame: Any, format_name: NameFormatter) -> ServiceCall:
    service, call = frame["service"], frame["service_call"]

    def rename_slots(values: Any) -> dict[str, str]:
        return {format_name(service, slot): value for slot, value in values.items()}

    # The corpus records a failure only in the answer. The results are then the alternatives.
    has_failed = any(action["act"] == "NOTIFY_FAILURE" for action in frame["actions"])
    return ServiceCall.from_json(
        {
            "name": format_name(service, call["method"]),
            "arguments": rename_slots(call.get("parameters", {})),
            "results": list(map(rename_slots, frame.get("service_results", ()))),
            "error": "failed" if has_failed else "",
        }
    )


def _get_active_intent(service: str, state: Any, format_name: NameFormatter) -> str:
    intent = state.get("active_intent", "NONE")
    return NIL if intent == "NONE" else format_name(service, intent)


def _add_user_items(
    utterance: Utterance,
    frame: Any,
    previous_state: Any,
    canonical_values: dict[str, str],
    format_name: NameFormatter,
) -> None:
    service, state = frame["service"], frame["state"]
    # An accepted value, or one carried over from another service, appears only in the state.
    for slot, values in state["slot_values"].items():
        if values and not set(values) & set(previous_state.get("slot_values", {}).get(slot, ())):
            utterance.attributes[format_name(service, slot)] = canonical_values.get(
                values[0], values[0]
            )
    for action in frame["actions"]:
        act = action["act"]
        if act == "REQUEST":
            utterance.concepts.append(format_name(service, action["slot"]))
        elif act not in ("INFORM", "INFORM_INTENT"):
            utterance.acts.append(_USER_ACTS.get(act) or format_act_kind(act))
        if (
            act in _INTENT_ACTIVATING_ACTS
            and (intent := _get_active_intent(service, state, format_name)) != NIL
        ):
            utterance.concepts.append(intent)
        if act == "INFORM" and (values := _get_canonical_values(action)):
            utterance.attributes[format_name(service, action["slot"])] = values[0]


def _iter_system_acts(frame: Any, intent: str, format_name: NameFormatter) -> Iterator[Act]:
    service, actions = frame["service"], frame["actions"]
    for action in actions:
        act, slot = action["act"], action["slot"]
        kind = _KINDS.get(act) or format_act_kind(act)
        if act == "OFFER":
            offered = (
                format_name(service, other["slot"]) for other in actions if other["act"] == act
            )
            yield Act(kind, intent, tuple(sorted(offered)))
        elif act == "OFFER_INTENT":
            yield Act(kind, format_name(service, action["values"][0]))
        elif kind in _ROLES:
            yield Act(kind, intent)
        elif slot:
            topic = format_name(service, slot)
            yield Act(kind, topic, () if act == "REQUEST" else (topic,))
        else:
            yield Act(kind)


def _find_schemas(
    selected_files: Sequence[CorpusFile], files: Sequence[CorpusFile]
) -> list[CorpusFile]:
    """Return the schemas next to `selected_files`, or an empty list if one is missing."""
    files_by_name = {file.name: file for file in files}
    schemas = [
        files_by_name.get(join(dirname(file.name), "schema.json"))
        or file.find_sibling("schema.json")
        for file in selected_files
    ]
    return list({file.location: file for file in schemas if file}.values()) if all(schemas) else []


def _build_task(
    schemas: Sequence[CorpusFile], service: str | None, format_name: NameFormatter
) -> Task | None:
    if not schemas:
        return None
    task_data: dict[str, dict[str, Any]] = {
        key: {} for key in ("concepts", "defaults", "values", "transactions", "domains")
    }
    attributes: dict[str, None] = {}
    for file in schemas:
        for entry in file.read_json_list("services"):
            with translate_schema_errors(file.location):
                if service in (None, entry["service_name"]):
                    attributes |= dict.fromkeys(_add_service(entry, task_data, format_name))
    with translate_schema_errors(schemas[0].location):
        if not attributes:
            raise InputError(f"the schema does not describe {service or 'any service'}")
        if len(task_data["domains"]) == 1:
            del task_data["domains"]
        return task_from_data(
            {
                **task_data,
                "name": service or "sgd",
                "attributes": list(attributes),
                "acts": [act for act in _USER_ACTS.values() if act not in (AFFIRMATION, NEGATION)],
                "roles": _ROLES,
                "enforce": [rule for rule in roles.RULES if rule not in _UNENFORCED_RULES],
            }
        )


def _build_transaction(service: str, intent: Any, format_name: NameFormatter) -> dict[str, Any]:
    name = format_name(service, intent["name"])
    slots = {format_name(service, slot): value for slot, value in intent["optional_slots"].items()}
    return {
        "optional": list(slots),
        "defaults": {
            slot: TODAY_DEFAULT if value == _TODAY else value
            for slot, value in slots.items()
            if value not in ("", "dontcare")
        },
        "success": str(Act("Notify-Success", name)),
        "failure": str(Act("Notify-Failure", name)),
    }


def _add_service(
    entry: Any, task_data: dict[str, dict[str, Any]], format_name: NameFormatter
) -> Iterator[str]:
    """Add the service described by `entry` to `task_data`, and yield its attribute names."""
    service, intents = entry["service_name"], entry["intents"]
    required = {slot for intent in intents for slot in intent["required_slots"]}
    searches = [intent["name"] for intent in intents if not intent.get("is_transactional")]
    task_data["domains"][sanitize_name(service)] = {"default_concept": next(iter(searches), None)}
    for intent in intents:
        required_attributes = [format_name(service, slot) for slot in intent["required_slots"]]
        task_data["concepts"][format_name(service, intent["name"])] = required_attributes
        if intent.get("is_transactional"):
            name = format_name(service, intent["name"])
            task_data["transactions"][name] = _build_transaction(service, intent, format_name)
        for slot, value in intent["optional_slots"].items():
            if slot not in required and value not in ("", "dontcare"):
                task_data["defaults"][format_name(service, slot)] = value
    for slot in entry["slots"]:
        field = format_name(service, slot["name"])
        task_data["concepts"].setdefault(field, [])
        if slot.get("possible_values"):
            task_data["values"][field] = slot["possible_values"]
        yield field
