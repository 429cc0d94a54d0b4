"""Describes a task and a situation to the interpretation stages."""

from collections.abc import Collection, Container, Mapping

from dihana_dm.dialog.constraints import parse_exclusion
from dihana_dm.dialog.field_mask import merge_masks
from dihana_dm.dialog.frozen import EMPTY_MAPPING
from dihana_dm.dialog.register import is_same_value
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.task import Task
from dihana_dm.language.dates import as_date
from dihana_dm.language.hours import Hours
from dihana_dm.nlu.interpretation import DialogContext, Mention
from dihana_dm.nlu.lexicon import Lexicon
from dihana_dm.nlu.protocol import NluContext
from dihana_dm.nlu.resolvers.assignment import Groups
from dihana_dm.nlu.resolvers.values import resolve_value
from dihana_dm.nlu.tokens import split_tokens


def build_dialog_context(
    context: NluContext,
    lexicon: Lexicon,
    groups: Groups = EMPTY_MAPPING,
    nouns: Mapping[str, Collection[str]] = EMPTY_MAPPING,
    known_words: Container[str] = (),
) -> DialogContext:
    """Return the context of the next utterance.

    Args:
        context: The task and the conversation so far.
        lexicon: The language, whose nouns for days and hours name the attributes that hold them.
        groups: The attributes of each group.
        nouns: Further words that name each attribute or group. The last word of its name does.
        known_words: The NLU's vocabulary.
    """
    task, situation, now = context.task, context.situation, context.reference_time
    pending = task.resolve_answer(situation.pending_answer)
    current_values = task.get_values(situation.register)
    kinds = {name: group for group, names in groups.items() for name in names}

    def find_holder(mention: Mention) -> str | None:
        for name in groups.get(kinds.get(mention.name, mention.name), [mention.name]):
            if name in current_values:
                text = resolve_value(name, mention.value, current_values, now)
                if is_same_value(text, current_values[name]):
                    return name
        return None

    return DialogContext(
        concepts=task.concepts,
        kinds=kinds,
        required_kinds={kinds.get(name, name) for name in list_required_attributes(task)},
        find_named_attributes=lambda word: _find_named_attributes(
            word, task, current_values, lexicon, groups, nouns
        ),
        known_words=known_words,
        asked_attributes=task.get_field_names(
            merge_masks(pending.question_masks) & ~task.concept_mask
        ),
        unsure_attributes=task.get_field_names(situation.register.unsure_mask),
        is_confirming=pending.primary_role == Role.CONFIRMS,
        is_inviting=is_invitation(pending),
        is_opening=Role.OPENS in pending.roles,
        find_holder=find_holder,
    )


def is_invitation(answer: ResolvedAnswer) -> bool:
    """Return whether `answer` asks "anything else?", or asks a question about no field."""
    return Role.INVITES in answer.roles or 0 in answer.question_masks


def list_required_attributes(task: Task) -> set[str]:
    """Return the attributes that some concept of `task` requires, alone or as one of a choice."""
    return {name for choices in task.concepts.values() for choice in choices for name in choice}


def _find_named_attributes(
    word: str,
    task: Task,
    current_values: Mapping[str, str],
    lexicon: Lexicon,
    groups: Groups,
    nouns: Mapping[str, Collection[str]],
) -> list[str]:
    names = [name for name in task.attributes if split_tokens(name)[-1:] == [word]]
    for name, words in nouns.items():
        if word in split_tokens(" ".join(words)):
            names += groups.get(name, [name])
    for entity_type, parse in (("date", as_date), ("time", Hours.parse)):
        if word in lexicon.word_classes[f"{entity_type}_noun"]:
            names += [name for name in task.types if task.types[name].startswith(entity_type)]
            for name, text in current_values.items():
                names += [name] * any(map(parse, parse_exclusion(text) or [text]))
    return list(dict.fromkeys(names))
