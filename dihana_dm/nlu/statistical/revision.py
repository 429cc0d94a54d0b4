"""Applies the task-independent rules of negation, self-repair and coverage to a learned parse.

Logs seldom contain "Friday, not Thursday" or "absolutely not", so no model learns them.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from dihana_dm.dialog.constraints import format_exclusion
from dihana_dm.dialog.frozen import EMPTY_MAPPING
from dihana_dm.dialog.register import is_same_value
from dihana_dm.dialog.turn import AFFIRMATION, ANY, NEGATION
from dihana_dm.nlu import interpretation
from dihana_dm.nlu.interpretation import DialogContext, Polarity, interpret_mentions
from dihana_dm.nlu.interpretation.mentions import NO_ITEM
from dihana_dm.nlu.interpretation.utterance import DOUBT, CueType
from dihana_dm.nlu.lexicon import load_lexicon
from dihana_dm.nlu.statistical.assignment import Assignment, Choice
from dihana_dm.nlu.statistical.candidates import Candidate, Utterance
from dihana_dm.nlu.statistical.cues import NEGATION_SCOPE, NEGATIVE_CUES, REPLY_CUES, SCOPE_CUES
from dihana_dm.nlu.statistical.frame_features import Mention
from dihana_dm.nlu.statistical.replies import Reply, classify_reply
from dihana_dm.nlu.statistical.value_finder import Analysis, ValueFinder
from dihana_dm.nlu.statistical.value_types import TEXT
from dihana_dm.nlu.tokens import have_overlap

_MAX_ALTERNATIVE_GAP = 3
_EXTRA_PREFIX_LENGTH = 2  # a preposition and an article
_ASSUMED_REPLY_SPAN = (0, 0)


class Revision(NamedTuple):
    """What the rules make of an utterance.

    Attributes:
        assignments: The value assignments that remain possible, the best first.
        factors: The confidence factor of an attribute or of the act Affirmation, if below 1.
        reply: The constraints on the acts.
        withdrawn: The attributes about which the caller does not care.
        unsupported_wishes: The caller's words for each wish that no attribute can hold.
    """

    assignments: Sequence[Assignment]
    factors: Mapping[str, float] = EMPTY_MAPPING
    reply: Reply = Reply()
    withdrawn: Sequence[str] = ()
    unsupported_wishes: Sequence[str] = ()


def revise_assignments(
    finder: ValueFinder,
    analysis: Analysis,
    assignments: Sequence[Assignment],
    explained_indices: Iterable[int],
) -> Revision:
    """Return the revision of `assignments`, which were found in `analysis`.

    The tokens at `explained_indices` are understood by the model, so they lower no confidence.
    """
    utterance = analysis.utterance
    wishes = [
        interpretation.Mention("unsupported", True, choice.mention.start, choice.mention.end)
        for choice in assignments[0].choices
        if is_unsupported(finder, utterance, choice)
    ]
    assignments = [_remove_unsupported(finder, utterance, each) for each in assignments]
    chosen = assignments[0].choices
    cues = [cue for cue in utterance.cues if not _is_inside_value(cue.start, chosen)]
    has_scope_cue = any(cue.name in SCOPE_CUES for cue in cues)
    replies = [
        interpretation.Mention(cue.name, True, cue.start, cue.end)
        for cue in cues
        if cue.name in REPLY_CUES
    ]
    has_mentions = chosen or replies or wishes or has_scope_cue
    if not (
        has_mentions or utterance.context.is_confirming or _has_unknown_extra(finder, utterance)
    ):
        return Revision(assignments)
    spoken_names = {reply.name for reply in replies}
    if utterance.context.is_confirming and spoken_names.isdisjoint((AFFIRMATION, NEGATION)):
        # The model may find a yes that the rules do not know, and coverage must apply to it.
        replies.append(interpretation.Mention(AFFIRMATION, True, *_ASSUMED_REPLY_SPAN))
    choices = {_convert_choice(choice): choice for choice in chosen}
    disjunctions = load_lexicon(finder.language).word_classes["disjunction"]
    if has_scope_cue or not disjunctions.isdisjoint(utterance.words):
        choices |= _find_rivals(finder, analysis, assignments)
    explained = [interpretation.Mention(NO_ITEM, True, i, i + 1) for i in explained_indices]
    wishes += _find_negated_wishes(finder, utterance, choices)
    result = interpret_mentions(
        utterance.text,
        utterance.chart,
        load_lexicon(finder.language),
        [*replies, *choices, *explained, *wishes],
        _build_dialog_context(finder, utterance),
    )
    factors = {each.name: each.confidence for each in result.mentions if each.confidence < 1}
    for first, second in pairwise(sorted(choice.mention for choice in choices.values())):
        start, end = min(first.end, second.end), max(first.start, second.start)
        is_alternative = end - start <= _MAX_ALTERNATIVE_GAP and first.attribute == second.attribute
        if is_alternative and not disjunctions.isdisjoint(utterance.words[start:end]):
            factors[first.attribute] = DOUBT  # "Friday or Saturday"
    revised = _collect_choices(finder, utterance, choices, result.mentions)
    is_retracted = any(each.polarity is not Polarity.POSITIVE for each in choices)
    if revised != chosen or is_retracted:
        assignments = [Assignment(revised, _sum_support(assignments, revised))]
    return Revision(
        assignments=assignments,
        factors=factors,
        reply=classify_reply(finder, utterance, result.mentions),
        withdrawn=[each.name for each in result.mentions if each.value is None],
        unsupported_wishes=result.unsupported_wishes,
    )


def is_unsupported(finder: ValueFinder, utterance: Utterance, choice: Choice) -> bool:
    """Return whether `choice` is an unlisted value that its attribute cannot have.

    Either the attribute is a closed set, or the value is the common noun in "with a hammock".
    """
    if choice.source != "verbatim":
        return False
    mention = choice.mention
    return finder.formats[mention.attribute].is_closed or (
        mention.start >= _EXTRA_PREFIX_LENGTH
        and not utterance.tokens[mention.start].is_capitalized
        and utterance.words[mention.start - 1] in utterance.chart.rule_set.vocabulary
        and mention.end
        in utterance.chart.match_rule("extra_wish", mention.start - _EXTRA_PREFIX_LENGTH)
    )


def _remove_unsupported(
    finder: ValueFinder, utterance: Utterance, assignment: Assignment
) -> Assignment:
    choices = [each for each in assignment.choices if not is_unsupported(finder, utterance, each)]
    return Assignment(tuple(choices), assignment.probability)


def _has_unknown_extra(finder: ValueFinder, utterance: Utterance) -> bool:
    """Return whether `utterance` has a phrase such as "with a hammock".

    Without a value, the object of "I need a trim" is the request itself and not an extra.
    """
    chart = utterance.chart
    return not finder.word_value_shares.keys() >= set(utterance.words) and any(
        chart.match_rule("extra_wish", start) for start in chart.list_possible_starts("extra_wish")
    )


def _is_inside_value(index: int, choices: Sequence[Choice]) -> bool:
    return any(each.mention.start <= index < each.mention.end for each in choices)


def _convert_choice(choice: Choice) -> interpretation.Mention:
    mention = choice.mention
    return interpretation.Mention(mention.attribute, mention.value, mention.start, mention.end)


def _build_dialog_context(finder: ValueFinder, utterance: Utterance) -> DialogContext:
    context = utterance.context

    def find_holder(mention: interpretation.Mention) -> str | None:
        held = context.held_values
        return next((name for name in held if is_same_value(held[name], str(mention.value))), None)

    return DialogContext(
        kinds=finder.attribute_kinds,
        find_named_attributes=lambda word: finder.attribute_nouns.get(word, ()),
        known_words=finder.word_value_shares,
        asked_attributes=[name for name in context.requested if name in finder.formats],
        is_confirming=context.is_confirming,
        is_inviting=context.is_inviting,
        is_opening=context.is_opening,
        find_holder=find_holder,
    )


def _find_negated_wishes(
    finder: ValueFinder, utterance: Utterance, values: Collection[interpretation.Mention]
) -> Iterator[interpretation.Mention]:
    """Yield each clause such as "not too pricey": a negation of words that the logs lack.

    It is a wish of its own, and casts no doubt on the values in the clause before it.
    """
    tokens, generic_words = utterance.tokens, utterance.chart.rule_set.vocabulary
    for cue in utterance.cues:
        if cue.name != CueType.NEGATION or not tokens[cue.start].follows_pause:
            continue
        limit = min(len(tokens), cue.end + NEGATION_SCOPE)
        end = next((i for i in range(cue.end, limit) if tokens[i].follows_pause), limit)
        ends_clause = end == len(tokens) or tokens[end].follows_pause
        has_value = any(each.start < end and cue.start < each.end for each in values)
        is_unknown = any(
            word not in generic_words and word not in finder.word_value_shares and word.isalpha()
            for word in utterance.words[cue.end : end]
        )
        if ends_clause and is_unknown and not has_value:
            yield interpretation.Mention("unsupported", True, cue.start, end)


def _find_rivals(
    finder: ValueFinder, analysis: Analysis, assignments: Sequence[Assignment]
) -> dict[interpretation.Mention, Choice]:
    """Return the spans that were not chosen, but could replace a value that was."""
    taken = list(assignments[0].choices)
    rivals = {}
    for candidate in sorted(analysis.candidates, key=lambda each: each.start - each.end):
        if any(have_overlap(candidate, each.candidate) for each in taken):
            continue
        for attribute in (each.mention.attribute for each in assignments[0].choices):
            if _could_be_value(finder, analysis.utterance, candidate, attribute):
                value, _, source = finder.list_readings(analysis, candidate, attribute)[0]
                mention = Mention(attribute, value, candidate.start, candidate.end)
                taken.append(Choice(mention, candidate, source))
                rival = _convert_choice(taken[-1])
                rival.is_weak = True
                rivals[rival] = taken[-1]
                break
    return rivals


def _could_be_value(
    finder: ValueFinder, utterance: Utterance, candidate: Candidate, attribute: str
) -> bool:
    if entity := candidate.entities.get(finder.formats[attribute].type):
        return bool(entity.values)
    if candidate.is_known or attribute not in finder.text_attributes:
        return attribute in candidate.listed_values | candidate.context_values
    # An unlisted name counts only as the whole of a repair: "Fremont, I mean Concord".
    is_last = (
        candidate.end == len(utterance.tokens) or utterance.tokens[candidate.end].follows_pause
    )
    return is_last and any(
        cue.name == CueType.REPAIR and cue.end == candidate.start for cue in utterance.cues
    )


def _collect_choices(
    finder: ValueFinder,
    utterance: Utterance,
    choices: Mapping[interpretation.Mention, Choice],
    mentions: Sequence[interpretation.Mention],
) -> tuple[Choice, ...]:
    """Return one choice for each attribute: the model's, else a rival, else an exclusion."""
    by_attribute: dict[str, list[interpretation.Mention]] = {}
    for mention in mentions:
        if mention in choices and mention.has_value and mention.name in finder.formats:
            by_attribute.setdefault(mention.name, []).append(mention)
    revised = []
    for attribute, group in by_attribute.items():
        positive = [each for each in group if each.polarity is Polarity.POSITIVE]
        if not positive and not _has_negative_word(utterance):  # "change the city to Paris"
            positive = group
        kept = [each for each in positive if not each.is_weak] or positive[:1]
        values = [each.value for each in kept]
        if not kept:
            is_exclusion = finder.formats[attribute].type == TEXT or any(
                each.polarity is Polarity.EXCEPTED for each in group
            )
            kept = group[:1]
            values = [format_exclusion([each.value for each in group]) if is_exclusion else ANY]
        revised += [
            choices[each]._replace(mention=Mention(attribute, value, each.start, each.end))
            for each, value in zip(kept, values, strict=True)
        ]
    return tuple(sorted(revised, key=lambda choice: choice.mention.start))


def _has_negative_word(utterance: Utterance) -> bool:
    return any(cue.name in NEGATIVE_CUES for cue in utterance.cues)


def _sum_support(assignments: Sequence[Assignment], choices: Sequence[Choice]) -> float:
    """Return the probability that the attributes of `choices` are mentioned, with any values."""
    attributes = {choice.mention.attribute for choice in choices}
    return (
        sum(
            each.probability
            for each in assignments
            if attributes <= {choice.mention.attribute for choice in each.choices}
        )
        or assignments[0].probability
    )
