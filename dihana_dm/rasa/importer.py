"""Builds a model from a project, and lists what it does not carry over."""

from collections.abc import Collection, Iterable, Iterator
from fnmatch import filter as filter_names

from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.transaction import Transaction
from dihana_dm.errors import InputError
from dihana_dm.pipeline.model import Model
from dihana_dm.rasa.core.form_follow_ups import find_form_follow_ups
from dihana_dm.rasa.core.predictor import Predictor
from dihana_dm.rasa.core.rules import compile_rules
from dihana_dm.rasa.core.story_graph import index_blocks, replay_stories
from dihana_dm.rasa.core.story_memory import StoryMemory
from dihana_dm.rasa.domain import (
    DEFAULT_ACTIONS,
    DEFAULT_INTENT_ACTIONS,
    FALLBACK_ACTION,
    FALLBACK_INTENT,
    VALIDATE_MAPPINGS,
    Domain,
)
from dihana_dm.rasa.nlu.training import train_parser
from dihana_dm.rasa.policy import RasaPolicy
from dihana_dm.rasa.project.reader import Project
from dihana_dm.rasa.project.yaml_reader import Notice
from dihana_dm.rasa.runtime.decision import sanitize_name
from dihana_dm.utils.validation import format_value, suggest_name

_AFFIRM_WORDS = frozenset(("affirm", "yes", "sí", "si", "oui", "ja", "sim", "да"))
_DENY_WORDS = frozenset(("deny", "no", "non", "nein", "nee", "não", "нет"))


def train_project(project: Project, read_only: Iterable[str] = ()) -> tuple[Model, list[Notice]]:
    """Train a model on `project`.

    Args:
        project: The project. Its domain is completed in place.
        read_only: The custom actions that have no side effect, as names or patterns with `*`.

    Returns:
        The model, and what it does not reproduce, ordered by file and line.

    Raises:
        InputError: If an item of `read_only` matches no custom action.
    """
    domain = project.domain
    if domain.fallback_action not in (*DEFAULT_ACTIONS, *domain.custom_actions, *domain.responses):
        domain.fallback_action = FALLBACK_ACTION
    domain.read_only_actions = sorted({*_list_hooks(domain), *_match_actions(domain, read_only)})
    rules = compile_rules(domain, project.rules)
    memory = StoryMemory.from_observations(replay_stories(domain, project.stories))
    policy = RasaPolicy()
    policy.predictor = Predictor(
        domain=domain,
        rules=rules,
        memory=memory,
        follow_ups=find_form_follow_ups(domain, memory, rules),
        affirm_intents=_find_reply_intents(project, _AFFIRM_WORDS),
        deny_intents=_find_reply_intents(project, _DENY_WORDS),
    )
    policy.parser = train_parser(
        project.nlu_data, domain, project.dimensions, policy.predictor.affirm_intents
    )
    notices = {*project.notices, *_iter_action_notices(project), *_iter_story_notices(project)}
    return Model(task=_build_task(project), policy=policy), sorted(notices)


def _list_hooks(domain: Domain) -> list[str]:
    """Return the custom actions that Rasa calls for their name. They must have no side effect."""
    names = {*DEFAULT_ACTIONS, VALIDATE_MAPPINGS, *(f"validate_{name}" for name in domain.forms)}
    names.update(each.action or "" for slot in domain.slots.values() for each in slot.mappings)
    for form_name, form in domain.forms.items():
        for slot in form.required_slots:
            names |= {f"action_ask_{slot}", f"action_ask_{form_name}_{slot}"}
    return [name for name in domain.custom_actions if name in names]


def _list_optional_actions(domain: Domain) -> list[str]:
    """Return the hooks that have a default. A validator has none, as it would accept anything."""
    validators = {name for form in domain.forms for name in domain.list_validators(form)}
    return [name for name in _list_hooks(domain) if name not in validators]


def _match_actions(domain: Domain, patterns: Iterable[str]) -> Iterator[str]:
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        if not (names := filter_names(domain.custom_actions, pattern)):
            raise InputError(
                f"read_only must match a custom action, got {format_value(pattern)}"
                f"{suggest_name(pattern, domain.custom_actions)}"
            )
        yield from names


def _find_reply_intents(project: Project, words: Collection[str]) -> list[str]:
    """Return the intents that are named as one of `words`, or else have one as an example."""
    names = [name for name in project.domain.intents if name.lower() in words]
    for example in project.nlu_data.examples:
        if example.text.lower().strip(" .!") in words and "/" not in example.intent and not names:
            names.append(example.intent)
    return names


def _build_task(project: Project) -> Task:
    """Return the task that names the intents, slots, entities and required functions."""
    domain = project.domain
    optional_actions = _list_optional_actions(domain)
    actions = [name for name in domain.custom_actions if name not in optional_actions]
    full_intents = (example.intent for example in project.nlu_data.examples)
    intents = (*domain.intents, *full_intents, *DEFAULT_INTENT_ACTIONS, FALLBACK_INTENT)
    for name in (*intents, *actions):
        if name != sanitize_name(name):
            raise InputError(f"an intent or action name must not contain ( ) : , got {name!r}")
    attributes = {
        name.casefold(): sanitize_name(name) for name in (*domain.slots, *domain.entities)
    }
    return Task(
        name=project.name,
        concepts=dict.fromkeys((*intents, *actions), ()),
        attributes=tuple(attributes.values()),
        transactions={
            name: Transaction(
                optional=(),
                defaults={},
                success=Answer(f"(Answer:{name}:Nil)"),
                failure=Answer(f"(Rejection:{name}:Nil)"),
            )
            for name in actions
        },
        inferred=True,
    )


def _iter_action_notices(project: Project) -> Iterator[Notice]:
    domain = project.domain
    optional_actions = _list_optional_actions(domain)
    for name, location in project.action_locations.items():
        if name in optional_actions:
            usage = "the default applies unless actions= has a function for it"
        elif name in domain.read_only_actions:
            usage = "it needs a function in actions="
        else:
            usage = "it needs a function in actions=, and a yes unless it is --read-only"
        yield Notice(location, f"the code of {name} is not imported: {usage}")


def _iter_story_notices(project: Project) -> Iterator[Notice]:
    blocks = index_blocks(project.stories)
    exits = {
        each.name for entries in blocks.values() for _, block in entries for each in block.exits
    }
    for name in blocks.keys() - exits - {""}:
        for _, block in blocks[name]:
            yield Notice(
                project.story_locations[block.source], f"no story leads to checkpoint {name}"
            )
