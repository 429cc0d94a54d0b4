"""The choice between confirming, asking and answering, from the risk of each slot."""

from collections.abc import Sequence
from functools import lru_cache

from dihana_dm.answers.builder import AnswerBuilder
from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.field_mask import FieldMask, get_field_indices, get_lowest_bit, merge_masks
from dihana_dm.dialog.register import Register
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Event, Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import AFFIRMATION, NEGATION
from dihana_dm.policies.optimized.assessment import Assessment, assess_query
from dihana_dm.policies.optimized.evidence import Slots
from dihana_dm.policies.optimized.scope import QueryKind, QueryScopes
from dihana_dm.policies.optimized.settings import PlannerSettings
from dihana_dm.policies.protocol import Plan

_SIMULATED_ACTS = frozenset((AFFIRMATION, NEGATION))
_CACHE_SIZE = 4096
_MAX_UNCONFIRMED_RISK = 0.15
"""The highest risk at which a lookup is answered because its summary gets no clear reply."""


class Planner:
    """Plans the answers of `task` with `settings`."""

    def __init__(self, task: Task, settings: PlannerSettings) -> None:
        self._task, self._settings, self._builder = task, settings, AnswerBuilder(task)
        self._query_scopes = QueryScopes(task)
        self._build_cached_repair = lru_cache(_CACHE_SIZE)(self._build_repair)
        self._build_cached_questions = lru_cache(_CACHE_SIZE)(self._build_questions)

    def __reduce__(self) -> tuple[type[Planner], tuple[Task, PlannerSettings]]:
        # The caches are omitted, because an lru_cache cannot be pickled.
        return Planner, (self._task, self._settings)

    def create_plan(
        self, situation: Situation, slots: Slots, logits: Sequence[float]
    ) -> Plan | None:
        """Plan the answer to a situation.

        Args:
            situation: The dialog state after the user turn.
            slots: The fields that have a risk.
            logits: The log-odds of an error in each slot.

        Returns:
            None if the situation is of a kind that simulated callers do not produce, or needs no
            decision about errors. The imitation policy then answers.
        """
        task, register = self._task, situation.register
        pending = task.resolve_answer(situation.pending_answer)
        if not _is_in_scope(situation, pending) or self._is_side_question(situation):
            return None
        concept_mask = register.filled_mask & task.concept_mask
        if not concept_mask:
            is_denied = (
                pending.primary_role == Role.CONFIRMS and pending.confirmed_mask & task.concept_mask
            )
            if is_denied and situation.event == Event.ORDINARY:
                question = self._builder.build_role_answer(Role.ASKS)
                return Plan((question,), "the caller denied the request, so it is asked for first")
            if not register.denied_mask:
                return None
        scope = self._query_scopes.get_scope(concept_mask)
        assessment = assess_query(task, self._settings, scope, register, slots, logits)
        reason = f"the risk of a wrong answer is {assessment.query_risk:.1%}"
        if assessment.missing_groups or assessment.needs_check:
            return self._plan_clarification(situation, slots, assessment, reason)
        if not situation.turn.acts.keys() <= _SIMULATED_ACTS:
            return None  # only the imitation policy knows what the other act requests
        return Plan(
            (), f"{reason}, too low for a confirmation to be worth a turn", allows_result=True
        )

    def _plan_clarification(
        self, situation: Situation, slots: Slots, assessment: Assessment, reason: str
    ) -> Plan | None:
        """Return the questions and confirmations that `assessment` calls for, best first."""
        task, settings, register = self._task, self._settings, situation.register
        risks, filled_mask = assessment.risks, register.filled_mask
        is_unclear = situation.event == Event.EMPTY
        ranked_indices = sorted(risks, key=risks.__getitem__, reverse=True)
        if not ranked_indices:
            return None
        riskiest = ranked_indices[0]
        summary = self._build_summary(register, assessment)
        answers = []
        if field := situation.promoted_mask:
            answers.append(self._builder.build_confirmation(get_lowest_bit(field), filled_mask))
            reason += "; a runner-up has replaced the denied value"
        elif risks[riskiest] >= settings.repair_risk and not register.default_mask >> riskiest & 1:
            answers.append(self._build_cached_repair(1 << riskiest, filled_mask))
            reason += f", most of all from {task.fields[riskiest]} ({risks[riskiest]:.0%})"
        elif is_unclear and (situation.turn.acts or not settings.repeats_summary):
            return None  # the tracker accepts a lower confidence once the reply is repeated
        if assessment.missing_groups:
            groups = tuple(dict.fromkeys(assessment.missing_groups))[: settings.question_count]
            pending = task.resolve_answer(situation.pending_answer)
            # A caller may reply to the summary alone, so a repair gets a turn of its own. A
            # transaction is read back when it is complete.
            if (
                summary
                and assessment.query_risk >= settings.combination_risk
                and not (slots.cleared_mask or register.denied_mask or assessment.is_transaction)
                and not (pending.question_masks and pending.confirmed_mask)
            ):
                answers.append(self._build_cached_questions(groups, summary))
            answers.append(self._build_cached_questions(groups, None))
            reason += f"; {', '.join(task.get_field_names(merge_masks(groups)))} has no value"
        if summary:
            answers.append(summary)
        elif not answers:
            answers.append(self._builder.build_confirmation(1 << riskiest, filled_mask))
        if not is_unclear:
            # The guard rejects a summary that was denied, so the likeliest errors come next.
            unsure_mask = register.unsure_mask & ~register.default_mask
            answers += [
                self._build_cached_repair(1 << index, filled_mask)
                for index in ranked_indices
                if unsure_mask >> index & 1
            ]
        # The guard stops a third summary. Further unclear replies would end in a transfer.
        allows_result = (
            is_unclear
            and assessment.query_risk < _MAX_UNCONFIRMED_RISK
            and not (assessment.missing_groups or assessment.is_transaction)
        )
        return Plan(tuple(answers), reason, allows_result)

    def _build_summary(self, register: Register, assessment: Assessment) -> Answer | None:
        """Return the confirmation of the assessed fields, or None if there are fewer than two."""
        field_mask = merge_masks(1 << index for index in assessment.risks)
        if assessment.is_transaction and (argument_mask := field_mask & ~self._task.concept_mask):
            # One act for each argument is the form that the logs have a wording for.
            confirmations = (
                self._builder.build_confirmation(1 << index, field_mask)
                for index in get_field_indices(argument_mask)
            )
            return Answer.from_acts([act for each in confirmations for act in each.acts])
        if ignored_mask := register.filled_mask & ~field_mask:
            register = register.clear_fields(ignored_mask)
        return self._builder.build_mixed_confirmation(register)

    def _is_side_question(self, situation: Situation) -> bool:
        """Return whether the turn only asks for a property while another query is open."""
        concept_mask, stated_mask = self._task.concept_mask, situation.mentioned_mask
        return bool(
            stated_mask
            and not stated_mask & (~concept_mask | situation.register.unsure_mask)
            and self._query_scopes.get_scope(stated_mask).kind is QueryKind.PROPERTY
            and self._task.find_missing_attributes(
                situation.register.filled_mask & concept_mask, situation.register.filled_mask
            )
        )

    def _build_repair(self, field: FieldMask, filled_mask: FieldMask) -> Answer:
        """Ask again for a required attribute. Confirm any other field: it may be an insertion."""
        task = self._task
        required_groups = task.find_missing_attributes(filled_mask & task.concept_mask, 0)
        if field & merge_masks(required_groups):
            return self._builder.build_question(field)
        return self._builder.build_confirmation(field, filled_mask)

    def _build_questions(self, groups: tuple[FieldMask, ...], summary: Answer | None) -> Answer:
        questions = [act for group in groups for act in self._builder.build_question(group).acts]
        return Answer.from_acts([*(summary.acts if summary else ()), *questions])


def _is_in_scope(situation: Situation, pending: ResolvedAnswer) -> bool:
    """Return whether the turn states a request, or replies to a question or a confirmation."""
    turn, role = situation.turn, pending.primary_role
    if situation.event != Event.ORDINARY:
        return situation.event == Event.EMPTY and role == Role.CONFIRMS
    if not turn.acts.keys() <= _SIMULATED_ACTS:
        return bool(turn.concepts)
    return bool(situation.mentioned_mask) or role in (Role.CONFIRMS, Role.ASKS)
