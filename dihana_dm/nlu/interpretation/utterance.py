"""The working state that the interpretation stages share."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from enum import StrEnum, auto
from itertools import accumulate
from typing import NamedTuple

from dihana_dm.dialog.turn import AFFIRMATION, NEGATION, NOT_UNDERSTOOD
from dihana_dm.nlu.interpretation.mentions import NO_ITEM, DialogContext, Mention, Polarity
from dihana_dm.nlu.lexicon import Lexicon
from dihana_dm.nlu.lexicon.matcher import Chart

MAX_SCOPE = 12
"""The most tokens that any stage looks ahead or back, which keeps the time linear."""
DOUBT = 0.4
"""The confidence factor of a guess. It is below even odds, so the item is always confirmed."""


class CueType(StrEnum):
    """The function of a cue phrase. Each is a key of the lexicon's rule `cue`."""

    NEUTRAL = auto()
    """Contains a negative word and negates nothing: "why not", "isn't there"."""
    NEGATION = auto()
    REPLY_WORD = auto()
    """The word "no", which may be a reply, a self-repair or a negation."""
    EXCEPTION = auto()
    CONTRAST = auto()
    """An exception only after a quantifier: "any day but"."""
    REPLACEMENT = auto()
    REPAIR = auto()
    ALTERNATIVE = auto()
    INDIFFERENCE = auto()
    WITHDRAWAL = auto()
    """Withdraws the attribute that the next word names: "any time", "wrong day"."""
    COMPLAINT = auto()
    REPETITION = auto()
    """Repeats the last request with one value replaced: "the same, but to Malaga"."""
    CONTINUATION = auto()
    SMALL_TALK = auto()


class Cue(NamedTuple):
    """A cue phrase in the tokens `[start:end]`."""

    type: CueType
    start: int
    end: int


class Utterance:
    """The tokens, mentions and cues of one utterance, which the stages update in place.

    Attributes:
        mentions: Every mention, including discarded ones.
        cues: The cue phrases, in order.
        cue_types_by_start: The type of the cue that starts at a token.
        negation_end: The index after the last mention that a negation has governed.
        is_explained: For each token, whether a mention or a cue accounts for it.
        clause_indices: For each token, the number of pauses before it.
        unsupported_spans: The token ranges of wishes that no attribute can hold.
        is_correction: Whether the caller corrected or rejected something.
        wants_to_continue: Whether the caller rejected an end or a transfer of the call.
    """

    def __init__(
        self, chart: Chart, lexicon: Lexicon, mentions: Iterable[Mention], context: DialogContext
    ) -> None:
        self.chart, self.lexicon, self.context = chart, lexicon, context
        self.tokens, self.texts = chart.tokens, chart.texts
        self.clause_indices = list(accumulate([token.follows_pause for token in self.tokens]))
        self.is_explained = [False] * len(self.tokens)
        self.mentions: list[Mention] = []
        self._mentions_by_token: list[list[Mention]] = [[] for _ in self.texts]
        for mention in mentions:
            self.add_mention(mention)
        self.cues = list(self._find_cues())
        self.cue_types_by_start = {cue.start: cue.type for cue in self.cues}
        self.negation_end = 0
        self.unsupported_spans: list[tuple[int, int]] = []
        self.is_correction = self.wants_to_continue = False

    def add_mention(self, mention: Mention) -> None:
        """Add `mention`, which explains its tokens."""
        self.mentions.append(mention)
        for index in range(mention.start, mention.end):
            self._mentions_by_token[index].append(mention)
        self.mark_explained(mention.start, mention.end)

    def mark_explained(self, start: int, end: int) -> None:
        """Record that the tokens `[start:end]` are accounted for."""
        self.is_explained[start:end] = [True] * (end - start)

    def list_mentions(self, start: int, end: int) -> list[Mention]:
        """Return the positive mentions that overlap the tokens `[start:end]`, in order."""
        lists = self._mentions_by_token[max(start, 0) : max(end, 0)]
        unique = dict.fromkeys([mention for mentions in lists for mention in mentions])
        return [mention for mention in unique if mention.polarity is Polarity.POSITIVE]

    def list_values(self, start: int, end: int) -> list[Mention]:
        """Return those of `list_mentions(start, end)` that set an attribute."""
        return [mention for mention in self.list_mentions(start, end) if mention.has_value]

    def get_clause(self, index: int) -> range:
        """Return the indices of the clause of token `index`, within `MAX_SCOPE` of it."""
        indices, clause_index = self.clause_indices, self.clause_indices[index]
        return range(
            max(bisect_left(indices, clause_index), index - MAX_SCOPE),
            min(bisect_right(indices, clause_index), index + MAX_SCOPE + 1),
        )

    def is_in_class(self, index: int, word_class: str) -> bool:
        """Return whether token `index` belongs to the lexicon's `word_class`."""
        return self.texts[index] in self.lexicon.word_classes[word_class]

    def has_word(self, start: int, end: int, word_class: str) -> bool:
        """Return whether any of the tokens `[start:end]` belongs to `word_class`."""
        return not self.lexicon.word_classes[word_class].isdisjoint(self.texts[max(start, 0) : end])

    def is_unknown(self, index: int) -> bool:
        """Return whether token `index` is unexplained and in no vocabulary."""
        text = self.texts[index]
        is_known = text in self.lexicon.rule_set.vocabulary or text in self.context.known_words
        return not (self.is_explained[index] or is_known or text.isdecimal())

    def follows_pause(self, index: int) -> bool:
        """Return whether punctuation, or an end of the utterance, is before token `index`."""
        return index == 0 or self.chart.has_boundary(",", index)

    def _find_cues(self) -> Iterator[Cue]:
        """Yield the longest cues outside the phrases that the NLU has already interpreted."""
        next_start = 0
        for start in self.chart.list_possible_starts("cue"):
            if start < next_start or not (matches := self.chart.match_rule("cue", start)):
                continue
            ends = [
                end
                for end in matches
                if self.clause_indices[start] == self.clause_indices[end - 1]
                and not self._is_hidden(CueType(matches[end]["value"]), start, end)
            ]
            if ends:
                next_start = max(ends)
                yield Cue(CueType(matches[next_start]["value"]), start, next_start)

    def _is_hidden(self, cue_type: CueType, start: int, end: int) -> bool:
        # A neutral phrase may end inside a question: "isn't there" in "isn't there a train".
        end = start + 1 if cue_type is CueType.NEUTRAL else end
        return any(map(_hides_cue, self.list_mentions(start, end)))


def _hides_cue(mention: Mention) -> bool:
    if mention.name in (AFFIRMATION, NEGATION, "cue", "done"):
        return False
    if mention.name == "otherwise":
        return bool(mention.value == NOT_UNDERSTOOD)
    return mention.name == NO_ITEM or mention.value is not None


def discard_phrase(utterance: Utterance, mention: Mention) -> None:
    """Discard `mention` and every other positive mention of the same tokens."""
    for other in utterance.list_mentions(mention.start, mention.end):
        other.polarity = Polarity.DISCARDED
