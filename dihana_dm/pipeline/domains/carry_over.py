"""Values that one domain takes from another: `(taxi.destination=restaurant)`."""

import re
from collections.abc import Mapping
from copy import replace
from difflib import get_close_matches

from dihana_dm.dialog.constraints import is_constraint
from dihana_dm.dialog.domain import SEPARATOR, get_prefix
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import UserTurn, Value
from dihana_dm.errors import InputError
from dihana_dm.utils.validation import format_value, suggest_name

_DONT_CARE = "dontcare"
_MIN_DOMAIN_SIMILARITY = 0.85
_REFERENCE_PATTERN = re.compile(r"\w{1,50}(\.\w{1,50})?")


def get_source_values(task: Task, situation: Situation) -> dict[str, Value]:
    """Return the single values that the caller has given or accepted in any domain."""
    register = situation.full_register
    return {
        name: Value(value, register.confidences[index])
        for name, value in task.get_values(register).items()
        if not register.default_mask >> (index := task.attribute_indices[name]) & 1
        and value != _DONT_CARE
        and not is_constraint(value)
    }


def find_sources(task: Task, attribute: str, reference: str) -> list[str] | None:
    """Return the attributes that the value `reference` of `attribute` may stand for.

    A reference is the name of another domain's attribute, or of a domain from which `attribute`
    can be carried over. The result is None for any other value.
    """
    domain, source_domain = task.find_domain(attribute), task.find_domain(reference)
    if not (domain and source_domain) or domain == source_domain:
        return None
    if reference.casefold() == source_domain.casefold():
        sources = task.domains[domain].carry_over.get(attribute, ())
        return [name for name in sources if get_prefix(name) == source_domain] or None
    return [name for name in task.attributes if name.casefold() == reference.casefold()] or None


def resolve_references(
    task: Task,
    situation: Situation,
    turn: UserTurn,
    offered_values: Mapping[str, str] | None = None,
) -> UserTurn:
    """Replace each reference in `turn` by its value, or remove it if the call has none.

    Args:
        task: A task with domains.
        situation: The situation before the turn.
        turn: The user turn.
        offered_values: The cells of the rows under discussion, which take precedence.

    Raises:
        InputError: If a value of a `turn` without text resembles a reference, but is none.
    """
    if not turn.text:  # A caller's words are never an error.
        for name, item in turn.attributes.items():
            _validate_reference(task, name, item.value)
    references = {
        name: sources
        for name, item in turn.attributes.items()
        if (sources := find_sources(task, name, item.value))
    }
    if not references:
        return turn
    values = get_source_values(task, situation)
    values |= {name: Value(value) for name, value in (offered_values or {}).items()}
    attributes, concepts = dict(turn.attributes), dict(turn.concepts)
    for name, sources in references.items():
        confidence = attributes.pop(name).confidence
        if source := next((values[each] for each in sources if each in values), None):
            attributes[name] = Value(source.value, min(confidence, source.confidence))
        elif not concepts and (concept := task.domains[task.find_domain(name)].default_concept):
            concepts[concept] = confidence  # The turn still selects the domain.
    return replace(turn, concepts=concepts, attributes=attributes, hypotheses=())


def _validate_reference(task: Task, attribute: str, value: str) -> None:
    domain = task.find_domain(attribute)
    if not domain or not _REFERENCE_PATTERN.fullmatch(value):
        return
    sources = task.domains[domain].carry_over.get(attribute, ())
    if not (sources or SEPARATOR in value) or find_sources(task, attribute, value):
        return
    other_domains = [name.casefold() for name in task.domains if name != domain]
    prefix = get_prefix(value).casefold()
    if get_close_matches(prefix, other_domains, n=1, cutoff=_MIN_DOMAIN_SIMILARITY):
        names = [name for name in task.attributes if task.find_domain(name) not in ("", domain)]
        hint = suggest_name(value, (*names, *map(get_prefix, sources)))
        raise InputError(f"{attribute} cannot take its value from {format_value(value)}{hint}")
