"""What the rules for yes, no, goodbye and the control requests impose on the learned acts."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from dihana_dm.dialog.frozen import EMPTY_MAPPING
from dihana_dm.dialog.turn import AFFIRMATION, CLOSING, NEGATION, NOT_UNDERSTOOD, RESTART, TRANSFER
from dihana_dm.nlu.interpretation import Mention, Polarity
from dihana_dm.nlu.interpretation.relevance import find_greeting_end
from dihana_dm.nlu.lexicon import load_lexicon
from dihana_dm.nlu.statistical.candidates import Utterance
from dihana_dm.nlu.statistical.value_finder import ValueFinder

CONTROL_ACTS = frozenset((TRANSFER, RESTART, NOT_UNDERSTOOD))
ACT_STEMS = {
    AFFIRMATION: "affirm",
    NEGATION: "negat",
    CLOSING: "closing",
    "gratitude": "thank",
    "approval": "select",
}
"""How the names of the acts that a cue expresses begin: a yes may also be `Affirm-Intent`."""
_BLOCKED_OFFSET = -50.0
_CLEAR_OFFSET = 8.0
_MAX_REQUEST_LENGTH = 16
_MAX_APPROVAL_LENGTH = 4
_CONSENT_WORDS = frozenset(
    {"please", "book", "reserve", "do", "go", "ahead", "it", "its", "that", "thats", "is", "you"}
)
"""The words that may accompany a yes which no model has scored."""


class Reply(NamedTuple):
    """The rules' verdict on the acts of an utterance.

    Attributes:
        score_offsets: What to add to the score of each act whose name starts with the key.
        clear_act: The reserved act that the words express beyond doubt, if any.
        leading_act: The unqualified yes or no with which a reply to a confirmation begins, if any.
    """

    score_offsets: Mapping[str, float] = EMPTY_MAPPING
    clear_act: str | None = None
    leading_act: str | None = None


def classify_reply(finder: ValueFinder, utterance: Utterance, mentions: Sequence[Mention]) -> Reply:
    """Return the verdict, given the `mentions` that remain after `interpret_mentions`."""
    positive = [each for each in mentions if each.polarity is Polarity.POSITIVE]
    has_values = any(each.has_value for each in mentions)
    for mention in positive:
        if (
            mention.name in CONTROL_ACTS
            and not has_values
            and _is_request(finder, utterance, mention)
        ):
            return Reply(clear_act=mention.name)
    names = {each.name for each in positive if each.end}
    cue_names = {cue.name for cue in utterance.cues}
    offsets, clear_act, is_inviting = {}, None, utterance.context.is_inviting
    # The "good" of "what's a good time?" does not accept a read-back.
    is_question = utterance.context.is_confirming and any(
        cue.name == "question" and not cue.start for cue in utterance.cues
    )
    is_negative = not {NEGATION, "disapproval"}.isdisjoint(names | cue_names)
    if (is_negative or is_question) and AFFIRMATION not in names:
        offsets[ACT_STEMS[AFFIRMATION]] = _BLOCKED_OFFSET
    if "disapproval" in cue_names and "approval" not in cue_names:
        offsets[ACT_STEMS["approval"]] = _BLOCKED_OFFSET
    has_remark = any(each.name == "remark" for each in positive)  # a complaint, or "wait"
    if "gratitude" not in cue_names:
        lost_its_no = (
            is_inviting and NEGATION in cue_names - names and _asks_for_more(finder, utterance)
        )
        if has_remark or lost_its_no:
            offsets[ACT_STEMS[CLOSING]] = offsets[ACT_STEMS["gratitude"]] = _BLOCKED_OFFSET
            if is_inviting:  # a no would end the call
                offsets[NEGATION.lower()] = _BLOCKED_OFFSET
    if CLOSING in names and utterance.chart.find_longest_matches("farewell"):
        clear_act = CLOSING
        offsets[ACT_STEMS[CLOSING]] = 0 if is_inviting else _CLEAR_OFFSET
    elif len(replies := names & {AFFIRMATION, NEGATION}) == 1 and _has_only_cues(utterance):
        (clear_act,) = replies
        if clear_act == AFFIRMATION and cue_names <= {AFFIRMATION, "approval"}:
            offsets[ACT_STEMS[NEGATION]] = offsets[ACT_STEMS["gratitude"]] = (
                _BLOCKED_OFFSET if is_inviting else 0
            )
    elif utterance.context.is_confirming and _is_plain_approval(utterance):
        clear_act = AFFIRMATION
    return Reply(offsets, clear_act, _find_leading_act(finder, utterance, positive, is_negative))


def is_greeting(utterance: Utterance) -> bool:
    """Return whether `utterance` is nothing but a greeting."""
    end = find_greeting_end(utterance.chart, utterance.context.is_opening)
    return end == len(utterance.words) > 0


def _find_leading_act(
    finder: ValueFinder, utterance: Utterance, mentions: Sequence[Mention], is_negative: bool
) -> str | None:
    if not utterance.context.is_confirming:
        return None
    replies = [each for each in mentions if each.end and each.name in (AFFIRMATION, NEGATION)]
    if len({each.name for each in replies}) != 1 or all(each.start for each in replies):
        return None
    if replies[0].name == NEGATION:
        return NEGATION
    classes = load_lexicon(finder.language).word_classes
    covered = {index for cue in utterance.cues for index in range(cue.start, cue.end)}
    clause = takewhile(lambda word: word not in classes["addition"], utterance.words)
    is_qualified = (
        is_negative
        or "?" in utterance.text
        or any(each.name == "remark" for each in mentions)
        or any(cue.name == "question" for cue in utterance.cues)
        or not classes["contrast"].isdisjoint(utterance.words)
        or any(i not in covered and word not in _CONSENT_WORDS for i, word in enumerate(clause))
    )
    return None if is_qualified else AFFIRMATION


def _asks_for_more(finder: ValueFinder, utterance: Utterance) -> bool:
    """Return whether a no goes on with a question, a "but" or a wish."""
    classes = load_lexicon(finder.language).word_classes
    return (
        "?" in utterance.text
        or any(cue.name == "question" for cue in utterance.cues)
        or not (classes["contrast"] | classes["desire"]).isdisjoint(utterance.words)
    )


def _has_only_cues(utterance: Utterance) -> bool:
    covered = {index for cue in utterance.cues for index in range(cue.start, cue.end)}
    return len(covered) == len(utterance.words) and not utterance.text.rstrip().endswith("?")


def _is_plain_approval(utterance: Utterance) -> bool:
    """Return whether `utterance` is a short phrase of praise: "that sounds perfect"."""
    cue_names = {cue.name for cue in utterance.cues} - {AFFIRMATION}
    is_short = len(utterance.words) <= _MAX_APPROVAL_LENGTH and "?" not in utterance.text
    is_generic = utterance.chart.rule_set.vocabulary.issuperset(utterance.words)
    return cue_names == {"approval"} and is_short and is_generic and not utterance.entities


def _is_request(finder: ValueFinder, utterance: Utterance, mention: Mention) -> bool:
    words = utterance.words[mention.start : mention.end]
    if len(words) == len(utterance.words):
        return True
    # A phrase such as "transfer me" may be ordinary speech in this task.
    is_ordinary = all(word in finder.word_value_shares for word in words)
    return not is_ordinary and len(utterance.words) <= _MAX_REQUEST_LENGTH
