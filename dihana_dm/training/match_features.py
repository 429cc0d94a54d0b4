"""The database's result as a feature of the training turns, which logs rarely record."""

from collections.abc import Sequence
from functools import cache

from dihana_dm.backends.database.conditions import add_implied_bound
from dihana_dm.backends.database.database import Database, format_match_count
from dihana_dm.backends.domains import DomainBackends
from dihana_dm.dialog.example import Dialogs, Example, iter_labeled_examples
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.task import Task

MIN_AGREEMENT = 0.9
"""The share of the logged results for which the table must have a row."""
_FEATURE_NAME, _NO_MATCH = "matches", format_match_count(0)


def add_match_features(
    task: Task,
    examples: Dialogs,
    database: Database | DomainBackends,
    min_agreement: float = MIN_AGREEMENT,
) -> Dialogs:
    """Give each turn of `examples` the context `matches` that a live query of `database` would.

    Returns:
        The new examples. They are `examples` if the logs of one domain have that context, or if
        the table has a row for less than `min_agreement` of the logged results: the logged system
        then had another table, whose results would mislead the policy.

    Raises:
        BackendError: If the database cannot be read.
    """

    @cache
    def count_matches(domain: str, *values: tuple[str, str]) -> str | None:
        table = database if isinstance(database, Database) else database.find_backend(domain)
        if not isinstance(table, Database):
            return None
        filters = {name: add_implied_bound(name, value) for name, value in values}
        return format_match_count(table.find_rows(filters, limit=1)[1])

    def add_feature(example: Example) -> Example:
        situation = example.situation
        matches = count_matches(situation.domain, *task.get_values(situation.register).items())
        if matches is None:
            return example
        turn = situation.turn.with_context({_FEATURE_NAME: matches})
        return example._replace(situation=situation._replace(turn=turn))

    if not task.domains and any(
        _FEATURE_NAME in item.turn.context for item, _ in iter_labeled_examples(examples)
    ):
        return examples
    featured: list[Sequence[Example]] = [list(map(add_feature, dialog)) for dialog in examples]
    has_rows = [
        situation.turn.context[_FEATURE_NAME] != _NO_MATCH
        for situation, answer in iter_labeled_examples(featured)
        if task.resolve_answer(answer).primary_role == Role.FULFILS
        and _FEATURE_NAME in situation.turn.context
    ]
    return featured if sum(has_rows) >= min_agreement * len(has_rows) else examples
