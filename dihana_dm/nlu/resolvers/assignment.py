"""Assigns the mentions of an utterance to the task's concepts, acts and attributes."""

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from dihana_dm.dialog.field_mask import merge_masks
from dihana_dm.dialog.register import is_same_value
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import NEGATION
from dihana_dm.nlu.interpretation import Mention, Polarity
from dihana_dm.nlu.interpretation.mentions import HINTS, NO_ITEM
from dihana_dm.nlu.interpretation.utterance import DOUBT

type Groups = Mapping[str, Sequence[str]]
"""The attributes of each group. The first is the default."""

_WHOLE_DAY_PARTS = frozenset({"day", "days", "later", "nth"})
_OFFSET_PARTS = frozenset(
    {"offset_days", "offset_weeks", "offset_months", "after_weekday", "before_weekday"}
)


@dataclass
class Assignments:
    """What one utterance says about each item of the task.

    Attributes:
        activations: The confidence of each concept and act.
        values: The mention of each attribute.
        return_values: The mentions that were given for the return leg.
        negated_values: The negated or excepted mentions of each attribute.
        hints: The last mention of each hint.
        legs: The confidence of each leg of a round trip that was named.
    """

    activations: dict[str, float] = field(default_factory=dict)
    values: dict[str, Mention] = field(default_factory=dict)
    return_values: dict[str, Mention] = field(default_factory=dict)
    negated_values: dict[str, list[Mention]] = field(default_factory=dict)
    hints: dict[str, Mention] = field(default_factory=dict)
    legs: dict[str, float] = field(default_factory=dict)


def assign_mentions(
    mentions: Iterable[Mention], groups: Groups, task: Task, situation: Situation
) -> Assignments:
    """Return the assignments of `mentions`, which are in the order spoken.

    A later mention of an attribute corrects or completes an earlier one. A value named by its
    group goes to the attribute that was cued, or else to the one that `situation` points to.
    """
    result = Assignments()
    values, cued_names = result.values, list[str]()
    bare_names: list[tuple[dict[str, Mention], Mention]] = []
    for mention in mentions:
        name = mention.name
        if name == "cue":
            cued_names = str(mention.value).split()
        elif name == "leg":
            result.legs[str(mention.value)] = mention.confidence
            values = result.return_values if mention.value == "back" else result.values
            cued_names = []
        elif name in HINTS and name != "also":
            result.hints[name] = mention
        elif not mention.is_attribute:
            if name != NO_ITEM:
                item = str(mention.value) if name == "also" else name
                result.activations[item] = max(mention.confidence, result.activations.get(item, 0))
        else:
            is_return = values is result.return_values
            attribute = _select_attribute(mention, groups, cued_names, is_return, task, situation)
            if mention.polarity is not Polarity.POSITIVE:
                result.negated_values.setdefault(attribute or groups[name][0], []).append(mention)
            elif attribute:
                _add_mention(values, attribute, mention)
            else:
                bare_names.append((values, mention))
    # A bare name waits for the rest of the turn, and takes an attribute that no phrase claimed.
    claimed = {name for name, m in (result.values | result.return_values).items() if not m.is_weak}
    is_correction = NEGATION in result.activations
    for values, mention in bare_names:
        group = groups[mention.name]
        if any(values[name].value == mention.value for name in group if name in values):
            continue
        if _is_aside(mention, group, values, task, situation):
            continue
        unclaimed = [name for name in group if name not in claimed]
        withdrawn = [name for name in unclaimed if name in values and not values[name].has_value]
        if (
            free_names := withdrawn
            or [name for name in unclaimed if name not in values]
            or unclaimed
        ):
            expected = _list_expected(
                free_names, task, situation, str(mention.value), is_correction
            )
            _add_mention(values, expected[0], mention)
    return result


def _select_attribute(
    mention: Mention,
    groups: Groups,
    cued_names: Collection[str],
    is_return: bool,
    task: Task,
    situation: Situation,
) -> str | None:
    """Return the attribute of `mention`, or None for a bare name, which must wait."""
    if (group := groups.get(mention.name)) is None:
        return mention.name
    if cued := next((name for name in group if name in cued_names), None):
        return cued
    if mention.has_value and not isinstance(mention.value, dict):
        return None
    candidates = _list_expected(group, task, situation)
    if mention.value is None or mention.value.keys() == {"bound"}:  # whichever value is held
        current_values = task.get_values(situation.register)
        candidates = [name for name in group if name in current_values] or candidates
    return group[0] if is_return else candidates[0]


def _is_aside(
    mention: Mention,
    group: Sequence[str],
    values: Mapping[str, Mention],
    task: Task,
    situation: Situation,
) -> bool:
    """Return whether a bare name is background: "from Vigo, although I am calling in Lugo".

    It is if it stands apart from the turn's other names, and could only overwrite a given value.
    """
    siblings = [values[name] for name in group if name in values and not values[name].is_weak]
    if not siblings or any(m.end == mention.start or m.start == mention.end for m in siblings):
        return False
    register = situation.register
    given_mask = register.filled_mask & ~register.default_mask
    return all(name in values or given_mask >> task.attribute_indices[name] & 1 for name in group)


def _list_expected(
    group: Sequence[str],
    task: Task,
    situation: Situation,
    value: str = "",
    is_correction: bool = False,
) -> list[str]:
    """Return the attributes of `group` that the pending answer points to, or else all of them."""
    pending, register = task.resolve_answer(situation.pending_answer), situation.register
    indices = [task.attribute_indices[name] for name in group]
    confirmed_mask = pending.confirmed_mask & register.filled_mask
    unsure_mask = confirmed_mask & register.unsure_mask
    asked_mask = merge_masks(pending.question_masks)
    is_confirming = pending.primary_role == Role.CONFIRMS
    is_new_value = bool(value) and not is_correction
    masks_by_priority = (
        unsure_mask & situation.initial_register.filled_mask,  # a default is the likeliest error
        unsure_mask,
        asked_mask & register.filled_mask,
        asked_mask,
        merge_masks(1 << index for index in indices if is_same_value(register.values[index], value))
        & (-1 if is_confirming else ~register.default_mask),
        ~register.filled_mask * (is_new_value and is_confirming),
        confirmed_mask * (is_confirming or not value),
        (~register.filled_mask | register.default_mask)
        * (is_new_value and not situation.last_concept_mask),
    )
    for mask in masks_by_priority:
        if names := [name for name, index in zip(group, indices, strict=True) if mask >> index & 1]:
            return names
    return list(group)


def _add_mention(values: dict[str, Mention], attribute: str, mention: Mention) -> None:
    previous = values.get(attribute)
    if previous is None or previous.value is None:
        values[attribute] = mention
    elif mention.is_weak and not (previous.is_weak and mention.has_value):
        return
    elif isinstance(previous.value, dict) and isinstance(mention.value, dict):
        parts = _merge_parts(previous.value, mention.value)
        confidence = min(previous.confidence, mention.confidence)
        if (
            "days" in previous.value
            and mention.value.keys() == {"weekday"}
            and previous.end == mention.start
        ):
            parts = previous.value | mention.value  # "tomorrow, Friday" is checked when resolved
        elif _are_conflicting(previous.value, mention.value):
            confidence = min(confidence, DOUBT)
        values[attribute] = copy.replace(mention, value=parts, confidence=confidence)
    elif mention.has_value and previous.value != mention.value and not previous.is_weak:
        # Two values with no word of repair between them: the later one is only a guess.
        values[attribute] = copy.replace(mention, confidence=min(mention.confidence, DOUBT))
    else:
        values[attribute] = mention


def _are_conflicting(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> bool:
    if earlier.get("bound") != later.get("bound"):
        return False
    keys = earlier.keys() & later.keys() & {"day", "days", "weekday", "hour"}
    return ("days" in earlier and "weekday" in later) or any(
        earlier[key] != later[key] for key in keys
    )


def _merge_parts(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """Add parts up ("next week, on Friday"), unless they compete ("the 5th, tomorrow")."""
    replaced_keys: Collection[str] = ()
    if later.keys() & _WHOLE_DAY_PARTS:
        replaced_keys = _WHOLE_DAY_PARTS | _OFFSET_PARTS
    elif "weekday" in later:
        replaced_keys = {"days"} | _OFFSET_PARTS
    elif "hour" in later:
        if "hour" in earlier and {earlier.get("bound"), later.get("bound")} == {"after", "before"}:
            start, end = (earlier, later) if later["bound"] == "before" else (later, earlier)
            return {key: part for key, part in start.items() if key != "bound"} | {"until": end}
        replaced_keys = ("minute", "bound", "until")
    elif "hour" in earlier and "from" in earlier:  # a whole time of day outranks a vaguer one
        return earlier
    return {key: part for key, part in earlier.items() if key not in replaced_keys} | later
