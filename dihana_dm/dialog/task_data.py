"""Conversion between a `Task` and the plain data of a task file or a model, with validation.

Each setting and table entry is converted separately, because `read_task` needs the key path of an
error to report its line number.
"""

from collections.abc import Callable, Collection, Mapping
from copy import replace
from typing import Any

from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.domain_data import add_domains, flatten_domains
from dihana_dm.dialog.roles import ROLES, RULES, Role
from dihana_dm.dialog.task import ENTITY_TYPE_NAMES, Task
from dihana_dm.dialog.task_values import (
    TABLE,
    TEXT,
    Schema,
    convert_list,
    convert_transaction_table,
    locate_errors,
    resolve_name,
    validate_name,
    validate_type,
)
from dihana_dm.dialog.transaction import Transaction
from dihana_dm.dialog.turn import validate_value
from dihana_dm.errors import InputError
from dihana_dm.utils.validation import format_value, validate_keys

FORMAT = 1
MAX_FIELDS = 2_000

_SETTING_KEYS = (
    *("name", "threshold", "failure_limit", "default_concept", "attributes", "acts", "enforce"),
    *("concepts", "defaults", "roles", "labels", "values", "languages", "min_dialog_count"),
    "types",
    "transactions",
    "domains",
)
_KEYS = ("format", *_SETTING_KEYS)

_NUMBER = Schema("a number", (int, float))
_FAILURE_LIMIT = Schema("a whole number from 1 to 100", int, lambda number: 1 <= number <= 100)
_DIALOG_COUNT = Schema("a whole number of at least 1", int, lambda number: number >= 1)


def task_to_data(task: Task) -> dict[str, Any]:
    """Return the settings of `task` as TOML-compatible data, without empty tables."""
    data = {key: getattr(task, key) for key in _SETTING_KEYS} | {
        "concepts": {
            name: [group[0] if len(group) == 1 else list(group) for group in groups]
            for name, groups in task.concepts.items()
        },
        "defaults": {name: default._asdict() for name, default in task.defaults.items()},
        "transactions": {name: entry._asdict() for name, entry in task.transactions.items()},
        "domains": {
            name: {key: value for key, value in domain._asdict().items() if value}
            for name, domain in task.domains.items()
        },
    }
    settings = {key: value for key, value in data.items() if value not in (None, {})}
    return {"format": FORMAT, **settings}


def task_from_data(data: Mapping[str, Any]) -> Task:
    """Return the declared task that `data` describes. Keys and names match in any letter case.

    Raises:
        TaskError: If a key is unknown, or a value is invalid or refers to an undefined name.
    """
    for key in data:
        with locate_errors(key):
            validate_keys({key: None}, _KEYS, "the task")
    with locate_errors():
        data = validate_keys(data, _KEYS, "the task")
    data = flatten_domains(data)

    def read_setting[T](key: str, default: T, validate: Callable[..., T], *args: Any) -> T:
        with locate_errors(key):
            return validate(data[key], *args) if key in data else default

    def read_table[T](
        key: str, validate: Callable[..., T], *args: Any, keyed_by_attribute: bool = False
    ) -> dict[str, T]:
        table = {}
        entries: dict[str, Any] = read_setting(key, {}, validate_type, TABLE)
        for name, entry in entries.items():
            with locate_errors(key, name):
                if keyed_by_attribute:
                    name = resolve_name(name, attributes, "attribute")
                table[validate_name(name)] = validate(entry, *args)
        return table

    read_setting("format", None, _validate_format)
    attributes: tuple[str, ...] = read_setting("attributes", (), _validate_distinct_names)
    concepts = read_table("concepts", _validate_required_attributes, attributes)
    fields = (*concepts, *attributes)
    with locate_errors("attributes"):
        if len(fields) > MAX_FIELDS:
            raise InputError(f"a task may have at most {MAX_FIELDS:,} fields, got {len(fields):,}")
    task = Task(
        concepts=concepts,
        attributes=attributes,
        acts=read_setting("acts", (), _validate_distinct_names),
        name=read_setting("name", Task.name, validate_type, TEXT),
        failure_limit=read_setting(
            "failure_limit", Task.failure_limit, validate_type, _FAILURE_LIMIT
        ),
        min_dialog_count=read_setting(
            "min_dialog_count", Task.min_dialog_count, validate_type, _DIALOG_COUNT
        ),
        default_concept=read_setting("default_concept", None, _resolve_default_concept, concepts),
        defaults=read_table("defaults", validate_value, "default", keyed_by_attribute=True),
        roles=read_table("roles", resolve_name, ROLES, "role"),
        labels=read_table("labels", _resolve_names, fields, "field"),
        enforce=read_setting("enforce", None, _resolve_names, RULES, "rule"),
        values=read_table("values", _validate_sample_values, keyed_by_attribute=True),
        types=read_table("types", resolve_name, ENTITY_TYPE_NAMES, "type", keyed_by_attribute=True),
        languages=read_table("languages", _validate_language_files),
    )
    task = add_domains(task, data.get("domains", {}))
    transactions = {}
    entries: dict[str, Any] = read_setting("transactions", {}, convert_transaction_table)
    for name, entry in entries.items():
        with locate_errors("transactions", name):
            concept = resolve_name(name, concepts, "concept")
            transactions[concept] = _validate_transaction(entry, concept, task)
    task = replace(task, transactions=transactions)
    # `Task` validates the range of the threshold.
    return read_setting(
        "threshold",
        task,
        lambda value: replace(task, threshold=float(validate_type(value, _NUMBER))),
    )


def _validate_format(version: Any) -> None:
    if version != FORMAT:
        raise InputError(
            f"this release reads format {FORMAT}, not {format_value(version)}; upgrade it"
        )


def _validate_distinct_names(value: Any) -> tuple[str, ...]:
    names: dict[str, str] = {}
    for name in map(validate_name, convert_list(value)):
        if name.casefold() in names:
            raise InputError(f"{name!r} is listed twice")
        names[name.casefold()] = name
    return tuple(names.values())


def _resolve_names(value: Any, known_names: Collection[str], kind: str) -> tuple[str, ...]:
    return tuple(resolve_name(name, known_names, kind) for name in convert_list(value))


def _resolve_default_concept(value: Any, concepts: Collection[str]) -> str | None:
    return None if value is None else resolve_name(value, concepts, "concept")


def _validate_required_attributes(
    value: Any, attributes: Collection[str]
) -> tuple[tuple[str, ...], ...]:
    groups = tuple(_resolve_names(group, attributes, "attribute") for group in convert_list(value))
    if () in groups:
        raise InputError("a list of alternative attributes must not be empty")
    return groups


def _validate_transaction(value: Any, concept: str, task: Task) -> Transaction:
    settings = validate_keys(value, Transaction._fields, "a transaction")
    defaults = {
        resolve_name(name, task.attributes, "attribute"): validate_value(default, name).value
        for name, default in validate_type(settings.get("defaults", {}), TABLE).items()
    }
    domains = ("", task.find_domain(concept))
    available = [name for name in task.attributes if task.find_domain(name) in domains]
    listed = _resolve_names(settings.get("optional", available), available, "attribute")
    required = {name for group in task.concepts[concept] for name in group}

    def validate_answer(key: str, default_kind: str, role: Role) -> Answer:
        resolved = task.resolve_answer(
            validate_type(settings.get(key, f"({default_kind}:{concept}:Nil)"), TEXT)
        )
        if resolved.roles != (role,):
            raise InputError(f"each act of {key} must have the role {role}, got {resolved.answer}")
        return resolved.answer

    return Transaction(
        optional=tuple(
            name for name in dict.fromkeys((*listed, *defaults)) if name not in required
        ),
        defaults=defaults,
        success=validate_answer("success", "Answer", Role.FULFILS),
        failure=validate_answer("failure", "Rejection", Role.REJECTS),
    )


def _validate_sample_values(values: Any) -> tuple[str, ...]:
    return tuple(validate_value(value, "sample").value for value in convert_list(values))


def _validate_language_files(value: Any) -> dict[str, str]:
    paths = validate_keys(value, ("grammar", "phrases"), "a language")
    return {kind: validate_type(path, TEXT) for kind, path in paths.items()}
