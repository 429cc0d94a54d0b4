"""The semantics of an answer in a task: its roles, and the fields that each role applies to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dihana_dm.dialog.answer import Act, Answer
from dihana_dm.dialog.field_mask import FieldMask, merge_masks
from dihana_dm.dialog.roles import ROLES, Role


# The attributes of a slotted dataclass are faster to read than those of a named tuple.
@dataclass(frozen=True, slots=True)
class Confirmation:
    """The fields of one confirmation act."""

    subject_mask: FieldMask
    """The fields that the topic refers to, or else those of the details."""
    field_mask: FieldMask
    """The subject and the fields of the details."""


@dataclass(frozen=True, slots=True)
class ResolvedAnswer:
    """An answer whose labels are resolved to roles and field masks. See `Task.resolve_answer`."""

    answer: Answer
    roles: tuple[Role, ...]
    """The distinct roles of the acts, in the order of `Role`."""
    primary_role: Role
    """The first of `roles`. For example, an answer that fulfils and confirms counts as fulfils."""
    confirmations: tuple[Confirmation, ...]
    confirmed_mask: FieldMask
    """The fields of all `confirmations`."""
    question_masks: tuple[FieldMask, ...]
    """The fields that each question requests: 0 for an open question, `(Question:Nil:Nil)`."""
    fulfilled_mask: FieldMask
    """The concepts that are the topic of a fulfilling act."""
    fulfils_any: bool
    """Whether a fulfilling act has no concept as its topic, and so applies to all active ones."""
    restated_mask: FieldMask
    """The attributes in the details of rejections and, if `fulfils_any`, of fulfilling acts."""
    stated_mask: FieldMask
    """The attributes in confirmations, and in the details of fulfilling and rejecting acts."""


def build_resolved_answer(
    answer: Answer,
    roles: Sequence[str],
    label_masks: Mapping[str, FieldMask],
    concept_mask: FieldMask,
) -> ResolvedAnswer:
    """Resolve the labels of an answer.

    Args:
        answer: The answer, with names in the task's letter case.
        roles: The role of each act of `answer`.
        label_masks: The fields of each level-2 and level-3 label. Other labels have no fields.
        concept_mask: The mask of the task's concepts.

    Returns:
        The resolved answer.
    """

    def filter_acts(role: Role) -> list[Act]:
        return [act for act, act_role in zip(answer.acts, roles, strict=True) if act_role == role]

    def resolve_details(act: Act) -> FieldMask:
        masks = (label_masks.get(name, 0) for name in act.details)
        return merge_masks(mask & ~concept_mask or mask for mask in masks)

    def resolve_confirmation(act: Act) -> Confirmation:
        # A topic that is both a concept and an attribute refers to the attribute only if the
        # details contain it too.
        topic_mask, detail_mask = label_masks.get(act.topic, 0), resolve_details(act)
        subject_mask = topic_mask & detail_mask or topic_mask & concept_mask or topic_mask
        return Confirmation(
            subject_mask=subject_mask or detail_mask, field_mask=subject_mask | detail_mask
        )

    def resolve_question(act: Act) -> FieldMask:
        topic_mask = label_masks.get(act.topic, 0)
        return topic_mask & ~concept_mask or resolve_details(act) or topic_mask

    confirmations = tuple(map(resolve_confirmation, filter_acts(Role.CONFIRMS)))
    fulfilling_acts = filter_acts(Role.FULFILS)
    fulfilled_masks = [label_masks.get(act.topic, 0) & concept_mask for act in fulfilling_acts]
    fulfils_any = not all(fulfilled_masks)
    rejected_mask = merge_masks(map(resolve_details, filter_acts(Role.REJECTS))) & ~concept_mask
    detail_mask = merge_masks(map(resolve_details, fulfilling_acts)) & ~concept_mask
    confirmed_mask = merge_masks(confirmation.field_mask for confirmation in confirmations)
    distinct_roles = tuple(role for role in ROLES if role in roles)
    return ResolvedAnswer(
        answer=answer,
        roles=distinct_roles,
        primary_role=distinct_roles[0],
        confirmations=confirmations,
        confirmed_mask=confirmed_mask,
        question_masks=tuple(map(resolve_question, filter_acts(Role.ASKS))),
        fulfilled_mask=merge_masks(fulfilled_masks),
        fulfils_any=fulfils_any,
        restated_mask=rejected_mask | (detail_mask if fulfils_any else 0),
        stated_mask=rejected_mask | detail_mask | confirmed_mask & ~concept_mask,
    )
