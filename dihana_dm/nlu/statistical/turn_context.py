"""The part of the dialog state that the statistical NLU conditions on."""

from collections.abc import Collection, Mapping
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.field_mask import merge_masks
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task


class TurnContext(NamedTuple):
    """What is known before the caller speaks.

    Attributes:
        answer: The system answer that awaits a reply.
        requested: The fields that `answer` asks for.
        confirmed: The fields that `answer` reads back.
        is_confirming: Whether `answer` asks for a yes or a no to `confirmed`.
        is_inviting: Whether `answer` asks "anything else?".
        is_opening: Whether `answer` opens the call.
        concepts: The concepts in the register.
        topic: The concept that was answered last, if any.
        held_values: The attribute values in the register.
        defaults: The attributes whose held value is a default.
        stated_values: The latest value that the system stated for each attribute.
        today: The date from which "tomorrow" counts, or None for the local clock.
        domains: The task's domains, if it has several.
        domain: The active one, or "".
        default_concept: The active domain's default concept, if any.
    """

    answer: Answer
    requested: tuple[str, ...]
    confirmed: tuple[str, ...]
    is_confirming: bool
    is_inviting: bool
    is_opening: bool
    concepts: tuple[str, ...]
    topic: tuple[str, ...]
    held_values: Mapping[str, str]
    defaults: tuple[str, ...]
    stated_values: Mapping[str, str]
    today: date | None
    domains: Collection[str]
    domain: str
    default_concept: str | None


def build_turn_context(
    task: Task, situation: Situation, stated_values: Mapping[str, str], today: date | None
) -> TurnContext:
    """Return the context of the turn that follows `situation`."""
    answer, register = task.resolve_answer(situation.pending_answer), situation.register
    get_names = task.get_field_names
    return TurnContext(
        answer=answer.answer,
        requested=get_names(merge_masks(answer.question_masks)),
        confirmed=get_names(answer.confirmed_mask),
        is_confirming=answer.primary_role == Role.CONFIRMS,
        is_inviting=Role.INVITES in answer.roles,
        is_opening=Role.OPENS in answer.roles,
        concepts=get_names(register.filled_mask & task.concept_mask),
        topic=get_names(situation.last_concept_mask),
        held_values=task.get_values(situation.full_register),
        defaults=get_names(register.default_mask & ~task.concept_mask),
        stated_values=stated_values,
        today=today,
        domains=task.domains,
        domain=situation.domain,
        default_concept=task.domains[situation.domain].default_concept
        if situation.domain
        else None,
    )


@lru_cache(maxsize=4096)
def join_act_kinds(answer: Answer) -> str:
    """Return the distinct level-1 labels of `answer`, such as `Answer+New-Query`."""
    return "+".join(sorted({act.kind for act in answer.acts}))
