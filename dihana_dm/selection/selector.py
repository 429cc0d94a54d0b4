"""The action selector: the first candidate that passes the rules and the guard is the answer."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dihana_dm.answers.action_space import ActionSpace
from dihana_dm.answers.builder import AnswerBuilder
from dihana_dm.answers.conventions import STRICT_CONVENTIONS, Conventions
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.policies.protocol import Scores, Source
from dihana_dm.selection.attempts import NO_ATTEMPTS, AttemptHistory
from dihana_dm.selection.candidate import (
    Candidate,
    CandidateSource,
    ResponseCheck,
    SelectionContext,
    Violation,
    ViolationKind,
)
from dihana_dm.selection.filters import find_violation
from dihana_dm.selection.generators import generate_candidates
from dihana_dm.selection.implicit import confirm_implicitly
from dihana_dm.selection.rules import Rule, build_rule_context, evaluate_rules

_ATTEMPT_LIMIT_VIOLATION = Violation(
    ViolationKind.ATTEMPT_LIMIT, "would be one more turn with no progress"
)
_ESCALATION_REASON = "the call makes no progress, so it is transferred"


class ActionSelector:
    """Selects the answer of a turn. It is stateless, and can be shared between threads.

    Args:
        action_space: The labels of the model, and its task.
        guarded: Whether the guard filters and the repair of denied summaries are enabled.
        rules: The application rules, in order of precedence.
        trained_on_low_confidence: Whether the policy's training data had unsure fields. If not,
            the guard requires a confirmation of unsure fields when the user mentions them.
        conventions: What the guard permits because the logged system did it.
    """

    def __init__(
        self,
        action_space: ActionSpace,
        guarded: bool,
        rules: Sequence[Rule] = (),
        trained_on_low_confidence: bool = True,
        conventions: Conventions = STRICT_CONVENTIONS,
    ) -> None:
        self._action_space = action_space
        self._task = action_space.task
        self._builder = AnswerBuilder(self._task)
        self._guarded = guarded
        self._rules = rules
        self._trained_on_low_confidence = trained_on_low_confidence
        self._conventions = conventions
        self._confirms_implicitly = guarded and bool(conventions.implicit_kinds)

    def select_action(
        self,
        situation: Situation,
        scores: Scores,
        attempt_history: AttemptHistory = NO_ATTEMPTS,
        results: Any = None,
        states_values: ResponseCheck | None = None,
        correct_candidate: Callable[[Candidate], Candidate] | None = None,
    ) -> Candidate:
        """Select the answer to a situation.

        Args:
            situation: The dialog state after the user turn.
            scores: The policy's scores for `situation`.
            attempt_history: The previous answers. The default, which evaluation uses, disables
                loop detection and the attempt limits.
            results: The results of the backend query, for the application rules.
            states_values: Checks the text of an implicit confirmation. None accepts every one.
            correct_candidate: Replaces a candidate that contradicts the backend's data.

        Returns:
            The answer that a rule forces, else the first candidate without a violation, else a
            transfer. It lists the candidates that were rejected before it.

        Raises:
            InputError: If the policy or a rule returns an invalid answer.
            TypeError: If a rule returns a value that is not a verdict.
        """
        task, context = self._task, self._create_context(situation, attempt_history)
        moment = build_rule_context(task, situation, results) if self._rules else None
        context.states_values = states_values
        is_implicit = self._confirms_implicitly and situation.register.unsure_mask
        rejected: tuple[Candidate, ...] = ()
        candidates = generate_candidates(scores, context)
        for candidate in map(correct_candidate, candidates) if correct_candidate else candidates:
            violation = None
            if is_implicit and candidate.origin is CandidateSource.POLICY:
                confirm_implicitly(candidate, context)
            if moment:
                verdict, name = evaluate_rules(self._rules, moment, candidate.resolved.answer)
                if isinstance(verdict, str):
                    reason = f"rule {name} forces it"
                    return self._create_override(verdict, CandidateSource.APPLICATION_RULE, reason)
                candidate.is_allowed_by_rule = verdict is True
                if verdict is False:
                    message = f"is forbidden by rule {name}"
                    violation = Violation(ViolationKind.APPLICATION_RULE, message)
            if violation is None and self._guarded:
                violation = find_violation(candidate, context)
            if violation is None:
                if not attempt_history.should_escalate(task, situation, candidate.resolved):
                    candidate.rejected_candidates = rejected
                    return candidate
                violation = _ATTEMPT_LIMIT_VIOLATION
            candidate.violation = violation
            # A missing confirmation applies to most candidates, so it is listed only as the first.
            if not rejected or violation.kind is not ViolationKind.MISSING_CONFIRMATION:
                rejected += (candidate,)
            if violation is _ATTEMPT_LIMIT_VIOLATION:
                break
            context.required_confirmation_mask |= violation.required_confirmation_mask
        answer = self._builder.build_role_answer(Role.TRANSFERS)
        transfer = self._create_override(answer, CandidateSource.ESCALATION, _ESCALATION_REASON)
        transfer.rejected_candidates = rejected
        return transfer

    def compute_action_mask(
        self, situation: Situation, attempt_history: AttemptHistory = NO_ATTEMPTS
    ) -> NDArray[np.bool_]:
        """Apply the guard filters, but not the application rules, to every label.

        Args:
            situation: The dialog state after the user turn.
            attempt_history: The previous answers.

        Returns:
            An array of shape (labels,), indexed like `ActionSpace.labels`. An entry is true if
            the filters accept that label as the policy's first candidate.
        """
        space, context = self._action_space, self._create_context(situation, attempt_history)
        answers = (space.complete_answer(label, situation) for label in space.labels)
        candidates = [
            Candidate(resolved, probability=1.0, source="", origin=CandidateSource.POLICY)
            for resolved in answers
        ]
        if self._confirms_implicitly and situation.register.unsure_mask:
            for candidate in candidates:
                confirm_implicitly(candidate, context)
        return np.array([not find_violation(candidate, context) for candidate in candidates], bool)

    def _create_context(
        self, situation: Situation, attempt_history: AttemptHistory
    ) -> SelectionContext:
        # Keyword arguments would slow this call, which every turn makes.
        context = SelectionContext(
            self._task,
            self._action_space,
            self._builder,
            self._guarded,
            self._conventions,
            situation,
            attempt_history,
        )
        if not self._trained_on_low_confidence:
            unsure_mask = situation.register.unsure_mask
            context.required_confirmation_mask = situation.mentioned_mask & unsure_mask
        if situation.promoted_mask:  # the caller has not said this value, so it is offered
            context.required_confirmation_mask = situation.promoted_mask
        return context

    def _create_override(self, answer: str, origin: CandidateSource, reason: str) -> Candidate:
        return Candidate(
            resolved=self._task.resolve_answer(answer),
            probability=1.0,
            source=Source.RULE,
            origin=origin,
            reason=reason,
        )
