"""The extra features of a task with domains.

Most omit the domain's name, so that `hotel.area` and `restaurant.area` train the same weights.
Their strings are stored in models, like those of `features`.
"""

from array import array
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, override

from dihana_dm.answers.strategy import get_target_concepts
from dihana_dm.dialog.answer import ActionLabel
from dihana_dm.dialog.domain import get_local_name
from dihana_dm.dialog.field_mask import FieldMask, get_field_indices, merge_masks
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.policies.blend.encoding import CACHE_SIZE, FeatureEncoder, IndexLookup
from dihana_dm.policies.blend.history import History

_STATING_ROLES = (Role.FULFILS, Role.INVITES)


def create_encoder(task: Task, get_index: IndexLookup, use_words: bool) -> FeatureEncoder:
    """Return the encoder for `task`; see `FeatureEncoder` for `get_index` and `use_words`."""
    encoder_class = DomainEncoder if task.domains else FeatureEncoder
    return encoder_class(task, get_index, use_words)


class DomainEncoder(FeatureEncoder):
    """Adds the active domain, and its fields and acts by their local names."""

    def __init__(self, task: Task, get_index: IndexLookup, use_words: bool) -> None:
        super().__init__(task, get_index, use_words)
        self._describe_fields = lru_cache(CACHE_SIZE)(self._format_field_features)
        self._describe_acts = lru_cache(CACHE_SIZE)(self._format_act_features)

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        return DomainEncoder, super().__reduce__()[1]

    @override
    def encode_frame_features(self, situation: Situation, history: History) -> array[int]:
        indices = super().encode_frame_features(situation, history)
        features = dict.fromkeys(self._iter_features(situation, history))
        indices.extend(filter(None, map(self._get_index, features)))
        return indices

    def _iter_features(self, situation: Situation, history: History) -> Iterator[str]:
        task, domain, filled_mask = self._task, situation.domain, situation.register.filled_mask
        domain_mask, concepts = task.domain_masks.get(domain, 0), task.concept_mask
        missing_groups = task.find_missing_attributes(
            get_target_concepts(task, situation), filled_mask
        )
        masks = {
            "filled": filled_mask,
            "given": situation.mentioned_mask,
            "added": situation.added_mask,
            "changed": situation.changed_mask,
            "missing": merge_masks(missing_groups),
            "news": history.updated_mask & domain_mask,
            "previous given": history.previous_mentioned_mask & domain_mask,
        }
        for name, mask in masks.items():
            yield from self._describe_fields(name, mask)
        last_features = self._describe_acts("last", situation.last.label, domain)
        earlier_features = self._describe_acts("said", history.earlier_acts_label, domain)
        yield from last_features or ["local last none"]
        yield from earlier_features or ["local said none"]

        is_continued = bool(masks["previous given"] or last_features)
        yield f"domain {domain}"
        yield f"domain continued {is_continued}"
        yield f"domain continued {domain} {is_continued}"
        yield f"domain filled {domain} {(filled_mask & ~concepts).bit_count()}"
        yield f"all filled {filled_mask & ~concepts}"
        yield f"all requested {situation.mentioned_mask & concepts}"
        yield "|".join(self._describe_fields("all requested", situation.mentioned_mask & concepts))
        yield "|".join(self._describe_fields("all missing", masks["missing"]))
        if (matches := situation.turn.context.get("matches")) in ("none", "one", "many"):
            has_new_value = bool((situation.added_mask | situation.changed_mask) & ~concepts)
            has_result = "local stated" in (*last_features, *earlier_features)
            yield f"matches {matches} {domain}"
            yield f"matches {matches} {has_new_value} {has_result}"

    def _format_field_features(self, name: str, mask: FieldMask) -> tuple[str, ...]:
        task = self._task
        return tuple(
            f"local {name} {task.concept_mask >> index & 1} {get_local_name(task.fields[index])}"
            for index in get_field_indices(mask)
        )

    def _format_act_features(self, name: str, label: str, domain: str) -> tuple[str, ...]:
        task, features = self._task, []
        for act in ActionLabel(label).acts if label else ():
            if domain and task.find_domain(act.topic) == domain:
                topic = get_local_name(act.topic)
                for group in name, "any":
                    features += [f"local {group} {act.kind}", f"local {group} {act.kind} {topic}"]
                if task.all_roles.get(act.kind) in _STATING_ROLES:
                    features += ["local stated", f"local stated {topic}"]
        return tuple(features)
