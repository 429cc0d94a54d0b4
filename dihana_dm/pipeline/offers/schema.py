"""The relation between a task and the columns of a table."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property

from dihana_dm.backends.database import Database
from dihana_dm.backends.database.table_file import normalize_column_name
from dihana_dm.dialog.answer import NIL, Act, Answer
from dihana_dm.dialog.domain import get_local_name
from dihana_dm.dialog.field_mask import FieldMask, merge_masks
from dihana_dm.dialog.frozen import FrozenDict
from dihana_dm.dialog.register import Register
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.task import Task
from dihana_dm.errors import InputError

_MAX_NAMING_ACTS = 3


class TableSchema:
    """Classifies the concepts of a task: a search offers a row, and a property states its cell.

    Args:
        task: The task.
        answers: The model's canonical answers, which show what the logged system offered.
        database: The table.
        domain: The domain that the table serves, if the task has domains.

    Attributes:
        offer_acts: For each search concept, the act by which the logs most often offer a row.
        default_offer_act: The most frequent act that states a cell, for a task with no search.
        naming_acts: If the logs offer a row by one act for each cell, the acts that identify it.
        searches: The search concepts.
        properties: The concepts that request one cell of a row.
        input_attributes: The attributes that some concept requires or some transaction takes.
        row_names: The attributes by which an offer identifies a row, and that no search requires.

    Raises:
        InputError: If a search requires an attribute that has no column, or no name has one.
    """

    def __init__(
        self, task: Task, answers: Iterable[Answer], database: Database, domain: str = ""
    ) -> None:
        self.task, self.database = task, database
        names = [x for x in (*task.fields, *task.labels) if task.find_domain(x) in ("", domain)]
        self.column_names = frozenset(filter(database.find_column, names))
        self._name_by_key = {database.find_row_key(name): name for name in reversed(names)}
        result_acts = [
            act
            for answer in answers
            for act in answer.acts
            if task.all_roles.get(act.kind) == Role.FULFILS
            and task.find_domain(act.topic) in ("", domain)
            and Role.REJECTS not in task.resolve_answer(answer).roles
        ]
        concepts = [
            name for name in task.concepts if name in names and name not in task.transactions
        ]
        stated_names = {name for act in result_acts for name in act.details}
        self.offer_acts = {
            act.topic: act
            for act, _ in reversed(Counter(result_acts).most_common())
            if act.topic in concepts
            and act.topic not in self.column_names
            and (act.topic not in act.details or self.column_names.intersection(act.details))
            and act.details
        }
        column_acts = Counter(
            act for act in result_acts if self.column_names.intersection(act.details)
        )
        self.default_offer_act = max(column_acts, key=column_acts.__getitem__, default=None)
        cell_names = {*self.column_names, *task.attributes}
        if self.offer_acts or not stated_names.isdisjoint(self.column_names):
            cell_names |= stated_names - self.offer_acts.keys()
        self.properties = frozenset(cell_names.intersection(concepts))
        # Logs may search without a concept, as DSTC2 does, and never name it in a result.
        topics = {act.topic for act in result_acts} or task.concepts
        other_concepts = [
            name for name in concepts if name in topics and name not in self.properties
        ]
        self.searches = tuple(self.offer_acts or other_concepts)
        self.naming_acts = (
            _select_naming_acts(column_acts) if self.searches and not self.offer_acts else ()
        )
        self.search_mask = self._get_concept_mask(self.searches)
        self.property_mask = self._get_concept_mask(self.properties)
        self.input_attributes = frozenset(
            name
            for concept in task.concepts
            if concept not in self.properties or not task.inferred
            for name in self.get_input_attributes(concept)
        )
        self.transaction_mask = self._get_concept_mask(task.transactions)
        offered_names = {name for act in self.offer_acts.values() for name in act.details}
        offered_names |= {name for name in self.column_names if "name" in name.lower()}
        self.row_names = self.column_names.intersection(offered_names, self.input_attributes) - {
            name for concept in self.searches for name in self.get_input_attributes(concept)
        }
        self._success_labels = {
            act.label
            for each in task.transactions.values()
            for act in each.success.acts
            if act.topic == NIL and task.all_roles.get(act.kind) == Role.FULFILS
        }
        self._validate_columns()

    def get_input_attributes(self, concept: str) -> list[str]:
        """Return the attributes that `concept` requires and, for a transaction, its arguments."""
        transaction = self.task.transactions.get(concept)
        required = [name for group in self.task.concepts.get(concept, ()) for name in group]
        return [*required, *((*transaction.optional, *transaction.defaults) if transaction else ())]

    def find_rowless_transaction(self, register: Register) -> str | None:
        """Return the active transaction in `register` that lacks its row's name, or None."""
        if not self.naming_acts:
            return None
        task, topics = self.task, {act.topic for act in self.naming_acts}
        for name in task.get_field_names(register.filled_mask & self.transaction_mask):
            for group in task.find_missing_attributes(
                1 << task.concept_indices[name], register.filled_mask
            ):
                if not topics.isdisjoint(task.get_field_names(group)):
                    return name
        return None

    def has_value(self, attribute: str, value: str) -> bool:
        """Return whether the column of `attribute` has `value` in some row."""
        return bool(self.database.find_rows({attribute: value}, limit=1)[1])

    def is_row_act(self, act: Act) -> bool:
        """Return whether `act` states the result of a search."""
        task = self.task
        is_about_row = act.topic in self.properties or act.topic in self.searches
        is_result = task.all_roles.get(act.kind) == Role.FULFILS
        return is_result and (is_about_row or act.topic not in task.concepts)

    def reports_transaction(self, answer: Answer) -> bool:
        """Return whether `answer` is about a transaction, other than by suggesting one."""
        task = self.task
        return any(
            (act.topic in task.transactions and task.all_roles.get(act.kind) != Role.INVITES)
            or act.label in self._success_labels
            for act in answer.acts
        )

    @cached_property
    def row_nouns(self) -> str:
        """A pattern for the words in the names of searches and name columns, as in "restaurant"."""
        names = (*self.searches, *(name for name in self.column_names if "name" in name.lower()))
        words = {word.lower() for name in names for word in re.findall(r"[A-Z]?[a-z]{3,}", name)}
        return "|".join(sorted(word.removesuffix("s") for word in words))

    def find_cell_name(self, name: str) -> str | None:
        """Return the key under which a renamed row holds the column `name`, or None."""
        key = self.database.find_row_key(name)
        return key and self._name_by_key.get(key, key)

    def find_quantity_name(self, words: Iterable[str]) -> str | None:
        """Return the cell name of the first column that has one of `words` in its name."""
        columns = (*self.database.column_mapping, *self.database.columns)
        for word in words:
            names = [name for name in columns if re.search(rf"(?<![a-z]){word}", name.lower())]
            if names:  # An exact price is preferred to a price range.
                return self.find_cell_name(min(names, key=lambda name: "range" in name.lower()))
        return None

    def rename_cells(self, row: Mapping[str, str]) -> FrozenDict[str]:
        """Return the database's `row` with the task's names as keys, where the task has them."""
        return FrozenDict({self._name_by_key.get(key, key): cell for key, cell in row.items()})

    def is_declared_without_column(self, attribute: str) -> bool:
        """Return whether the database's `columns` argument maps `attribute` to None."""
        mapping = self.database.column_mapping
        names = (normalize_column_name(name) for name in mapping if mapping[name] is None)
        return not {
            normalize_column_name(x) for x in (attribute, get_local_name(attribute))
        }.isdisjoint(names)

    def _get_concept_mask(self, concepts: Iterable[str]) -> FieldMask:
        return merge_masks(1 << self.task.concept_indices[name] for name in concepts)

    def _validate_columns(self) -> None:
        task, database = self.task, self.database
        listing = f"its columns are {', '.join(database.columns)}"
        if not self.column_names:
            raise InputError(
                f"{database.location}: no column is named like an attribute of the task "
                f"({', '.join(task.attributes)}); {listing}. Is the header row missing?"
            )
        for concept in self.searches:
            for group in task.concepts[concept]:
                if not any(
                    name in self.column_names
                    or name in task.defaults
                    or self.is_declared_without_column(name)
                    for name in group
                ):
                    raise InputError(
                        f"{database.location}: the table has no column for the attribute "
                        f"{group[0]!r}, which {concept} requires; {listing}. Map it with "
                        f"columns={{{group[0]!r}: COLUMN}} or --column {group[0]}=COLUMN"
                    )


def _select_naming_acts(column_acts: Counter[Act]) -> tuple[Act, ...]:
    """Return the commonest act for a row's name or, if it has none, for its commonest cells."""
    acts: dict[str, Act] = {}
    for act, _ in column_acts.most_common():
        if act.details == (act.topic,):
            acts.setdefault(act.topic, act)
    name_acts = [act for topic, act in acts.items() if "name" in get_local_name(topic).lower()]
    return tuple(name_acts[:1] or list(acts.values())[:_MAX_NAMING_ACTS])
