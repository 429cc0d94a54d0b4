"""Google's simulated dialogs, sim-M and sim-R (Shah et al.): a JSON list of dialogs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, override

from dihana_dm.corpus.corpus import Corpus, Dialog, Turn
from dihana_dm.corpus.files import CorpusFile
from dihana_dm.corpus.readers.protocol import CorpusReader
from dihana_dm.corpus.readers.utterances import translate_schema_errors
from dihana_dm.dialog.answer import Act, Answer
from dihana_dm.dialog.service_call import parse_values
from dihana_dm.dialog.turn import AFFIRMATION, CLOSING, NEGATION, NOT_UNDERSTOOD, UserTurn

_KINDS = {"REQUEST": "Question", "CONFIRM": "Confirmation"}
_USER_ACTS = {
    "AFFIRM": AFFIRMATION,
    "NEGATE": NEGATION,
    "CANT_UNDERSTAND": NOT_UNDERSTOOD,
    "GOOD_BYE": CLOSING,
}


class GoogleSimReader(CorpusReader):
    """Reads the sim-M and sim-R corpora."""

    @override
    def matches_format(self, file: CorpusFile) -> bool:
        head = file.head
        return (
            head.lstrip().startswith("[") and '"user_utterance"' in head and '"user_acts"' in head
        )

    @override
    def read_files(self, files: Sequence[CorpusFile], service: str | None = None) -> Corpus:
        dialogs = []
        for file in self.select_files(files):
            for dialog_number, entry in enumerate(file.read_json_list("dialogs"), 1):
                with translate_schema_errors(f"{file.location}, dialog {dialog_number}"):
                    dialogs.append(_parse_dialog(entry, file.location))
        return Corpus(dialog for dialog in dialogs if dialog.turns)


def _parse_dialog(entry: Any, file: str) -> Dialog:
    """Pair each user input with the next system output. The last input is dropped."""
    turns = []
    state: dict[str, str] = {}
    for current, following in pairwise(entry["turns"]):
        previous_state, state = (
            state,
            {item["slot"]: item["value"] for item in current.get("dialogue_state", ())},
        )
        answer = Answer.from_acts(sorted(set(map(_parse_act, following["system_acts"]))))
        stated_values = {
            act["slot"]: act["value"]
            for act in reversed(following["system_acts"])
            if "value" in act
        }
        turns.append(
            Turn(
                _parse_user_turn(current, previous_state, state),
                answer,
                following["system_utterance"]["text"],
                answer_values=parse_values(stated_values, "answer_values"),
                state=parse_values(state, "state") if "dialogue_state" in current else None,
            )
        )
    return Dialog(tuple(turns), id=str(entry.get("dialogue_id", "")), file=file)


def _parse_user_turn(turn: Any, previous_state: dict[str, str], state: dict[str, str]) -> UserTurn:
    utterance = turn["user_utterance"]
    # An accepted offer and a "dontcare" value have no token span, and appear only in the state.
    is_acceptance = any(act["type"] == "AFFIRM" for act in turn["user_acts"])
    values = {
        slot: value
        for slot, value in state.items()
        if previous_state.get(slot) != value and (is_acceptance or value == "dontcare")
    }
    negated_slots = {act.get("slot") for act in turn["user_acts"] if act["type"] == "NEGATE"}
    for span in utterance.get("slots", ()):
        slot, indices = span["slot"], range(span["start"], span["exclusive_end"])
        value = " ".join(utterance["tokens"][index] for index in indices)
        # A negated value, as in "6 pm won't work", does not enter the state.
        is_negated = bool(negated_slots) if state else slot in negated_slots
        if not is_negated or state.get(slot) == value:
            values[slot] = value
    kinds = [act["type"] for act in turn["user_acts"] if act["type"] != "INFORM"]
    acts = [_USER_ACTS.get(kind) or _format_name(kind) for kind in kinds]
    return UserTurn(
        concepts=[*map(_format_name, turn.get("user_intents", ()))],
        attributes=values,
        acts=acts,
        text=utterance["text"],
    )


def _parse_act(act: Any) -> Act:
    kind, slot = _KINDS.get(act["type"]) or _format_name(act["type"]), act.get("slot")
    return Act(kind, slot, (slot,) if "value" in act else ()) if slot else Act(kind)


def _format_name(name: str) -> str:
    return name.title().replace("_", "-")
