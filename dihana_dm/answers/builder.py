"""Construction of answers from the task alone, for the wizard and for the guard's fallbacks."""

from collections.abc import Iterator
from functools import lru_cache

from dihana_dm.answers.strategy import REQUIRED_ROLE_BY_EVENT
from dihana_dm.dialog.answer import NIL, Act, Answer
from dihana_dm.dialog.field_mask import FieldMask, get_field_indices, has_multiple_bits, merge_masks
from dihana_dm.dialog.register import Register
from dihana_dm.dialog.roles import STANDARD_ROLES, Role
from dihana_dm.dialog.situation import FAILURE_EVENTS, NOT_UNDERSTOOD_EVENTS, Event, Situation
from dihana_dm.dialog.task import Task

_CACHE_SIZE = 20_000


class AnswerBuilder:
    """Builds answers with the labels of `task`."""

    def __init__(self, task: Task) -> None:
        self.task = task
        # A role gets its standard label unless the task redefines it, and else the task's first.
        self._kind_by_role = {role: kind for kind, role in reversed(task.all_roles.items())} | {
            role: kind for kind, role in STANDARD_ROLES.items() if task.all_roles[kind] == role
        }
        self._field_labels = [_find_field_label(task, index) for index in range(len(task.fields))]
        self._build_cached_summary = lru_cache(_CACHE_SIZE)(self._build_summary)
        self._build_cached_fulfilment = lru_cache(_CACHE_SIZE)(self._build_fulfilment)

    def __reduce__(self) -> tuple[type[AnswerBuilder], tuple[Task]]:
        # The caches are omitted, because an lru_cache cannot be pickled.
        return AnswerBuilder, (self.task,)

    def build_role_answer(self, role: str) -> Answer:
        """Return an answer with the role `role` and no topic, such as `(Closing:Nil:Nil)`."""
        return Answer(f"({self._kind_by_role[role]}:{NIL}:{NIL})")

    def build_question(self, attributes: FieldMask) -> Answer:
        """Return a question about the first field in the non-empty mask `attributes`."""
        task, topic = self.task, self._get_labels(attributes)[0]
        if task.label_masks[topic] & ~attributes & ~task.concept_mask:
            # A shared label would also elicit attributes that were not requested.
            topic = task.get_field_names(attributes)[0]
        return Answer.from_acts([Act(self._kind_by_role[Role.ASKS], topic)])

    def build_confirmation(self, field: FieldMask, filled: FieldMask) -> Answer:
        """Return an explicit confirmation of the one-bit mask `field`, given the `filled` mask."""
        task, (topic,) = self.task, self._get_labels(field)
        kind = self._kind_by_role[Role.CONFIRMS]
        if field & task.concept_mask:
            return Answer.from_acts([Act(kind, topic)])
        if has_multiple_bits(task.label_masks[topic] & filled & ~task.concept_mask):
            # The negation of a shared label would not identify the wrong field.
            (topic,) = task.get_field_names(field)
        return Answer.from_acts([Act(kind, topic, (topic,))])

    def build_mixed_confirmation(self, register: Register) -> Answer | None:
        """Return a confirmation of the query in `register`, or None if it has under two fields.

        As in the paper, the first act has the concept as its topic and the second an attribute.
        Always using the first attribute keeps the number of labels small.
        """
        query_mask = self.compute_query_mask(
            register.filled_mask, register.unsure_mask, register.default_mask
        )
        return self._build_cached_summary(query_mask) if has_multiple_bits(query_mask) else None

    def build_fulfilment(self, concepts: FieldMask, register: Register) -> Answer:
        """Return an answer that confirms `register`, fulfils `concepts` and invites a new query."""
        query_mask = self.compute_query_mask(
            register.filled_mask, register.unsure_mask, register.default_mask
        )
        return self._build_cached_fulfilment(concepts, query_mask & ~self.task.concept_mask)

    def compute_query_mask(
        self, filled_mask: FieldMask, unsure_mask: FieldMask, default_mask: FieldMask
    ) -> FieldMask:
        """Return the fields that a summary confirms, given the three masks of a register.

        These are the filled fields, except sure defaults that no active concept requires.
        """
        task = self.task
        required_mask = merge_masks(
            task.find_missing_attributes(filled_mask & task.concept_mask, 0)
        )
        return filled_mask & (task.concept_mask | required_mask | unsure_mask | ~default_mask)

    def add_confirmed_fields(self, answer: Answer, fields: FieldMask) -> Answer:
        """Return `answer`, which has a confirmation act, extended to confirm `fields` as well.

        The label of the answer does not change.
        """
        task, resolved = self.task, self.task.resolve_answer(answer)
        acts = list(resolved.answer.acts)
        confirmation_acts = [act for act in acts if task.all_roles.get(act.kind) == Role.CONFIRMS]
        omitted_mask = fields & ~resolved.confirmed_mask
        for act in confirmation_acts:
            # If a label refers to a concept and an attribute, each needs a separate act.
            topic_mask = omitted_mask & task.label_masks.get(act.topic, 0)
            omitted_mask &= ~topic_mask
            if topic_mask & task.concept_mask:
                acts.insert(acts.index(act), Act(act.kind, act.topic))
            if topic_mask & ~task.concept_mask:
                end_index = acts.index(confirmation_acts[-1]) + 1
                acts.insert(end_index, act._replace(details=(act.topic,)))
        first_act, labels = (
            confirmation_acts[0],
            self._get_labels(omitted_mask & ~task.concept_mask),
        )
        acts[acts.index(first_act)] = first_act._replace(details=(*first_act.details, *labels))
        return Answer.from_acts(acts)

    def generate_candidates(self, situation: Situation) -> Iterator[Answer]:
        """Yield the strategy's answer to `situation`, then alternatives in order of preference.

        Mixed confirmations are not generated.
        """
        task, register, event = self.task, situation.register, situation.event
        if event == Event.REPEAT:
            yield situation.pending_answer
        elif event in REQUIRED_ROLE_BY_EVENT:
            yield self.build_role_answer(REQUIRED_ROLE_BY_EVENT[event])
        filled_mask = register.filled_mask
        active_concepts = filled_mask & task.concept_mask
        # A failed turn is not an affirmation: a pending question may be repeated, not skipped.
        pending_role = task.resolve_answer(situation.pending_answer).primary_role
        has_pending_question = pending_role in (Role.CONFIRMS, Role.ASKS)
        if event in NOT_UNDERSTOOD_EVENTS and has_pending_question:
            yield situation.pending_answer
        if event in FAILURE_EVENTS and not active_concepts:
            yield self.build_role_answer(Role.ASKS)
        unsure_fields = [1 << index for index in get_field_indices(register.unsure_mask)]
        for field in unsure_fields:
            yield self.build_confirmation(field, filled_mask)
        for group in task.find_missing_attributes(active_concepts, filled_mask):
            yield self.build_question(group)
        complete_concepts = merge_masks(
            1 << index
            for index in get_field_indices(active_concepts)
            if not task.find_missing_attributes(1 << index, filled_mask)
        )
        if complete_concepts and not (has_pending_question and event in FAILURE_EVENTS):
            yield self.build_fulfilment(complete_concepts, register)
        for field in unsure_fields:
            if not field & task.concept_mask:
                yield self.build_question(field)
        if not active_concepts:
            if task.default_concept is None and _has_search_constraints(task, situation):
                yield self.build_fulfilment(0, register)
            yield self.build_role_answer(Role.ASKS)

    def _build_summary(self, query_mask: FieldMask) -> Answer:
        task, kind = self.task, self._kind_by_role[Role.CONFIRMS]
        topics = self._get_labels(query_mask & task.concept_mask)
        topic_mask = merge_masks(task.label_masks[topic] for topic in topics)
        attribute_labels = self._get_labels(query_mask & ~task.concept_mask & ~topic_mask)
        acts = [Act(kind, topic) for topic in topics]
        acts += [Act(kind, label, (label,)) for label in attribute_labels[: max(2 - len(acts), 0)]]
        return self.add_confirmed_fields(Answer.from_acts(acts), query_mask)

    def _build_fulfilment(self, concepts: FieldMask, attributes: FieldMask) -> Answer:
        kinds, topics = self._kind_by_role, self._get_labels(concepts) or (NIL,)
        acts = [Act(kinds[Role.FULFILS], topic, (topic,)) for topic in topics]
        if attributes:
            acts.insert(0, Act(kinds[Role.CONFIRMS], topics[0], self._get_labels(attributes)))
        return Answer.from_acts([*acts, Act(kinds[Role.INVITES])])

    def _get_labels(self, fields: FieldMask) -> tuple[str, ...]:
        labels = (self._field_labels[index] for index in get_field_indices(fields))
        return tuple(dict.fromkeys(labels))


def _find_field_label(task: Task, index: int) -> str:
    """Return the task's first label for a field. A concept's label covers no other concept."""
    field = 1 << index
    excluded_mask = task.concept_mask & ~field if field & task.concept_mask else 0
    labels = (
        label
        for label, mask in task.label_masks.items()
        if mask & field and not mask & excluded_mask
    )
    return next(labels, task.fields[index])


def _has_search_constraints(task: Task, situation: Situation) -> bool:
    """Return whether the turn mentioned fields, or replied to a confirmation of filled fields."""
    pending = task.resolve_answer(situation.pending_answer)
    is_reply = (
        pending.primary_role == Role.CONFIRMS
        and pending.confirmed_mask & situation.register.filled_mask
    )
    return bool(situation.mentioned_mask or is_reply)
