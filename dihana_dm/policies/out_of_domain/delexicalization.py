"""Replaces attribute values with placeholder tokens, and detects template-generated text."""

from collections import Counter
from collections.abc import Iterable, Sequence

from dihana_dm.dialog.turn import UserTurn
from dihana_dm.dialog.words import words

PLACEHOLDER_PREFIX = "="
"""The first character of a placeholder token. No word contains it."""

_MIN_SINGLETON_RATIO = 0.25


def build_placeholders(turn: UserTurn) -> dict[str, str]:
    """Return the placeholder of each word in the values of `turn`: `{"vigo": "=Destination"}`."""
    return {
        word: PLACEHOLDER_PREFIX + name
        for name, attribute in turn.attributes.items()
        for word in words(attribute.value)
    }


def delexicalize_tokens(tokens: list[str], placeholders: dict[str, str]) -> list[str]:
    """Return `tokens` with each value, of one word or more, replaced by one of `placeholders`."""
    if not placeholders:
        return tokens
    tokens = [placeholders.get(token, token) for token in tokens]
    return [
        token
        for previous, token in zip(["", *tokens], tokens, strict=False)
        if token != previous or token[0] != PLACEHOLDER_PREFIX
    ]


def is_open_ended(turns: Iterable[UserTurn]) -> bool:
    """Return whether the delexicalized text of `turns` passes `has_open_vocabulary`."""
    return has_open_vocabulary(
        delexicalize_tokens(words(turn.text), build_placeholders(turn)) for turn in turns
    )


def has_open_vocabulary(utterances: Iterable[Sequence[str]]) -> bool:
    """Return whether over a quarter of the distinct words in `utterances` occur only once.

    In natural speech a third to a half do. Templates repeat their whole vocabulary, so they give
    no estimate of the rate of unknown in-domain words.
    """
    counts = Counter(token for utterance in utterances for token in utterance)
    word_counts = [count for token, count in counts.items() if token.isalpha()]
    return word_counts.count(1) > _MIN_SINGLETON_RATIO * len(word_counts)
