"""Two values for one attribute: "to Seville, I mean Malaga", "on Friday or on Saturday"."""

from dihana_dm.language.dates import DATE_PARTS
from dihana_dm.language.hours import HOUR_PARTS
from dihana_dm.nlu.interpretation.mentions import Mention, Polarity
from dihana_dm.nlu.interpretation.utterance import (
    MAX_SCOPE,
    Cue,
    CueType,
    Utterance,
    discard_phrase,
)

_CUES_BEFORE_ELLIPSIS = (
    CueType.REPAIR,
    CueType.REPLY_WORD,
    CueType.NEGATION,
    CueType.EXCEPTION,
    CueType.ALTERNATIVE,
)
_MAX_GAP = 5


def add_elliptical_values(utterance: Utterance) -> None:
    """Read a bare number after a cue as another value of the kind before: "at 5, I mean 6"."""
    for cue in utterance.cues:
        if cue.type not in _CUES_BEFORE_ELLIPSIS:
            continue
        previous_values = utterance.list_values(cue.start - 2, cue.start)
        if not previous_values or not isinstance(previous_values[-1].value, dict):
            continue
        previous = previous_values[-1]
        is_date = previous.value.keys() <= DATE_PARTS
        matches = utterance.chart.match_rule("weak_date" if is_date else "clock", cue.end)
        ends = [end for end in matches if not any(utterance.is_explained[cue.end : end])]
        if ends and (is_date or "hour" in previous.value):
            parts = dict(matches[max(ends)])
            if "bound" in previous.value and cue.type is not CueType.NEGATION:
                parts["bound"] = previous.value["bound"]
            mention = Mention(previous.name, parts, cue.end, max(ends), previous.confidence)
            utterance.add_mention(mention)


def apply_repair(utterance: Utterance, cue: Cue) -> bool:
    """Replace the last value before `cue` by the value of its kind after it.

    Returns:
        Whether there were two such values.
    """
    following_values = utterance.list_values(cue.end, cue.end + _MAX_GAP)
    if not following_values:
        return False
    replacement, get_kind = following_values[0], utterance.context.get_kind
    if utterance.has_word(cue.end, replacement.start, "conjunction"):
        return False
    if any(_is_negation(utterance, index) for index in range(cue.end, replacement.start)):
        return False  # "tomorrow, sorry, not Friday"
    kind = get_kind(replacement)
    for original in reversed(utterance.list_values(cue.start - MAX_SCOPE, cue.start)):
        is_same_slot = replacement.name in (kind, original.name) or original.name == kind
        if get_kind(original) == kind and (is_same_slot or original.value == replacement.value):
            _replace_value(utterance, original, replacement)
            utterance.negation_end = replacement.start  # the "no" of "wait, no, Friday" is spent
            return True
    return False


def apply_repetition(utterance: Utterance, cue: Cue) -> bool:
    """Mark `utterance` as a correction, which keeps the other values. Returns True."""
    utterance.is_correction = True
    return True


def discard_alternative(utterance: Utterance, cue: Cue) -> bool:
    """Discard the values after "or", so that of a choice the first counts. Returns True."""
    get_kind = utterance.context.get_kind
    earlier_values = {
        get_kind(m): m for m in utterance.list_values(cue.start - MAX_SCOPE, cue.start)
    }
    index = cue.end
    for mention in utterance.list_values(cue.end, cue.end + MAX_SCOPE):
        gap = range(index, mention.start)
        is_adjacent = all(utterance.is_in_class(each, "determiner") for each in gap)
        if not is_adjacent or get_kind(mention) not in earlier_values:
            break
        first = earlier_values[get_kind(mention)]
        if isinstance(first.value, dict) and isinstance(mention.value, dict):
            first.value = _inherit_parts(mention.value, first.value)  # "5 or 6 pm"
        discard_phrase(utterance, mention)
        index = mention.end
    return True


def _is_negation(utterance: Utterance, index: int) -> bool:
    cue_type = utterance.cue_types_by_start.get(index)
    if cue_type is CueType.REPLY_WORD:
        return utterance.is_in_class(index, "verb_negator") and not utterance.follows_pause(
            index + 1
        )
    return cue_type in (CueType.NEGATION, CueType.EXCEPTION)


def _replace_value(utterance: Utterance, original: Mention, replacement: Mention) -> None:
    original.polarity, utterance.is_correction = Polarity.DISCARDED, True
    if isinstance(original.value, dict):  # "tonight" is both a day and its hours
        for sibling in utterance.list_values(original.start, original.end):
            if isinstance(sibling.value, dict):
                sibling.polarity = Polarity.DISCARDED
    if replacement.name == utterance.context.get_kind(replacement):
        replacement.name = utterance.context.find_holder(original) or original.name
    if isinstance(original.value, dict) and isinstance(replacement.value, dict):
        replacement.value = _inherit_parts(original.value, replacement.value)


def _inherit_parts(original: dict[str, int], replacement: dict[str, int]) -> dict[str, int]:
    """Complete "the 6th" with the month of "March 5th", and "6" with the pm of "5 pm"."""
    inherited_keys: tuple[str, ...] = ()
    if replacement.keys() == {"day"}:
        inherited_keys = ("month", "months", "year")
    elif replacement.keys() == {"weekday"}:
        inherited_keys = ("weeks",)
    elif "hour" in replacement and replacement.keys() <= HOUR_PARTS - {"from", "until"}:
        inherited_keys = ("from", "to") if replacement["hour"] < 12 else ()
    return {key: original[key] for key in inherited_keys if key in original} | replacement
