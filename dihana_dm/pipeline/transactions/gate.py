"""The last stage of selection. It follows the policy, the rules and the guard, and is always on."""

from collections.abc import Sequence
from typing import NamedTuple

from dihana_dm.answers.builder import AnswerBuilder
from dihana_dm.dialog.action import Action, ActionStatus
from dihana_dm.dialog.answer import Act, Answer
from dihana_dm.dialog.field_mask import merge_masks
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import FAILURE_EVENTS, NOT_UNDERSTOOD_EVENTS, Event
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.transaction import TransactionLabel
from dihana_dm.dialog.turn import AFFIRMATION, CLOSING, NEGATION
from dihana_dm.pipeline.answer_values import compute_answer_values
from dihana_dm.pipeline.state import State
from dihana_dm.pipeline.transactions import arguments
from dihana_dm.pipeline.transactions.answers import TransactionAnswers
from dihana_dm.pipeline.transactions.approval import (
    get_statuses,
    has_only_agreeing_acts,
    is_read_back,
)
from dihana_dm.pipeline.transactions.corrections import is_abandonment
from dihana_dm.selection.candidate import Candidate, CandidateSource
from dihana_dm.selection.rules import Rule, build_rule_context, evaluate_rules
from dihana_dm.tracking.confirmation import is_negation


class Override(NamedTuple):
    """An answer that replaces the selector's.

    Attributes:
        answer: The answer.
        reason: The text that `Decision.explain` shows.
        action: The action that the answer requests or reports, if any.
    """

    answer: Answer
    reason: str
    action: Action | None = None


class TransactionGate:
    """Leads a transaction to its read-back, and reports only results that the call really had.

    Args:
        task: A task with transactions.
        answers: The builder of its answers.
        rules: The application's rules, which can prevent an action but not cause one.
    """

    def __init__(self, task: Task, answers: TransactionAnswers, rules: Sequence[Rule]) -> None:
        self._task, self._answers, self._rules = task, answers, rules
        self._builder = AnswerBuilder(task)

    def report_result(self, state: State) -> Override:
        """Return the report of the last action in `state`, with the values that were asked for."""
        task, action = self._task, state.transactions.history[-1]
        register = state.situation.register
        sure_mask = register.filled_mask & ~register.unsure_mask & task.concept_mask
        requested_names = []
        for name in task.get_field_names(sure_mask):
            if name not in task.transactions:
                report = self._answers.build_report(action, [name])
                values = compute_answer_values(
                    task, task.resolve_answer(report), register, state.lookup_result, action.values
                )
                requested_names += [name] if name in values else []
        reason = f"the result of {action.name} is {action.status}"
        return Override(self._answers.build_report(action, requested_names), reason, action)

    def find_override(self, state: State, candidate: Candidate) -> tuple[State, Override | None]:
        """Review the selector's `candidate` for the observed `state`.

        Returns:
            The state with the transaction's defaults, and the answer to give instead, if any.
        """
        task, resolved = self._task, candidate.resolved
        active = arguments.find_active_transaction(task, state)
        notified = self._answers.find_notified_transaction(resolved, active)
        notified = notified or self._find_implied_claim(state, candidate)
        if override := self._find_action_override(state) or self._restate_result(state):
            return state, override
        if not active and is_abandonment(task, state.situation.turn):
            invitation = self._builder.build_role_answer(Role.INVITES)
            return state, Override(invitation, "the caller abandoned the transaction")
        if self._is_assumed_ending(state, candidate):
            if active and self._is_unexecuted(active, state):
                state = arguments.apply_defaults(task, active, state)
                return state, self._advance_transaction(active, state, candidate, is_claim=True)
            if state.situation.event in NOT_UNDERSTOOD_EVENTS:
                clarification = self._builder.build_role_answer(Role.CLARIFIES)
                return state, Override(clarification, "a turn with no item does not end the call")
        register = state.situation.register
        name = active or notified or self._answers.find_confirmed_transaction(resolved, register)
        if name is None:
            return state, None
        state = arguments.apply_defaults(task, name, state)
        if notified and self._is_refusal(state, candidate):
            return state, None
        if self._is_bare_denial(state) and candidate.origin is not CandidateSource.APPLICATION_RULE:
            override = self._ask_for_correction(state)
        elif notified or self._needs_read_back(name, state, candidate):
            override = self._advance_transaction(name, state, candidate, is_claim=bool(notified))
        if override and state.attempt_history.should_escalate(
            task, state.situation, task.resolve_answer(override.answer)
        ):
            override = self._transfer_call(f"{name} makes no progress")
        return state, override

    def _find_action_override(self, state: State) -> Override | None:
        """Return the answer that an approved action, or the result of the last one, requires."""
        transactions, situation = state.transactions, state.situation
        if action := transactions.approved:
            return self._request_action(state, action)
        if not transactions.history or situation.event == Event.TRANSFER:
            return None
        action, index = transactions.history[-1], transactions.alternative_index
        if transactions.is_result_unreported:
            return self.report_result(state)
        if index is not None:
            reason = f"{action.name} proposed this alternative"
            return Override(self._answers.build_alternative(action, index), reason, action)
        last = self._task.resolve_answer(situation.last)
        if situation.event == Event.REPEAT and self._answers.find_notified_transaction(last, None):
            report = self.report_result(state)
            return report if report.answer.acts[0] == last.answer.acts[0] else None
        return None

    def _find_implied_claim(self, state: State, candidate: Candidate) -> str | None:
        """Return the transaction that `candidate` reports by stating its results, as a taxi's type.

        In a domain whose default concept is a transaction, there is nothing else to state.
        """
        domain = self._task.domains.get(state.situation.domain)
        name = domain and domain.default_concept
        is_result = candidate.resolved.primary_role == Role.FULFILS
        if not (name in self._task.transactions and is_result) or state.lookup_result.results:
            return None
        return name if candidate.origin is CandidateSource.POLICY else None

    def _restate_result(self, state: State) -> Override | None:
        """Return the answer to a turn that only asks for values that an action has returned."""
        task, turn = self._task, state.situation.turn
        if not (state.transactions.history and turn.concepts) or turn.attributes:
            return None
        values = task.get_values(state.situation.register)
        for action in reversed(state.transactions.history):
            is_current = (
                action.status == ActionStatus.SUCCEEDED
                and action.arguments.items() <= values.items()
            )
            if task.domains and is_current and turn.concepts.keys() <= action.values.keys():
                kind = self._builder.build_role_answer(Role.FULFILS).acts[0].kind
                answer = Answer.from_acts(Act(kind, name, (name,)) for name in turn.concepts)
                return Override(answer, f"{action.name} has returned this")
        return None

    def _request_action(self, state: State, action: Action) -> Override:
        task = self._task
        moment = build_rule_context(task, state.situation, state.lookup_result.results)
        verdict, rule = evaluate_rules(self._rules, moment, task.transactions[action.name].success)
        if isinstance(verdict, str):
            forced = task.resolve_answer(verdict)
            if forced.primary_role == Role.REJECTS or not self._answers.find_notified_transaction(
                forced, action.name
            ):
                return Override(forced.answer, f"rule {rule} forces it instead of {action.name}")
        if verdict is False:
            return self._transfer_call(f"rule {rule} forbids {action.name}")
        notice = self._answers.build_notice(TransactionLabel.PENDING, action.name)
        return Override(notice, "the caller gave a sure yes to the read-back", action)

    def _is_refusal(self, state: State, candidate: Candidate) -> bool:
        """Return whether the application's rule or data, and not the policy, rejects a request."""
        return candidate.resolved.primary_role == Role.REJECTS and (
            candidate.origin is CandidateSource.APPLICATION_RULE
            or "failed_attributes" in state.lookup_result.facts
        )

    def _is_assumed_ending(self, state: State, candidate: Candidate) -> bool:
        """Return whether the policy ends a call that the caller has not finished."""
        situation = state.situation
        return (
            Role.CLOSES in candidate.resolved.roles
            and candidate.origin is CandidateSource.POLICY
            and situation.event != Event.FINISHED
            and CLOSING not in situation.turn.acts
        )

    def _is_unexecuted(self, name: str, state: State) -> bool:
        """Return whether the caller has requested `name`, and this call has never executed it."""
        register = state.situation.register
        requested_mask = register.filled_mask & ~register.default_mask
        return bool(requested_mask >> self._task.concept_indices[name] & 1) and all(
            action.name != name for action in state.transactions.history
        )

    def _is_bare_denial(self, state: State) -> bool:
        situation, turn = state.situation, state.situation.turn
        is_reply = state.transactions.replied_read_back and situation.event != Event.FINISHED
        has_content = turn.concepts or turn.attributes or situation.event == Event.TRANSFER
        return bool(is_reply and is_negation(turn.acts) and not has_content)

    def _ask_for_correction(self, state: State) -> Override:
        """Return the offer of the runner-up that a denial has promoted, or an open question."""
        situation, reason = state.situation, "the caller denied the read-back without a correction"
        if field := situation.promoted_mask:  # the caller must hear that the value has changed
            filled_mask = situation.register.filled_mask
            return Override(self._builder.build_confirmation(field, filled_mask), reason)
        return Override(self._builder.build_role_answer(Role.ASKS), reason)

    def _needs_read_back(self, name: str, state: State, candidate: Candidate) -> bool:
        """Return whether the turn calls for a read-back of `name` instead of `candidate`."""
        task, situation, resolved = self._task, state.situation, candidate.resolved
        register, replied = situation.register, state.transactions.replied_read_back
        if candidate.origin is CandidateSource.APPLICATION_RULE or self._is_refusal(
            state, candidate
        ):
            return False
        if situation.event in FAILURE_EVENTS:
            return replied is not None
        concept_bit = 1 << task.concept_indices[name]
        is_suspended = situation.turn.concepts and not register.filled_mask & concept_bit
        if is_suspended and resolved.primary_role != Role.CONFIRMS:
            return False  # the caller has requested a search instead
        field_mask = task.argument_masks[name] | concept_bit
        is_corrected = (situation.changed_mask | situation.added_mask) & field_mask
        is_denied = register.denied_mask & field_mask and not is_corrected
        if situation.event != Event.ORDINARY or is_denied:
            return False
        if resolved.primary_role == Role.CONFIRMS:
            return bool(resolved.confirmed_mask & field_mask or replied)
        unstated_mask = field_mask & ~concept_bit & (register.default_mask | ~register.filled_mask)
        if not replied and merge_masks(resolved.question_masks) & unstated_mask:
            return False  # the policy asks for an argument first
        if register.default_mask & concept_bit and not replied:
            return False  # the tracker only assumes that the caller continues the transaction
        turn = situation.turn
        if replied and not (turn.concepts or turn.attributes) and has_only_agreeing_acts(turn):
            return True  # a thanks is no consent, and no withdrawal either
        values = arguments.get_arguments(task, name, register)
        is_new = not get_statuses(state.transactions, name, values)
        is_affirmed = AFFIRMATION in turn.acts and NEGATION not in turn.acts
        return bool(situation.mentioned_mask & field_mask or (is_affirmed and (is_new or replied)))

    def _advance_transaction(
        self, name: str, state: State, candidate: Candidate, is_claim: bool
    ) -> Override | None:
        """Return the next step of `name`, or None if `candidate` may stand."""
        task, answers, situation = self._task, self._answers, state.situation
        register, resolved = situation.register, candidate.resolved
        if situation.event == Event.FINISHED:
            return Override(self._builder.build_role_answer(Role.CLOSES), "the caller has finished")
        if situation.event == Event.TRANSFER:
            return self._transfer_call("the caller asked for a person")
        if unusable := arguments.find_unusable_arguments(task, name, register):
            is_useful = resolved.confirmed_mask & register.unsure_mask or any(
                mask & group for mask in resolved.question_masks for group in unusable
            )
            is_other_answer = resolved.primary_role in (Role.FULFILS, Role.REJECTS)
            if (is_useful or is_other_answer) and not is_claim:
                return None
            return Override(self._builder.build_question(unusable[0]), f"{name} needs this value")
        values = arguments.get_arguments(task, name, register)
        if ActionStatus.SUCCEEDED in get_statuses(state.transactions, name, values):
            notice = answers.build_notice(TransactionLabel.DUPLICATE, name)
            return Override(notice, f"{name} has already succeeded with these values")
        if is_read_back(task, name, register, resolved, answers.needs_concept):
            return None
        reason = f"{name} needs a sure yes to a read-back of exactly its arguments"
        return Override(answers.build_read_back(name, register), reason)

    def _transfer_call(self, reason: str) -> Override:
        return Override(self._builder.build_role_answer(Role.TRANSFERS), reason)
