"""Sentence planning: which templates state an answer."""

from collections.abc import Container, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from dihana_dm.dialog.field_mask import FieldMask, merge_masks
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.task import Task
from dihana_dm.nlg.phrase_book import TemplateKey

EXPLICIT_CONFIRMATION = TemplateKey("says", "confirms")
IMPLICIT_CONFIRMATION = TemplateKey("says", "reads_back")
_CACHE_SIZE = 10_000


class SentencePlan(NamedTuple):
    """The part of an answer's text that does not depend on the values.

    Attributes:
        sentences: The template of each sentence.
        concepts: The templates that make up the slot `{concepts}`.
        attributes: The templates that make up the slot `{attributes}`.
        scope: The slots `{alone}` and `{unanswered}`.
    """

    sentences: Sequence[TemplateKey]
    concepts: Sequence[TemplateKey]
    attributes: Sequence[TemplateKey]
    scope: Mapping[str, Any]


class SentencePlanner:
    """Selects the templates of answers.

    Args:
        task: The task that defines the answers' labels.
        available_keys: The templates that exist, of which the most specific are preferred.

    Attributes:
        plan_sentences: Takes an answer, the mask of the fields that its confirmations state, and
            the mask of the concepts that the caller is asking about. Returns the cached plan.
    """

    def __init__(self, task: Task, available_keys: Container[TemplateKey]) -> None:
        self.task, self._available_keys = task, available_keys
        self.plan_sentences = lru_cache(_CACHE_SIZE)(self._build_plan)

    def __reduce__(self) -> tuple[Any, ...]:
        return SentencePlanner, (self.task, self._available_keys)  # a cache cannot be pickled

    def _build_plan(
        self, answer: str, stated_mask: FieldMask, concept_mask: FieldMask
    ) -> SentencePlan:
        task = self.task
        resolved = task.resolve_answer(answer)
        unanswered_mask = 0 if resolved.fulfils_any else concept_mask & ~resolved.fulfilled_mask
        keys = _generate_sentence_keys(
            task, self._available_keys, answer, stated_mask, concept_mask
        )
        return SentencePlan(
            sentences=tuple(dict.fromkeys(keys)),
            concepts=get_field_keys(task, stated_mask & task.concept_mask),
            attributes=get_field_keys(task, stated_mask & ~task.concept_mask),
            scope={
                "alone": len(resolved.answer.acts) == 1,
                "unanswered": dict.fromkeys(task.get_field_names(unanswered_mask), True),
            },
        )


def get_field_keys(task: Task, field_mask: FieldMask) -> list[TemplateKey]:
    """Return the template that states each field of `field_mask` in a confirmation."""
    tables = {"concepts": task.concept_mask, "attributes": ~task.concept_mask}
    return [
        TemplateKey(table, name)
        for table, table_mask in tables.items()
        for name in task.get_field_names(field_mask & table_mask)
    ]


def _generate_sentence_keys(
    task: Task,
    available_keys: Container[TemplateKey],
    answer: str,
    stated_mask: FieldMask,
    concept_mask: FieldMask,
) -> Iterator[TemplateKey]:
    resolved = task.resolve_answer(answer)
    for act in resolved.answer.acts:
        role, resolved_act = task.all_roles.get(act.kind, Role.IDLES), task.resolve_answer(str(act))
        # Only a transaction's own success act may select the sentence that claims its success.
        excluded_mask = merge_masks(
            1 << task.concept_indices[name]
            for name, transaction in task.transactions.items()
            if act not in transaction.success.acts
        )
        fulfilled_mask = resolved_act.fulfilled_mask or concept_mask & ~excluded_mask
        if (act_key := TemplateKey("says", f"{act.kind}:{act.topic}")) in available_keys:
            yield act_key
        elif role == Role.CONFIRMS and stated_mask:
            is_explicit = resolved.primary_role == Role.CONFIRMS
            yield EXPLICIT_CONFIRMATION if is_explicit else IMPLICIT_CONFIRMATION
        elif role == Role.CONFIRMS:
            if resolved.primary_role == Role.CONFIRMS:  # there is no value, so one is requested
                yield _get_question_key(task, resolved.confirmed_mask)
        elif role == Role.ASKS:
            yield _get_question_key(task, merge_masks(resolved_act.question_masks))
        elif role == Role.FULFILS and fulfilled_mask:
            yield from (
                TemplateKey("fulfils", name) for name in task.get_field_names(fulfilled_mask)
            )
        elif role == Role.IDLES or TemplateKey("says", act.kind) in available_keys:
            yield TemplateKey("says", act.kind)
        else:
            yield TemplateKey("says", role)


def _get_question_key(task: Task, field_mask: FieldMask) -> TemplateKey:
    names = task.get_field_names(field_mask & ~task.concept_mask)
    return TemplateKey("asks", names[0]) if names else TemplateKey("says", Role.ASKS)
