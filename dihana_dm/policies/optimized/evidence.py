"""The evidence that one user turn gives about errors in the register.

A slot is a filled field, an attribute that a denial has cleared, or the last index, which stands
for every value that the caller stated and the register lacks. Features are independent of field
names and values, so the weights contain nothing from a caller.
"""

from bisect import bisect_right
from typing import NamedTuple

from dihana_dm.dialog.field_mask import (
    FieldMask,
    get_field_indices,
    has_multiple_bits,
    merge_masks,
)
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Event, Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import AFFIRMATION, NEGATION, UserTurn
from dihana_dm.policies.optimized.scope import QueryScopes
from dihana_dm.tracking.confirmation import is_negation

_CONFIDENCE_BOUNDS = (0.4, 0.55, 0.7, 0.8, 0.9, 0.97, 1.0)
_INFORMATIVE_EVENTS = frozenset((Event.ORDINARY, Event.EMPTY))
_CONTEXT_BY_ROLE: dict[str, str] = {
    Role.FULFILS: "result",
    Role.REJECTS: "result",
    Role.CONFIRMS: "confirmation",
    Role.ASKS: "question",
}

type Evidence = tuple[int, bool, tuple[str, ...]]
"""A slot index, whether the slot's earlier evidence is discarded, and the names of features."""


class Slots(NamedTuple):
    """The fields that have a slot."""

    filled_mask: FieldMask = 0
    cleared_mask: FieldMask = 0


class EvidenceExtractor:
    """Describes the turns of `task` as features of each slot.

    Attributes:
        omission_index: The index of the slot for omitted values.
        required_mask: The attributes that some concept requires.
    """

    def __init__(self, task: Task) -> None:
        self._task, self.omission_index = task, len(task.fields)
        self.required_mask = merge_masks(task.find_missing_attributes(task.concept_mask, 0))
        self._kinds = ["concept"] * len(task.concepts) + [
            "required" if self.required_mask >> index & 1 else "optional"
            for index in task.attribute_indices.values()
        ]
        self._query_scopes = QueryScopes(task)

    def extract_evidence(self, situation: Situation, slots: Slots) -> tuple[Slots, list[Evidence]]:
        """Return `slots` as they are after the turn in `situation`, and that turn's evidence."""
        if situation.event not in _INFORMATIVE_EVENTS:
            return (Slots() if situation.event == Event.RESTART else slots), []
        task, register, turn = self._task, situation.register, situation.turn
        pending = task.resolve_answer(situation.pending_answer)
        context = _CONTEXT_BY_ROLE.get(pending.primary_role, "opening")
        starts_query = context in ("result", "opening")
        filled_mask, confidences = register.filled_mask, register.confidences
        stated_mask = situation.mentioned_mask & ~register.default_mask
        updated_mask = (situation.added_mask | situation.changed_mask) & stated_mask
        read_back_mask = pending.confirmed_mask if context == "confirmation" else 0
        asked_mask = merge_masks(pending.question_masks)
        if starts_query:
            shape = self._describe_request(situation, context)
            shared_features: tuple[str, ...] = ()
        else:
            shape, shared_features = _describe_reply(situation, pending, updated_mask)
        query_kind = self._query_scopes.get_scope(filled_mask & task.concept_mask).kind
        # Confidences of exactly 1 mean typed input, in which nothing is deleted.
        if _is_certain(turn):
            shape = f"certain {context}"

        evidence: list[Evidence] = []
        for index in get_field_indices(filled_mask):
            field, kind = 1 << index, self._kinds[index]
            if field & updated_mask:
                cause = "asked" if field & asked_mask else "other"
                cause = "corrected" if field & read_back_mask else cause
                change = "changed" if field & situation.changed_mask else "added"
                features = (
                    f"heard {bisect_right(_CONFIDENCE_BOUNDS, confidences[index])}",
                    f"{change} {kind} {cause} {context}",
                    f"{change} {kind} in {query_kind}",
                )
                evidence.append((index, True, features))
            elif field & situation.promoted_mask:
                evidence.append((index, True, ("promoted",)))
            elif not field & slots.filled_mask or (starts_query and not field & stated_mask):
                origin = "assumed" if field & register.default_mask else "carried"
                sureness = "unsure" if field & register.unsure_mask else "sure"
                feature = f"{origin} {sureness} {kind}"
                evidence.append(
                    (index, True, (feature, f"{feature} {shape}", f"{feature} in {query_kind}"))
                )
            elif field & stated_mask:
                level = bisect_right(_CONFIDENCE_BOUNDS, confidences[index])
                evidence.append((index, starts_query, (f"repeated {starts_query} {level}",)))
            elif field & read_back_mask & task.concept_mask and stated_mask & task.concept_mask:
                evidence.append((index, False, (f"another concept stated {shape}",)))
            elif field & read_back_mask:
                evidence.append((index, False, (f"read back {shape}", *shared_features)))
            elif updated_mask and field & register.unsure_mask:
                evidence.append((index, False, ("another field updated",)))

        cleared_mask = 0 if starts_query else slots.cleared_mask & ~filled_mask
        for index in get_field_indices(cleared_mask & asked_mask):
            evidence.append((index, False, (f"unanswered {situation.event}",)))
        for index in get_field_indices(slots.filled_mask & ~filled_mask & ~task.concept_mask):
            cause = "withdrawn" if stated_mask >> index & 1 else "denied"
            evidence.append((index, True, (f"{cause} {self._kinds[index]}",)))
            cleared_mask |= 1 << index
        if starts_query:
            evidence.append(
                (
                    self.omission_index,
                    True,
                    ("omission", f"omission {shape}", f"omission in {query_kind}"),
                )
            )
        elif has_multiple_bits(read_back_mask):
            evidence.append((self.omission_index, False, (f"omission {shape}",)))
        return Slots(filled_mask, cleared_mask), evidence

    def _describe_request(self, situation: Situation, context: str) -> str:
        """Describe the first turn of a query: one that changes nothing has lost an item."""
        concept_mask, register = self._task.concept_mask, situation.register
        stated_mask = situation.mentioned_mask & ~register.default_mask
        concept = "no" if not stated_mask & concept_mask else "new"
        concept = "same" if stated_mask & situation.last_concept_mask else concept
        changed_count = (situation.changed_mask & stated_mask & ~concept_mask).bit_count()
        added_count = (situation.added_mask & ~situation.changed_mask & ~concept_mask).bit_count()
        return f"{context} {concept} concept {min(changed_count, 2)} {min(added_count, 2)}"


def _describe_reply(
    situation: Situation, pending: ResolvedAnswer, updated_mask: FieldMask
) -> tuple[str, tuple[str, ...]]:
    """Return the form of a reply, and the features of the confidence of its yes or no."""
    acts = situation.turn.acts
    act = NEGATION if is_negation(acts) else AFFIRMATION if AFFIRMATION in acts else "no act"
    content = "bare" if not situation.mentioned_mask else "with items"
    content = "with correction" if updated_mask & pending.confirmed_mask else content
    scope = "summary" if has_multiple_bits(pending.confirmed_mask) else "single"
    shape = f"{scope}{' and question' * bool(pending.question_masks)} {act} {content}"
    if act not in acts or content == "with correction":
        return shape, ()
    return shape, (f"{act} {bisect_right(_CONFIDENCE_BOUNDS, acts[act])}",)


def _is_certain(turn: UserTurn) -> bool:
    """Return whether `turn` has a concept or a value, and each of those has confidence 1."""
    for _, confidence in turn.attributes.values():
        if confidence < 1:
            return False
    return min(turn.concepts.values(), default=float(bool(turn.attributes))) == 1
