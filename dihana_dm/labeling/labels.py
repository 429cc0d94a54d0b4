"""The label of one utterance, and its conversion to and from the corpus's records.

A caller's item is an act, a concept, or `attribute=value` for a value that no words spell.
An agent's item is `Kind`, `Kind:topic`, `Kind:topic:detail,detail` or such a value.
"""

from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

import msgspec

from dihana_dm.corpus.transcripts.records import Speaker
from dihana_dm.dialog.answer import COUNT, NIL, Act, Answer
from dihana_dm.dialog.task_values import validate_name
from dihana_dm.dialog.turn import RESERVED_ACTS, UserTurn
from dihana_dm.errors import InputError
from dihana_dm.utils.validation import format_value

OFFERED = "offered"
"""In `attribute=offered`, the value that the agent last stated for the attribute."""
CONCEPT = "concept"
SUCCESS, FAILURE = "Notify-Success", "Notify-Failure"
CALLER_ACTS = (
    *RESERVED_ACTS,
    *("Thank-You", "Select", "Request-Alts", "Affirm-Intent", "Negate-Intent"),
)
AGENT_KINDS = (
    *("Question", "Confirmation", "Offer", "Answer", SUCCESS, FAILURE, "Offer-Intent"),
    *("Inform-Count", "Rejection", "New-Query", "Not-Understood", "Transfer", "Closing"),
)
_KINDS_WITH_VALUES = ("Confirmation", "Answer")


class Span(msgspec.Struct, frozen=True, order=True):
    """The characters `[start:end]` of an utterance, which give `name` the canonical `value`."""

    start: int
    end: int
    name: str
    value: str = ""


class Label(NamedTuple):
    """What an utterance means: its sorted `items`, and its `spans` from left to right."""

    items: tuple[str, ...] = ()
    spans: tuple[Span, ...] = ()


def normalize_items(
    items: Iterable[str], speaker: Speaker, known_names: Iterable[str] = ()
) -> tuple[str, ...]:
    """Return `items` of `speaker` sorted, with each of `known_names` in its known letter case.

    Raises:
        InputError: An item is malformed, or an agent has none.
    """
    spellings = {name.casefold(): name for name in (*known_names, *CALLER_ACTS, *AGENT_KINDS)}

    def normalize_name(name: str) -> str:
        return spellings.get(name.strip().casefold()) or validate_name(name.strip())

    def normalize_item(item: str) -> str:
        if speaker is Speaker.CALLER or _is_implied_value(item):
            name, separator, value = item.partition("=")
            if separator and not value.strip():
                raise InputError(f"the item {format_value(item)} needs a value after '='")
            return normalize_name(name) + separator + value.strip()
        levels = item.strip().strip("()").split(":", 2)
        names = [[normalize_name(name) for name in level.split(",")] for level in levels]
        if any(len(level) > 1 for level in names[:2]):
            raise InputError(f"the item {format_value(item)} must have one kind and one topic")
        return ":".join(map(",".join, names))

    normalized = tuple(sorted(set(map(normalize_item, items))))
    if speaker is Speaker.AGENT and all(map(_is_implied_value, normalized)):
        raise InputError("an agent's utterance needs at least one act, such as Question:date")
    return normalized


@lru_cache(maxsize=4096)
def split_item(item: str, speaker: Speaker) -> tuple[str, str]:
    """Return the kind and the topic of an `item` of `speaker`. The topic may be empty."""
    if speaker is Speaker.AGENT and not _is_implied_value(item):
        kind, topic, *_ = *item.split(":"), ""
        return kind, topic
    name, _, value = item.partition("=")
    if value:
        return OFFERED if value == OFFERED else "implied", name
    return (item, "") if item in CALLER_ACTS else (CONCEPT, item)


def build_answer_values(label: Label) -> dict[str, str]:
    """Return the values that an agent's `label` marks or implies."""
    implied = dict(item.split("=", 1) for item in label.items if _is_implied_value(item))
    return implied | {span.name: span.value for span in label.spans}


def build_answer(label: Label) -> Answer:
    """Return the answer for an agent's `label`. Its values fill the levels that an item omits."""
    stated = dict.fromkeys(name for name in build_answer_values(label) if name != COUNT)
    levels = [item.split(":") for item in label.items if not _is_implied_value(item)]
    for kind, *rest in levels:
        if rest and rest[0] in stated and kind in _KINDS_WITH_VALUES:
            del stated[rest[0]]
    acts = []
    for kind, *rest in levels:
        topic = rest[0] if rest else NIL
        if len(rest) == 2:
            acts.append(Act(kind, topic, tuple(rest[1].split(","))))
        elif kind in _KINDS_WITH_VALUES and (names := rest or stated):
            acts += [Act(kind, name, (name,)) for name in names]
        else:
            acts.append(Act(kind, topic, tuple(sorted(stated)) if kind == "Offer" else ()))
    # A closing question, such as "anything else?", follows the statements.
    acts.sort(key=lambda act: act.kind in ("Question", "New-Query", "Offer-Intent", "Closing"))
    return Answer.from_acts(acts or [Act("Undefined")])


def build_user_turn(
    label: Label, text: str, stated_values: Mapping[str, str], acts: Collection[str] = CALLER_ACTS
) -> UserTurn:
    """Return the turn for a caller's `label` and `text`.

    `stated_values` are the agent's latest values, and `acts` the names that are not concepts.
    """
    attributes = {}
    for name, _, value in (item.partition("=") for item in label.items):
        if value := stated_values.get(name, "") if value == OFFERED else value:
            attributes[name] = value
    names = [item for item in label.items if "=" not in item]
    return UserTurn(
        concepts=[name for name in names if name not in acts],
        attributes=attributes | {span.name: span.value for span in label.spans},
        acts=[name for name in names if name in acts],
        text=text,
    )


@lru_cache(maxsize=4096)
def list_answer_items(answer: Answer) -> tuple[str, ...]:
    """Return the shortest items from which `build_answer` restores the acts of `answer`."""

    def format_item(act: Act) -> str:
        forms = (act.kind, f"{act.kind}:{act.topic}")
        matches = (form for form in forms if build_answer(Label((form,))).acts == (act,))
        return next(matches, str(act).strip("()"))

    return tuple(sorted(map(format_item, answer.acts)))


def list_user_items(turn: UserTurn) -> tuple[str, ...]:
    """Return the items of the logged `turn`, without their confidences."""
    values = (f"{name}={value.value}" for name, value in turn.attributes.items())
    return tuple(sorted((*turn.acts, *turn.concepts, *values)))


def _is_implied_value(item: str) -> bool:
    return "=" in item.partition(":")[0]
