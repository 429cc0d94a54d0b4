"""Detection of invalid and misspelled names in a corpus."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from dihana_dm.corpus.corpus import Corpus
from dihana_dm.dialog.answer import NIL, Act, Answer
from dihana_dm.dialog.roles import STANDARD_ROLES
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.task_values import validate_name
from dihana_dm.dialog.turn import RESERVED_ACTS, UserTurn
from dihana_dm.errors import InputError
from dihana_dm.validation.findings import Finding, TurnLocation

type Mentions = dict[tuple[str, str], list[TurnLocation]]
"""Turn locations by (category, name). A category is a `UserTurn` field, `_KIND` or `_LABEL`."""

_KIND, _LABEL = "kind", "label"
_MAX_REPORTED_ERRORS = 20
_MIN_FREQUENCY_RATIO = 2
_MIN_EDIT_LENGTH, _MAX_EDIT_LENGTH = 4, 60


def collect_mentions(corpus: Corpus) -> Mentions:
    """Return the locations of every name in the user turns and answers of `corpus`."""
    mentions: Mentions = defaultdict(list)
    get_answer_names = cache(_extract_answer_names)
    for dialog_index, dialog in enumerate(corpus):
        for turn_index, turn in enumerate(dialog.turns):
            location = TurnLocation(dialog_index, turn_index)
            for category in "concepts", "attributes", "acts":
                for name in getattr(turn.user, category):
                    mentions[category, name].append(location)
            for mention in get_answer_names(turn.answer):
                mentions[mention].append(location)
    return mentions


def validate_names(corpus: Corpus, mentions: Mentions, declared_task: Task | None) -> None:
    """Report all invalid names at once, whereas training stops at the first.

    Args:
        corpus: The corpus, for the locations in the message.
        mentions: The result of `collect_mentions(corpus)`.
        declared_task: The task that must define each name. If None, only the syntax is checked.

    Raises:
        InputError: A name is invalid. The message has one line per name.
    """
    errors = []
    for (category, name), locations in mentions.items():
        try:
            _validate_mention(category, name, declared_task)
        except InputError as error:
            first = locations[0]
            others = f" (and in {len(locations) - 1:,} more)" if locations[1:] else ""
            errors.append(
                f"{corpus[first.dialog_index].format_location(first.turn_index)}{others}: {error}"
            )
    if omitted_count := len(errors[_MAX_REPORTED_ERRORS:]):
        errors[_MAX_REPORTED_ERRORS:] = [f"and {omitted_count:,} more names"]
    if errors:
        raise InputError("\n".join(errors))


def find_misspellings(mentions: Mentions) -> list[Finding]:
    """Return the names in `mentions` that are one edit from a more frequent or standard name."""
    locations_by_name: dict[str, set[TurnLocation]] = defaultdict(set)
    spellings = {name.casefold(): name for name in (*STANDARD_ROLES, *RESERVED_ACTS, NIL)}
    standard = set(spellings)
    for (_, name), locations in mentions.items():  # Task names are case-insensitive.
        locations_by_name[spellings.setdefault(name.casefold(), name)].update(locations)
    names_by_variant: dict[str, list[str]] = defaultdict(list)
    for name in spellings.values():
        for variant in _generate_deletion_variants(name):
            names_by_variant[variant].append(name)

    def get_priority(name: str) -> tuple[bool, int]:
        return name.casefold() in standard, len(locations_by_name.get(name, ()))

    findings = []
    for name, turns in locations_by_name.items():
        others = {
            other
            for variant in _generate_deletion_variants(name)
            for other in names_by_variant[variant]
            if _differs_ignoring_digits(name, other)
        }
        if not others or name.casefold() in standard:
            continue
        correction = max(sorted(others), key=get_priority)
        is_standard, count = get_priority(correction)
        if is_standard or count >= _MIN_FREQUENCY_RATIO * len(turns):
            description = f"{name!r} looks like {correction!r}" + f", used in {count:,} turns" * (
                count > 1
            )
            findings.append(Finding(description, {name: sorted(turns)}))
    return findings


def _extract_answer_names(answer: Answer) -> list[tuple[str, str]]:
    labels = ((_LABEL, name) for act in answer.acts for name in (act.topic, *act.details))
    return list(dict.fromkeys((*((_KIND, act.kind) for act in answer.acts), *labels)))


def _validate_mention(category: str, name: str, declared_task: Task | None) -> None:
    if declared_task is None:
        validate_name(name)
    elif category in (_KIND, _LABEL):
        declared_task.resolve_answer(
            str(Act(name) if category == _KIND else Act("Undefined", name))
        )
    else:
        declared_task.normalize_turn(
            UserTurn.from_json({category: {name: "a" if category == "attributes" else 1}})
        )


def _generate_deletion_variants(name: str) -> Iterator[str]:
    """Two names share a variant if one letter was inserted, deleted, substituted or moved."""
    letters = re.sub(r"[\W_]", "", name.casefold())
    yield letters
    if _MIN_EDIT_LENGTH <= len(letters) <= _MAX_EDIT_LENGTH:
        yield from (letters[:index] + letters[index + 1 :] for index in range(len(letters)))


def _differs_ignoring_digits(name: str, other: str) -> bool:
    """Return False for numbered names, such as `option1` and `option2`."""
    return re.sub(r"\d", "", name) != re.sub(r"\d", "", other)
