"""The records that candidate generators, guard filters and the selector exchange."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from dihana_dm.answers.action_space import ActionSpace
from dihana_dm.answers.builder import AnswerBuilder
from dihana_dm.answers.conventions import Conventions
from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.field_mask import FieldMask
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.selection.attempts import AttemptHistory

FALLBACK_SOURCE = "fallback"
"""The `Decision.source` of an answer to a turn that was not understood."""

type ResponseCheck = Callable[[Answer, FieldMask], bool]
"""Returns whether the text of an answer states the value of each of the fields."""


class CandidateSource(StrEnum):
    """The component that proposed a candidate."""

    OPENING = "opening"
    EVENT_HANDLER = "event-handler"
    PLAN = "plan"
    REPAIR = "repair"
    POLICY = "policy"
    STRATEGY = "strategy"
    DATABASE = "database"
    APPLICATION_RULE = "application-rule"
    ESCALATION = "escalation"
    TRANSACTION = "transaction"


class ViolationKind(StrEnum):
    """The check that rejected a candidate."""

    APPLICATION_RULE = "application-rule"
    MISSING_CONFIRMATION = "missing-confirmation"
    UNCONFIRMED_FIELDS = "unconfirmed-fields"
    LOOP = "loop"
    DENIED_SUMMARY = "denied-summary"
    COHERENCE = "coherence"
    DOMAIN = "domain"
    ATTEMPT_LIMIT = "attempt-limit"


class Violation(NamedTuple):
    """The cause of a rejection."""

    kind: ViolationKind
    message: str
    """A verb phrase about the candidate. Explanations prefix it with "it"."""
    required_confirmation_mask: FieldMask = 0
    """The fields of which each later policy candidate must confirm at least one."""

    def __str__(self) -> str:
        return self.message


# Slotted dataclasses are faster than named tuples to create and to update, which every turn does.
@dataclass(slots=True)
class Candidate:
    """A proposed answer. Only the selection modifies it."""

    resolved: ResolvedAnswer
    probability: float
    """The policy's probability, or 1 for a candidate of another origin."""
    source: str
    """The value of `Decision.source`: a policy `Source`, or `FALLBACK_SOURCE`."""
    origin: CandidateSource
    reason: str = ""
    """Display text that explains a candidate that the policy did not propose."""
    is_allowed_by_rule: bool = False
    """Whether an application rule returned True for the answer."""
    implicit_mask: FieldMask = 0
    """The unsure fields that the answer confirms implicitly, by stating them."""
    violation: Violation | None = None
    """For a rejected candidate, the cause."""
    rejected_candidates: tuple[Candidate, ...] = ()
    """For a selected candidate, the candidates that were rejected before it, in order."""

    @property
    def is_trusted(self) -> bool:
        """Whether the filters that detect policy errors skip this candidate."""
        return self.is_allowed_by_rule or self.origin is not CandidateSource.POLICY


@dataclass(slots=True, eq=False, repr=False)
class SelectionContext:
    """The inputs of generators and filters for one turn. Only the selector updates it."""

    task: Task
    action_space: ActionSpace
    builder: AnswerBuilder
    guarded: bool
    conventions: Conventions
    situation: Situation
    attempt_history: AttemptHistory
    required_confirmation_mask: FieldMask = 0
    """If not 0, the fields of which an untrusted candidate must confirm at least one."""
    states_values: ResponseCheck | None = None
    """None if the response states every attribute in an answer's details."""
