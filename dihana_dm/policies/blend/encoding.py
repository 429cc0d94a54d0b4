"""Maps a turn to the indices of its active features."""

from array import array
from collections.abc import Callable
from operator import getitem
from typing import Any

from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.policies.blend.features import (
    GROUP_NAMES,
    FeatureGroup,
    expand_feature_group,
    extract_confidence_features,
    extract_content_features,
    extract_feature_groups,
)
from dihana_dm.policies.blend.history import History, split_label
from dihana_dm.utils.caches import BoundedCache

CACHE_SIZE = 4096
INDEX_TYPECODE = "i"

type IndexLookup = Callable[[str], int | None]


class FeatureEncoder:
    """Encodes turns. It caches each feature group, which recurs far more often than a situation.

    Args:
        task: The task of the situations.
        get_index: Returns a feature's index, from 1, or None to omit the feature.
        use_words: Whether the content features include the user's words.
    """

    def __init__(self, task: Task, get_index: IndexLookup, use_words: bool) -> None:
        self._task, self._get_index, self._use_words = task, get_index, use_words
        self._group_caches = [_create_group_cache(name, get_index) for name in GROUP_NAMES]

    def __reduce__(self) -> tuple[Any, ...]:
        return FeatureEncoder, (self._task, self._get_index, self._use_words)  # without the caches

    def encode_frame_features(self, situation: Situation, history: History) -> array[int]:
        """Return the indices of the group and confidence features of `situation` and `history`."""
        groups = extract_feature_groups(self._task, situation, history)
        confidence_indices = filter(
            None, map(self._get_index, extract_confidence_features(situation))
        )
        indices = array(INDEX_TYPECODE, [*confidence_indices])
        indices.frombytes(b"".join(map(getitem, self._group_caches, groups, strict=True)))
        return indices

    def encode_content_features(self, situation: Situation) -> list[int]:
        """Return the indices of the value and word features of `situation`."""
        features = extract_content_features(situation, self._use_words)
        return [*filter(None, map(self._get_index, features))]


def _create_group_cache(name: str, get_index: IndexLookup) -> BoundedCache[FeatureGroup, bytes]:
    """Return a map from a group's values to packed indices, which concatenate faster than lists."""

    def encode_group(group: FeatureGroup) -> bytes:
        # A new mask or label is composed from its parts, which have usually occurred before.
        if isinstance(group, int) and (upper_bits := group & group - 1):
            return cache[group ^ upper_bits] + cache[upper_bits]
        if isinstance(group, str) and len(acts := split_label(group)) > 1:
            return b"".join([cache[act] for act in acts])
        indices = filter(None, map(get_index, expand_feature_group(name, group)))
        return array(INDEX_TYPECODE, indices).tobytes()

    cache = BoundedCache(encode_group, CACHE_SIZE)
    return cache
