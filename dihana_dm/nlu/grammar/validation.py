"""Checks that a grammar fits a task when the manager is built, and not during a call."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from dihana_dm.dialog.task import Task
from dihana_dm.errors import InputError
from dihana_dm.nlu.grammar.declarations import parse_declarations
from dihana_dm.nlu.grammar.srgs import Tree
from dihana_dm.nlu.grammar.tags import Assignment
from dihana_dm.nlu.interpretation.mentions import HINTS
from dihana_dm.nlu.resolvers.values import PARTS
from dihana_dm.utils.validation import format_value, suggest_name


def validate_grammar(grammar: Mapping[str, Any], task: Task) -> None:
    """Validate the names in `grammar`, a result of `read_srgs` with the key `source` added.

    Raises:
        InputError: If a tag or a meta element has a name that `task` does not define, or gives a
            concept a value, or gives an attribute none.
    """

    def create_error(cause: str) -> InputError:
        return InputError(f"{grammar['source']}: {cause}")

    def require_names(names: Iterable[str], known_names: Collection[str]) -> None:
        for name in names:
            if name not in known_names:
                suggestion = suggest_name(name, known_names)
                raise create_error(
                    f"it names {format_value(name)}, which task {task.name!r} lacks{suggestion}"
                )

    declarations = parse_declarations(grammar["meta"])
    groups, round_trip = declarations.groups, declarations.round_trip
    flag_names, value_names = {*task.concepts, *task.known_acts}, {*task.attributes, *groups}
    if not all(groups.values()) or (round_trip is not None and len(round_trip) < 2):
        raise create_error("a group needs a field, and round-trip at least two")
    for names in (round_trip or (), declarations.order, declarations.lapses, *groups.values()):
        require_names(names, task.attributes)
    require_names(declarations.nouns, value_names)
    for causes in declarations.lapses.values():
        require_names(causes, flag_names | value_names)
    for tree in grammar["rules"].values():
        for key, (first_term, *_) in _iter_assignments(tree):
            is_constant, is_true = first_term[0] == "value", first_term[-1] is True
            if key and not task.options.ignore_unknown_names:
                require_names([key], flag_names | value_names | HINTS | PARTS)
                if key in ("also", "cue", "otherwise") and is_constant:
                    known_names = value_names if key == "cue" else flag_names
                    require_names(str(first_term[1]).split(), known_names)
            if is_true and key in value_names - flag_names:
                raise create_error(
                    f"{key} is an attribute, so its tag needs a value in place of true"
                )
            if is_constant and not is_true and key in flag_names - value_names:
                raise create_error(f"{key} is a concept or an act, so its tag must be `= true`")


def _iter_assignments(tree: Tree) -> Iterator[Assignment]:
    operator, *children = tree
    if operator == "tag":
        yield from children[0]
    else:
        for child in children:
            yield from _iter_assignments(child) if isinstance(child, list) else ()
