"""The NLG stage that fills the templates of a phrase file."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.constraints import split_exclusions
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.stage import StageData
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.transaction import TransactionLabel
from dihana_dm.errors import InputError
from dihana_dm.nlg.phrase_book import PhraseBook, TemplateKey, read_phrase_book
from dihana_dm.nlg.planning import SentencePlanner
from dihana_dm.nlg.protocol import Nlg, NlgContext
from dihana_dm.nlg.validation import validate_coverage, validate_parts, validate_slots
from dihana_dm.utils.files import StrPath


class TemplateNlg(Nlg):
    """Generates text from a phrase file, which docs/phrases.md describes.

    Args:
        source: The path or the content of the phrase file. Without one, call `restore`.

    Raises:
        InputError: If the file cannot be read, or has a malformed template.
    """

    name = "templates"
    _planner: SentencePlanner | None = None

    def __init__(self, source: PhraseBook | StrPath | None = None) -> None:
        if not isinstance(source, PhraseBook):
            source = read_phrase_book(source) if source else PhraseBook({}, "the phrases")
        self.phrase_book = source
        validate_parts(self.phrase_book)

    def generate_text(self, answer: Answer, context: NlgContext) -> str:
        """Return the text of `answer`, with the register's and the backend's values filled in."""
        scope = _build_scope(context)
        is_clarification = Role.CLARIFIES in context.task.resolve_answer(answer).roles
        if is_clarification and (prompt := get_pending_prompt(context)):
            scope["again"] = self._render_answer(prompt, context, scope)
        return self._render_answer(answer, context, scope)

    def validate_answers(self, task: Task, answers: Iterable[Answer]) -> None:
        """Raise `InputError` if one of `answers`, or one that `task` implies, has no template."""
        validate_coverage(self.phrase_book, task, answers)
        validate_slots(self.phrase_book, task)

    def to_data(self) -> StageData:
        """Return the phrase file's content, as bytes that are decoded only if they are used."""
        return {"phrases": json.dumps(self.phrase_book.data, separators=(",", ":")).encode()}

    def restore(self, task: Task, data: StageData) -> None:
        """Set the templates from `data`, a result of `to_data`."""
        self.phrase_book = PhraseBook(json.loads(data["phrases"]), "the model's phrases")
        validate_parts(self.phrase_book)

    def _get_planner(self, task: Task) -> SentencePlanner:
        if (planner := self._planner) is None or planner.task is not task:
            planner = self._planner = SentencePlanner(task, self.phrase_book.templates)
        return planner

    def _render_answer(self, answer: str, context: NlgContext, scope: dict[str, Any]) -> str:
        task, situation, book = context.task, context.situation, self.phrase_book
        filled_mask = situation.register.filled_mask
        # A yes confirms every field that the answer names, so all of them go into one sentence.
        stated_mask = task.resolve_answer(answer).confirmed_mask & (filled_mask | task.concept_mask)
        concept_mask = filled_mask & task.concept_mask or situation.last_concept_mask
        plan = self._get_planner(task).plan_sentences(answer, stated_mask, concept_mask)
        scope |= plan.scope
        if stated_mask:
            concepts = [book.render_template(key, scope) for key in plan.concepts]
            scope["concepts"] = book.renderer.join_items(concepts)
            scope["attributes"] = self._render_attributes(plan.attributes, scope)
        else:
            scope["concepts"] = scope["attributes"] = ""
        if (act := Answer(answer).acts[-1]).kind == TransactionLabel.ALTERNATIVE:
            keys = [TemplateKey("attributes", name) for name in act.details]
            scope["alternative"] = self._render_attributes(keys, {**scope, **context.answer_values})
        sentences = [book.render_template(key, scope) for key in plan.sentences]
        return " ".join([capitalize_sentence(sentence) for sentence in sentences if sentence])

    def _render_attributes(self, keys: Iterable[TemplateKey], scope: Mapping[str, Any]) -> str:
        """Word each attribute. An exclusion is the word `except` and each excluded value's text."""
        book, texts = self.phrase_book, []
        for key in keys:
            if excluded_values := scope["excluded"].get(key.name):
                items = [
                    book.render_template(key, {**scope, key.name: value})
                    for value in excluded_values
                ]
                texts += [book.renderer.words.get("except", "not ") + item for item in items]
            else:
                texts.append(book.render_template(key, scope))
        return " ".join(texts)


def get_pending_prompt(context: NlgContext) -> Answer | None:
    """Return the acts of the pending answer that request something from the caller."""
    task = context.task
    pending = task.resolve_answer(context.situation.pending_answer)
    roles = (Role.INVITES,) if Role.INVITES in pending.roles else (Role.ASKS, Role.CONFIRMS)
    acts = [act for act in pending.answer.acts if task.all_roles.get(act.kind) in roles]
    return Answer.from_acts(acts) if acts else None


def capitalize_sentence(sentence: str) -> str:
    """Return the non-empty `sentence` with its first letter in upper case."""
    prefix_length = 1 + (sentence[0] in "¿¡")
    return sentence[:prefix_length].upper() + sentence[prefix_length:]


def _build_scope(context: NlgContext) -> dict[str, Any]:
    """Return the values that a template can refer to. A later source overrides an earlier one."""
    situation, results = context.situation, context.lookup.results
    turn, facts = situation.turn, context.lookup.facts
    scope: dict[str, Any] = {"results": results, **context.variables, **turn.context, **facts}
    if isinstance(results, (list, Sequence)) and not isinstance(results, str):
        scope["count"] = len(results)
        if results:
            scope["first"], scope["last"] = results[0], results[-1]
    elif results is not None and isinstance(results, Mapping):
        scope |= results
    for act in turn.acts:
        scope[act] = True
    values, exclusions = split_exclusions(context.task.get_values(situation.register))
    scope |= values
    scope["excluded"], scope["event"] = exclusions, situation.event
    return scope


def export_phrases(nlg: Nlg | None, path: StrPath, sources: Iterable[StrPath]) -> None:
    """Write the templates of `nlg` to the phrase file `path`, no more readable than `sources`.

    Raises:
        InputError: If `nlg` has no templates, or the file cannot be written.
    """
    if not isinstance(nlg, TemplateNlg):
        raise InputError(
            "the model has no response templates: train it on logs with answer_text, "
            "or with a phrase file"
        )
    nlg.phrase_book.write_file(path, sources)
