"""Induction of the `[answers]` table: one template for each answer and set of stated values."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from datetime import date
from itertools import pairwise
from typing import Any, NamedTuple

from dihana_dm.dialog.answer import COUNT, NIL, Answer
from dihana_dm.dialog.example import Dialogs, Example, LoggedTurn
from dihana_dm.dialog.field_mask import merge_masks
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.task import Task
from dihana_dm.nlg.composition import get_request_name, get_value_names
from dihana_dm.nlg.induced_nlg import read_built_in_phrases
from dihana_dm.nlg.value_formatter import BOOLEAN_VALUES, format_name
from dihana_dm.training.phrases.alignment import NUMBER_PATTERN
from dihana_dm.training.phrases.consensus import (
    Response,
    find_consensus_wording,
    find_verbatim_wording,
)
from dihana_dm.training.phrases.delexicalization import (
    Delexicalizer,
    Tokens,
    is_slot,
    join_tokens,
    split_sentences,
)

_MAX_RESPONSES_PER_TEMPLATE = 200
# A repeated act is often worded as such ("another", "instead"), which is wrong the first time.
_REPEATED_ACT_WEIGHT = 0.1
_SLOT_NAME_PATTERN = re.compile(r"\w[\w.-]*")
_CURRENCY_SIGNS = "$€£"
_MIN_CURRENCY_SHARE = 0.25
# The built-in sentences for these roles depend on the cause, which a label does not hold.
_BUILT_IN_ROLES = frozenset((Role.CLARIFIES, Role.TRANSFERS, Role.REJECTS))
_DEFAULT_TODAY = "2000-01-01"


class _Signature(NamedTuple):
    """What the responses that share a template have in common."""

    label: str
    slots: frozenset[str]
    tests: str
    """The conditions of the template, such as `{?furnished=True}`."""
    is_spliceable: bool
    """Whether a wording that has all `slots` must also express every act."""
    requests_confirmation: bool = False


class _Observation(NamedTuple):
    response: Response
    values: Mapping[str, str]


def induce_phrases(task: Task, dialogs: Dialogs, language: str) -> dict[str, Any]:
    """Build the tables of a phrase file from logged responses.

    Args:
        task: The task that defines the answers' labels. Each phrase that is kept occurs in
            `task.min_dialog_count` dialogs.
        dialogs: The replayed dialogs. Only their logged turns with `answer_text` are used.
        language: The language of the responses: "en" or "es".

    Returns:
        The built-in sentences of `language`, with the induced `[answers]` and `[words]`.
    """
    min_dialog_count = task.min_dialog_count
    groups = _group_responses(task, dialogs, language)
    observations = [entry for group in groups.values() for entry in group]
    sentence_counts = Counter(
        sentence
        for sentence, _ in {
            (sentence, entry.response.dialog_index)
            for entry in observations
            for sentence in split_sentences(entry.response.tokens)
        }
    )

    def has_no_rare_sentence(tokens: Tokens) -> bool:
        counts = (sentence_counts[sentence] for sentence in split_sentences(tokens))
        return not any(0 < count < min_dialog_count for count in counts)

    phrases = read_built_in_phrases(language)
    singulars = _find_singular_forms(observations, min_dialog_count)
    answers: dict[str, list[str]] = defaultdict(list)
    stated_names: set[str] = set()
    # The first text that fits is used, so those with conditions come first.
    for signature, group in sorted(groups.items(), key=lambda item: not item[0].tests):
        responses = [entry.response for entry in group]
        tokens = find_verbatim_wording(responses, signature.slots, min_dialog_count)
        if tokens is None and signature.is_spliceable:
            tokens = find_consensus_wording(
                responses, signature.slots, min_dialog_count, has_no_rare_sentence
            )
        if tokens:
            if signature.requests_confirmation and "?" not in tokens:
                tokens = (*tokens, phrases["says"]["confirms"][-1])
            stated_names.update(group[0].values)
            answers[signature.label].append(signature.tests + _format_text(tokens, singulars))
    phrases["words"] |= {
        "names": {name: format_name(name) for name in (*task.fields, *sorted(stated_names))},
        "currencies": _find_currencies(observations),
        **{f"{plural}-forms": {"1": word, "*": plural} for plural, word in singulars.items()},
    }
    return {"answers": dict(sorted(answers.items())), **phrases}


def _group_responses(
    task: Task, dialogs: Dialogs, language: str
) -> dict[_Signature, list[_Observation]]:
    turns = [
        [example.logged_turn for example in dialog if example.logged_turn] for dialog in dialogs
    ]
    has_answer_values = any(turn.answer_values for dialog in turns for turn in dialog)
    known_values = [value for values in task.values.values() for value in values]
    known_values += [value for dialog in turns for turn in dialog for value in _iter_values(turn)]
    dialog_texts = [" ".join(turn.answer_text for turn in dialog) for dialog in turns]
    extract_tokens = Delexicalizer(language, known_values, dialog_texts).extract_tokens
    groups: dict[_Signature, list[_Observation]] = defaultdict(list)
    for dialog_index, dialog in enumerate(dialogs):
        used_kinds: set[str] = set()
        for example in dialog:
            if not (example.answer and example.logged_turn and example.logged_turn.answer_text):
                continue
            kinds = {act.kind for act in example.answer.acts}
            weight = _REPEATED_ACT_WEIGHT if kinds <= used_kinds else 1.0
            used_kinds |= kinds
            values = example.logged_turn.answer_values or _get_confirmed_values(task, example)
            signature = _build_signature(task, example.answer, values, has_answer_values)
            if signature is None:
                continue
            signatures = [signature]
            if _depends_on_request(task, example.answer):
                test = f"{{?request={get_request_name(task, example.situation)}}}"
                signatures.append(signature._replace(tests=test + signature.tests))
            for group in (groups[signature] for signature in signatures):
                if len(group) < _MAX_RESPONSES_PER_TEMPLATE:
                    today = date.fromisoformat((example.today or _DEFAULT_TODAY)[:10])
                    tokens = extract_tokens(example.logged_turn.answer_text, values, today)
                    group.append(_Observation(Response(tokens, dialog_index, weight), values))
    return groups


def _iter_values(turn: LoggedTurn) -> Iterator[str]:
    yield from (value.value for value in turn.user.attributes.values())
    yield from turn.answer_values.values()
    if call := turn.service_call:
        for row in (call.arguments, *call.results):
            yield from row.values()


def _get_confirmed_values(task: Task, example: Example) -> dict[str, str]:
    """Return the values that a response must have stated, for logs without `answer_values`."""
    mask = task.resolve_answer(example.answer or "").confirmed_mask & ~task.concept_mask
    values = task.get_values(example.situation.register)
    return {name: values[name] for name in task.get_field_names(mask) if name in values}


def _build_signature(
    task: Task, answer: Answer, values: Mapping[str, str], has_answer_values: bool
) -> _Signature | None:
    """Return the signature of a response, or None if no safe template can come from it."""
    resolved = task.resolve_answer(answer)
    roles = resolved.roles
    # The wording of an open question depends on its context.
    if any(act.topic == NIL and task.all_roles.get(act.kind) == Role.ASKS for act in answer.acts):
        return None
    # Without `answer_values`, a result such as "there are several trains" looks like fixed text.
    if _BUILT_IN_ROLES.intersection(roles) or (Role.FULFILS in roles and not has_answer_values):
        return None
    if values.get(COUNT) == "1" or not all(map(_SLOT_NAME_PATTERN.fullmatch, values)):
        return None
    valueless_act_count = 0
    for act in answer.acts:
        names = get_value_names(task, act)
        if not values.keys() & names:
            # Without its value, "Yes, it has one" would be said whatever the database holds.
            lacks_detail = act.details and values.keys().isdisjoint(act.details)
            if (names or lacks_detail) and task.all_roles.get(act.kind) == Role.FULFILS:
                return None
            valueless_act_count += 1
    if any(value.casefold() in BOOLEAN_VALUES for value in values.values()):
        # No slot shows that a boolean is stated, so it must be the only content of the response.
        if len(answer.acts) > 1 or len(values) > 1 or Role.FULFILS not in roles:
            return None
        [(name, value)] = values.items()
        return _Signature(answer.label, frozenset(), f"{{?{name}={value}}}", is_spliceable=True)
    return _Signature(
        label=answer.label,
        slots=frozenset(f"{{{name}}}" for name in values),
        tests="{?several}" if COUNT in values else "",
        is_spliceable=len(answer.acts) == 1 or valueless_act_count <= (COUNT in values),
        requests_confirmation=resolved.primary_role == Role.CONFIRMS,
    )


def _depends_on_request(task: Task, answer: Answer) -> bool:
    """Return whether `answer` asks for an attribute that a transaction shares with a query.

    Such a question is often worded for one of them: "Which account would you like to check?"
    """
    asked_mask = merge_masks(task.resolve_answer(answer).question_masks)
    requirements = zip(task.concepts, task.required_attributes, strict=True)
    names = [name for name, groups in requirements if merge_masks(groups) & asked_mask]
    return len(names) > 1 and not task.transactions.keys().isdisjoint(names)


def _find_singular_forms(observations: list[_Observation], min_dialog_count: int) -> dict[str, str]:
    """Return the singular of each plural noun that follows a number, as in "2 bedrooms"."""
    dialogs: dict[tuple[str, bool, str], set[int]] = defaultdict(set)
    for response, values in observations:
        for slot, word in pairwise(response.tokens):
            if is_slot(slot) and NUMBER_PATTERN.fullmatch(value := values[slot[1:-1]]):
                dialogs[slot, value == "1", word].add(response.dialog_index)
    frequent = [key for key, indices in dialogs.items() if len(indices) >= min_dialog_count]
    return {
        plural: singular
        for slot, is_singular, singular in frequent
        for plural in (f"{singular}s", f"{singular}es", singular.replace("person", "people"))
        if is_singular and plural != singular and (slot, False, plural) in frequent
    }


def _find_currencies(observations: list[_Observation]) -> dict[str, str]:
    """Return the currency sign of each value that is often written with one."""
    predecessors: dict[str, Counter[str]] = defaultdict(Counter)
    for response, _ in observations:
        for token, slot in pairwise(response.tokens):
            if is_slot(slot):
                predecessors[slot[1:-1]][token] += 1
    return {
        name: sign
        for name, counts in predecessors.items()
        for sign in _CURRENCY_SIGNS
        if counts[sign] >= _MIN_CURRENCY_SHARE * counts.total()
    }


def _format_text(tokens: Tokens, singulars: Mapping[str, str]) -> str:
    plurals = {form: plural for plural, word in singulars.items() for form in (word, plural)}
    return join_tokens(
        f"{previous[:-1]}:{plurals[token]}-forms}}"
        if is_slot(previous) and token in plurals
        else token
        for previous, token in pairwise(("", *tokens))
    )
