"""Conversion of a logged response to tokens that contain no value."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date

from dihana_dm.language.dates import as_date
from dihana_dm.nlg.value_formatter import BOOLEAN_VALUES
from dihana_dm.nlu.entities import Entity, find_entities
from dihana_dm.nlu.tokens import find_tokens, have_overlap, split_tokens
from dihana_dm.training.phrases.alignment import Span, align_values
from dihana_dm.utils.privacy import find_identifiers

type Tokens = tuple[str, ...]
"""Words, punctuation marks, slots such as `{city}`, and `MASK`."""

MASK = "\0"
"""Replaces words that are specific to one call. No template contains it."""
SENTENCE_ENDS = frozenset(".?")

_TOKEN_PATTERN = re.compile(r"['’]?\w+(?:['’-]\w+)*|\S")
_PLAIN_TOKEN_PATTERN = re.compile(r"'?[^\W\d_]+(?:['-][^\W\d_]+)*|[.,:;?¿$€£%-]")
_SENTENCE_STARTS = frozenset((*SENTENCE_ENDS, "¿", ":"))
_PRONOUN_PATTERN = re.compile(r"I(?:'\w+)?")
_ENTITY_TYPES = ("date", "time_range", "number")
_MAX_VALUE_TOKENS = 4
_CALLER_WORDS = frozenset(("my", "mi", "mis"))  # in a read-back they are quoted from the caller
_NO_SPACE_PATTERN = re.compile(r" (?=[.,:;?%'])|(?<=[¿$£]) |(?<=€) (?=\{)")
_SENTENCE_START_PATTERN = re.compile(r"(?:^|[.?] )¿?[^\W\d_]")
# A slot is filled with "Monday, March 4", which needs a preposition where "tomorrow" has none.
_ENGLISH_DATE_HEADS = frozenset(
    [
        "on",
        "for",
        "from",
        "to",
        "until",
        "till",
        "through",
        "of",
        "by",
        "is",
        "be",
        "between",
        "and",
        "date",
        ":",
        ",",
        "-",
    ]
)


class Delexicalizer:
    """Replaces the stated values by slots, and masks whatever else may be a value.

    Args:
        language: The language of the dates, times and numbers.
        known_values: Every value that occurs in the corpus or the task.
        dialog_texts: The responses of each dialog, joined. A capitalized word counts as a name
            unless most of them contain it, as they contain the name of the business.
    """

    def __init__(
        self, language: str, known_values: Iterable[str], dialog_texts: Sequence[str]
    ) -> None:
        self._language = language
        value_tokens = (tuple(split_tokens(value)) for value in set(known_values))
        self._value_prefixes = {
            tokens[:_MAX_VALUE_TOKENS]
            for tokens in value_tokens
            if " ".join(tokens) not in BOOLEAN_VALUES
        }
        counts = Counter(
            word for text in dialog_texts for word in set(_TOKEN_PATTERN.findall(text))
        )
        self._constant_words = {
            word for word, count in counts.items() if 2 * count > len(dialog_texts)
        }

    def extract_tokens(self, text: str, values: Mapping[str, str], today: date) -> Tokens:
        """Return the tokens of `text`, with a slot for each of `values` that can be aligned.

        `today` is the date of the call, from which relative dates count.
        """
        entities = find_entities(text, self._language, today, _ENTITY_TYPES)
        slots = {span: name for name, span in align_values(text, values, entities).items()}
        masked_offsets = {
            offset
            for span in self._iter_value_spans(text, entities)
            if not any(have_overlap(span, other) for other in slots)
            for offset in range(*span)
        }
        tokens: list[str] = []
        offset = 0
        for span in sorted(slots):
            self._append_words(tokens, text, Span(offset, span.start), masked_offsets)
            if as_date(values[slots[span]]):
                self._prepare_date_slot(tokens)
            tokens.append(f"{{{slots[span]}}}")
            offset = span.end
        self._append_words(tokens, text, Span(offset, len(text)), masked_offsets)
        return (*tokens, ".") if tokens and tokens[-1] not in SENTENCE_ENDS else tuple(tokens)

    def _iter_value_spans(self, text: str, entities: Sequence[Entity]) -> Iterator[Span]:
        yield from (Span(entity.start, entity.end) for entity in entities if not entity.is_weak)
        yield from map(Span._make, find_identifiers(text))
        tokens = find_tokens(text)
        words = tuple(token.text for token in tokens)
        for start, first in enumerate(tokens):
            for end in range(start + 1, min(start + _MAX_VALUE_TOKENS, len(tokens)) + 1):
                if words[start:end] in self._value_prefixes:
                    yield Span(first.start, tokens[end - 1].end)

    def _append_words(
        self, tokens: list[str], text: str, span: Span, masked_offsets: set[int]
    ) -> None:
        for match in _TOKEN_PATTERN.finditer(text, *span):
            word = match[0].replace("’", "'").replace("!", ".")
            previous = tokens[-1] if tokens else "."
            if word == "¡" or (word in SENTENCE_ENDS and previous in SENTENCE_ENDS):
                continue
            if (
                match.start() in masked_offsets
                or word.lower() in _CALLER_WORDS
                or not _PLAIN_TOKEN_PATTERN.fullmatch(word)
            ):
                tokens.append(MASK)
            elif self._language == "en" and _PRONOUN_PATTERN.fullmatch(word.capitalize()):
                tokens.append(word.capitalize())
            elif word.islower() or previous in _SENTENCE_STARTS or not word[-1].isalpha():
                tokens.append(word.lower())
            else:
                tokens.append(word if word in self._constant_words else MASK)

    def _prepare_date_slot(self, tokens: list[str]) -> None:
        if tokens and tokens[-1] in ("the", "el"):
            tokens.pop()
        if self._language == "en" and tokens and tokens[-1] not in _ENGLISH_DATE_HEADS:
            tokens.append("on")


def is_slot(token: str) -> bool:
    """Return whether `token` is a slot."""
    return token.startswith("{")


def split_sentences(tokens: Tokens) -> Iterator[Tokens]:
    """Yield the sentences of `tokens`, each with its final punctuation mark."""
    start = 0
    for end, token in enumerate(tokens, 1):
        if token in SENTENCE_ENDS:
            yield tokens[start:end]
            start = end


def join_tokens(tokens: Iterable[str]) -> str:
    """Return `tokens` as a template text, with the usual spaces and capitals."""
    text = _NO_SPACE_PATTERN.sub("", " ".join(tokens))
    return _SENTENCE_START_PATTERN.sub(lambda match: match[0].upper(), text)
