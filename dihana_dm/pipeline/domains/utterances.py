"""Assigns a parsed utterance to one domain, whichever NLU parsed it.

"How much is it?" and "in the centre" read the same in every domain, so an NLU often picks the wrong
one. The domain that the words name, or else the one under discussion, is the better guide.
"""

import re
from copy import replace

from dihana_dm.dialog.domain import get_local_name
from dihana_dm.dialog.field_mask import merge_masks
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import CLOSING, RESTART, TRANSFER, UserTurn, Value
from dihana_dm.pipeline.domains.names import (
    DESTINATION_WORDS,
    ORIGIN_WORDS,
    PRICE_WORDS,
    find_kind,
    find_like_fields,
    split_name,
)
from dihana_dm.pipeline.domains.routing import find_turn_domain

MIN_SWITCH_CONFIDENCE = 0.85
"""From this confidence, a request changes the domain even if its words do not name that."""

_WORD_PATTERN = re.compile(r"[^\W\d_]+")
# "From the hotel" gives a value and requests nothing, and "the hotel was fine" only comments.
_DEFINITE_PATTERN = re.compile(
    r"(?<!back to )(?<!about )\b(?:the|that|this|my|our|your|same) \w+(?: \w+)?", re.IGNORECASE
)
_REFUSAL_PATTERN = re.compile(r"n['’]t\b|\b(?:not|never|without|cancel|later)\b|\bno \w", re.I)
_POLITE_NO_PATTERN = re.compile(r"\bno thank", re.IGNORECASE)
_BOOKING_PATTERN = re.compile(r"\b(?:book|reserve)\b", re.IGNORECASE)
_PRICE_PATTERN = re.compile(r"\bhow much\b|\bcosts?\b|\bthe price\b", re.IGNORECASE)
_SUGGESTION_PATTERN = re.compile(r"\b(?:recommend|suggest|pick one|choose one)\b", re.IGNORECASE)


def confine_utterance(
    task: Task, situation: Situation, turn: UserTurn, confidence: float
) -> UserTurn:
    """Move the stray items of an utterance into the domain that it is about.

    Args:
        task: A task with domains.
        situation: The situation before the utterance.
        turn: The NLU's result, with its text.
        confidence: The recogniser's confidence in the text.

    Returns:
        `turn` itself, or a copy without the n-best list. A sure request in another domain is kept,
        and a request that the words name is added if the NLU found none.
    """
    if not turn.acts.keys().isdisjoint((TRANSFER, RESTART)):
        return turn
    words = {word.casefold() for word in _WORD_PATTERN.findall(turn.text)}
    mentioned_domains = {name for name in task.domains if split_name(name) & words}
    concepts = _confine_concepts(task, situation, turn, mentioned_domains)
    if not concepts and (name := _find_named_request(task, situation, turn)):
        concepts[name] = confidence
    domain = situation.domain
    if concepts:
        domain = find_turn_domain(task, situation, UserTurn(concepts))
    elif mentioned_domains - {domain}:
        domain = find_turn_domain(task, situation, UserTurn(attributes=turn.attributes))
    concepts = _remove_stray_concepts(task, concepts, domain)
    attributes = _confine_attributes(
        task, situation, turn, domain, set(map(task.find_domain, concepts))
    )
    if concepts == turn.concepts and attributes == turn.attributes:
        return turn
    return replace(turn, concepts=concepts, attributes=attributes, hypotheses=())


def _confine_concepts(
    task: Task, situation: Situation, turn: UserTurn, mentioned_domains: set[str]
) -> dict[str, float]:
    """Return the concepts of `turn`, without unfounded changes of domain."""
    active, concepts = situation.domain, {}
    role = task.resolve_answer(situation.pending_answer).primary_role
    is_interruption = role in (Role.ASKS, Role.CONFIRMS)
    properties = [
        x for x in task.concepts if task.find_domain(x) == active and _is_property(task, x)
    ]
    for name, score in turn.concepts.items():
        is_founded = task.find_domain(name) in ("", active, *mentioned_domains)
        if not active or is_founded or score >= MIN_SWITCH_CONFIDENCE:
            concepts[name] = score
            continue
        is_main_property = _is_property(task, name) and score == max(turn.concepts.values())
        if is_main_property and len(like_names := find_like_fields(name, properties)) == 1:
            concepts.setdefault(like_names[0], score)
        elif not is_interruption:
            concepts[name] = score
    return concepts


def _is_property(task: Task, concept: str) -> bool:
    """Return whether `concept` asks for one value, and is no search or transaction."""
    domain = task.domains.get(task.find_domain(concept))
    is_query = concept in task.transactions or (domain and concept == domain.default_concept)
    return not is_query and (task.inferred or not task.concepts[concept])


def _find_named_request(task: Task, situation: Situation, turn: UserTurn) -> str | None:
    """Return the concept that the text of `turn` requests by a domain's name or a common phrase."""
    text, active = turn.text, situation.domain
    is_refusal = _REFUSAL_PATTERN.search(_POLITE_NO_PATTERN.sub("", text))
    if is_refusal or turn.acts.get(CLOSING, 0) >= task.threshold:
        return None
    names = [name for name in task.concepts if task.find_domain(name) == active]
    words = set(_WORD_PATTERN.findall(_DEFINITE_PATTERN.sub(" ", text).casefold()))
    words = words.difference(*map(split_name, names))  # `Media.FindMovies` does not name `Movies`
    held_values = task.get_values(situation.register)
    value_domains = {
        task.find_domain(name)
        for name, item in turn.attributes.items()
        if held_values.get(name) != item.value
    }
    if domains := [name for name in task.domains if split_name(name) & words]:
        # In "music events", the word is a value of another domain.
        is_clear = len({*domains, *value_domains} - {""}) == 1
        return task.domains[domains[0]].default_concept if is_clear else None
    if turn.attributes or not active:
        return None
    if _PRICE_PATTERN.search(text):
        names = [name for name in names if find_kind(name) is PRICE_WORDS]
        names.sort(key=lambda name: "range" in get_local_name(name))
    elif _BOOKING_PATTERN.search(text) and not turn.acts:
        names = [name for name in names if name in task.transactions]
    else:
        return task.domains[active].default_concept if _SUGGESTION_PATTERN.search(text) else None
    return next(iter(names), None)


def _remove_stray_concepts(task: Task, concepts: dict[str, float], domain: str) -> dict[str, float]:
    """Remove each unsure concept that is not in `domain`, or only opens it beside a sure one."""
    has_sure_concept = any(score >= task.threshold for score in concepts.values())
    search = task.domains[domain].default_concept if domain else None
    return {
        name: score
        for name, score in concepts.items()
        if score >= task.threshold
        or (
            task.find_domain(name) in ("", domain)
            and not (has_sure_concept and name == search and name not in task.transactions)
        )
    }


def _confine_attributes(
    task: Task, situation: Situation, turn: UserTurn, domain: str, requested_domains: set[str]
) -> dict[str, Value]:
    """Give each value of a domain without a request to the like attribute of `domain`, if any."""
    attributes = dict(turn.attributes)
    pending = task.resolve_answer(situation.pending_answer)
    asked_names = task.get_field_names(merge_masks(pending.question_masks))
    words = set(_WORD_PATTERN.findall(turn.text.casefold()))
    for name, item in turn.attributes.items():
        if not domain or (source := task.find_domain(name)) in ("", domain, *requested_domains):
            continue
        # A value that is not spelt belongs to an offer that the caller accepts on leaving.
        if source == situation.domain and not words >= set(item.value.casefold().split()):
            continue
        candidates = (x for x in task.attributes if task.find_domain(x) == domain)
        names = [
            x
            for x in find_like_fields(name, candidates)
            if x not in attributes and _can_move(name, x)
        ]
        if len(names := [x for x in names if x in asked_names] or names) == 1:
            attributes[names[0]] = attributes.pop(name)
    return attributes


def _can_move(source: str, target: str) -> bool:
    """Return False for a row's name, and for a journey's endpoint unless `target` is one too."""
    source_words, target_words = (split_name(get_local_name(name)) for name in (source, target))
    endpoint_words = ORIGIN_WORDS | DESTINATION_WORDS
    return "name" not in source_words and (
        source_words.isdisjoint(endpoint_words) or not target_words.isdisjoint(endpoint_words)
    )
