"""Rules for the attributes that a task gives an entity type. They need no compiler."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from dihana_dm.dialog.task import Task
from dihana_dm.nlu.grammar.builtins import get_builtin_value
from dihana_dm.nlu.grammar.parser import CompiledRule
from dihana_dm.nlu.interpretation import DialogContext, Mention
from dihana_dm.nlu.interpretation.utterance import DOUBT
from dihana_dm.nlu.lexicon.matcher import Chart

TYPED_ROOT = "types#phrase"
_BUILTIN_BY_TYPE = {
    "date": "date",
    "time": "time_point",
    "time_range": "time",
    "number": "number",
    "number_range": "number_range",
}
_REPLY_RULE_BY_TYPE = {
    "date": "weak_date",
    "time": "clock",
    "time_range": "clock",
    "number": "number_entity",
    "number_range": "number_range",
}
_LATEST_VALUE = [["latest"]]


def group_by_type(types: Mapping[str, str]) -> dict[str, list[str]]:
    """Return a group for each entity type in `types`, named `<date>` and so on."""
    groups = defaultdict(list)
    for attribute, entity_type in types.items():
        groups[f"<{entity_type}>"].append(attribute)
    return dict(groups)


def build_typed_root(
    task: Task, types: Mapping[str, str], language: str, grammar_root: str | None
) -> CompiledRule:
    """Return a root rule that matches the entities of `types`, beside what `grammar_root` matches.

    Args:
        task: The task.
        types: The entity type of each attribute that the grammar does not assign.
        language: A member of `LANGUAGES`.
        grammar_root: The root of the task's grammar. Without one, the rule also matches the
            reserved acts and, for each other attribute, the name list of that name.
    """
    paths: list[list[list[Any]]] = []
    for entity_type in dict.fromkeys(types.values()):
        step = ["builtin", _BUILTIN_BY_TYPE[entity_type], language]
        paths.append([step, ["tag", [[f"<{entity_type}>", _LATEST_VALUE]]]])
    if "date" in types.values():  # "tonight"
        assignments = [["<date>", [["value", {"days": 0}]]]]
        assignments += [["<time_range>", _LATEST_VALUE]] * ("time_range" in types.values())
        paths.append([["builtin", "today_part", language], ["tag", assignments]])
    if grammar_root:
        paths.append([["rule", grammar_root], ["weight", 1.0]])
    else:
        paths.append([["builtin", "replies", language]])
        for name in task.attributes:
            paths += [[["names", name], ["tag", [[name, _LATEST_VALUE]]]]] * (name not in types)
    arcs: list[list[list[Any]]] = [[], []]
    for steps in paths:
        source = 0
        for step in steps[:-1]:
            arcs[source].append([len(arcs), *step])
            source = len(arcs)
            arcs.append([])
        arcs[source].append([1, *steps[-1]])
    return {"start": 0, "finals": [1], "arcs": arcs}


def apply_expected_types(
    mentions: Sequence[Mention], chart: Chart, types: Mapping[str, str], context: DialogContext
) -> list[Mention]:
    """Return `mentions`, with a bare number read as the attribute that was asked for.

    A number that no question explains, and that several attributes could hold, becomes a guess.
    """
    result = list(mentions)
    for attribute in context.asked_attributes:
        kind = context.kinds.get(attribute, attribute)
        if attribute not in types or any(m.name in (attribute, kind) for m in result):
            continue
        for start, end, parts in chart.find_longest_matches(_REPLY_RULE_BY_TYPE[types[attribute]]):
            others = [m for m in result if m.end <= start or end <= m.start]
            if all(start <= m.start and m.end <= end for m in set(result) - set(others)):
                result = [*others, Mention(attribute, get_builtin_value(parts), start, end)]
                break
    number_attributes = [name for name in types if types[name].startswith("number")]
    if len(number_attributes) > 1 and set(number_attributes).isdisjoint(context.asked_attributes):
        for mention in result:
            mention.confidence *= DOUBT if mention.name.startswith("<number") else 1
    return result
