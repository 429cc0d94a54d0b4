"""References to another domain in an utterance: "there", "the same day", "to that restaurant"."""

import re
from collections.abc import Iterable, Iterator, Mapping
from copy import replace
from datetime import date
from typing import NamedTuple

from dihana_dm.dialog.domain import get_local_name, get_prefix
from dihana_dm.dialog.field_mask import merge_masks
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import UserTurn, Value
from dihana_dm.pipeline.domains.carry_over import get_source_values
from dihana_dm.pipeline.domains.names import (
    DESTINATION_WORDS,
    LOCATION_WORDS,
    ORIGIN_WORDS,
    SYNONYM_SETS,
    find_kind,
    split_name,
)
from dihana_dm.pipeline.domains.routing import find_turn_domain

_REFERENCE_PATTERN = re.compile(
    r"\b(?:(?P<negation>not|no) )?"
    r"(?:(?P<preposition>from|leave|leaving|to|at|near|in|on|desde|hasta|al?|en) )?"
    r"(?:(?<!\bis )(?<!\bare )(?<!\bhi )(?<!hello )(?<!\bout )"
    r"(?P<adverb>there|allí|ahí)\b(?!'|’| (?:is|are|was|were|will|should|must|an?y?)\b)"
    r"|(?:(?:the|that|el|la|ese|esa) )?(?P<determiner>same|that|this|the|my|mism[oa]|es[ea]|el) "
    r"(?P<noun>\w+))",
    re.IGNORECASE,
)
_WEAK_DETERMINERS = frozenset(("the", "my", "this", "el"))
_ORIGIN_PREPOSITIONS = frozenset(("from", "leave", "leaving", "desde"))
_SAME_DAY_PATTERN = re.compile(r"\b(?:same|that) (?:day|date)\b", re.IGNORECASE)


class _Link(NamedTuple):
    target: str
    source: str


def remove_assumed_date(turn: UserTurn, today: date) -> UserTurn:
    """Return `turn` without the date `today`, if an NLU has made that of "the same day"."""
    if not _SAME_DAY_PATTERN.search(turn.text) or "today" in turn.text.casefold():
        return turn
    attributes = {name: x for name, x in turn.attributes.items() if x.value != f"{today:%Y-%m-%d}"}
    return replace(turn, attributes=attributes, hypotheses=())


def add_carried_values(
    task: Task,
    situation: Situation,
    turn: UserTurn,
    stated_values: Mapping[str, str],
    confidence: float,
) -> UserTurn:
    """Add the values that the text of `turn` refers to, by its domain's `carry_over`.

    Args:
        task: A task with domains.
        situation: The situation before the turn.
        turn: The NLU's result. Its own sure values are kept.
        stated_values: The values that the system has stated, for an offer that is not accepted yet.
        confidence: The recogniser's confidence in the text.

    Returns:
        The turn. A value is unsure if its phrase could also mean another one, or if `carry_over`
        has no entry for it, and only the attributes' names are alike.
    """
    if not (domain := find_turn_domain(task, situation, turn)):
        return turn
    values = {name: Value(value) for name, value in stated_values.items()}
    values |= get_source_values(task, situation)
    sure_names = {name for name, item in turn.attributes.items() if item[1] >= task.threshold}
    known_links = [
        _Link(target, source)
        for target, sources in task.domains[domain].carry_over.items()
        for source in sources
        if source in values
    ]
    question_mask = merge_masks(task.resolve_answer(situation.pending_answer).question_masks)
    requested_names = task.get_field_names(question_mask)
    source_domains = {
        get_prefix(x)
        for names in task.domains[domain].carry_over.values()
        for x in names
        if find_kind(x) is None
    }
    carried: dict[str, Value] = {}
    for match in _REFERENCE_PATTERN.finditer(turn.text):
        links = list(_filter_links(known_links, match))
        # "That restaurant" must not become its area while its name is unknown.
        noun = (match["noun"] or "").casefold()
        is_guess = not links and not any(noun in split_name(name) for name in source_domains)
        if is_guess:
            links = list(_filter_links(_guess_links(task, situation, turn, domain, values), match))
        links = [link for link in links if link.target not in (*sure_names, *carried)]
        if links := [link for link in links if link.target in requested_names] or links:
            value = values[links[0].source]
            is_unsure = is_guess or any(values[link.source].value != value.value for link in links)
            limit = task.threshold / 2 if is_unsure else confidence
            carried[links[0].target] = Value(value.value, min(value.confidence, limit))
    if not carried:
        return turn
    return replace(turn, attributes={**turn.attributes, **carried}, hypotheses=())


def _guess_links(
    task: Task, situation: Situation, turn: UserTurn, domain: str, sources: Iterable[str]
) -> Iterator[_Link]:
    """Yield a link to each required attribute of `domain` from the `sources` of the same kind."""
    concepts = (*turn.concepts, *task.get_field_names(situation.register.filled_mask))
    targets = (
        name for concept in concepts for group in task.concepts.get(concept, ()) for name in group
    )
    for target in dict.fromkeys(name for name in targets if task.find_domain(name) == domain):
        for source in sources:
            is_origin = not split_name(get_local_name(source)).isdisjoint(ORIGIN_WORDS)
            is_alike = find_kind(source) and find_kind(source) == find_kind(target)
            if is_alike and not is_origin and task.find_domain(source) != domain:
                yield _Link(target, source)


def _filter_links(links: Iterable[_Link], match: re.Match[str]) -> Iterator[_Link]:
    """Yield the `links` that the phrase `match` can mean."""
    phrase = {key: (word or "").casefold() for key, word in match.groupdict().items()}
    noun, preposition = phrase["noun"] or "place", phrase["preposition"]
    synonyms = next((words for words in SYNONYM_SETS if noun in words), None)
    opposite_words = DESTINATION_WORDS if preposition in _ORIGIN_PREPOSITIONS else ORIGIN_WORDS
    for link in () if phrase["negation"] else links:
        words = split_name(get_local_name(link.target))
        is_location = find_kind(link.target) is LOCATION_WORDS
        if is_location and not words.isdisjoint(opposite_words):
            continue
        if noun in split_name(get_prefix(link.source)):  # "to the restaurant"
            is_match = is_location and bool(preposition)
        elif phrase["determiner"] in _WEAK_DETERMINERS:
            is_match = False
        else:
            is_match = find_kind(link.target) == synonyms if synonyms else noun in words
        if is_match:
            yield link
