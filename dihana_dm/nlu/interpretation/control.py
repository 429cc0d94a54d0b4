"""Ending and transferring a call cannot be undone, so each needs clear intent."""

from dihana_dm.dialog.turn import AFFIRMATION, CLOSING, NEGATION, RESTART, TRANSFER
from dihana_dm.nlu.interpretation.mentions import Mention, Polarity
from dihana_dm.nlu.interpretation.utterance import CueType, Utterance


def require_clear_intent(utterance: Utterance) -> None:
    """Discard the acts that would end, restart or transfer the call against the caller's words."""
    mentions = utterance.list_mentions(0, len(utterance.tokens))
    for mention in mentions:
        if mention.name in (TRANSFER, RESTART) and not _is_request(utterance, mention):
            mention.polarity, utterance.wants_to_continue = Polarity.DISCARDED, True
    cue_types = {cue.type for cue in utterance.cues}
    has_complaint = CueType.COMPLAINT in cue_types
    if has_complaint and utterance.context.is_confirming:
        _reject_confirmation(utterance, mentions)
    wants_to_continue = utterance.wants_to_continue or CueType.CONTINUATION in cue_types
    names = {mention.name for mention in mentions}
    if not wants_to_continue and not has_complaint:
        if names.isdisjoint((CLOSING, NEGATION, "done")) or not _has_request(utterance, names):
            return
    elif not wants_to_continue and utterance.chart.find_longest_matches("farewell"):
        return  # "that's wrong, goodbye"
    # After "anything else?", a no ends the call unless the turn has an item of the task.
    has_item = any(m.is_attribute or m.name in utterance.context.concepts for m in mentions)
    ending_names = {CLOSING, "done", *[NEGATION] * (utterance.context.is_inviting and not has_item)}
    for mention in mentions:
        if mention.name in ending_names:
            mention.polarity = Polarity.DISCARDED
    if has_complaint or wants_to_continue:
        utterance.add_mention(Mention("remark", "complaint" if has_complaint else "wait", 0, 0))


def _is_request(utterance: Utterance, mention: Mention) -> bool:
    """Return whether the caller asks for what `mention` names, and does not just name it."""
    clause = utterance.get_clause(mention.start)
    for index in range(clause.start, mention.start):
        if not utterance.is_explained[index] and utterance.is_in_class(index, "negation"):
            return False
    if any(utterance.chart.match_rule("reference_to_person", index) for index in clause):
        return False
    has_verb = utterance.has_word(clause.start, clause.stop, "contact")
    return has_verb or not any(map(utterance.is_unknown, clause))


def _reject_confirmation(utterance: Utterance, mentions: list[Mention]) -> None:
    """A complaint about a read-back is a no, even after an "okay"."""
    for mention in mentions:
        if mention.name == AFFIRMATION:
            mention.name = NEGATION
    if not any(mention.name == NEGATION for mention in mentions):
        cue = next(cue for cue in utterance.cues if cue.type is CueType.COMPLAINT)
        utterance.add_mention(Mention(NEGATION, True, cue.start, cue.end))


def _has_request(utterance: Utterance, names: set[str]) -> bool:
    """Return whether a no, or thanks, comes with words that ask for more."""
    if utterance.unsupported_spans:
        return True
    chart = utterance.chart
    unexplained = [index for index, flag in enumerate(utterance.is_explained) if not flag]
    question_starts = set(chart.list_possible_starts("question_start")).intersection(unexplained)
    if any(chart.match_rule("question_start", index) for index in question_starts):
        return not chart.find_longest_matches("farewell")
    if CLOSING in names:
        return False
    gratitude_index = max(
        (
            index
            for index in range(len(utterance.tokens))
            if utterance.is_in_class(index, "gratitude")
        ),
        default=-1,
    )
    for index in unexplained:
        is_objection = utterance.is_in_class(index, "contrast") and index > gratitude_index
        is_negated = utterance.has_word(
            index - 2, index, "negation"
        ) and not utterance.follows_pause(index)
        is_desire = (
            utterance.is_in_class(index, "desire") and not is_negated and gratitude_index >= 0
        )
        if is_objection or is_desire or utterance.is_in_class(index, "time"):
            return True
    if gratitude_index >= 0:
        return False
    has_neutral_cue = any(
        cue.type is CueType.NEUTRAL and not utterance.list_mentions(cue.start, cue.end)
        for cue in utterance.cues
    )
    return has_neutral_cue or not all(utterance.is_in_class(i, "filler") for i in unexplained)
