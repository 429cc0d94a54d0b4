"""The logs of the second and third Dialog State Tracking Challenges (Henderson et al., 2014).

A call is a directory with `log.json`, and `label.json` if it was labelled. A user turn has the
items of the live system's best hypothesis, each with its score summed over the n-best list, and
both whole lists: the SLU's as `hypotheses` and the recogniser's as `transcripts`.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, pairwise, repeat
from typing import Any, override

from dihana_dm.corpus.corpus import Corpus, Dialog, Turn
from dihana_dm.corpus.files import CorpusFile
from dihana_dm.corpus.readers.protocol import CorpusReader
from dihana_dm.corpus.readers.utterances import (
    filter_answered_dialogs,
    sanitize_name,
    translate_schema_errors,
)
from dihana_dm.dialog.answer import NIL, Act, Answer
from dihana_dm.dialog.frozen import FrozenDict
from dihana_dm.dialog.service_call import parse_values
from dihana_dm.dialog.turn import (
    AFFIRMATION,
    CLOSING,
    MAX_HYPOTHESES,
    NEGATION,
    NO_INPUT,
    NOT_UNDERSTOOD,
    RESTART,
    Transcript,
    UserTurn,
    validate_text,
)

type Json = Any
type _Item = tuple[str, str, str]  # (UserTurn field, item name, attribute value or "")

_SCORE_DIGITS = 6
_USER_ACTS = {
    "affirm": AFFIRMATION,
    "negate": NEGATION,
    "deny": NEGATION,
    "repeat": NOT_UNDERSTOOD,
    "bye": CLOSING,
    "restart": RESTART,
    "silence": NO_INPUT,
}
_SYSTEM_ACTS = {
    "welcomemsg": "Opening",
    "request": "Question",
    "expl-conf": "Confirmation",
    "impl-conf": "Confirmation",
    "inform": "Answer",
    "canthelp": "Rejection",
    "canthelp.exception": "Rejection",
    "canthelp.missing_slot_value": "Rejection",
    "reqmore": "New-Query",
    "repeat": "Not-Understood",
    "canthear": "Not-Understood",
    "bye": "Closing",
}


class DstcReader(CorpusReader):
    """Reads DSTC2 and DSTC3 call logs."""

    @override
    def matches_format(self, file: CorpusFile) -> bool:
        keys = '"session-id"', '"dialog-acts"', '"asr-hyps"'
        return file.name.lower().endswith("log.json") and any(key in file.head for key in keys)

    @override
    def read_files(self, files: Sequence[CorpusFile], service: str | None = None) -> Corpus:
        calls = _iter_calls(files)
        return Corpus(filter_answered_dialogs(_read_dialog(*call) for call in calls))


def iter_reference_pairs(files: Sequence[CorpusFile]) -> Iterator[tuple[UserTurn, UserTurn]]:
    """Yield (reference turn, recognised turn) for each labelled turn in `files`.

    Raises:
        InputError: A log file or a label file is malformed.
    """
    for log_file, label_file in _iter_calls(files):
        if label_file:
            log, labels = log_file.read_json(), label_file.read_json()
            with translate_schema_errors(label_file.location):
                for turn, label in zip(log["turns"], labels["turns"], strict=False):
                    reference = [{"slu-hyp": label["semantics"]["json"], "score": 1}]
                    yield (
                        _build_user_turn(reference, turn["output"], label["transcription"]),
                        _parse_live_input(turn),
                    )


def _iter_calls(files: Sequence[CorpusFile]) -> Iterator[tuple[CorpusFile, CorpusFile | None]]:
    """Yield each log file with its label file, or with None if the call is not labelled."""
    files_by_name = {file.name.lower(): file for file in files}
    for file in filter(DstcReader().matches_format, files):
        yield file, files_by_name.get(file.name.lower().removesuffix("log.json") + "label.json")


def _read_states(file: CorpusFile) -> list[FrozenDict[str] | None]:
    labels = file.read_json()
    with translate_schema_errors(file.location):
        goals = [label.get("goal-labels") for label in labels["turns"]]
        return [None if goal is None else parse_values(goal, "goal-labels") for goal in goals]


def _read_dialog(log_file: CorpusFile, label_file: CorpusFile | None) -> Dialog:
    """Pair each user input with the next logged prompt. The last input has none and is dropped."""
    log = log_file.read_json()
    states = chain(_read_states(label_file) if label_file else (), repeat(None))
    with translate_schema_errors(log_file.location):
        turns = tuple(
            Turn(
                _parse_live_input(turn),
                _parse_answer(next_turn["output"]),
                _get_transcript(next_turn["output"]),
                answer_values=_parse_answer_values(next_turn["output"]),
                state=state,
            )
            for (turn, next_turn), state in zip(pairwise(log["turns"]), states, strict=False)
        )
        dialog_id, group = str(log.get("session-id", "")), str(log.get("caller-id", ""))
    return Dialog(turns, id=dialog_id, group=group, file=log_file.location)


def _get_transcript(output: Json) -> str:
    return validate_text(output.get("transcript", ""), "transcript")


def _parse_answer(output: Json) -> Answer:
    acts: set[Act] = set()
    for act in output["dialog-acts"]:
        kind = _SYSTEM_ACTS.get(_get_act_type(act), _get_act_type(act).capitalize())
        has_details = _get_act_type(act) != "request"
        acts.update(Act(kind, name, (name,) * has_details) for name in _get_slots(act) or [NIL])
    return Answer.from_acts(sorted(acts) or [Act("Undefined")])


def _parse_answer_values(output: Json) -> FrozenDict[str]:
    """Return the values that `output` states. A slot's second value, in a select, is `slot#2`."""
    values: dict[str, Json] = {}
    for act in output["dialog-acts"]:
        for slot, (key, value) in zip(_get_slots(act), act["slots"], strict=True):
            if key != "slot" and values.setdefault(slot, value) != value:
                values.setdefault(f"{slot}#2", value)
    return parse_values(values, "dialog-acts")


def _parse_live_input(turn: Json) -> UserTurn:
    live = turn["input"]["live"]
    transcripts = _parse_transcripts(live.get("asr-hyps") or [])
    text = transcripts[0].text if transcripts else ""
    return _build_user_turn(live["slu-hyps"], turn["output"], text, transcripts)


def _parse_transcripts(hypotheses: Json) -> list[Transcript]:
    """Convert the recogniser's log scores to probabilities that sum to 1."""
    log_scores = [hypothesis.get("score", 0) for hypothesis in hypotheses]
    max_score = max(log_scores, default=0)
    weights = [math.exp(score - max_score) for score in log_scores]
    total_weight = sum(weights)
    return [
        Transcript(hypothesis["asr-hyp"], round(weight / total_weight, _SCORE_DIGITS))
        for hypothesis, weight in zip(hypotheses, weights, strict=True)
    ]


def _build_user_turn(
    hypotheses: Json, prompt: Json, text: str, transcripts: Sequence[Transcript] = ()
) -> UserTurn:
    requested_slot = _find_requested_slot(prompt)
    ranked = [
        (tuple(dict.fromkeys(_iter_items(entry["slu-hyp"], requested_slot))), entry["score"])
        for entry in sorted(hypotheses, key=lambda entry: -entry["score"])[:MAX_HYPOTHESES]
    ]
    scores: Counter[_Item] = Counter()
    for items, score in ranked:
        scores.update(dict.fromkeys(items, score))
    best_items = sorted(ranked[0][0] if ranked else (), key=scores.__getitem__)
    return UserTurn(
        **_group_items({item: min(round(scores[item], 3), 1) for item in best_items}),
        text=text,
        hypotheses=[(_build_hypothesis(items), min(score, 1)) for items, score in ranked],
        transcripts=transcripts[:MAX_HYPOTHESES],
    )


@lru_cache(maxsize=4096)
def _build_hypothesis(items: tuple[_Item, ...]) -> UserTurn:
    return UserTurn(**_group_items(dict.fromkeys(items, 1.0)))


def _group_items(confidences: Mapping[_Item, float]) -> dict[str, Any]:
    parts: dict[str, dict[str, Any]] = {"concepts": {}, "attributes": {}, "acts": {}}
    for (part, name, value), confidence in confidences.items():
        parts[part][name] = (value, confidence) if part == "attributes" else confidence
    return parts


def _find_requested_slot(prompt: Json) -> str | None:
    """Return the slot that "I don't care" refers to after `prompt`, or None."""
    for act in prompt["dialog-acts"]:
        if _get_act_type(act) in ("request", "expl-conf", "select") and act["slots"]:
            return _get_slots(act)[0]
    return None


def _get_act_type(act: Json) -> str:
    return sanitize_name(act["act"]).lower()


def _get_slots(act: Json) -> list[str]:
    """Return the slot names of `act`. A request encodes its slot as `["slot", "phone"]`."""
    return [sanitize_name(pair[1] if pair[0] == "slot" else pair[0]) for pair in act["slots"]]


def _iter_items(acts: Json, requested_slot: str | None) -> Iterator[_Item]:
    for act in acts:
        if _get_act_type(act) == "inform":
            for slot, pair in zip(_get_slots(act), act["slots"], strict=True):
                name = requested_slot if slot == "this" else slot
                yield ("attributes", name, str(pair[1])) if name else ("acts", "Dont-Care", "")
        elif _get_act_type(act) in (
            "request",
            "confirm",
        ):  # "is it cheap?" asks for the price range
            yield from (("concepts", slot, "") for slot in _get_slots(act))
        elif _get_act_type(act) != "null":
            yield "acts", _USER_ACTS.get(_get_act_type(act), _get_act_type(act).capitalize()), ""
