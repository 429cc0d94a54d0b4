"""The dialog state from which the manager selects an answer."""

from enum import StrEnum
from typing import NamedTuple

from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.belief import RunnerUp, ValueEvidence
from dihana_dm.dialog.field_mask import FieldMask
from dihana_dm.dialog.register import Register
from dihana_dm.dialog.turn import NO_TURN, UserTurn


class Event(StrEnum):
    """The classification of a user turn."""

    ORDINARY = "ordinary"
    FINISHED = "finished"  # the user has no further request
    EMPTY = "empty"  # the turn has no item
    SILENT = "silent"  # the act No-Input
    OUT_OF_DOMAIN = "out-of-domain"
    REPEAT = "repeat"  # the user did not understand the answer
    RESTART = "restart"
    TRANSFER = "transfer"


NOT_UNDERSTOOD_EVENTS = frozenset((Event.EMPTY, Event.SILENT, Event.OUT_OF_DOMAIN))
FAILURE_EVENTS = NOT_UNDERSTOOD_EVENTS | {Event.REPEAT}

StateKey = tuple[str, FieldMask, FieldMask, str]
"""An opaque key that models store. See `Situation.state_key`."""


class Situation(NamedTuple):
    """The dialog state after a user turn, which is the input of a policy.

    Read it by attribute, because later releases may add fields. Bit `i` of a mask stands for
    `task.fields[i]`.
    """

    register: Register
    """The register after the user turn."""
    initial_register: Register
    """The register at the start of the conversation, which a Restart restores."""
    last: Answer
    """The previous system answer."""
    pending_answer: Answer
    """The answer that awaits a reply: the most recent one that is not a clarification."""
    last_concept_mask: FieldMask
    """The most recently fulfilled concept, which a follow-up turn continues."""
    after_out_of_domain: bool = False
    """Whether the previous turn was out of domain."""
    turn: UserTurn = NO_TURN
    """The user turn, with names in the task's letter case."""
    event: Event = Event.ORDINARY
    """The kind of turn: "ordinary", "finished", "empty", "silent", "out-of-domain", "repeat",
    "restart" or "transfer"."""
    act_codes: str = "000"
    """One digit for each of `Task.coded_acts` in the turn, as in `Register.code`."""
    mentioned_mask: FieldMask = 0
    """The fields that the turn mentions."""
    added_mask: FieldMask = 0
    """The mentioned fields that had no user-provided value before the turn."""
    changed_mask: FieldMask = 0
    """The mentioned fields that had a different value before the turn."""
    ignored_names: tuple[str, ...] = ()
    """The unknown names that `Task.normalize_turn` removed from the turn."""
    runner_ups: tuple[RunnerUp, ...] = ()
    """The belief beyond the register, likeliest first within each field."""
    evidence: tuple[ValueEvidence, ...] = ()
    """The learned tracker's memory."""
    promoted_mask: FieldMask = 0
    """The fields in which a runner-up has just replaced a denied value."""
    domain: str = ""
    """The active domain, or "" if the task has none or the caller has not named one yet."""
    suspended_register: Register | None = None
    """The fields of the other domains, which are not in `register`."""

    @property
    def full_register(self) -> Register:
        """`register` together with `suspended_register`."""
        suspended = self.suspended_register
        if suspended is None:
            return self.register
        return self.register.copy_fields(suspended, suspended.filled_mask)

    @property
    def state_key(self) -> StateKey:
        """The paper's (DR, S). A situation is "seen" if its key occurs in training."""
        return self.last.label, self.register.filled_mask, self.register.unsure_mask, self.act_codes
