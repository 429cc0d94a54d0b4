"""Revises the mentions that any NLU found, in the light of the words around them.

The stages apply negation, self-repair and indifference, set aside what the task cannot use,
require clear intent to end a call, and lower the confidence near words that nothing explains.
"""

from collections.abc import Callable, Iterable

from dihana_dm.nlu.interpretation.control import require_clear_intent
from dihana_dm.nlu.interpretation.coverage import apply_coverage
from dihana_dm.nlu.interpretation.indifference import apply_withdrawal
from dihana_dm.nlu.interpretation.mentions import DialogContext, Interpretation, Mention, Polarity
from dihana_dm.nlu.interpretation.negation import apply_complaint, apply_negation
from dihana_dm.nlu.interpretation.relevance import (
    discard_greeting,
    discard_off_topic_clauses,
    discard_small_talk,
    find_unsupported_wishes,
)
from dihana_dm.nlu.interpretation.repair import (
    add_elliptical_values,
    apply_repair,
    apply_repetition,
    discard_alternative,
)
from dihana_dm.nlu.interpretation.utterance import Cue, CueType, Utterance
from dihana_dm.nlu.lexicon import Lexicon
from dihana_dm.nlu.lexicon.matcher import Chart

__all__ = [
    "DialogContext",
    "Interpretation",
    "Mention",
    "Polarity",
    "find_reply_mentions",
    "interpret_mentions",
]

_CUE_HANDLERS: dict[CueType, Callable[[Utterance, Cue], bool]] = {
    CueType.NEGATION: apply_negation,
    CueType.REPLY_WORD: apply_negation,
    CueType.EXCEPTION: apply_negation,
    CueType.CONTRAST: apply_negation,
    CueType.REPLACEMENT: apply_negation,
    CueType.REPAIR: apply_repair,
    CueType.REPETITION: apply_repetition,
    CueType.CONTINUATION: lambda utterance, cue: apply_repair(utterance, cue) or True,
    CueType.ALTERNATIVE: discard_alternative,
    CueType.INDIFFERENCE: apply_withdrawal,
    CueType.WITHDRAWAL: apply_withdrawal,
    CueType.COMPLAINT: apply_complaint,
    CueType.SMALL_TALK: discard_small_talk,
}


def interpret_mentions(
    text: str, chart: Chart, lexicon: Lexicon, mentions: Iterable[Mention], context: DialogContext
) -> Interpretation:
    """Return what the caller meant by `mentions`, which are updated in place.

    Args:
        text: The utterance.
        chart: The chart of the tokens of `text` under the rules of `lexicon`.
        lexicon: The cue phrases and word classes of the language.
        mentions: What an NLU found, with spans that index the chart's tokens.
        context: The task and the pending answer.
    """
    utterance = Utterance(chart, lexicon, mentions, context)
    discard_greeting(utterance)
    add_elliptical_values(utterance)
    for cue in utterance.cues:
        handler = _CUE_HANDLERS.get(cue.type)
        if handler is None or handler(utterance, cue):
            utterance.mark_explained(cue.start, cue.end)
    discard_off_topic_clauses(utterance)
    find_unsupported_wishes(utterance)
    require_clear_intent(utterance)
    apply_coverage(utterance)
    remaining = [m for m in utterance.mentions if m.polarity is not Polarity.DISCARDED]
    return Interpretation(
        sorted(remaining, key=lambda mention: mention.start),
        _quote_spans(text, utterance),
        utterance.is_correction,
    )


def find_reply_mentions(chart: Chart) -> list[Mention]:
    """Return the reserved acts in `chart`, such as yes, no and goodbye, with their hints."""
    return [
        Mention(name, value, start, end)
        for start, end, parts in chart.find_longest_matches("reply")
        for name, value in parts.items()
    ]


def _quote_spans(text: str, utterance: Utterance) -> list[str]:
    """Return the text of each unsupported span, with overlapping or touching spans joined."""
    joined: list[tuple[int, int]] = []
    for start, end in sorted(utterance.unsupported_spans):
        if joined and start <= joined[-1][1] and not utterance.follows_pause(start):
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    tokens = utterance.tokens
    return [text[tokens[start].start : tokens[end - 1].end] for start, end in joined]
