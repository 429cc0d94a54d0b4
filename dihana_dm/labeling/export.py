"""Builds corpus dialogs from labels, and merges them into the output corpus."""

import os
from collections.abc import Collection, Container, Iterable, Mapping
from copy import replace
from datetime import date

from dihana_dm.corpus.corpus import Corpus, Dialog, Turn
from dihana_dm.corpus.reading import read_corpus
from dihana_dm.dialog.answer import NIL, Answer
from dihana_dm.dialog.frozen import EMPTY_MAPPING, freeze_mapping
from dihana_dm.dialog.service_call import ServiceCall
from dihana_dm.labeling.calls import Call, UtteranceId
from dihana_dm.labeling.edits import AcceptedLabels
from dihana_dm.labeling.labels import (
    CALLER_ACTS,
    FAILURE,
    SUCCESS,
    Label,
    build_answer,
    build_answer_values,
    build_user_turn,
    list_answer_items,
    list_user_items,
)
from dihana_dm.labeling.pool import get_call_date
from dihana_dm.utils.files import StrPath


def build_labelled_dialog(
    call: Call,
    labels: Mapping[UtteranceId, Label],
    today: date,
    acts: Collection[str] = CALLER_ACTS,
) -> Dialog:
    """Return the raw `call` with `labels`. It took place on `today` unless it has a date.

    A report of success or failure gets a service call with the values that were read back, from
    which training infers the transaction and so requires a clear yes before it.
    """
    turns = []
    stated: dict[str, str] = {}
    latest: dict[str, str] = {}
    confirmed: dict[str, None] = {}
    for index, raw in enumerate(call.transcript.turns):
        caller_id = UtteranceId(call.key, 2 * index)
        user = build_user_turn(labels[caller_id], raw.caller_text, stated, acts)
        agent_label = labels[caller_id.add_offset(1)]
        answer = build_answer(agent_label)
        values = build_answer_values(agent_label)
        latest |= {name: each.value for name, each in user.attributes.items()}
        arguments = {name: latest[name] for name in confirmed if name in latest}
        service_call = _build_service_call(answer, arguments, values)
        if service_call and not service_call.error:
            confirmed = {}
        confirmed |= {act.topic: None for act in answer.acts if act.kind == "Confirmation"}
        stated |= values
        latest |= values
        turns.append(
            Turn(
                user,
                answer,
                raw.agent_text,
                answer_values=freeze_mapping(values),
                service_call=service_call,
            )
        )
    return Dialog(
        tuple(turns),
        id=_format_dialog_id(call),
        file=call.transcript.file,
        today=get_call_date(call, today).isoformat(),
    )


def build_reviewed_dialog(
    call: Call, accepted: AcceptedLabels, turn_count: int, acts: Collection[str] = CALLER_ACTS
) -> Dialog:
    """Return the first `turn_count` turns of the served `call`, with the `accepted` corrections.

    The dialog ends at the first corrected answer, because the caller never heard that answer.
    """
    assert call.logged is not None, "a raw transcript has no logged turns"
    turns = []
    stated: dict[str, str] = {}
    for index, turn in enumerate(call.logged.turns[:turn_count]):
        caller_id = UtteranceId(call.key, 2 * index)
        items, spans = accepted.items.get(caller_id), accepted.spans.get(caller_id, ())
        if items is not None and (spans or items != list_user_items(turn.user)):
            user_acts = {*acts, *turn.user.acts}
            user = build_user_turn(Label(items, spans), turn.user.text, stated, user_acts)
            turn = replace(turn, user=user.with_context(turn.user.context), out_of_domain=False)
        items = accepted.items.get(caller_id.add_offset(1))
        if items is not None and items != list_answer_items(turn.answer):
            answer = build_answer(Label(items))
            turns.append(
                replace(
                    turn,
                    answer=answer,
                    answer_text="",
                    answer_values=EMPTY_MAPPING,
                    service_call=None,
                )
            )
            break
        turns.append(turn)
        stated |= turn.answer_values
    return replace(call.logged, turns=tuple(turns), id=_format_dialog_id(call))


def read_other_dialogs(path: StrPath, call_keys: Container[str]) -> list[Dialog]:
    """Return the dialogs in the corpus `path`, if any, that were not exported from `call_keys`.

    Raises:
        InputError: The file exists and is not a corpus.
    """
    if not (os.path.exists(path) and os.path.getsize(path)):
        return []
    return [each for each in read_corpus(path) if each.id.rpartition("#")[2] not in call_keys]


def merge_dialogs(others: Collection[Dialog], exported: Iterable[Dialog]) -> Corpus:
    """Return `others`, followed by the `exported` dialogs that do not repeat one of them."""

    def get_signature(dialog: Dialog) -> tuple[tuple[str, str], ...]:
        return tuple((turn.user.text, turn.answer_text) for turn in dialog.turns)

    known = {key for key in map(get_signature, others) if all(map(all, key))}
    return Corpus([*others, *(each for each in exported if get_signature(each) not in known)])


def _format_dialog_id(call: Call) -> str:
    return f"{call.transcript.id}#{call.key}"


def _build_service_call(
    answer: Answer, arguments: dict[str, str], results: dict[str, str]
) -> ServiceCall | None:
    for act in answer.acts:
        if act.kind in (SUCCESS, FAILURE) and act.topic != NIL and arguments:
            has_failed = act.kind == FAILURE
            rows = () if has_failed and not results else (freeze_mapping(arguments | results),)
            error = "failed" if has_failed else ""
            return ServiceCall(act.topic, freeze_mapping(arguments), rows, error)
    return None
