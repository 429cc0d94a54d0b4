"""The NLG stage for phrase files with an `[answers]` table, which training induces from logs."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from dihana_dm.dialog.answer import ActionLabel, Answer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Event
from dihana_dm.dialog.task import Task
from dihana_dm.errors import InputError
from dihana_dm.language.reference_time import get_reference_time
from dihana_dm.nlg.composition import (
    REQUIRED_SENTENCES,
    AnswerTemplate,
    ResponseComposer,
    get_request_name,
)
from dihana_dm.nlg.phrase_book import PhraseBook, TemplateKey, read_phrase_book
from dihana_dm.nlg.protocol import NlgContext
from dihana_dm.nlg.template_nlg import TemplateNlg, get_pending_prompt
from dihana_dm.nlg.templates import iter_slots
from dihana_dm.nlg.value_formatter import REQUIRED_PARTS, ValueFormatter
from dihana_dm.utils.caches import BoundedCache
from dihana_dm.utils.files import StrPath
from dihana_dm.utils.validation import suggest_name

_SENTENCES_DIRECTORY = Path(__file__).parent / "sentences"
_APOLOGY = TemplateKey("says", "apologizes")
_ADDITION = TemplateKey("says", "adds")
_LIST_SLOTS = {"statements", "pairs"}
_VALUE_SENTENCES = ("confirms", "reads_back", "informs")
_FACT_DEFAULTS = {
    "exhausted": None,
    "error": None,
    "failed_attributes": (),
    "missing_properties": (),
}


class InducedNlg(TemplateNlg):
    """States exactly `NlgContext.answer_values`, in the words of a phrase file with `[answers]`.

    docs/responses.md describes the file.
    """

    name = "induced"
    states_details = True

    def generate_text(self, answer: Answer, context: NlgContext) -> str:
        """Return the text of `answer`. A clarification also repeats the pending question."""
        task, situation = context.task, context.situation
        facts, resolved = context.lookup.facts, task.resolve_answer(answer)
        flags: dict[str, Any] = {
            name: flag
            for name, flag in (
                situation.turn.context | dict.fromkeys(situation.turn.acts, True)
            ).items()
            if name not in task.attribute_indices
        }
        flags["event"], flags["request"] = situation.event, get_request_name(task, situation)
        for name, default in _FACT_DEFAULTS.items():
            flags[name] = facts.get(name, default)
        if Role.CLARIFIES in resolved.roles and (prompt := get_pending_prompt(context)):
            confirmed_names = task.get_field_names(task.resolve_answer(prompt).confirmed_mask)
            values = task.get_values(situation.register)
            values = {name: values[name] for name in confirmed_names if name in values}
            flags["again"] = self._compose_text(prompt, context, values, flags)
        text = self._compose_text(answer, context, context.answer_values, flags)
        if facts.get("is_additional") and _ADDITION in self.phrase_book.templates:
            text = f"{self.phrase_book.render_template(_ADDITION, flags)} {text}"
        # Without the apology, a question that is asked again seems to ignore the caller's words.
        is_ignored = situation.event == Event.EMPTY and situation.turn.text
        if is_ignored and resolved.primary_role in (Role.ASKS, Role.CONFIRMS):
            return f"{self.phrase_book.render_template(_APOLOGY, flags)} {text}".lstrip()
        return text

    def validate_answers(self, task: Task, answers: Iterable[Answer]) -> None:
        """Raise `InputError` if a sentence is missing, or a template does not fit `task`."""
        book = self.phrase_book
        required = [_APOLOGY, *(TemplateKey("says", name) for name in REQUIRED_SENTENCES)]
        required += [TemplateKey("parts", name) for name in REQUIRED_PARTS]
        if missing := [str(key) for key in required if key not in book.templates]:
            raise InputError(f"{book.source}: no template for {', '.join(missing)}")
        for key in (TemplateKey("says", name) for name in _VALUE_SENTENCES):
            if not any(slot.name in _LIST_SLOTS for slot in iter_slots(book.templates[key][0])):
                raise book.create_error(key, "its first text must have {statements} or {pairs}")
        known_names = {*task.attributes, *task.known_acts, *book.renderer.parts}
        known_names |= {"count", "several", "event", "request"}
        known_names.update(book.renderer.words.get("names", ()))
        for key, label in _iter_answer_labels(book):
            answer = Answer.from_acts(label.acts)
            try:
                task.resolve_answer(answer)
            except InputError as error:
                raise book.create_error(key, str(error)) from None
            # An action or a database may supply names that the task lacks, so only typos count.
            for slot in iter_slots(book.templates[key]):
                if known_names.isdisjoint((slot.name, slot.path)):
                    cause = f"names {{{slot.path}}}, which neither the task nor [words.names] has"
                    raise book.create_error(key, cause + suggest_name(slot.path, known_names))

    @cached_property
    def _answer_templates(self) -> list[AnswerTemplate]:
        """The texts of `[answers]`: those for more acts first, and otherwise in file order."""
        templates = [
            AnswerTemplate(frozenset(act.label for act in label.acts), text)
            for key, label in _iter_answer_labels(self.phrase_book)
            for text in self.phrase_book.templates[key]
        ]
        return sorted(templates, key=lambda template: -len(template.labels))

    @cached_property
    def _templates_by_answer(self) -> Mapping[Answer, list[AnswerTemplate]]:
        return BoundedCache(self._find_templates)

    def _find_templates(self, answer: Answer) -> list[AnswerTemplate]:
        labels = {act.label for act in answer.acts}
        return [template for template in self._answer_templates if template.labels <= labels]

    def _compose_text(
        self, answer: Answer, context: NlgContext, values: Mapping[str, str], flags: dict[str, Any]
    ) -> str:
        formatter = ValueFormatter(self.phrase_book, get_reference_time(context.variables))
        values = formatter.merge_numbered_values(values)
        composer = ResponseComposer(
            self.phrase_book, context.task, formatter, answer, values, flags
        )
        return composer.compose_text(self._templates_by_answer[answer])


def read_phrases(path: StrPath) -> TemplateNlg:
    """Return the NLG for the phrase file at `path`, with or without an `[answers]` table.

    Raises:
        InputError: If the file cannot be read, or has a malformed template.
    """
    book = read_phrase_book(path)
    return (InducedNlg if "answers" in book.data else TemplateNlg)(book)


def read_built_in_phrases(language: str) -> dict[str, Any]:
    """Return the tables of the built-in sentences in `language`, which is "en" or "es"."""
    return dict(read_phrase_book(_SENTENCES_DIRECTORY / f"{language}.toml").data)


def _iter_answer_labels(book: PhraseBook) -> Iterator[tuple[TemplateKey, ActionLabel]]:
    for key in book.templates:
        if key.table == "answers":
            try:
                yield key, ActionLabel(key.name)
            except InputError as error:
                raise book.create_error(key, str(error)) from None
