"""Inference of a task's domains, and of the values that callers carry between them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import replace

from dihana_dm.dialog.domain import SEPARATOR, Domain, get_prefix
from dihana_dm.dialog.example import Dialogs, Example, LoggedTurn
from dihana_dm.dialog.task import Task

_MAX_MIXED_SHARE = 0.25
_MIN_CARRY_OVER_SHARE = 0.3


def infer_domains(task: Task, turns: Iterable[LoggedTurn]) -> dict[str, Domain]:
    """Return a domain for each prefix of the concepts of `task`, as in `hotel.book`.

    There are none unless there are two such prefixes, and few of `turns` have items of several:
    otherwise the prefixes only group the fields of one query.
    """
    names = {get_prefix(name): Domain() for name in task.concepts if SEPARATOR in name}
    if len(names) < 2:
        return {}
    task = replace(task, domains=names)
    turn_counts: Counter[bool] = Counter()
    concept_counts: Counter[str] = Counter()
    for turn in turns:
        user, _ = task.normalize_turn(turn.user)
        if domains := set(map(task.find_domain, (*user.concepts, *user.attributes))) - {""}:
            turn_counts[len(domains) > 1] += 1
        concept_counts.update(user.concepts.keys() if user.attributes else ())
    if turn_counts[True] > _MAX_MIXED_SHARE * turn_counts.total():
        return {}
    concepts = {task.find_domain(name): name for name, _ in reversed(concept_counts.most_common())}
    return {name: Domain(default_concept=concepts.get(name)) for name in names}


def infer_carry_over(task: Task, dialogs: Dialogs) -> Task:
    """Return `task` with the `carry_over` that `dialogs` show, for each domain that has none.

    An attribute can take the value of another domain's if, in enough dialogs, its first value is
    the one that the other already had.
    """
    if not task.domains:
        return task
    opportunity_counts: Counter[tuple[str, str]] = Counter()
    match_counts: Counter[tuple[str, str]] = Counter()
    for dialog in dialogs:
        for target, value, earlier_values in _iter_first_values(task, dialog):
            for source, source_value in earlier_values.items():
                if task.find_domain(source) != task.find_domain(target):
                    opportunity_counts[target, source] += 1
                    match_counts[target, source] += value == source_value
    shares = {
        pair: count / opportunity_counts[pair]
        for pair, count in match_counts.items()
        if count >= max(task.min_dialog_count, _MIN_CARRY_OVER_SHARE * opportunity_counts[pair])
    }
    tables: dict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
    for target, source in sorted(shares, key=lambda pair: (-shares[pair], pair)):
        table = tables[task.find_domain(target)]
        table[target] = (*table.get(target, ()), source)
    domains = {
        name: domain._replace(carry_over=domain.carry_over or tables[name])
        for name, domain in task.domains.items()
    }
    return replace(task, domains=domains)


def _iter_first_values(
    task: Task, dialog: Sequence[Example]
) -> Iterator[tuple[str, str, Mapping[str, str]]]:
    """Yield each attribute with its first value, and with the values before that turn."""
    values: dict[str, str] = {}
    for example in dialog:
        items = {name: item.value for name, item in example.situation.turn.attributes.items()}
        # MultiWOZ's acts omit a value that is only referred to, and its states have it.
        state = (example.logged_turn and example.logged_turn.state) or {}
        new_values = {
            name: value.casefold()
            for name, value in {**items, **state}.items()
            if name in task.attribute_indices and task.find_domain(name) and value != "dontcare"
        }
        if example.logged_turn:
            yield from ((key, new_values[key], values) for key in new_values if key not in values)
        values = values | new_values
