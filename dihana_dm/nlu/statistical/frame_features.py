"""The features from which the acts, concepts and implicit values of a turn are predicted."""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from dihana_dm.dialog.answer import Answer
from dihana_dm.nlu.statistical.candidates import Utterance
from dihana_dm.nlu.statistical.cues import NEGATION_SCOPE
from dihana_dm.nlu.statistical.linear import BIAS_FEATURE
from dihana_dm.nlu.statistical.turn_context import TurnContext, join_act_kinds

FEATURE_SCALES = {
    "bigram": 0.6,
    "chars": 0.3,
    "word-after": 0.3,
    "label": 0.6,
    "held": 0.6,
    "offered": 0.6,
    "length": 0.6,
}
"""The input value of a feature in training, by its prefix. Lower values are regularized more."""
_CHARACTER_NGRAM_LENGTHS = (3, 4, 5)
_MAX_WORD_LENGTH = 20


class Mention(NamedTuple):
    """The tokens from `start` up to `end`, which give `attribute` a `value`."""

    attribute: str
    value: str
    start: int
    end: int


class TextFeatures(NamedTuple):
    """The distinct features of an utterance's text.

    Attributes:
        words: The delexicalized words. Each also has the features of `list_character_features`.
        bigrams: The features of word pairs.
        names: All features but those of characters.
    """

    words: Collection[str]
    bigrams: Collection[str]
    names: Sequence[str]


def build_text_features(utterance: Utterance, mentions: Sequence[Mention]) -> TextFeatures:
    """Return the features of the words, with `mentions` replaced by their attributes."""
    kinds = join_act_kinds(utterance.context.answer)
    sequence = delexicalize_words(utterance, mentions)
    bigrams = dict.fromkeys([f"bigram:{first} {second}" for first, second in pairwise(sequence)])
    words = dict.fromkeys(sequence)
    del words["."]
    features = [*bigrams, f"length:{len(sequence).bit_length()}"]
    features += [f"word:{word}" for word in words]
    features += [f"word-after:{kinds}|{word}" for word in words]
    cues = utterance.cues
    for mention in mentions:
        cues = [cue for cue in cues if not mention.start <= cue.start < mention.end]
    for name in dict.fromkeys([cue.name for cue in cues]):
        features += f"cue:{name}", f"cue-after:{kinds}|{name}"
    return TextFeatures(words, bigrams, features)


@lru_cache(maxsize=16384)
def list_character_features(word: str) -> tuple[str, ...]:
    """Return the character n-grams of `word`. A placeholder or a very long word has none."""
    padded = f"<{word}>" if word.isalpha() and len(word) <= _MAX_WORD_LENGTH else ""
    return tuple(
        [
            f"chars:{padded[start : start + length]}"
            for length in _CHARACTER_NGRAM_LENGTHS
            for start in range(len(padded) - length + 1)
        ]
    )


def build_context_features(context: TurnContext, mentions: Sequence[Mention]) -> list[str]:
    """Return the distinct features of the dialog state, and of how `mentions` change it."""
    kinds = join_act_kinds(context.answer)
    features = [
        BIAS_FEATURE,
        f"mentions:{kinds}|{bool(mentions):d}",
        *_describe_answer(context.answer),
        *_describe_state(context, kinds),
    ]
    for mention in mentions:
        status = describe_value_status(context, mention.attribute, mention.value)
        if context.stated_values.get(mention.attribute) == mention.value and status != "same":
            status = "stated"
        features += [f"mention:{status}", f"mention:{status}|{mention.attribute}"]
    return list(dict.fromkeys(features))


def describe_value_status(context: TurnContext, attribute: str, value: str) -> str:
    """Return how `value` relates to the register: `new`, `default`, `same` or `changed`."""
    held_value = context.held_values.get(attribute)
    if held_value is None:
        return "new"
    if attribute in context.defaults:
        return "default"
    return "same" if held_value.casefold() == value.casefold() else "changed"


def delexicalize_words(utterance: Utterance, mentions: Iterable[Mention]) -> list[str]:
    """Return the words with a placeholder for each mention, and marks for pauses and negation."""
    replacements: dict[int, str] = {}
    for mention in mentions:
        replacements |= dict.fromkeys(range(mention.start, mention.end), "")
        replacements[mention.start] = f"<{mention.attribute}>"
    negation_ends = {cue.end for cue in utterance.cues if cue.name == "negation"}
    sequence, scope_end = ["."], 0
    for index, token in enumerate(utterance.tokens):
        if index in negation_ends:
            scope_end = index + NEGATION_SCOPE
        word = replacements.get(index, "#" if token.text.isdigit() else token.text)
        if word and index and token.follows_pause:
            sequence.append("?" if "?" in token.separator else ".")
            scope_end = 0
        if word:
            sequence.append(f"not-{word}" if index < scope_end and word.isalpha() else word)
    return [*sequence, "?" if utterance.text.rstrip().endswith("?") else "."]


@lru_cache(maxsize=4096)
def _describe_answer(answer: Answer) -> tuple[str, ...]:
    return (
        f"kinds:{join_act_kinds(answer)}",
        f"label:{answer.label}",
        *(f"kind:{act.kind}" for act in answer.acts),
        *(f"act:{act.kind}|{act.topic}" for act in answer.acts),
    )


def _describe_state(context: TurnContext, kinds: str) -> list[str]:
    features = [f"concept:{name}" for name in context.concepts]
    features += [f"held:{name}" for name in context.held_values]
    for name in context.topic:
        features += [f"topic:{name}", f"topic:{name}|{kinds}"]
    for name, value in context.stated_values.items():
        if context.held_values.get(name) != value:
            features.append(f"offered:{name}")
    return features
