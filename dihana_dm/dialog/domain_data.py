"""The `[domains.NAME]` tables of a task file, which declare fields by their local names."""

from collections.abc import Callable, Collection, Mapping
from copy import replace
from typing import Any

from dihana_dm.dialog.domain import SEPARATOR, Domain
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.task_values import (
    TABLE,
    convert_list,
    convert_transaction_table,
    locate_errors,
    resolve_name,
    validate_name,
    validate_type,
)
from dihana_dm.errors import InputError
from dihana_dm.utils.validation import validate_keys

_TABLE_KEYS = ("concepts", "transactions", "labels", "defaults", "values", "types")
_KEYS = (*Domain._fields, "attributes", *_TABLE_KEYS)


def flatten_domains(data: Mapping[str, Any]) -> dict[str, Any]:
    """Return the task `data` with each domain's declarations among the task's own.

    Raises:
        TaskError: If a domain has an invalid name, an unknown key or a value of the wrong type.
    """
    flat = dict(data)
    with locate_errors("attributes"):
        shared_names = {str(name).casefold() for name in convert_list(data.get("attributes", []))}
    with locate_errors("domains"):
        tables, flat["domains"] = validate_type(data.get("domains", {}), TABLE), {}
    for name, table in tables.items():
        with locate_errors("domains", name):
            if SEPARATOR in (domain := validate_name(name)):
                raise InputError(f"a domain's name must not contain a dot, got {name!r}")
            settings = validate_keys(table, _KEYS, "a domain")
        flat["domains"][domain] = {}
        for key, value in _qualify_settings(domain, settings, shared_names).items():
            with locate_errors("domains", name, key):
                if key in Domain._fields:
                    flat["domains"][domain][key] = value
                elif key == "attributes":
                    flat[key] = convert_list(flat.get(key, [])) + convert_list(value)
                else:
                    flat[key] = _convert_table(key, flat.get(key, {})) | _convert_table(key, value)
    return flat


def add_domains(task: Task, tables: Mapping[str, Mapping[str, Any]]) -> Task:
    """Return `task` with the domains whose settings `flatten_domains` has left in `tables`.

    Raises:
        TaskError: If a domain has no field, or refers to an undefined name.
    """

    def resolve_attribute(name: Any) -> str:
        return resolve_name(name, task.attributes, "attribute")

    masks, domains = replace(task, domains=dict.fromkeys(tables, Domain())).domain_masks, {}
    for name, settings in tables.items():
        with locate_errors("domains", name):
            if not masks[name]:
                raise InputError("a domain needs a concept or an attribute")
            concept = settings.get("default_concept")
            carry_over = validate_type(settings.get("carry_over", {}), TABLE)
            domains[name] = Domain(
                default_concept=resolve_name(concept, task.concepts, "concept")
                if concept
                else None,
                carry_over={
                    resolve_attribute(target): tuple(map(resolve_attribute, convert_list(sources)))
                    for target, sources in carry_over.items()
                },
            )
    return replace(task, domains=domains)


def _convert_table(key: str, value: Any) -> dict[str, Any]:
    if key == "transactions":
        return convert_transaction_table(value)
    return dict(validate_type(value, TABLE))


def _qualify_settings(
    domain: str, settings: Mapping[str, Any], shared_names: Collection[str]
) -> dict[str, Any]:
    """Add the prefix of `domain` to the names in `settings`. Invalid values are left unchanged."""
    prefix = domain + SEPARATOR

    def qualify_names(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(qualify_names, value))
        if not isinstance(value, str) or (folded := value.strip().casefold()) in shared_names:
            return value
        is_qualified = (folded + SEPARATOR).startswith(prefix.casefold())
        return value if is_qualified else prefix + value.strip()

    def qualify_table(table: Any, convert_entry: Callable[[Any], Any] | None = None) -> Any:
        if not isinstance(table, dict):
            return qualify_names(table)
        return {
            qualify_names(name): convert_entry(entry) if convert_entry else entry
            for name, entry in table.items()
        }

    def qualify_transaction(entry: Any) -> Any:
        if not isinstance(entry, dict):
            return entry
        keys = (key for key in entry if key.lower() in ("optional", "defaults"))
        return entry | {key: qualify_table(entry[key]) for key in keys}

    converters: dict[str, Callable[[Any], Any]] = {
        "concepts": qualify_names,
        "labels": qualify_names,
        "transactions": qualify_transaction,
    }
    return {key: qualify_table(value, converters.get(key)) for key, value in settings.items()}
