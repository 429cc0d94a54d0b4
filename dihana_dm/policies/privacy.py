"""The words and values of the training dialogs that a policy may store."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from dihana_dm.dialog.example import Dialogs, Example, iter_labeled_examples
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import UserTurn
from dihana_dm.dialog.words import words
from dihana_dm.utils.privacy import contains_identifier, redact_identifiers, select_public_items

_CACHE_SIZE = 2**15


class PublicContent(NamedTuple):
    """The content that passes the rule of `dihana_dm.utils.privacy`.

    Attributes:
        words: The words of the user turns and of their values.
        marginal_words: The `words` that would be private with one dialog fewer.
        values: The attribute values, in lowercase.
        context: The context entries, each as "name=value".
        min_dialog_count: The number of dialogs in which any other content must occur.
    """

    words: set[str]
    marginal_words: set[str]
    values: set[str]
    context: set[str]
    min_dialog_count: int


class _DialogContent(NamedTuple):
    words: set[str]
    values: set[str]


def find_public_content(task: Task, dialogs: Dialogs) -> PublicContent:
    """Return the content of `dialogs` that `task` declares, or that enough dialogs share."""
    declared_values = {value.lower() for values in task.values.values() for value in values}
    declared_values |= {default.value.lower() for default in task.defaults.values()}
    declared_words = {word for value in declared_values for word in words(value)}
    contents = [_collect_content(task, dialog) for dialog in dialogs]
    word_sets, min_count = [content.words for content in contents], task.min_dialog_count
    public_words = select_public_items(word_sets, min_count, declared_words)
    return PublicContent(
        words=public_words,
        marginal_words=public_words - select_public_items(word_sets, min_count + 1, declared_words),
        values=select_public_items((each.values for each in contents), min_count, declared_values),
        context=find_public_context(task, dialogs),
        min_dialog_count=min_count,
    )


def find_public_context(task: Task, dialogs: Dialogs) -> set[str]:
    """Return `find_public_content(task, dialogs).context`, without reading the text."""
    entries_by_dialog = (
        [
            f"{name}={value}"
            for situation, _ in iter_labeled_examples([dialog])
            for name, value in situation.turn.context.items()
            if not is_identifier_value(name, str(value))
        ]
        for dialog in dialogs
    )
    return select_public_items(entries_by_dialog, task.min_dialog_count)


def extract_storable_words(turn: UserTurn) -> list[str]:
    """Return the words of the text of `turn`, in order, without those of an identifier."""
    tokens = _split_redacted_text(turn.text)
    for name, attribute in turn.attributes.items():
        if is_identifier_value(name, attribute.value):
            value_words = words(attribute.value)
            tokens = [token for token in tokens if token not in value_words]
    return tokens


@lru_cache(_CACHE_SIZE)
def is_identifier_value(name: str, value: str) -> bool:
    """Return whether `value` is an identifier, by its form or by `name`, as in "card_number"."""
    return contains_identifier(f"{' '.join(words(name))} {value}")


@lru_cache(_CACHE_SIZE)
def _split_redacted_text(text: str) -> list[str]:
    return words(redact_identifiers(text))


def _collect_content(task: Task, dialog: Sequence[Example]) -> _DialogContent:
    content = _DialogContent(words=set(), values=set())
    attributes: set[tuple[str, str]] = set()
    for situation, _ in iter_labeled_examples([dialog]):
        content.words.update(extract_storable_words(situation.turn))
        attributes.update(task.get_values(situation.register).items())
    for name, value in attributes:
        if not is_identifier_value(name, value):
            content.values.add(value.lower())
            content.words.update(_split_redacted_text(value))
    return content
