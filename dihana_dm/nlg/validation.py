"""Detection of the errors in a phrase file that would otherwise occur during a call."""

import graphlib
from collections.abc import Iterable, Mapping

from dihana_dm.answers.builder import AnswerBuilder
from dihana_dm.dialog.answer import Act
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.transaction import TransactionLabel
from dihana_dm.errors import InputError
from dihana_dm.nlg.phrase_book import PhraseBook, TemplateKey
from dihana_dm.nlg.planning import (
    EXPLICIT_CONFIRMATION,
    IMPLICIT_CONFIRMATION,
    SentencePlanner,
    get_field_keys,
)
from dihana_dm.nlg.templates import Slot, Template, iter_slots
from dihana_dm.utils.validation import suggest_name

_SEPARATORS = {"and", "decimal", "except"}
# The selector can produce an answer with one of these roles, whatever the corpus contains.
_BUILT_IN_ROLES = (Role.OPENS, Role.CLOSES, Role.TRANSFERS, Role.CLARIFIES, Role.INVITES, Role.ASKS)


def validate_parts(book: PhraseBook) -> None:
    """Raise `InputError` if `book` uses an undefined part or table, or has a recursive part."""
    parts, words = book.renderer.parts, book.renderer.words
    for name, entry in words.items():
        if not isinstance(entry, str if name in _SEPARATORS else list | Mapping):
            expected = "a text" if name in _SEPARATORS else "a table or a list"
            raise book.create_error(TemplateKey("words", name), f"must be {expected}")
    formatters = parts.keys() | (words.keys() - _SEPARATORS)
    dependencies: dict[str, set[str | None]] = {}
    for key, template in book.templates.items():
        for slot in iter_slots(template):
            if slot.formatter and slot.formatter not in formatters:
                cause = f"uses :{slot.formatter}, which is not in [parts] or [words]"
                raise book.create_error(key, cause + suggest_name(slot.formatter, formatters))
            if key.table == "parts":
                used_parts = {slot.name, slot.formatter} & parts.keys()
                dependencies.setdefault(key.name, set()).update(used_parts)
    try:
        graphlib.TopologicalSorter(dependencies).prepare()
    except graphlib.CycleError as error:
        raise book.create_error(TemplateKey("parts", error.args[1][0]), "uses itself") from None


def validate_coverage(book: PhraseBook, task: Task, answers: Iterable[str]) -> None:
    """Raise `InputError` if `book` lacks a template for `answers` or one that `task` implies."""
    all_fields_mask = (1 << len(task.fields)) - 1
    required = [
        EXPLICIT_CONFIRMATION,
        IMPLICIT_CONFIRMATION,
        *get_field_keys(task, all_fields_mask),
    ]
    required += [TemplateKey("asks", name) for name in task.attributes]
    required += [TemplateKey("fulfils", name) for name in task.concepts]
    if task.default_concept is None:
        required.append(TemplateKey("says", Role.FULFILS))
    for name, transaction in task.transactions.items():
        notices = (str(Act(label, name)) for label in TransactionLabel)
        answers = (*answers, transaction.success, transaction.failure, *notices)
    planner = SentencePlanner(task, book.templates)
    for answer in (*map(AnswerBuilder(task).build_role_answer, _BUILT_IN_ROLES), *answers):
        required += planner.plan_sentences(answer, all_fields_mask, task.concept_mask).sentences
    if missing := [str(key) for key in dict.fromkeys(required) if key not in book.templates]:
        raise InputError(f"{book.source}: no template for {', '.join(missing)}")


def validate_slots(book: PhraseBook, task: Task) -> None:
    """Raise `InputError` if a capitalised slot is not in `task`, or a template can be empty."""
    parts = book.renderer.parts
    known_names = {*task.attributes, *task.known_acts, *parts}
    for key, template in book.templates.items():
        for name in (slot.name for slot in iter_slots(template) if slot.path not in known_names):
            if name[0].isupper() and name not in known_names:
                cause = f"names {{{name}}}, which the task lacks"
                raise book.create_error(key, cause + suggest_name(name, known_names))
        if not all(_is_renderable(template, name, parts) for name in _get_guaranteed_slots(key)):
            cause = "needs a last text that can be said when its slots are empty"
            raise book.create_error(key, cause)


def _get_guaranteed_slots(key: TemplateKey) -> list[str | None]:
    """Return, for each way in which the template is used, the one slot that is always filled."""
    if key in (EXPLICIT_CONFIRMATION, IMPLICIT_CONFIRMATION):
        return ["concepts", "attributes"]
    if key.table == "says" and key.name.startswith(TransactionLabel.ALTERNATIVE):
        return ["alternative"]
    if key.table == "parts":
        return []
    return [key.name if key.table == "attributes" else None]


def _is_renderable(
    template: Template, filled_name: str | None, parts: Mapping[str, Template]
) -> bool:
    def is_filled(slot: Slot) -> bool:
        if slot.name in parts:
            return _is_renderable(parts[slot.name], filled_name, parts)
        formatter = parts.get(slot.formatter or "")
        is_formatted = formatter is None or _is_renderable(formatter, "value", parts)
        return (
            filled_name in (slot.name, slot.path) and slot.expected_value is None and is_formatted
        )

    return any(all(is_filled(node) for node in text if isinstance(node, Slot)) for text in template)
