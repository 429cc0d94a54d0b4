"""Finds the mentions that a cue governs."""

from dataclasses import dataclass, field

from dihana_dm.dialog.turn import AFFIRMATION, NEGATION, TRANSFER
from dihana_dm.nlu.interpretation.mentions import HINTS, NO_ITEM, Mention
from dihana_dm.nlu.interpretation.utterance import MAX_SCOPE, Cue, CueType, Utterance

_MAX_UNKNOWN_WORDS = 2
_MAX_BACKWARD_GAP = 3
_SCOPE_ENDING_CUES = (CueType.EXCEPTION, CueType.CONTRAST, CueType.INDIFFERENCE)


@dataclass(slots=True)
class Scope:
    """The mentions that a cue governs, in order.

    Attributes:
        mentions: The concepts, acts and values in the scope.
        is_adjacent: Whether no verb is between the cue and the first mention: "not on Friday".
        is_uncertain: Whether an unknown word is between them.
    """

    mentions: list[Mention] = field(default_factory=list)
    is_adjacent: bool = True
    is_uncertain: bool = False

    @property
    def values(self) -> list[Mention]:
        """The mentions that set an attribute."""
        return [mention for mention in self.mentions if mention.has_value]


def find_forward_scope(utterance: Utterance, cue: Cue) -> Scope:
    """Return the mentions after `cue`, up to the end of its clause or a second value of a kind.

    Values joined by "or" or "nor" are all in the scope.
    """
    scope, unknown_count, index = Scope(), 0, cue.end
    limit = min(len(utterance.tokens), cue.end + MAX_SCOPE)
    is_joined = False
    while index < limit:
        is_joined |= utterance.is_in_class(index, "disjunction")
        if utterance.follows_pause(index) and not (is_joined and scope.mentions):
            break
        mentions = [m for m in utterance.list_mentions(index, index + 1) if _can_be_governed(m)]
        for mention in mentions:
            if not is_joined and any(_are_rivals(utterance, mention, m) for m in scope.values):
                return scope
            scope.mentions.append(mention)
        if mentions:
            index, is_joined = mentions[0].end, False
            continue
        cue_type = utterance.cue_types_by_start.get(index)
        if utterance.is_in_class(index, "scope_end") or cue_type in _SCOPE_ENDING_CUES:
            break
        if scope.mentions and utterance.is_in_class(index, "desire"):  # a new request begins
            break
        unknown_count += utterance.is_unknown(index)
        if unknown_count > _MAX_UNKNOWN_WORDS or (scope.mentions and utterance.is_unknown(index)):
            break
        if not scope.mentions:
            scope.is_uncertain = unknown_count > 0
            scope.is_adjacent &= utterance.is_in_class(index, "determiner")
        index += 1
    return scope


def find_backward_scope(utterance: Utterance, cue: Cue) -> Scope:
    """Return the value, yes or transfer just before `cue`: "Monday is no good", "surely not"."""
    for index in range(cue.start, max(0, cue.start - _MAX_BACKWARD_GAP - 1), -1):
        ends_utterance = index == cue.start and cue.end == len(utterance.tokens)  # "el jueves, no"
        if utterance.follows_pause(index) and not ends_utterance:
            break
        mentions = utterance.list_mentions(index - 1, index)
        if values := [mention for mention in mentions if mention.has_value]:
            return Scope(values[-1:])
        if replies := [mention for mention in mentions if mention.name in (AFFIRMATION, TRANSFER)]:
            return Scope(replies if utterance.follows_pause(cue.end) else [])
        if utterance.is_unknown(index - 1) or utterance.is_in_class(index - 1, "conjunction"):
            break
    return Scope()


def _can_be_governed(mention: Mention) -> bool:
    is_item = mention.name == "unsupported" or mention.name not in {*HINTS, NO_ITEM, NEGATION}
    return is_item and mention.value is not None


def _are_rivals(utterance: Utterance, later: Mention, earlier: Mention) -> bool:
    kind = utterance.context.get_kind(later)
    is_same_slot = later.name in (kind, earlier.name) or earlier.name == kind
    is_same_kind = utterance.context.get_kind(earlier) == kind
    return is_same_kind and (is_same_slot or later.start == earlier.start)
