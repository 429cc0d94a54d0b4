"""The stored form of a conversation state, and its validation.

Each record is stored as an array, in the field order of its struct below. A later format appends
fields with defaults, so a record of an earlier format is a valid prefix. `json.dumps` writes the
in-memory records, and a test checks that their order is the one defined here.
"""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import msgspec

from dihana_dm.backends.protocol import Lookup
from dihana_dm.dialog.action import Action, ActionStatus, TransactionState
from dihana_dm.dialog.belief import (
    MAX_CANDIDATES,
    MAX_RUNNER_UPS,
    STATISTIC_COUNT,
    RunnerUp,
    ValueEvidence,
)
from dihana_dm.dialog.frozen import freeze_mapping
from dihana_dm.dialog.register import ACTIVE_CONCEPT, Register
from dihana_dm.dialog.situation import Event, Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import ScoredTurn, UserTurn
from dihana_dm.errors import StateError
from dihana_dm.pipeline.model import Model
from dihana_dm.pipeline.offers.memory import MAX_OFFERS, NO_OFFERS, Offer, OfferMemory, OfferStatus
from dihana_dm.pipeline.state import STATE_FORMAT, Outcome, State
from dihana_dm.policies.protocol import Memory
from dihana_dm.selection.attempts import WINDOW, Attempt, AttemptHistory

_Natural = Annotated[int, msgspec.Meta(ge=0)]
_Probability = Annotated[float, msgspec.Meta(ge=0, le=1)]


class _StoredRecord(msgspec.Struct, array_like=True, forbid_unknown_fields=True):
    pass


class _StoredRegister(_StoredRecord):
    values: list[str | None]
    confidences: list[_Probability]
    filled_mask: _Natural
    unsure_mask: _Natural
    default_mask: _Natural


class _StoredTurn(_StoredRecord):
    concepts: dict[str, Any]
    attributes: dict[str, tuple[str, Any]]
    acts: dict[str, Any]
    text: str
    context: dict[str, Any]
    # Since format 2:
    hypotheses: tuple[tuple[_StoredTurn, _Probability], ...] = ()
    transcripts: tuple[tuple[str, _Probability], ...] = ()


class _StoredRunnerUp(_StoredRecord):
    field_index: _Natural
    value: str
    probability: _Probability


class _StoredValueEvidence(_StoredRecord):
    field_index: _Natural
    value: str
    statistics: Annotated[
        tuple[_Probability, ...],
        msgspec.Meta(min_length=STATISTIC_COUNT, max_length=STATISTIC_COUNT),
    ]


class _StoredSituation(_StoredRecord):
    register: _StoredRegister
    initial_register: _StoredRegister
    last: str
    pending_answer: str
    last_concept_mask: _Natural
    after_out_of_domain: bool
    turn: _StoredTurn
    event: Event
    act_codes: Annotated[str, msgspec.Meta(pattern=r"^[012]*\Z")]
    mentioned_mask: _Natural
    added_mask: _Natural
    changed_mask: _Natural
    ignored_names: tuple[str, ...]
    # Since format 2:
    runner_ups: tuple[_StoredRunnerUp, ...] = ()
    evidence: tuple[_StoredValueEvidence, ...] = ()
    promoted_mask: _Natural = 0
    domain: str = ""
    suspended_register: _StoredRegister | None = None


class _StoredAttempt(_StoredRecord):
    label: str
    unsure_mask: _Natural
    values: tuple[str | None, ...]


class _StoredAttemptHistory(_StoredRecord):
    attempts: Annotated[list[_StoredAttempt], msgspec.Meta(max_length=WINDOW)]
    failures: _Natural


class _StoredLookup(_StoredRecord):
    results: Any
    context: dict[str, Any]
    facts: dict[str, Any]


class _StoredOffer(_StoredRecord):
    concept: str
    row: dict[str, str]
    stated_names: tuple[str, ...]
    identifying_names: tuple[str, ...]


class _StoredOfferMemory(_StoredRecord):
    offers: Annotated[list[_StoredOffer], msgspec.Meta(max_length=MAX_OFFERS)]
    current_index: _Natural | None
    status: OfferStatus
    non_filter_values: dict[str, str]
    sort_values: dict[str, str]
    column_values: dict[str, str]
    suspended: tuple[tuple[str, _StoredOfferMemory], ...] = ()


class _StoredAction(_StoredRecord):
    name: str
    arguments: dict[str, str]
    idempotency_key: str
    status: ActionStatus
    values: dict[str, str]
    error: str
    alternatives: tuple[dict[str, str], ...]


class _StoredTransactions(_StoredRecord):
    call_key: str = ""
    read_back: _StoredAction | None = None
    replied_read_back: _StoredAction | None = None
    approved: _StoredAction | None = None
    requested: _StoredAction | None = None
    history: tuple[_StoredAction, ...] = ()
    is_result_unreported: bool = False
    alternative_index: _Natural | None = None


class _StoredState(_StoredRecord):
    format: Annotated[int, msgspec.Meta(ge=1)]
    model_key: str
    situation: _StoredSituation
    memory: Any
    attempt_history: _StoredAttemptHistory
    nlu_context: dict[str, str]
    outcome: Outcome | None
    lookup_result: _StoredLookup
    offer_memory: _StoredOfferMemory | None = None
    transactions: _StoredTransactions = msgspec.field(default_factory=_StoredTransactions)


STORED_RECORDS: dict[type[Any], type[msgspec.Struct]] = {
    Action: _StoredAction,
    Attempt: _StoredAttempt,
    AttemptHistory: _StoredAttemptHistory,
    Lookup: _StoredLookup,
    Offer: _StoredOffer,
    OfferMemory: _StoredOfferMemory,
    Register: _StoredRegister,
    RunnerUp: _StoredRunnerUp,
    Situation: _StoredSituation,
    State: _StoredState,
    TransactionState: _StoredTransactions,
    UserTurn: _StoredTurn,
    ValueEvidence: _StoredValueEvidence,
}
"""The stored form of each in-memory record."""


def decode_state(data: Any, model: Model) -> State:
    """Validate a stored state of any released format, and convert it to a `State`.

    Args:
        data: The result of `json.loads` on a stored state.
        model: The model that continues the conversation.

    Raises:
        StateError: If `data` is damaged, has a newer format, or belongs to another model.
    """
    if not (isinstance(data, list | tuple) and len(data) > 1 and type(data[0]) is int):
        raise StateError(f"this is not a conversation's state: got a {type(data).__name__}")
    version, model_key, *_ = data  # the header of every format
    if version > STATE_FORMAT:
        raise StateError(f"the conversation is stored in format {version}; upgrade dihana-dm")
    if model_key != model.key:
        raise StateError("the conversation began under another model, with an incompatible state")
    try:
        stored = msgspec.convert(data, _StoredState)
        memory = _decode_memory(stored.memory)
        _require_valid(memory is None or model.policy.accepts_memory(memory), "memory")
        return State(
            format=STATE_FORMAT,
            model_key=model.key,
            situation=_decode_situation(stored.situation, model.task),
            memory=memory,
            attempt_history=_decode_attempt_history(stored.attempt_history),
            nlu_context=freeze_mapping(stored.nlu_context),
            outcome=stored.outcome,
            transactions=_decode_transactions(stored.transactions, model.task),
            lookup_result=Lookup(**msgspec.structs.asdict(stored.lookup_result)),
            offer_memory=_decode_offer_memory(stored.offer_memory, model.task),
        )
    except (msgspec.ValidationError, TypeError, ValueError, RecursionError) as error:
        raise StateError(f"the conversation's state is damaged: {error}") from error


def _require_valid(condition: object, field_name: str) -> None:
    if not condition:
        raise ValueError(f"its {field_name} is out of range")


def _decode_register(stored: _StoredRegister, task: Task) -> Register:
    _require_valid(len(stored.values) == len(task.fields), "number of fields")
    fields = zip(range(len(task.fields)), stored.values, stored.confidences, strict=True)
    updates = [(index, value, score) for index, value, score in fields if value is not None]
    for index, value, _ in updates:
        _require_valid((value == ACTIVE_CONCEPT) == (index < len(task.concepts)), "register value")
    # The unsure mask is computed again, because this model may have another threshold.
    register = Register.create_empty(len(task.fields)).update_fields(updates, task.threshold)
    _require_valid(stored.filled_mask == register.filled_mask, "filled_mask")
    _require_valid(
        not (stored.unsure_mask | stored.default_mask) & ~stored.filled_mask, "register mask"
    )
    return register._replace(default_mask=stored.default_mask)


def _decode_turn(stored: _StoredTurn) -> UserTurn:
    hypotheses = tuple(ScoredTurn(_decode_turn(turn), score) for turn, score in stored.hypotheses)
    fields: dict[str, Any] = msgspec.structs.asdict(stored) | {"hypotheses": hypotheses}
    return UserTurn(**fields)


def _decode_situation(stored: _StoredSituation, task: Task) -> Situation:
    turn_mask = (
        stored.mentioned_mask | stored.added_mask | stored.changed_mask | stored.promoted_mask
    )
    _require_valid(not turn_mask >> len(task.fields), "field mask")
    _require_valid(not stored.last_concept_mask & ~task.concept_mask, "last_concept_mask")
    _require_valid(len(stored.act_codes) == len(task.coded_acts), "number of acts")
    _require_valid(not stored.domain or stored.domain in task.domains, "domain")
    suspended = stored.suspended_register
    decoded_fields: dict[str, Any] = {
        "suspended_register": suspended and _decode_register(suspended, task),
        "register": _decode_register(stored.register, task),
        "initial_register": _decode_register(stored.initial_register, task),
        "last": task.resolve_answer(stored.last).answer,
        "pending_answer": task.resolve_answer(stored.pending_answer).answer,
        "turn": task.normalize_turn(_decode_turn(stored.turn))[0],
        "runner_ups": _decode_values(stored.runner_ups, RunnerUp, MAX_RUNNER_UPS, task),
        "evidence": _decode_values(stored.evidence, ValueEvidence, MAX_CANDIDATES, task),
    }
    return Situation(**msgspec.structs.asdict(stored) | decoded_fields)


def _decode_values[Record](
    stored: Sequence[_StoredRunnerUp | _StoredValueEvidence],
    record_class: type[Record],
    max_per_field: int,
    task: Task,
) -> tuple[Record, ...]:
    _require_valid(
        len(stored) <= max_per_field * len(task.attributes), "number of values in the belief"
    )
    for item in stored:
        is_attribute = len(task.concepts) <= item.field_index < len(task.fields)
        _require_valid(is_attribute and item.value, "belief")
    return tuple(record_class(**msgspec.structs.asdict(item)) for item in stored)


def _decode_attempt_history(stored: _StoredAttemptHistory) -> AttemptHistory:
    attempts = tuple(Attempt(**msgspec.structs.asdict(attempt)) for attempt in stored.attempts)
    return AttemptHistory(attempts=attempts, failures=stored.failures)


def _decode_offer_memory(stored: _StoredOfferMemory | None, task: Task) -> OfferMemory:
    if stored is None:
        return NO_OFFERS
    index = stored.current_index
    _require_valid(index is None or index < len(stored.offers), "current offer")
    for offer in stored.offers:
        _require_valid(offer.row.keys() >= {*offer.stated_names, *offer.identifying_names}, "offer")
        _require_valid(not offer.concept or offer.concept in task.concepts, "offer's concept")
    return OfferMemory(
        offers=tuple(
            Offer(each.concept, freeze_mapping(each.row), each.stated_names, each.identifying_names)
            for each in stored.offers
        ),
        current_index=index,
        status=stored.status,
        non_filter_values=freeze_mapping(stored.non_filter_values),
        sort_values=freeze_mapping(stored.sort_values),
        column_values=freeze_mapping(stored.column_values),
        suspended=tuple((key, _decode_offer_memory(each, task)) for key, each in stored.suspended),
    )


def _decode_action(stored: _StoredAction, task: Task) -> Action:
    _require_valid(stored.name in task.transactions, "action name")
    frozen_fields: dict[str, Any] = {
        "arguments": freeze_mapping(stored.arguments),
        "values": freeze_mapping(stored.values),
        "alternatives": tuple(map(freeze_mapping, stored.alternatives)),
    }
    return Action(**msgspec.structs.asdict(stored) | frozen_fields)


def _decode_transactions(stored: _StoredTransactions, task: Task) -> TransactionState:
    fields: dict[str, Any] = {
        name: _decode_action(value, task) if isinstance(value, _StoredAction) else value
        for name, value in msgspec.structs.asdict(stored).items()
    }
    history = fields["history"] = tuple(_decode_action(each, task) for each in stored.history)
    _require_valid(history or not stored.is_result_unreported, "is_result_unreported")
    if (index := stored.alternative_index) is not None:
        _require_valid(history and index < len(history[-1].alternatives), "alternative_index")
    return TransactionState(**fields)


def _decode_memory(data: Any) -> Memory:
    if isinstance(data, list | tuple):
        return tuple(map(_decode_memory, data))
    _require_valid(data is None or isinstance(data, str | int) or math.isfinite(data), "memory")
    return data
