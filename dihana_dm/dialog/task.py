"""The task: the fields of the register, and the resolution of names in turns and answers."""

import copy
import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

from dihana_dm.dialog.answer import NIL, Act, Answer
from dihana_dm.dialog.domain import Domain, get_prefix
from dihana_dm.dialog.field_mask import FieldMask, get_field_indices, merge_masks
from dihana_dm.dialog.register import Register
from dihana_dm.dialog.resolved_answer import ResolvedAnswer, build_resolved_answer
from dihana_dm.dialog.roles import RULES, STANDARD_ROLES, Role
from dihana_dm.dialog.task_options import DECLARED_TASK_OPTIONS, INFERRED_TASK_OPTIONS, TaskOptions
from dihana_dm.dialog.transaction import Transaction, TransactionLabel
from dihana_dm.dialog.turn import PAPER_ACTS, RESERVED_ACTS, UserTurn, Value
from dihana_dm.errors import InputError
from dihana_dm.utils.caches import BoundedCache
from dihana_dm.utils.privacy import DEFAULT_MIN_DIALOG_COUNT
from dihana_dm.utils.validation import format_value, suggest_name

DEFAULT_THRESHOLD = 0.7
ENTITY_TYPE_NAMES = ("date", "time", "time_range", "number", "number_range")
_ANSWER_CACHE_SIZE = 32_768


class _NameKind(StrEnum):
    """The namespaces of a task. Error messages quote the values."""

    CONCEPT = "concept"
    ATTRIBUTE = "attribute"
    ACT = "act"
    LEVEL_1_LABEL = "level-1 label"
    LABEL = "label"


@dataclass(frozen=True)
class Task:
    """The immutable definition of what a dialog can be about.

    Create one with `read_task`, which validates it, and derive variants with `copy.replace`.
    docs/tasks.md describes each setting.

    Raises:
        InputError: If `threshold` is not in (0, 1].
    """

    concepts: Mapping[str, tuple[tuple[str, ...], ...]]
    """The required attributes of each concept: one attribute from each inner tuple."""
    attributes: tuple[str, ...]
    acts: tuple[str, ...] = ()
    """The user acts in addition to the reserved acts."""
    name: str = "task"
    threshold: float = DEFAULT_THRESHOLD
    """The confidence below which a field is unsure."""
    failure_limit: int = 3
    """The number of consecutive failed turns that is tolerated before a transfer."""
    default_concept: str | None = None
    defaults: Mapping[str, Value] = field(default_factory=dict)
    roles: Mapping[str, str] = field(default_factory=dict)
    """The `Role` of each task-specific level-1 label."""
    labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The fields that each task-specific level-2 or level-3 label refers to."""
    enforce: tuple[str, ...] | None = None
    """The coherence rules that the guard enforces. None means all that the logs do not refute."""
    values: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Sample values of each attribute, for simulation."""
    types: Mapping[str, str] = field(default_factory=dict)
    """The entity type of each attribute that has one: a member of `ENTITY_TYPE_NAMES`."""
    languages: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The paths of the `grammar` and `phrases` files of each language."""
    min_dialog_count: int = DEFAULT_MIN_DIALOG_COUNT
    """The number of dialogs in which a logged word or value must occur to enter a model."""
    transactions: Mapping[str, Transaction] = field(default_factory=dict)
    """The concepts that are fulfilled by executing an action."""
    domains: Mapping[str, Domain] = field(default_factory=dict)
    """The domains, if there are several. A field without a domain's prefix is shared by all."""
    inferred: bool = False
    """Whether the task was inferred from a corpus. Stages read `options`, not this flag."""
    options: TaskOptions = field(init=False, repr=False)
    """The behavioural switches, initialized from `inferred`."""

    def __post_init__(self) -> None:
        if not 0 < self.threshold <= 1:
            raise InputError(f"the threshold must be above 0 and at most 1, not {self.threshold}")
        options = INFERRED_TASK_OPTIONS if self.inferred else DECLARED_TASK_OPTIONS
        object.__setattr__(self, "options", options)

    def __getstate__(self) -> dict[str, Any]:
        # The cached properties are omitted, because some hold functions that cannot be pickled.
        return {item.name: getattr(self, item.name) for item in dataclasses.fields(self)}

    @cached_property
    def fields(self) -> tuple[str, ...]:
        """The field names in register order. A name may be both a concept and an attribute."""
        return (*self.concepts, *self.attributes)

    @cached_property
    def concept_indices(self) -> dict[str, int]:
        """The register index of each concept."""
        return {name: index for index, name in enumerate(self.concepts)}

    @cached_property
    def attribute_indices(self) -> dict[str, int]:
        """The register index of each attribute."""
        return {name: index for index, name in enumerate(self.attributes, len(self.concepts))}

    @cached_property
    def concept_mask(self) -> FieldMask:
        """The mask of all concepts."""
        return (1 << len(self.concepts)) - 1

    @cached_property
    def default_concept_mask(self) -> FieldMask:
        """The mask of `default_concept`, or 0 if there is none."""
        return 1 << self.concept_indices[self.default_concept] if self.default_concept else 0

    @cached_property
    def known_acts(self) -> frozenset[str]:
        """The reserved user acts and `acts`."""
        return frozenset((*RESERVED_ACTS, *self.acts))

    @cached_property
    def enforced_rules(self) -> frozenset[str]:
        """`enforce` as a set, or all rules if it is None."""
        return frozenset(RULES if self.enforce is None else self.enforce)

    @cached_property
    def coded_acts(self) -> tuple[str, ...]:
        """The user acts in `Situation.act_codes`: the paper's three, then `acts`."""
        return tuple(dict.fromkeys((*PAPER_ACTS, *self.acts)))

    @cached_property
    def required_attributes(self) -> tuple[tuple[FieldMask, ...], ...]:
        """For each concept index, the attribute groups that must each have a filled member."""
        indices = self.attribute_indices
        return tuple(
            tuple(merge_masks(1 << indices[name] for name in group) for group in groups)
            for groups in self.concepts.values()
        )

    @cached_property
    def argument_masks(self) -> dict[str, FieldMask]:
        """The required and optional attributes of each transaction."""
        return {
            name: merge_masks(self.required_attributes[self.concept_indices[name]])
            | merge_masks(1 << self.attribute_indices[key] for key in transaction.optional)
            for name, transaction in self.transactions.items()
        }

    @cached_property
    def all_roles(self) -> dict[str, str]:
        """The role of each level-1 label: `roles`, then the standard labels."""
        transaction_labels = map(str, TransactionLabel) if self.transactions else ()
        transaction_roles = dict.fromkeys(transaction_labels, Role.IDLES)
        return {**self.roles, **STANDARD_ROLES, **self.roles, **transaction_roles}

    @cached_property
    def label_masks(self) -> dict[str, FieldMask]:
        """The fields of each level-2 or level-3 label: `labels`, then the field names."""
        field_masks: dict[str, FieldMask] = {}
        for index, name in enumerate(self.fields):
            field_masks[name] = field_masks.get(name, 0) | 1 << index
        declared_masks = {
            label: merge_masks(field_masks[name] for name in names)
            for label, names in self.labels.items()
        }
        return {**declared_masks, **field_masks, **declared_masks, NIL: 0}

    @cached_property
    def domain_masks(self) -> dict[str, FieldMask]:
        """The fields of each domain."""
        masks = dict.fromkeys(self.domains, 0)
        for index, name in enumerate(self.fields):
            if domain := self.find_domain(name):
                masks[domain] |= 1 << index
        return masks

    def find_domain(self, name: str) -> str:
        """Return the domain whose prefix `name` has, in any letter case, or "" if there is none."""
        return self._domain_names.get(get_prefix(name).casefold(), "")

    def get_inactive_mask(self, domain: str) -> FieldMask:
        """Return the fields of all domains except `domain`."""
        return self._all_domains_mask & ~self.domain_masks.get(domain, 0)

    def get_field_names(self, fields: FieldMask) -> tuple[str, ...]:
        """Return the names of the fields in the mask `fields`, in register order."""
        return self._field_names[fields]

    def get_values(self, register: Register) -> dict[str, str]:
        """Return the value of each filled attribute of `register`, by attribute name."""
        values = register.values
        return {
            name: value
            for name, index in self.attribute_indices.items()
            if (value := values[index])
        }

    def find_missing_attributes(self, concepts: FieldMask, filled: FieldMask) -> list[FieldMask]:
        """Return the required attribute groups of `concepts` that have no member in `filled`."""
        return [group for group in self._required_groups[concepts] if not group & filled]

    def resolve_answer(self, answer: str) -> ResolvedAnswer:
        """Return the roles and field masks of `answer`, with names in the task's letter case.

        Raises:
            InputError: If `answer` is malformed, or has an unknown name and
                `options.ignore_unknown_names` is false.
        """
        return self._resolved_answers[answer]

    def normalize_turn(self, turn: UserTurn) -> tuple[UserTurn, tuple[str, ...]]:
        """Return `turn` with names in the task's letter case, and the names that were ignored.

        Raises:
            InputError: If a name is unknown and `options.ignore_unknown_names` is false.
        """
        if (
            self._concept_set.issuperset(turn.concepts)
            and self._attribute_set.issuperset(turn.attributes)
            and self.known_acts.issuperset(turn.acts)
        ):
            return turn, ()
        concept, attribute, act = _NameKind.CONCEPT, _NameKind.ATTRIBUTE, _NameKind.ACT
        items_by_kind: dict[_NameKind, dict[str, Any]] = {concept: {}, attribute: {}, act: {}}
        ignored_names = []
        # The notation does not distinguish concepts from acts, so both namespaces are searched.
        for items, kinds in (
            (turn.concepts, (concept, act)),
            (turn.attributes, (attribute,)),
            (turn.acts, (act, concept)),
        ):
            for name, item in items.items():
                kind, canonical_name = self._resolve_name(name, *kinds)
                if kind:
                    items_by_kind[kind][canonical_name] = item
                else:
                    ignored_names.append(name)
        normalized_turn = copy.replace(
            turn,
            concepts=items_by_kind[concept],
            attributes=items_by_kind[attribute],
            acts=items_by_kind[act],
        )
        return normalized_turn, tuple(ignored_names)

    @cached_property
    def _concept_set(self) -> frozenset[str]:
        return frozenset(self.concept_indices)

    @cached_property
    def _attribute_set(self) -> frozenset[str]:
        return frozenset(self.attribute_indices)

    @cached_property
    def _domain_names(self) -> dict[str, str]:
        return {name.casefold(): name for name in self.domains}

    @cached_property
    def _all_domains_mask(self) -> FieldMask:
        return merge_masks(self.domain_masks.values())

    @cached_property
    def _field_names(self) -> BoundedCache[FieldMask, tuple[str, ...]]:
        names = self.fields
        return BoundedCache(lambda mask: tuple(names[index] for index in get_field_indices(mask)))

    @cached_property
    def _required_groups(self) -> BoundedCache[FieldMask, list[FieldMask]]:
        groups = self.required_attributes
        return BoundedCache(
            lambda mask: [group for index in get_field_indices(mask) for group in groups[index]]
        )

    @cached_property
    def _resolved_answers(self) -> BoundedCache[str, ResolvedAnswer]:
        return BoundedCache(self._resolve_text, _ANSWER_CACHE_SIZE)

    def _resolve_text(self, text: str) -> ResolvedAnswer:
        answer = Answer.from_acts(map(self._normalize_act, Answer(text).acts))
        roles = [self.all_roles.get(act.kind, Role.IDLES) for act in answer.acts]
        return build_resolved_answer(answer, roles, self.label_masks, self.concept_mask)

    @cached_property
    def _canonical_names(self) -> dict[_NameKind, dict[str, str]]:
        """For each namespace, the canonical name of each exact and case-folded name."""
        names_by_kind: dict[_NameKind, Iterable[str]] = {
            _NameKind.CONCEPT: self.concepts,
            _NameKind.ATTRIBUTE: self.attributes,
            _NameKind.ACT: (*RESERVED_ACTS, *self.acts),
            _NameKind.LEVEL_1_LABEL: self.all_roles,
            _NameKind.LABEL: self.label_masks,
        }
        return {
            kind: {name.casefold(): name for name in names} | {name: name for name in names}
            for kind, names in names_by_kind.items()
        }

    def _resolve_name(self, name: str, *kinds: _NameKind) -> tuple[_NameKind | None, str]:
        """Return the first of `kinds` that defines `name`, and the canonical name."""
        for kind in kinds:
            names = self._canonical_names[kind]
            if canonical_name := names.get(name) or names.get(name.casefold()):
                return kind, canonical_name
        if self.options.ignore_unknown_names:
            return None, name
        known_names = (known for kind in kinds for known in self._canonical_names[kind].values())
        hint = suggest_name(name, known_names)
        if kinds[0] is _NameKind.CONCEPT and name in self.attributes:
            hint = f"; it is an attribute, which needs a value, as in ({name}=...)"
        raise InputError(f"task {self.name!r} has no {kinds[0]} {format_value(name)}{hint}")

    def _normalize_act(self, act: Act) -> Act:
        topic, *details = (
            self._resolve_name(name, _NameKind.LABEL)[1] for name in (act.topic, *act.details)
        )
        _, kind = self._resolve_name(act.kind, _NameKind.LEVEL_1_LABEL)
        return Act(kind, topic, tuple(details))
