"""Detection of a call in another language than that of the policy's training text."""

from collections.abc import Set as AbstractSet
from typing import Protocol, runtime_checkable

from dihana_dm.dialog.task import Task
from dihana_dm.errors import MissingExtraError
from dihana_dm.pipeline.language import Language

# The bundled grammars share 35% to 56% with logs in their language, and 2% to 3% with others.
_MIN_SHARED_WORD_RATIO = 0.12


@runtime_checkable
class HasVocabulary(Protocol):
    """A policy or an NLU that can list the words that it knows."""

    def get_vocabulary(self, task: Task) -> AbstractSet[str]:
        """Return the known words for `task`, as `dihana_dm.dialog.words.words` normalizes them."""


def get_stage_vocabulary(task: Task, stage: object) -> AbstractSet[str]:
    """Return the words that `stage` knows for `task`, or none if it cannot list them."""
    try:
        return stage.get_vocabulary(task) if isinstance(stage, HasVocabulary) else frozenset()
    except MissingExtraError:  # a grammar that cannot be compiled has parsed no text
        return frozenset()


def is_language_mismatch(task: Task, policy: object, language: Language) -> bool:
    """Return whether `policy` and the NLU of `language` share almost none of their known words."""
    if not (policy_words := get_stage_vocabulary(task, policy)):
        return False
    nlu_words = get_nlu_vocabulary(task, language)
    smaller_size = min(len(policy_words), len(nlu_words))
    return len(policy_words & nlu_words) < _MIN_SHARED_WORD_RATIO * smaller_size


def get_nlu_vocabulary(task: Task, language: Language) -> AbstractSet[str]:
    """Return the words that the NLU of `language` knows for `task`, stored or computed."""
    if language.stored_vocabulary is None:
        return get_stage_vocabulary(task, language.nlu)
    return language.stored_vocabulary
