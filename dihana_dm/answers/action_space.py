"""The action space: the labels that a model can predict, and their completion to full answers."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from dihana_dm.answers.builder import AnswerBuilder
from dihana_dm.answers.canonical import AnswerUsage, find_summary_labels, select_canonical_answers
from dihana_dm.dialog.answer import Act, ActionLabel, Answer
from dihana_dm.dialog.example import Dialogs, iter_labeled_examples
from dihana_dm.dialog.field_mask import FieldMask, merge_masks
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.errors import InputError

_CACHE_SIZE = 20_000
_ALL_FIELDS: FieldMask = -1


def get_action_label(action: str) -> ActionLabel:
    """Return the label of `action`, an entry of `Scores.labels`: an `Answer` or a label string.

    Raises:
        InputError: If `action` is neither a label nor an answer.
    """
    if isinstance(action, Answer):
        return action.label
    try:
        return ActionLabel(action)
    except InputError:
        return Answer(action).label


class ActionSpace:
    """The indexed action labels of a model, and the completion of their third level.

    Args:
        task: The task of the answers.
        canonical_answers: One answer for each label, in index order.
        summary_labels: The labels whose answers confirm the entire query.

    Attributes:
        labels: The labels in index order.
        indices: The index of each label.
        answered_concept_mask: The concepts that some label fulfils by name.
    """

    def __init__(
        self, task: Task, canonical_answers: Iterable[Answer], summary_labels: Iterable[str] = ()
    ) -> None:
        self.task = task
        self.canonical_answers = tuple(canonical_answers)
        self.summary_labels = tuple(summary_labels)
        self.labels = tuple(answer.label for answer in self.canonical_answers)
        # Exact `str` keys are faster to look up with the plain strings that stored policies hold.
        self.indices = {str(label): index for index, label in enumerate(self.labels)}
        self._builder = AnswerBuilder(task)
        self._templates = list(map(task.resolve_answer, self.canonical_answers))
        self.answered_concept_mask = merge_masks(each.fulfilled_mask for each in self._templates)
        # The fields that the completion of each label depends on.
        self._dependency_masks = list(map(self._compute_dependency_mask, self._templates))
        for label in self.summary_labels:
            if label in self.indices and self._dependency_masks[self.indices[label]]:
                self._dependency_masks[self.indices[label]] = _ALL_FIELDS
        # The fields that share their label with both a concept and an attribute.
        self._ambiguous_mask = merge_masks(
            mask
            for mask in task.label_masks.values()
            if mask & task.concept_mask and mask & ~task.concept_mask
        )
        self._complete_cached_template = lru_cache(_CACHE_SIZE)(self._complete_template)

    @classmethod
    def from_dialogs(cls, task: Task, dialogs: Dialogs) -> ActionSpace:
        """Return the action space of the labeled in-domain examples in `dialogs`."""
        counts = Counter(
            (answer, situation.register.filled_mask, situation.register.default_mask)
            for situation, answer in iter_labeled_examples(dialogs)
        )
        usage_counts = {AnswerUsage._make(key): count for key, count in counts.items()}
        return cls(
            task,
            canonical_answers=select_canonical_answers(task, usage_counts),
            summary_labels=find_summary_labels(task, usage_counts),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # The cache is omitted, because an lru_cache cannot be pickled.
        return type(self), (self.task, self.canonical_answers, self.summary_labels)

    def complete_answer(self, action: str, situation: Situation) -> ResolvedAnswer:
        """Convert an entry of `Scores.labels` to a full answer.

        Args:
            action: One of `labels`, or a full answer, which is only resolved.
            situation: The situation whose register determines the confirmed fields.

        Returns:
            The resolved answer.

        Raises:
            InputError: If `action` is neither one of `labels` nor a valid answer.
        """
        index = self.indices.get(action)
        if index is None:
            return self.task.resolve_answer(action)
        mask = self._dependency_masks[index]
        if not mask:
            return self._templates[index]
        register = situation.register
        # Only the bits that can change the result enter the key, so that it recurs.
        return self._complete_cached_template(
            index,
            register.filled_mask & mask,
            register.unsure_mask & mask,
            register.default_mask if mask == _ALL_FIELDS else 0,
            situation.mentioned_mask & mask & self._ambiguous_mask,
        )

    def _complete_template(
        self,
        index: int,
        filled_mask: FieldMask,
        unsure_mask: FieldMask,
        default_mask: FieldMask,
        mentioned_mask: FieldMask,
    ) -> ResolvedAnswer:
        task, template = self.task, self._templates[index]
        confirmation_acts = self._get_confirmation_acts(template)
        topics = {act.topic for act in confirmation_acts}

        def complete_act(act: Act) -> Act:
            # If the topic is both a concept and an attribute, the unsure or mentioned one wins.
            topic_mask = task.label_masks.get(act.topic, 0)
            subject_mask = (
                topic_mask & unsure_mask
                or topic_mask & mentioned_mask & filled_mask
                or topic_mask & filled_mask
            )
            if topic_mask & ~task.concept_mask:
                includes_topic = not subject_mask & task.concept_mask
            else:
                includes_topic = act.topic in act.details
            details = [
                name
                for name in act.details
                if name not in topics and task.label_masks.get(name, 0) & filled_mask
            ]
            # Without its detail, an empty attribute would be read as the concept of the same name,
            # which a yes would then activate.
            is_ambiguous = topic_mask & task.concept_mask and topic_mask & ~task.concept_mask
            if includes_topic and (subject_mask or (is_ambiguous and act.topic in act.details)):
                details.append(act.topic)
            return act._replace(details=tuple(details))

        answer = Answer.from_acts(
            complete_act(act) if act in confirmation_acts else act for act in template.answer.acts
        )
        if self._dependency_masks[index] == _ALL_FIELDS:
            query_mask = self._builder.compute_query_mask(filled_mask, unsure_mask, default_mask)
            answer = self._builder.add_confirmed_fields(answer, query_mask)
        return task.resolve_answer(answer)

    def _compute_dependency_mask(self, template: ResolvedAnswer) -> FieldMask:
        topics = (act.topic for act in self._get_confirmation_acts(template))
        topic_masks = (self.task.label_masks.get(topic, 0) for topic in topics)
        return template.confirmed_mask | merge_masks(topic_masks)

    def _get_confirmation_acts(self, resolved: ResolvedAnswer) -> list[Act]:
        roles = self.task.all_roles
        return [act for act in resolved.answer.acts if roles.get(act.kind) == Role.CONFIRMS]
