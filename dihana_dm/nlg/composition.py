"""Composition of a response that states each of its answer's values, and no other value."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from dihana_dm.dialog.answer import COUNT, Act, Answer
from dihana_dm.dialog.field_mask import merge_masks
from dihana_dm.dialog.roles import STANDARD_ROLES, Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.transaction import TransactionLabel
from dihana_dm.nlg.phrase_book import PhraseBook, TemplateKey
from dihana_dm.nlg.renderer import Scope
from dihana_dm.nlg.template_nlg import capitalize_sentence
from dihana_dm.nlg.templates import Slot, Text
from dihana_dm.nlg.value_formatter import BOOLEAN_VALUES, ValueFormatter

_NEAREST_PREFIX = "nearest_"
_ALTERNATIVE = TransactionLabel.ALTERNATIVE
# The keys of `[says]`, in the order of their sentences. What asks for a reply comes last.
_SENTENCE_ORDER = (
    *(Role.OPENS, Role.CLARIFIES, "reads_back", Role.IDLES, Role.REJECTS, "fails", "succeeds"),
    *("suggests", "counts", Role.FULFILS, "informs", "lacks", _ALTERNATIVE, Role.CONFIRMS),
    *(Role.ASKS, Role.INVITES, Role.TRANSFERS, Role.CLOSES),
)
REQUIRED_SENTENCES = tuple(
    dict.fromkeys(key for key in (*_SENTENCE_ORDER, *TransactionLabel) if key != Role.FULFILS)
)


class AnswerTemplate(NamedTuple):
    """One text of the `[answers]` table, with the two-level labels of the acts it expresses."""

    labels: frozenset[str]
    text: Text


def get_value_names(task: Task, act: Act) -> list[str]:
    """Return the names of the values that `act` refers to. Concepts have no value."""
    names = (
        name for label in (*act.details, act.topic) for name in task.labels.get(label, [label])
    )
    return [
        name
        for name in dict.fromkeys(names)
        if name in task.attribute_indices or (name in act.details and name not in task.label_masks)
    ]


def get_request_name(task: Task, situation: Situation) -> str:
    """Return the active concepts that require attributes, joined by "+": the slot `request`."""
    names = task.get_field_names(situation.register.filled_mask & task.concept_mask)
    return "+".join(name for name in names if task.concepts[name])


class ResponseComposer:
    """Words one answer.

    The templates that express the most acts are applied first. The remaining acts get the
    sentences of `[says]`, and so does any value that no template has stated.

    Args:
        book: The phrase file.
        task: The task that defines the answer's labels.
        formatter: Words the values.
        answer: The answer.
        values: The values that it must state.
        flags: The slots that describe the turn, such as `event`.
    """

    def __init__(
        self,
        book: PhraseBook,
        task: Task,
        formatter: ValueFormatter,
        answer: Answer,
        values: Mapping[str, str],
        flags: Scope,
    ) -> None:
        self._book, self._task, self._formatter = book, task, formatter
        self._resolved = task.resolve_answer(answer)
        self._values = dict(values)
        self._flags = {**flags, "several": values.get(COUNT) not in (None, "0", "1")}
        self._pending_acts = list(dict.fromkeys(self._resolved.answer.acts))
        # The task's order puts a row's name before its properties.
        indices = task.attribute_indices
        self._unstated_names = sorted(values, key=lambda name: indices.get(name, len(indices)))
        self._sentences: list[tuple[str, str]] = []

    def compose_text(self, templates: Sequence[AnswerTemplate]) -> str:
        """Return the response, using those of `templates` that fit. The first that fits wins."""
        scope = self._flags | {
            name: self._formatter.format_value(value)
            for name, value in self._values.items()
            if self._formatter.is_plain(value)
        }
        for template in templates:
            if self._pending_acts:
                self._apply_template(template, scope)
        acts_by_key: dict[str, list[Act]] = {}
        for act in self._pending_acts:
            acts_by_key.setdefault(self._select_sentence_key(act), []).append(act)
        for key, acts in acts_by_key.items():
            self._add_built_in_sentence(key, acts)
        if self._unstated_names:
            self._add_remaining_values()
        self._sentences.sort(key=lambda entry: _SENTENCE_ORDER.index(entry[0]))
        texts = dict.fromkeys(capitalize_sentence(text) for _, text in self._sentences if text)
        return " ".join(texts)

    def _get_role(self, act: Act) -> str:
        return self._task.all_roles.get(act.kind, Role.IDLES)

    def _get_stated_names(self, acts: Iterable[Act]) -> list[str]:
        if not self._values:
            return []
        names = {name for act in acts for name in get_value_names(self._task, act)}
        return [name for name in self._values if name in names]

    def _apply_template(self, template: AnswerTemplate, scope: Scope) -> None:
        acts = [act for act in self._pending_acts if act.label in template.labels]
        if len(acts) < len(template.labels) or {act.label for act in acts} != template.labels:
            return
        if len(acts) < len(self._resolved.answer.acts):
            acts += [act for act in self._pending_acts if self._is_implied(act, acts)]
            if not self._is_applicable(acts):
                return
        if (text := self._book.renderer.render_template([template.text], scope)) is None:
            return
        stated_names = set(self._iter_stated_names(template.text, scope)) if self._values else set()
        # A question does not state the value that it asks for.
        stating_acts = [act for act in acts if self._get_role(act) != Role.ASKS]
        if stated_names.issuperset(self._get_stated_names(stating_acts)):
            keys = [self._select_sentence_key(act) for act in acts]
            self._sentences.append((max(keys, key=_SENTENCE_ORDER.index), text.strip()))
            self._pending_acts = [act for act in self._pending_acts if act not in acts]
            self._mark_stated(stated_names)

    def _is_implied(self, act: Act, acts: Sequence[Act]) -> bool:
        """Return whether `act` confirms the task's only transaction, which `acts` read back."""
        task = self._task
        if act in acts or act.details or [act.topic] != list(task.transactions):
            return False
        confirmed_mask = task.resolve_answer(Answer.from_acts(acts)).confirmed_mask
        return self._get_role(act) == Role.CONFIRMS and not task.find_missing_attributes(
            1 << task.concept_indices[act.topic], confirmed_mask
        )

    def _is_applicable(self, acts: Sequence[Act]) -> bool:
        """Return whether one template may express `acts` apart from the answer's other acts."""
        if not any(self._get_role(act) == Role.CONFIRMS for act in acts):
            return True
        # A yes confirms everything, so there is one read-back, and it asks only if it is explicit.
        others = (act for act in self._resolved.answer.acts if act not in acts)
        primary_role = self._task.resolve_answer(Answer.from_acts(acts)).primary_role
        return primary_role == self._resolved.primary_role and not any(
            self._get_role(act) == Role.CONFIRMS for act in others
        )

    def _iter_stated_names(self, text: Text, scope: Scope) -> Iterator[str]:
        """Yield the names of the values that `text`, which `scope` fills, states."""
        for node in text:
            if isinstance(node, list):
                if self._book.renderer.render_template([node], scope) is not None:
                    yield from self._iter_stated_names(node, scope)
            elif isinstance(node, Slot) and node.path in self._values:
                # A bare "True" says nothing, whereas a text that tests for it does.
                is_boolean = self._values[node.path].casefold() in BOOLEAN_VALUES
                if node.expected_value or (not node.is_test and (node.formatter or not is_boolean)):
                    yield node.path

    def _select_sentence_key(self, act: Act) -> str:
        """Return the member of `_SENTENCE_ORDER` that names the function of `act`."""
        role, transaction = self._get_role(act), self._task.transactions.get(act.topic)
        if act.kind == _ALTERNATIVE:
            return _ALTERNATIVE
        if role == Role.CONFIRMS and self._resolved.primary_role != Role.CONFIRMS:
            return "reads_back"
        if transaction and role == Role.REJECTS:
            return "fails"
        if transaction and role == Role.FULFILS:
            return "succeeds" if act.label in transaction.success.label else _ALTERNATIVE
        if role == Role.FULFILS and self._is_bare_success(act):
            return "succeeds"
        return "counts" if role == Role.FULFILS and act.states_count else role

    def _is_bare_success(self, act: Act) -> bool:
        """Return whether `act` reports a success by a value that the action has not returned."""
        return (
            act.kind not in STANDARD_ROLES
            and not self._get_stated_names([act])
            and any(act.label in each.success.label for each in self._task.transactions.values())
        )

    def _add_built_in_sentence(self, key: str, acts: Sequence[Act]) -> None:
        task = self._task
        names = list(dict.fromkeys(name for act in acts for name in get_value_names(task, act)))
        if key == Role.CONFIRMS:  # without details, a topic that is also a concept is that concept
            requests = {act.topic for act in acts if not act.details and act.topic in task.concepts}
            names = [name for name in names if name in self._values or name not in requests]
        missing_names = [name for name in names if name not in self._values]
        if key == Role.FULFILS:  # `_add_remaining_values` states the values that exist
            missing_names += self._flags.get("missing_properties", ())
            requested_names = [act.topic for act in acts if act.topic in missing_names]
            if requested_names or not self._values:
                self._add_sentence("lacks", names=requested_names)
        elif key == "counts":
            if COUNT in self._unstated_names:
                self._add_sentence(key, [COUNT])
        elif key == Role.ASKS:
            self._add_sentence(key, names=names)
        elif key == Role.IDLES:
            for kind in dict.fromkeys(act.kind for act in acts):
                is_defined = TemplateKey("says", kind) in self._book.templates
                self._add_sentence(key, template_name=kind if is_defined else key)
        else:
            mask = merge_masks(task.label_masks.get(act.topic, 0) for act in acts)
            concepts = task.get_field_names(mask & task.concept_mask)
            stated_names = self._get_stated_names(acts)
            if key == Role.REJECTS:  # a failed constraint need not be a name of the task
                failed_names = self._flags.get("failed_attributes", ())
                stated_names += [name for name in failed_names if name in self._values]
            self._add_sentence(
                key,
                stated_names,
                names=missing_names,
                concepts=[name for name in concepts if name not in names],
            )

    def _add_remaining_values(self) -> None:
        if nearest_names := [
            name for name in self._unstated_names if name.startswith(_NEAREST_PREFIX)
        ]:
            self._add_sentence("suggests", nearest_names)
        if self._unstated_names:
            self._add_sentence("informs", self._unstated_names)

    def _add_sentence(
        self,
        key: str,
        value_names: Sequence[str] = (),
        template_name: str = "",
        **name_lists: Sequence[str],
    ) -> None:
        """Add the sentence `key`, with the values of `value_names` and the slots `name_lists`."""
        values = {name.removeprefix(_NEAREST_PREFIX): self._values[name] for name in value_names}
        lists = self._formatter.format_lists(values)
        scope: dict[str, Any] = self._flags | lists | {COUNT: values.get(COUNT)}
        scope |= {slot: self._formatter.format_names(names) for slot, names in name_lists.items()}
        text = self._book.render_template(TemplateKey("says", template_name or key), scope)
        self._sentences.append((key, text))
        if key == "counts" or any(listed in text for listed in lists.values()):
            self._mark_stated(value_names)

    def _mark_stated(self, names: Container[str]) -> None:
        self._unstated_names = [name for name in self._unstated_names if name not in names]
