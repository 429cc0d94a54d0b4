"""The values that the recogniser's words point to, whether or not the NLU found them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from dihana_dm.dialog.turn import Transcript, UserTurn
from dihana_dm.dialog.words import words

ANY_QUESTION = -1
"""The question of a cue that applies whatever the system asked."""

type FieldValue = tuple[int, str]
"""A field index and a value."""
type CueKey = tuple[int, str]
"""The index of the requested field, or `ANY_QUESTION`, and a word or word pair."""


class Cue(NamedTuple):
    """An n-gram that precedes a change of the state, such as "doesnt matter" or a misheard name."""

    question: int
    ngram: str
    field_index: int
    value: str
    precision: float
    """The share of its turns after which the field newly had the value."""


class Speech(NamedTuple):
    """The words of a turn's n-best list."""

    texts: list[Transcript]
    """The tokens of each transcript, with a space before and after each."""
    ngrams: dict[str, float]
    """The probability that the caller said each word and word pair."""

    @classmethod
    def from_turn(cls, turn: UserTurn) -> Speech:
        """Return the words of the transcripts of `turn`, else of its hypotheses, else its text."""
        transcripts = (
            turn.transcripts
            or [Transcript(entry.text, score) for entry, score in turn.hypotheses if entry.text]
            or [Transcript(turn.text, 1.0)]
        )
        total_score = max(1.0, sum(score for _, score in transcripts))
        texts: list[Transcript] = []
        ngrams: dict[str, float] = defaultdict(float)
        for text, score in transcripts:
            tokens, probability = words(text), score / total_score
            texts.append(Transcript(f" {' '.join(tokens)} ", probability))
            for ngram in dict.fromkeys((*tokens, *map(" ".join, pairwise(tokens)))):
                ngrams[ngram] += probability
        return cls(texts, ngrams)

    def compute_probability(self, value: str) -> float:
        """Return the probability that the caller said the words of `value`."""
        tokens = words(value)
        phrase = " ".join(tokens)
        if len(tokens) <= 2:
            return min(1.0, self.ngrams.get(phrase, 0.0))
        return min(1.0, sum(score for text, score in self.texts if f" {phrase} " in text))


class Lexicon:
    """Proposes values from words.

    Args:
        values: The values that are proposed when their own words occur.
        cues: The other n-grams that propose a value.
    """

    def __init__(self, values: Iterable[FieldValue], cues: Iterable[Cue]) -> None:
        self.values, self.cues = list(values), list(cues)
        self._values_by_prefix: dict[str, list[FieldValue]] = defaultdict(list)
        self._cues_by_key: dict[CueKey, list[Cue]] = defaultdict(list)
        for field_index, value in self.values:
            self._values_by_prefix[" ".join(words(value)[:2])].append((field_index, value))
        for cue in self.cues:
            self._cues_by_key[cue.question, cue.ngram].append(cue)

    def propose_values(
        self, speech: Speech, questions: Sequence[int]
    ) -> Mapping[FieldValue, float]:
        """Return each value that `speech` suggests after `questions`, with its strongest cue."""
        strengths: dict[FieldValue, float] = {}
        for ngram, probability in speech.ngrams.items():
            for field_value in self._values_by_prefix.get(ngram, ()):
                strengths.setdefault(field_value, 0.0)
            for question in (ANY_QUESTION, *questions):
                for cue in self._cues_by_key.get((question, ngram), ()):
                    key, strength = (cue.field_index, cue.value), probability * cue.precision
                    strengths[key] = min(1.0, max(strength, strengths.get(key, 0.0)))
        return strengths
