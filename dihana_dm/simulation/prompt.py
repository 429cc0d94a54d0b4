"""The part of a system answer that a user can observe."""

from collections.abc import Mapping
from typing import NamedTuple

from dihana_dm.dialog.field_mask import get_field_indices, merge_masks
from dihana_dm.dialog.frozen import EMPTY_MAPPING
from dihana_dm.dialog.register import Register
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.task import Task

_RESULT_ROLES = (Role.FULFILS, Role.REJECTS)


class Prompt(NamedTuple):
    """The input of the user simulator for one turn."""

    role: str
    """The primary role of the answer."""
    concepts: tuple[str, ...] = ()
    """The concepts that a result answers, or that a confirmation reads back."""
    values: Mapping[str, str] = EMPTY_MAPPING
    """The attribute values that are read back."""
    questions: tuple[tuple[str, ...], ...] = ()
    """For each Question, the alternative attributes that answer it."""

    @property
    def is_result(self) -> bool:
        """Whether the prompt is the result of a query. A Rejection is a result too."""
        return self.role in _RESULT_ROLES


def build_prompt(task: Task, answer: ResolvedAnswer, register: Register) -> Prompt:
    """Extract what a user observes of an answer.

    Args:
        task: The task that resolved `answer`.
        answer: The system answer.
        register: The register before the answer is committed. It supplies the spoken values.

    Returns:
        The role of `answer` and the concepts, values and questions that it states.
    """
    concept_mask = task.concept_mask
    implicit_mask = answer.restated_mask & register.unsure_mask & ~register.default_mask
    read_back_mask = answer.confirmed_mask & register.filled_mask | implicit_mask
    if answer.primary_role not in _RESULT_ROLES:
        subject_mask = merge_masks(entry.subject_mask for entry in answer.confirmations)
        stated_mask = (subject_mask | read_back_mask) & concept_mask
    elif answer.fulfilled_mask and not answer.fulfils_any:
        stated_mask = answer.fulfilled_mask
    else:
        stated_mask = register.filled_mask & concept_mask
    question_masks = [mask & ~concept_mask for mask in answer.question_masks]
    return Prompt(
        role=answer.primary_role,
        concepts=task.get_field_names(stated_mask),
        values={
            task.fields[index]: register.values[index] or ""
            for index in get_field_indices(read_back_mask & ~concept_mask)
        },
        questions=tuple([task.get_field_names(mask) for mask in question_masks if mask]),
    )
