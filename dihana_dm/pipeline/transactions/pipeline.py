"""The stages of a turn, for a task with transactions."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, override

from dihana_dm.backends.protocol import EMPTY_LOOKUP, Lookup
from dihana_dm.dialog.action import Action, ActionStatus, TransactionState
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.transaction import TransactionLabel
from dihana_dm.dialog.turn import NEGATION, TurnLike, UserTurn
from dihana_dm.errors import StateError
from dihana_dm.language.recognisers.recognition import Recognition, RecognitionInput
from dihana_dm.pipeline.answer_values import get_first_row
from dihana_dm.pipeline.decision import Decision
from dihana_dm.pipeline.model import Model
from dihana_dm.pipeline.state import State
from dihana_dm.pipeline.transactions import approval, arguments, corrections
from dihana_dm.pipeline.transactions.alternatives import (
    apply_reply_to_alternative,
    keep_changed_arguments,
)
from dihana_dm.pipeline.transactions.answers import TransactionAnswers
from dihana_dm.pipeline.transactions.decision import PredictedDecision, TransactionDecision
from dihana_dm.pipeline.transactions.gate import Override, TransactionGate
from dihana_dm.pipeline.transactions.utterances import interpret_reply
from dihana_dm.pipeline.turn_pipeline import StateLike, TurnPipeline
from dihana_dm.policies.protocol import Scores, Source
from dihana_dm.selection.candidate import Candidate, CandidateSource
from dihana_dm.selection.rules import Rule
from dihana_dm.utils.records import get_constructor

if TYPE_CHECKING:
    from datetime import date

_create_transactions = get_constructor(TransactionState)
_FINAL_LABELS = (TransactionLabel.UNKNOWN, TransactionLabel.UNAVAILABLE, TransactionLabel.DUPLICATE)


class TransactionPipeline(TurnPipeline):
    """A `TurnPipeline` that enforces safety rule 1. It requests actions, and never executes one.

    Committing `(Notify-Pending:...)` after a sure yes gives a state whose `transactions.requested`
    is set. After its execution, `finish_action` completes the turn.
    """

    def __init__(self, model: Model, *, rules: Sequence[Rule] = (), **options: Any) -> None:
        super().__init__(model, rules=rules, **options)
        self._answers = TransactionAnswers(model.task, model.answers)
        self._gate = TransactionGate(model.task, self._answers, rules)

    @override
    def open_call(
        self, defaults: Mapping[str, Any] | None = None, today: date | str | None = None
    ) -> tuple[State, Decision]:
        state, opening = super().open_call(defaults, today)
        return state._replace(transactions=TransactionState(approval.create_call_key())), opening

    @override
    def parse_utterance(
        self, state: StateLike, words: RecognitionInput, confidence: float = 1.0
    ) -> tuple[State, UserTurn]:
        task, state = self.model.task, self._get_open_state(state)
        parsed_state, turn = super().parse_utterance(state, words, confidence)
        if name := arguments.find_active_transaction(task, state):
            recognition = Recognition.from_input(words, confidence)
            confidence = recognition.get_text_confidence(turn.text, confidence)
            if reply := interpret_reply(task, name, state.situation, turn, confidence):
                return state, reply
        return parsed_state, turn

    @override
    def observe_turn(self, state: StateLike, turn: TurnLike) -> State:
        task, state = self.model.task, self._get_open_state(state)
        if action := state.transactions.requested:
            # Whoever had to execute it may have done so before it crashed.
            unknown = action._replace(status=ActionStatus.UNKNOWN, error="no result was recorded")
            state = self.record_result(state, unknown)
        turn = UserTurn.from_input(turn, task.acts)
        name = arguments.find_active_transaction(task, state)
        if name and corrections.is_abandonment(task, turn):
            return self._observe_abandonment(state, name, turn)
        before = state.transactions
        turn, alternative_index = apply_reply_to_alternative(task, before, turn)
        observed = super().observe_turn(state, turn)
        if name:
            observed = corrections.apply_correction(task, name, state.situation.register, observed)
        is_approved = approval.is_approved(
            task, before, state.situation.register, observed.situation
        )
        transactions = _create_transactions(
            call_key=before.call_key,
            replied_read_back=before.read_back,
            approved=before.read_back if is_approved else None,
            history=before.history,
            is_result_unreported=before.is_result_unreported,
            alternative_index=alternative_index,
        )
        return observed._replace(transactions=transactions)

    @override
    def select_action(self, state: StateLike, scores: Scores | None = None) -> Decision:
        state = self._get_open_state(state)
        decision = super().select_action(state, scores)
        answered_state, replacement = self._gate.find_override(state, decision.candidate)
        answer = decision.candidate.resolved
        if replacement:
            answer = self.model.task.resolve_answer(replacement.answer)
        # A read-back states the values that `commit_answer` will record, whoever proposed it.
        read_back_state, name = self._find_read_back(state, answer)
        if name and any(
            each.name == name and each.status == ActionStatus.SUCCEEDED
            for each in state.transactions.history
        ):  # the caller may expect to change the earlier one
            read_back_state = _add_facts(read_back_state, {"is_additional": True})
        return self._create_decision(
            read_back_state if name else answered_state,
            replacement or decision.candidate,
            decision.scores,
        )

    @override
    def commit_answer(
        self, state: StateLike, answer: str, answer_values: Mapping[str, str] | None = None
    ) -> State:
        task, state = self.model.task, self._get_open_state(state)
        before, resolved = state.transactions, task.resolve_answer(answer)
        kinds = {act.kind: act.topic for act in resolved.answer.acts}
        if before.approved and TransactionLabel.PENDING in kinds:
            transactions = before._replace(approved=None, requested=before.approved)
            return state._replace(transactions=transactions, lookup_result=_keep_row(state))
        if not before.call_key:  # the state is from before the task had transactions
            before = before._replace(call_key=approval.create_call_key())
        state, name = self._find_read_back(state, resolved)
        read_back = None
        if name:
            values = arguments.get_arguments(task, name, state.situation.register)
            read_back = approval.create_action(before, name, values)
        alternatives = before.history[-1].alternatives if before.history else ()
        is_offer = alternatives and TransactionLabel.ALTERNATIVE in kinds
        if is_offer and answer_values is None:  # the NLU resolves "yes" to the stated values
            answer_values = alternatives[before.alternative_index or 0]
        committed = super().commit_answer(state, answer, answer_values)
        for kind in _FINAL_LABELS:
            if kind in kinds and kinds[kind] in task.transactions:
                concept_bit = 1 << task.concept_indices[kinds[kind]]
                register = committed.situation.register.clear_fields(concept_bit)
                committed = arguments.replace_register(committed, register)
        transactions = _create_transactions(
            call_key=before.call_key,
            read_back=read_back,
            requested=before.requested,
            history=before.history,
            alternative_index=(before.alternative_index or 0) if is_offer else None,
        )
        return committed._replace(transactions=transactions)

    def record_result(self, state: State, action: Action) -> State:
        """Return `state` with the result in `action`, which the caller has not heard yet.

        Raises:
            StateError: If `state` does not request `action`.
        """
        before = state.transactions
        if not before.requested or before.requested.idempotency_key != action.idempotency_key:
            raise StateError(f"the state does not request this action of {action.name}")
        task = self.model.task
        names = task.get_field_names(task.argument_masks[action.name])
        transactions = TransactionState(
            call_key=before.call_key,
            history=(*before.history, keep_changed_arguments(action, names)),
            is_result_unreported=True,
        )
        return state._replace(transactions=transactions)

    def report_result(self, state: State) -> Decision:
        """Return the decision that reports the result that `record_result` added to `state`."""
        return self._create_decision(state, self._gate.report_result(state), None)

    def finish_action(self, state: State, action: Action) -> tuple[State, Decision]:
        """Record the executed `action`, and commit its report. Return the state and the report."""
        state = self.record_result(state, action)
        decision = self.report_result(state)
        return self.commit_answer(state, decision.answer, decision.answer_values), decision

    def _observe_abandonment(self, state: State, name: str, turn: UserTurn) -> State:
        """Observe `turn` as a no, without the transaction `name` or a question to reply to."""
        situation = corrections.abandon_transaction(self.model.task, name, state.situation)
        observed = super().observe_turn(
            state._replace(situation=situation), UserTurn(acts={NEGATION: 1.0})
        )
        before = state.transactions
        return observed._replace(
            situation=observed.situation._replace(turn=turn),
            transactions=TransactionState(call_key=before.call_key, history=before.history),
        )

    def _find_read_back(self, state: State, answer: ResolvedAnswer) -> tuple[State, str | None]:
        """Return the transaction that `answer` reads back, and `state` with its defaults."""
        task = self.model.task
        if answer.roles != (Role.CONFIRMS,) or not answer.confirmed_mask:
            return state, None
        named = task.get_field_names(answer.confirmed_mask & task.concept_mask)
        name = named[0] if named else arguments.find_active_transaction(task, state)
        if name is None or name not in task.transactions:
            return state, None
        completed_state = arguments.apply_defaults(task, name, state)
        register = completed_state.situation.register
        if not approval.is_read_back(task, name, register, answer, self._answers.needs_concept):
            return state, None
        return completed_state, name

    def _create_decision(
        self, state: State, selection: Override | Candidate, scores: Scores | None
    ) -> Decision:
        action = None
        if isinstance(selection, Override):
            action, selection = selection.action, _create_candidate(self, selection)
        if action:
            state = _add_facts(state, {**action.values, "error": action.error})
        decision = TransactionDecision(self.model, self.language, state, selection, scores)
        decision.set_action(action)
        return decision


class PredictionPipeline(TurnPipeline):
    """Gives the answers that `evaluate` scores, but not the text of an unsupported result."""

    @override
    def select_action(self, state: StateLike, scores: Scores | None = None) -> Decision:
        model, state = self.model, self._get_open_state(state)
        decision = super().select_action(state, scores)
        active = arguments.find_active_transaction(model.task, state)
        name = self._answers.find_notified_transaction(decision.candidate.resolved, active)
        if name is None:
            return decision
        notice = Override(self._answers.build_notice(TransactionLabel.UNAVAILABLE, name), "")
        prediction = PredictedDecision(
            model, self.language, state, decision.candidate, decision.scores
        )
        prediction.spoken_decision = Decision(
            model, self.language, state, _create_candidate(self, notice), None
        )
        return prediction

    @cached_property
    def _answers(self) -> TransactionAnswers:
        return TransactionAnswers(self.model.task, self.model.answers)


def _create_candidate(pipeline: TurnPipeline, replacement: Override) -> Candidate:
    return Candidate(
        resolved=pipeline.model.task.resolve_answer(replacement.answer),
        probability=1.0,
        source=Source.RULE,
        origin=CandidateSource.TRANSACTION,
        reason=replacement.reason,
    )


def _add_facts(state: State, facts: Mapping[str, Any]) -> State:
    lookup = state.lookup_result
    return state._replace(lookup_result=lookup._replace(facts={**lookup.facts, **facts}))


def _keep_row(state: State) -> Lookup:
    """Return the first row of the backend's result as text, because a request is stored."""
    row = get_first_row(state.lookup_result.results)
    values = {str(name): str(value) for name, value in row.items() if value is not None}
    return Lookup([values]) if values else EMPTY_LOOKUP


def get_requested_action(
    pipeline: TurnPipeline, state: State
) -> tuple[TransactionPipeline, Action]:
    """Return `pipeline` as a `TransactionPipeline`, and the action that `state` requests.

    Raises:
        StateError: If `state` requests no action.
    """
    if not (isinstance(pipeline, TransactionPipeline) and state.transactions.requested):
        raise StateError("the state requests no action")
    return pipeline, state.transactions.requested
