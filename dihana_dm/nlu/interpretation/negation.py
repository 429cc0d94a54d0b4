"""The scope of negations, exceptions and corrections: "Friday, not Thursday"."""

from dihana_dm.dialog.constraints import is_bound, negate_value
from dihana_dm.dialog.turn import AFFIRMATION, CLOSING, NEGATION, RESTART, TRANSFER
from dihana_dm.nlu.interpretation.indifference import apply_withdrawal
from dihana_dm.nlu.interpretation.mentions import Mention, Polarity
from dihana_dm.nlu.interpretation.repair import apply_repair
from dihana_dm.nlu.interpretation.scope import Scope, find_backward_scope, find_forward_scope
from dihana_dm.nlu.interpretation.utterance import (
    DOUBT,
    MAX_SCOPE,
    Cue,
    CueType,
    Utterance,
    discard_phrase,
)

_QUANTIFIER_DISTANCE = 6
_MAX_REPLACEMENT_GAP = 3
_OPPOSITE_BOUNDS = {"before": "after", "after": "before"}


def apply_negation(utterance: Utterance, cue: Cue) -> bool:
    """Negate what `cue` governs: the mentions after it or, failing that, the one before it.

    Returns:
        Whether the cue was accounted for.
    """
    if cue.start < utterance.negation_end:  # "no quiero nada antes" negates once
        return True
    scope = find_forward_scope(utterance, cue)
    if cue.type is CueType.CONTRAST:
        if _follows_quantifier(utterance, cue) and scope.is_adjacent and scope.values:
            return _is_bound(scope.values[0]) or _negate_scope(utterance, cue, scope)
        return False
    if cue.type is CueType.REPLACEMENT:  # "change the origin to Soria" replaces no value
        has_pair = (
            scope.is_adjacent and scope.values and _list_replacements(utterance, scope.values[0])
        )
        return not has_pair or _negate_scope(utterance, cue, scope)
    if cue.type is CueType.REPLY_WORD:
        return _apply_reply_word(utterance, cue, scope)
    if cue.type is CueType.NEGATION and not scope.mentions:
        scope = find_backward_scope(utterance, cue)
    return _negate_scope(utterance, cue, scope)


def _apply_reply_word(utterance: Utterance, cue: Cue, scope: Scope) -> bool:
    """Decide whether "no" is a reply, a self-repair or a negation, and apply it."""
    context = utterance.context
    replies = [m for m in utterance.list_mentions(cue.start, cue.end) if m.name == NEGATION]
    negates_verbs = utterance.is_in_class(cue.start, "verb_negator")
    if replies:
        is_expected = context.is_confirming or context.is_inviting
        is_verbal = negates_verbs and scope.mentions and not scope.is_adjacent
        if is_expected and not (is_verbal or _is_direct_rejection(utterance, scope)):
            return True
        _negate_after_reply(utterance, cue, scope, replies[0])
        return True
    if not scope.mentions or not negates_verbs:
        if apply_repair(utterance, cue):
            return True
        if not scope.mentions:
            scope = find_backward_scope(utterance, cue)
            if scope.values and cue.end == len(utterance.tokens):  # "el jueves no" is also a reply
                utterance.add_mention(Mention(NEGATION, True, cue.start, cue.end))
    elif scope.is_adjacent and scope.values and not utterance.follows_pause(cue.start):
        # Without punctuation, either value of "a Sevilla no a Málaga" may be the rejected one.
        following = scope.values[0]
        rivals = _list_rivals(utterance, following)
        if rivals and rivals[0].end == cue.start and not context.find_holder(following):
            if context.find_holder(rivals[0]):
                return _negate_scope(utterance, cue, Scope([rivals[0]]))
            rivals[0].confidence *= DOUBT
    return _negate_scope(utterance, cue, scope)


def apply_complaint(utterance: Utterance, cue: Cue) -> bool:
    """Withdraw what a complaint names: "wrong day", "Thursday is wrong". Returns True."""
    if not apply_withdrawal(utterance, cue._replace(type=CueType.WITHDRAWAL)):
        _negate_scope(utterance, cue, Scope(find_backward_scope(utterance, cue).values))
    return True


def _is_direct_rejection(utterance: Utterance, scope: Scope) -> bool:
    """Return whether an opening "no" governs what follows: "no operator", "no Soria, León".

    After "anything else?", a bare optional value is also governed: "no AVE".
    """
    if not scope.mentions:
        return False
    first = scope.mentions[0]
    if not first.has_value:
        return first.name == TRANSFER and scope.is_adjacent
    is_bare = utterance.is_in_class(first.start - 1, "negation") and isinstance(first.value, str)
    if is_bare and utterance.context.is_inviting and _is_optional(utterance, first):
        return True
    return bool(utterance.context.find_holder(first) and _list_rivals(utterance, first))


def _negate_after_reply(utterance: Utterance, cue: Cue, scope: Scope, reply: Mention) -> None:
    """Apply an opening "no" that no pause follows: "no quiero ir el jueves" has two readings."""
    context = utterance.context
    is_expected = context.is_confirming or context.is_inviting
    is_repeated = "no" in utterance.texts[reply.start : cue.start]  # "no, no quiero ir"
    holder = None
    if scope.values:
        focus = _select_focus(utterance, scope)[0]
        holder = context.find_holder(focus)
        is_free_choice = _is_optional(utterance, focus) or _is_bound(focus)
        is_disputed = holder and (not context.is_confirming or holder in context.unsure_attributes)
        has_modal = utterance.has_word(cue.end, focus.start, "modal")
        if not (holder or is_free_choice or utterance.is_in_class(cue.start, "verb_negator")):
            return
        rivals = _list_rivals(utterance, focus)
        if not rivals or utterance.has_word(focus.end, rivals[0].start, "addition"):
            if scope.is_adjacent and not is_free_choice:
                return
            if is_expected and not (is_disputed or has_modal or is_repeated):
                focus.confidence *= DOUBT
                if not is_free_choice:
                    return
    elif is_expected and scope.mentions and scope.mentions[0].name in context.concepts:
        return  # answering a question that was not asked does no harm
    if _negate_scope(utterance, cue, scope) and not (holder or is_repeated):
        discard_phrase(utterance, reply)


def _negate_scope(utterance: Utterance, cue: Cue, scope: Scope) -> bool:
    if not scope.mentions:
        return False
    first = scope.mentions[0]
    if not first.has_value and _negate_item(utterance, cue, first, scope):
        return True
    if not scope.values:
        return first.name in utterance.context.concepts
    is_exception = cue.type is CueType.EXCEPTION or _follows_quantifier(utterance, cue)
    for mention in _select_focus(utterance, scope):
        mention.confidence *= DOUBT if scope.is_uncertain else 1
        utterance.negation_end = mention.end
        if utterance.has_word(cue.start, mention.start, "necessity") and _is_optional(
            utterance, mention
        ):
            mention.value = None  # "I don't need Wi-Fi" does not rule it out
        elif _is_bound(mention):
            _invert_bound(mention)
        else:
            _negate_value(utterance, cue, mention, is_exception)
    return True


def _negate_item(utterance: Utterance, cue: Cue, mention: Mention, scope: Scope) -> bool:
    """Negate an act or a concept, and return whether `mention` can be negated."""
    if mention.name == AFFIRMATION:
        mention.name = NEGATION
    elif mention.name == "unsupported":  # "I don't need a discount" is no wish
        mention.polarity = Polarity.DISCARDED
    elif mention.name in (CLOSING, RESTART, TRANSFER):
        if utterance.chart.match_rule("cue", mention.start):  # "no quiero nada más"
            return True
        utterance.wants_to_continue = True
        for other in scope.mentions:
            if other.name == mention.name:
                other.polarity = Polarity.DISCARDED
    elif scope.values:  # "I don't want the times to Seville"
        return False
    elif scope.is_adjacent or utterance.has_word(cue.end, mention.start, "desire"):
        mention.polarity, utterance.wants_to_continue = Polarity.DISCARDED, True
    else:  # "you didn't tell me the price" asks for it
        return False
    return True


def _select_focus(utterance: Utterance, scope: Scope) -> list[Mention]:
    """Return the values that are denied: in "I can't leave Madrid before 5", only the hour."""
    values = scope.values
    focus = values[0]
    if not scope.is_adjacent:
        focus = max(
            values,
            key=lambda mention: (
                _is_bound(mention),
                bool(_list_rivals(utterance, mention)),
                _is_optional(utterance, mention),
                isinstance(mention.value, dict),
            ),
        )
    siblings = [m for m in values if m.start == focus.start and isinstance(m.value, dict)]
    if len(siblings) > 1 and not _is_bound(focus):  # "tonight" is both a day and its hours
        focus = max(siblings, key=lambda mention: bool(_list_rivals(utterance, mention)))
        for sibling in siblings:
            sibling.polarity = Polarity.POSITIVE if sibling is focus else Polarity.DISCARDED
    return [mention for mention in values if mention.name == focus.name]


def _negate_value(utterance: Utterance, cue: Cue, mention: Mention, is_exception: bool) -> None:
    """Negate `mention`. A rival with no attribute of its own takes the one that it leaves."""
    context, kind = utterance.context, utterance.context.get_kind(mention)
    if utterance.chart.match_rule("shared_preposition", mention.start):
        mention.name = kind  # the "de" of "en vez de Madrid" names no origin
    rivals = _list_rivals(utterance, mention)
    mention.polarity = Polarity.EXCEPTED if is_exception else Polarity.NEGATED
    utterance.is_correction = True
    # A grammar may have read "not Seville, Valencia" as one phrase that names a route.
    is_pair = bool(rivals) and rivals[0].start == mention.start
    if is_pair:
        mention.name = rivals[0].name = kind
    if mention.name == kind:
        mention.name = context.find_holder(mention) or (rivals[0].name if rivals else kind)
    for rival in rivals[:1]:
        if rival.name == kind or cue.type is CueType.REPLACEMENT:
            rival.name = mention.name


def _list_rivals(utterance: Utterance, mention: Mention) -> list[Mention]:
    """Return the other values of the kind of `mention` that could replace it, nearest first."""
    context, kind = utterance.context, utterance.context.get_kind(mention)
    is_current = context.find_holder(mention) is not None
    rivals = [
        other
        for other in utterance.list_values(mention.start - MAX_SCOPE, mention.end + MAX_SCOPE)
        if other is not mention
        and context.get_kind(other) == kind
        and (
            mention.name == kind
            or other.name in (kind, mention.name)
            or (is_current and other.end == mention.end)
        )
    ]
    return sorted(rivals, key=lambda other: (other.name != kind, abs(other.start - mention.start)))


def _list_replacements(utterance: Utterance, mention: Mention) -> list[Mention]:
    get_kind = utterance.context.get_kind
    following = utterance.list_values(mention.end, mention.end + _MAX_REPLACEMENT_GAP)
    return [other for other in following if get_kind(other) == get_kind(mention)]


def _follows_quantifier(utterance: Utterance, cue: Cue) -> bool:
    return utterance.has_word(cue.start - _QUANTIFIER_DISTANCE, cue.start, "quantifier")


def _is_optional(utterance: Utterance, mention: Mention) -> bool:
    return utterance.context.get_kind(mention) not in utterance.context.required_kinds


def _is_bound(mention: Mention) -> bool:
    value = mention.value
    return "bound" in value if isinstance(value, dict) else is_bound(str(value))


def _invert_bound(mention: Mention) -> None:
    if not isinstance(mention.value, dict):
        mention.value = negate_value(mention.value)
    elif "hour" in mention.value:
        mention.value = {**mention.value, "bound": _OPPOSITE_BOUNDS.get(mention.value["bound"])}
    else:  # "no later" sets no limit of its own
        mention.polarity = Polarity.DISCARDED
