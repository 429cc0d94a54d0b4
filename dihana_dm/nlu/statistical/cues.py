"""The stock phrases of a language, which mean the same in every task."""

from dataclasses import dataclass

from dihana_dm.dialog.turn import AFFIRMATION, RESERVED_ACTS
from dihana_dm.nlu.interpretation.utterance import CueType
from dihana_dm.nlu.lexicon import Lexicon
from dihana_dm.nlu.lexicon.matcher import Chart

REPLY_CUES = frozenset((*RESERVED_ACTS, "done"))
SCOPE_CUES = frozenset(CueType) - {CueType.NEUTRAL}
NEGATIVE_CUES = frozenset(
    (CueType.NEGATION, CueType.REPLY_WORD, CueType.EXCEPTION, CueType.CONTRAST)
)
NEGATION_SCOPE = 3
"""The number of words that a negation governs."""


@dataclass(slots=True)
class Cue:
    """A stock phrase in the tokens from `start` up to `end`.

    Its name is a reserved act, `done`, a cue type such as `negation`, or a word class.
    """

    name: str
    start: int
    end: int


def find_cues(chart: Chart, lexicon: Lexicon) -> list[Cue]:
    """Return the replies, scope markers and words of thanks, approval and inquiry in `chart`."""
    cues = [
        Cue(name if value is True else value, start, end)
        for rule in ("reply", "cue")
        for start, end, parts in chart.find_longest_matches(rule)
        for name, value in parts.items()
        if value != AFFIRMATION  # "that's it" is a yes only if nothing else fits
    ]
    classes = lexicon.word_classes
    questions, gratitude, approval = classes["question"], classes["gratitude"], classes["approval"]
    negation_ends = {cue.end for cue in cues if cue.name == CueType.NEGATION}
    for index, token in enumerate(chart.tokens):
        word = token.text
        if word in questions and (not index or token.follows_pause):
            cues.append(Cue("question", index, index + 1))
        elif word in gratitude:
            cues.append(Cue("gratitude", index, index + 1))
        elif word in approval:
            is_positive = negation_ends.isdisjoint(range(index, index - NEGATION_SCOPE, -1))
            cues.append(Cue("approval" if is_positive else "disapproval", index, index + 1))
    return cues
