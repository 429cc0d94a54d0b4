"""Tries the words that a grammar left unmatched as misspelt or unknown names."""

from collections.abc import Iterator, Sequence
from copy import replace
from functools import cached_property

from dihana_dm.nlu.grammar.parser import WILDCARD_PREFIX, Grammar, convert_phrases
from dihana_dm.nlu.interpretation import DialogContext, Mention
from dihana_dm.nlu.interpretation.utterance import DOUBT
from dihana_dm.nlu.lexicon import Lexicon
from dihana_dm.nlu.near_names import NameIndex
from dihana_dm.nlu.tokens import Token

_MAX_NAME_LENGTH = 3
_MAX_CARRIER_LENGTH = 4
_MIN_TIME_WORD_LENGTH = 6


class NameRecovery:
    """Reads the words that a grammar left unmatched as misspelt or unknown names.

    Args:
        grammar: The grammar whose names are the candidates.
        lexicon: The grammar's language.
    """

    def __init__(self, grammar: Grammar, lexicon: Lexicon) -> None:
        self._grammar, self._lexicon = grammar, lexicon

    @cached_property
    def _index(self) -> NameIndex:
        time_words = self._lexicon.word_classes["time"]
        long_time_words = {word for word in time_words if len(word) >= _MIN_TIME_WORD_LENGTH}
        return NameIndex(self._grammar.name_words | long_time_words, self._lexicon)

    def add_near_names(
        self, tokens: Sequence[Token], mentions: list[Mention], context: DialogContext
    ) -> list[Mention]:
        """Return `mentions`, with the values that respelling an unknown word gives, as guesses."""
        unknown_indices = self._list_unknown_indices(tokens, mentions)
        corrected_tokens, source_ranges = self._correct_tokens(tokens, unknown_indices)
        if corrected_tokens == list(tokens):
            return mentions
        candidates = convert_phrases(self._grammar.find_matches(corrected_tokens))
        for mention in candidates:
            mention.start, mention.end = (
                source_ranges[mention.start].start,
                source_ranges[mention.end - 1].stop,
            )
        values = [mention for mention in candidates if mention.has_value]
        value_starts, value_ends = {m.start for m in values}, {m.end for m in values}
        is_alone = len(unknown_indices) <= 1 or bool(context.asked_attributes)
        accepted_indices = set[int]()
        for mention in values:
            span = range(mention.start, mention.end)
            if unknown_indices.isdisjoint(span):
                continue
            has_carrier = not unknown_indices.issuperset(span)
            has_neighbour = mention.end in value_starts or mention.start in value_ends
            is_capitalized = tokens[mention.start].is_capitalized and mention.start > 0
            if has_carrier or has_neighbour or is_capitalized or is_alone:
                accepted_indices.update(span)
        guesses = [mention for mention in candidates if mention.start in accepted_indices]
        for mention in guesses:
            mention.confidence, mention.is_weak = DOUBT, True
        kept = [m for m in mentions if accepted_indices.isdisjoint(range(m.start, m.end))]
        return sorted(kept + guesses, key=lambda mention: mention.start)

    def find_unknown_names(
        self, tokens: Sequence[Token], mentions: Sequence[Mention], context: DialogContext
    ) -> Iterator[tuple[Mention, range]]:
        """Yield the withdrawal and the token indices of each unknown name, as in "to Narnia"."""
        unknown_indices = self._list_unknown_indices(tokens, mentions)
        if not unknown_indices or not self._grammar.list_names:
            return
        word_classes = self._lexicon.word_classes
        given_names = {mention.name for mention in mentions if mention.has_value}
        starts, ends = {m.start: m for m in mentions}, {m.end: m for m in mentions}
        for start in sorted(unknown_indices - {index + 1 for index in unknown_indices}):
            end = start + 1
            while end in unknown_indices and not tokens[end].follows_pause:
                end += 1
            if end - start > _MAX_NAME_LENGTH:
                continue
            if (start, end) == (0, len(tokens)):
                asked = [
                    name for name in context.asked_attributes if self._takes_names(name, context)
                ]
                if asked:
                    yield Mention(asked[0], None, start, end), range(start, end)
                continue
            is_proper = (
                start > 0 and tokens[start].is_capitalized and not tokens[start - 1].is_capitalized
            )
            is_verb = tokens[start].text.endswith(tuple(word_classes["verb_suffix"]))
            if not is_proper and (is_verb or not self._ends_name(tokens, end, starts)):
                continue
            mention = self._match_wildcard(tokens, start)
            if mention is None or mention.start == start or mention.name in given_names:
                continue
            mention.value, mention.end = None, end
            neighbours = [each for each in (ends.get(mention.start), starts.get(end)) if each]
            has_direction = tokens[start - 1].text in word_classes["direction"]
            if is_proper or any(
                _implies_name(each, mention, has_direction, context) for each in neighbours
            ):
                yield mention, range(start, end)

    def _list_unknown_indices(
        self, tokens: Sequence[Token], mentions: Sequence[Mention]
    ) -> set[int]:
        common_words, task_words = self._lexicon.rule_set.vocabulary, self._grammar.vocabulary
        indices = {
            index
            for index, token in enumerate(tokens)
            if token.text not in common_words
            and token.text not in task_words
            and token.text.isalpha()
        }
        return (
            indices.difference(*(range(m.start, m.end) for m in mentions)) if indices else indices
        )

    def _correct_tokens(
        self, tokens: Sequence[Token], unknown_indices: set[int]
    ) -> tuple[list[Token], list[range]]:
        """Return the respelt tokens, and the indices of the original tokens of each."""
        corrected_tokens, source_ranges, index = [], [], 0
        while index < len(tokens):
            token, length, word = tokens[index], 1, None
            if index + 1 < len(tokens) and not unknown_indices.isdisjoint((index, index + 1)):
                # A recogniser splits a name that it does not know: "sara gossa".
                word = self._index.find_nearest(
                    token.text + tokens[index + 1].text, is_exact_sound=True
                )
                is_split = word and min(len(token.text), len(tokens[index + 1].text)) > 1
                word, length = (word, 2) if is_split else (None, 1)
            if word is None and index in unknown_indices:
                word = self._index.find_nearest(token.text)
            corrected_tokens.append(replace(token, text=word) if word else token)
            source_ranges.append(range(index, index + length))
            index += length
        return corrected_tokens, source_ranges

    def _ends_name(self, tokens: Sequence[Token], index: int, starts: dict[int, Mention]) -> bool:
        if index == len(tokens) or tokens[index].follows_pause:
            return True
        return index in starts or tokens[index].text in self._lexicon.word_classes["name_end"]

    def _match_wildcard(self, tokens: Sequence[Token], index: int) -> Mention | None:
        """Return the longest mention that token `index` would give if it were a backend name."""
        offset, found = max(0, index - _MAX_CARRIER_LENGTH), []
        for list_name in self._grammar.list_names:
            wildcard = WILDCARD_PREFIX + list_name
            window = [*tokens[offset:index], replace(tokens[index], text=wildcard)]
            mentions = convert_phrases(self._grammar.find_matches(window))
            found += [mention for mention in mentions if mention.value == wildcard]
        for mention in found:
            mention.start += offset
        return min(found, key=lambda mention: mention.start, default=None)

    def _takes_names(self, attribute: str, context: DialogContext) -> bool:
        names = (attribute, context.kinds.get(attribute))
        for list_name in self._grammar.list_names:
            token = Token(WILDCARD_PREFIX + list_name, 0, 0, "", False, False)
            if any(m.name in names for m in convert_phrases(self._grammar.find_matches([token]))):
                return True
        return False


def _implies_name(
    neighbour: Mention, mention: Mention, has_direction: bool, context: DialogContext
) -> bool:
    """Return whether `neighbour` makes a name likely: "from Madrid to x", "trains to x"."""
    if neighbour.has_value:
        return context.get_kind(neighbour) == context.get_kind(mention)
    is_request = neighbour.name == "otherwise" or neighbour.name in context.concepts
    return is_request and neighbour.end == mention.start and has_direction
