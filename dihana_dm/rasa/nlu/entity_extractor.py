"""Finds a project's own entities: by known phrases, by regexes, and by a token classifier."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

from msgspec import Struct

from dihana_dm.nlu.statistical.linear import Weights
from dihana_dm.nlu.tokens import Token, find_tokens, have_overlap
from dihana_dm.rasa.domain import Entity
from dihana_dm.rasa.nlu.builtin_entities import Span
from dihana_dm.rasa.nlu.features import Classifier, list_token_features

NO_ENTITY = "||"
_MIN_MARGIN_GAP = 0.3
"""How far an entity's margin must exceed that of no entity, for a word outside known phrases."""


class EntityLexicon(Struct, dict=True):
    """What the project lists. A phrase is its normalized words, joined by spaces.

    Attributes:
        phrases: The names of the entities that each phrase can be.
        synonyms: The value of each phrase that has another than its own text.
        regexes: The patterns of each entity.
        open_entities: The entities that can have values which the project does not list.
    """

    phrases: dict[str, list[str]]
    synonyms: dict[str, str]
    regexes: dict[str, list[str]]
    open_entities: list[str]

    @cached_property
    def max_phrase_length(self) -> int:
        """The number of words in the longest phrase."""
        return max((phrase.count(" ") + 1 for phrase in self.phrases), default=0)


def format_label(entity: Entity) -> str:
    """Return the token classifier's label for the name, role and group of `entity`."""
    return f"{entity.name}|{entity.role or ''}|{entity.group or ''}"


def join_tokens(tokens: Sequence[Token]) -> str:
    """Return `tokens` as a phrase of `EntityLexicon`."""
    return " ".join(token.text for token in tokens)


def extract_entities(
    text: str, intent: str, lexicon: EntityLexicon, tagger: Classifier, builtin_spans: list[Span]
) -> list[Span]:
    """Return the entities of `text`, ordered by start.

    Of two that overlap, a regex beats a phrase, and a phrase the `tagger`. An entity of
    `builtin_spans` replaces one of the same name, and any that only the `tagger` found in it.
    Digits inside another entity's code or address are not a number.
    """
    if not (tokens := find_tokens(text)):
        return builtin_spans
    new_indices = frozenset(i for i, token in enumerate(tokens) if not _is_known(token, tagger))
    margins = tagger.compute_margins(list_token_features(tokens, intent, new_indices))
    spans: list[Span] = []
    for start, end, names, is_listed in _iter_candidates(text, tokens, lexicon, tagger, margins):
        indices = [i for i, token in enumerate(tokens) if start < token.end and token.start < end]
        scores = margins[indices].sum(axis=0)
        labels = {
            label: score
            for label, score in zip(tagger.labels, scores, strict=True)
            if label.partition("|")[0] in names
        }
        label = max(labels, key=labels.__getitem__, default=f"{names[0]}||")
        name, role, group = label.split("|")[:3]
        value = lexicon.synonyms.get(join_tokens([tokens[i] for i in indices]), text[start:end])
        span = Span(start, end, Entity(name, value, role or None, group or None))
        rivals = (each for each in builtin_spans if each.entity.name == name or not is_listed)
        rival = next((other for other in rivals if have_overlap(span, other)), None)
        # The built-in value is normalized, but only the tagger knows roles and unusual names.
        if rival and rival.entity.name == name:
            span = rival._replace(
                entity=Entity(name, rival.entity.value, role or None, group or None)
            )
            builtin_spans = [span if each is rival else each for each in builtin_spans]
        elif not any(have_overlap(span, other) for other in spans):
            spans.append(span)
    codes = [span for span in (*spans, *builtin_spans) if span.entity.name != "time"]
    spans += [
        span for span in builtin_spans if not any(_is_in_code(span, code, text) for code in codes)
    ]
    return sorted(spans, key=lambda span: span.start)


def iter_phrase_matches(
    tokens: Sequence[Token], lexicon: EntityLexicon
) -> Iterator[tuple[int, int, str]]:
    """Yield the start offset, end offset and phrase of each longest match in `tokens`."""
    index = 0
    while index < len(tokens):
        for end in range(min(len(tokens), index + lexicon.max_phrase_length), index, -1):
            if (phrase := join_tokens(tokens[index:end])) in lexicon.phrases:
                yield tokens[index].start, tokens[end - 1].end, phrase
                index = end - 1
                break
        index += 1


def _is_in_code(span: Span, code: Span, text: str) -> bool:
    """Return whether `span` is a part of the single word `code`, as 123 is of "AB123"."""
    if not (code.start <= span.start and span.end <= code.end):
        return False
    remainder = text[code.start : span.start] + text[span.end : code.end]
    return any(map(str.isalpha, remainder)) and not any(map(str.isspace, remainder))


def _is_known(token: Token, tagger: Classifier) -> bool:
    return f"word {token.text}" in tagger.model.feature_indices


def _iter_candidates(
    text: str, tokens: Sequence[Token], lexicon: EntityLexicon, tagger: Classifier, margins: Weights
) -> Iterator[tuple[int, int, Sequence[str], bool]]:
    """Yield each start, end, possible entity names, and whether the project lists the text."""
    for name, patterns in lexicon.regexes.items():
        for pattern in patterns:
            for match in re.finditer(pattern, text, re.IGNORECASE):
                if match[0].strip():
                    yield *match.span(), [name], True
    for start, end, phrase in iter_phrase_matches(tokens, lexicon):
        yield start, end, lexicon.phrases[phrase], True
    gaps = margins.max(axis=1) - margins[:, tagger.labels.index(NO_ENTITY)]
    labels = [tagger.labels[index] for index in margins.argmax(axis=1)]
    names = [
        label.partition("|")[0] if gap > _MIN_MARGIN_GAP else ""
        for label, gap in zip(labels, gaps, strict=True)
    ]
    for index in range(1, len(tokens)):  # a name or a code continues: "Mary Jones", "AB-12"
        token = tokens[index]
        is_name = token.is_capitalized and tokens[index - 1].is_capitalized and token.text != "i"
        is_continued = (is_name or " " not in token.separator) and not token.follows_pause
        names[index] = names[index] or (names[index - 1] if is_continued else "")
    for index in reversed(range(len(tokens) - 1)):  # a new word begins a name: "Xu" in "Xu Wei"
        token, following = tokens[index : index + 2]
        is_name = token.is_capitalized and following.is_capitalized and not following.follows_pause
        if is_name and not _is_known(token, tagger):
            names[index] = names[index] or names[index + 1]
    for name, group in groupby(range(len(tokens)), names.__getitem__):
        if name:
            indices = list(group)
            yield tokens[indices[0]].start, tokens[indices[-1]].end, [name], False
