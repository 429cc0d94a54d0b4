"""Loads the manager of `chat` and `serve`, which also take `--language` and a backend."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from dihana_dm.cli import options
from dihana_dm.cli.database_options import add_database_options, open_database
from dihana_dm.cli.manager_loader import add_manager_options, load_manager
from dihana_dm.errors import InputError

if TYPE_CHECKING:
    from datetime import date

    from dihana_dm.backends.protocol import Backend
    from dihana_dm.manager.dialog_manager import DialogManager
    from dihana_dm.railway import Timetable

_SYNTHETIC_FEED = "synthetic"
_TIMETABLE_FIELDS = {"Hour", "Origin", "Destination", "Departure-Date"}

add_runtime_options = options.combine_options(
    add_manager_options,
    click.option(
        "--language",
        metavar="NAME",
        help="One of the task's languages. DIHANA has es (the default) and en.",
    ),
    click.option(
        "--gtfs",
        metavar="FEED",
        help=f"For the DIHANA task: a GTFS zip file or directory, or '{_SYNTHETIC_FEED}' for the "
        "bundled timetable. By default it is the MODEL's own, or else the bundled one.",
    ),
    add_database_options,
)
"""A decorator that adds the parameters of `load_runtime_manager`, except `today`, to a command."""


def load_runtime_manager(
    model: str | None = None,
    app: str | None = None,
    *,
    language: str | None = None,
    gtfs: str | None = None,
    today: date | None = None,
    database: str | None = None,
    table: str | None = None,
    columns: Sequence[str] = (),
    **components: Any,
) -> DialogManager:
    """Return a manager for live calls, with a `Timetable` only if its task has DIHANA's fields.

    Args:
        model, app, components: as for `load_manager`.
        language: one of the task's languages.
        gtfs, today: the `feed` and `today` of the `Timetable`.
        database, table, columns: as for `open_database`.

    Raises:
        InputError: if `gtfs` is given for another task, or an argument is invalid.
        ModelError: if `model` cannot be loaded.
    """
    if gtfs and database:
        raise InputError("--gtfs and --database both replace the backend; pass only one")
    backend: Backend | None = open_database(database, table, columns)
    if gtfs:
        backend = _open_timetable(None if gtfs == _SYNTHETIC_FEED else gtfs, today)
    language = language.lower() if language else None
    # A new manager needs the language at once, because its NLU and NLG apply to that one.
    manager = load_manager(model, app, language=language, backend=backend, **components)
    missing_fields = _TIMETABLE_FIELDS.difference(manager.task.fields)
    if missing_fields and gtfs:
        raise InputError(
            f"--gtfs needs the DIHANA task's fields, and task {manager.task.name!r} "
            f"lacks {', '.join(sorted(missing_fields))}"
        )
    if not missing_fields and backend is None:
        from dihana_dm.railway import Timetable

        if manager.backend is None:
            manager = manager.with_backend(_open_timetable(None, today))
        elif today and not app and isinstance(manager.backend, Timetable):
            manager = manager.with_backend(manager.backend.with_today(today))
    return manager.with_language(language) if language else manager


def _open_timetable(feed: str | None, today: date | None) -> Timetable:
    from dihana_dm.railway import Timetable

    return Timetable(feed, today)


def get_default_overrides(manager: DialogManager) -> dict[str, None]:
    """Return the `defaults` that unset an origin which the timetable of `manager` lacks."""
    origin = manager.task.defaults.get("Origin")
    if origin and manager.backend is not None:
        from dihana_dm.railway import Timetable

        if isinstance(manager.backend, Timetable) and not manager.backend.has_place(origin.value):
            return {"Origin": None}
    return {}
