"""ConvLab-3's unified format (Zhu et al.), in which MultiWOZ, CamRest and others are published.

Where the dialogs span several domains, each slot's name begins with its domain's: `hotel.area`.
"""

import os
from collections.abc import Sequence
from typing import Any, NamedTuple, override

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
from dihana_dm.dialog.answer import NIL, Act
from dihana_dm.dialog.service_call import ServiceCall
from dihana_dm.dialog.turn import AFFIRMATION, CLOSING, NEGATION
from dihana_dm.errors import InputError
from dihana_dm.utils.validation import format_value

_SAMPLE_FILE_NAME = "dummy_data.json"  # A 10-dialog sample, published next to the full archive.
_SHARED_DOMAINS = ("", "general", "booking")
_NEGATING_INTENTS = ("negate", "deny", "reject")
_USER_ACTS = {"affirm": AFFIRMATION, "bye": CLOSING, "goodbye": CLOSING}
_ACCEPTING_ACTS = frozenset((AFFIRMATION, "Select"))
_KINDS = {
    "request": "Question",
    "confirm": "Confirmation",
    "inform": "Answer",
    "reqmore": "New-Query",
    "req_more": "New-Query",
    "bye": "Closing",
    "goodbye": "Closing",
}


class _Entry(NamedTuple):
    domains: set[str]
    data: Any
    path: str
    location: str


class ConvlabReader(CorpusReader):
    """Reads the ConvLab-3 unified format. A service is a domain."""

    supports_services = True

    @override
    def matches_format(self, file: CorpusFile) -> bool:
        head, is_on_disk = file.head, os.path.isfile(file.location)
        if file.name.endswith(_SAMPLE_FILE_NAME) and (
            file.find_sibling("data.zip") or not is_on_disk
        ):
            return False
        return head.lstrip().startswith("[") and '"data_split"' in head

    @override
    def read_files(self, files: Sequence[CorpusFile], service: str | None = None) -> Corpus:
        selected_files = self.select_files(files)
        entries: list[_Entry] = []
        for file in selected_files:
            for dialog_number, entry in enumerate(file.read_json_list("dialogs"), 1):
                location = f"{file.location}, dialog {dialog_number}"
                with translate_schema_errors(location):
                    domains = {
                        domain
                        for domain in entry.get("domains", ())
                        if domain.lower() not in _SHARED_DOMAINS
                    }
                entries.append(_Entry(domains, entry, file.location, location))
        if service:
            standalone_domains = {
                domain for entry in entries if len(entry.domains) == 1 for domain in entry.domains
            }
            selected_domains = {
                resolve_service(service, standalone_domains, selected_files[0].location)
            }
            entries = [entry for entry in entries if entry.domains == selected_domains]
        qualify_names = len({domain for entry in entries for domain in entry.domains}) > 1
        dialogs = []
        for entry in entries:
            with translate_schema_errors(entry.location):
                utterances = [_parse_utterance(turn, qualify_names) for turn in entry.data["turns"]]
                _add_accepted_values(utterances)
                turns = build_turns(utterances)
                dialogs.append(Dialog(turns, id=str(entry.data["dialogue_id"]), file=entry.path))
        return Corpus(filter_answered_dialogs(dialogs))


def _parse_utterance(turn: Any, qualify_names: bool) -> Utterance:
    if (speaker := turn["speaker"].strip().lower()) not in ("user", "system"):
        raise InputError(f"speaker must be 'user' or 'system', got {format_value(speaker)}")
    utterance = Utterance(speaker == "user", turn["utterance"])
    for act in (act for acts in turn.get("dialogue_acts", {}).values() for act in acts):
        intent = act["intent"].lower()
        domain, slot = sanitize_name(act["domain"]), sanitize_name(act["slot"])
        name = f"{domain}.{slot}" if qualify_names and domain and slot else slot
        value = str(act.get("value") or "").strip()
        if not utterance.is_user:
            if name and value and intent != "request":
                utterance.answer_values.setdefault(name, value)
            details = (name,) if name and value and intent != "request" else ()
            utterance.answer.append(
                Act(_KINDS.get(intent) or format_act_kind(intent), name or NIL, details)
            )
        elif intent in _NEGATING_INTENTS:  # its value is the one that the user rejects
            utterance.acts.append(NEGATION)
        elif name and value and intent != "request":
            utterance.attributes[name] = value
        elif name or (intent == "inform" and domain):  # "I need a hotel" names only the domain
            utterance.concepts.append(name or domain)
        else:
            utterance.acts.append(_USER_ACTS.get(intent) or format_act_kind(intent))
    if "state" in turn:
        utterance.state = {
            sanitize_name(f"{domain}.{slot}" if qualify_names else slot): value
            for domain, values in turn["state"].items()
            for slot, value in values.items()
            if value
        }
    utterance.service_call = _parse_service_call(turn, qualify_names)
    return utterance


def _add_accepted_values(utterances: Sequence[Utterance]) -> None:
    """Add to each acceptance the offered values, which appear only in the state."""
    previous_state: dict[str, str] = {}
    for utterance in utterances:
        if utterance.state is None:
            continue
        if not _ACCEPTING_ACTS.isdisjoint(utterance.acts):
            for name, value in utterance.state.items():
                if previous_state.get(name) != value:
                    # "|" separates alternative spellings.
                    utterance.attributes.setdefault(name, str(value).partition("|")[0])
        previous_state = utterance.state


def _parse_service_call(turn: Any, qualify_names: bool) -> ServiceCall | None:
    """Return the first of the turn's `service_call` entries, with its domain's `db_results`."""
    for domain, call in turn.get("service_call", {}).items():
        prefix = f"{domain}." if qualify_names else ""
        arguments, *results = (
            {sanitize_name(prefix + slot): value for slot, value in values.items()}
            for values in (call.get("parameters", {}), *turn.get("db_results", {}).get(domain, ()))
        )
        name = sanitize_name(prefix + call["method"])
        return ServiceCall.from_json({"name": name, "arguments": arguments, "results": results})
    return None
