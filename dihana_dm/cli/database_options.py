"""The options `--database`, `--table` and `--column`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from dihana_dm.cli import options
from dihana_dm.errors import InputError

if TYPE_CHECKING:
    from dihana_dm.backends.protocol import Backend

add_database_options = options.combine_options(
    click.option(
        "--database",
        metavar="SOURCE",
        help="The table to search: a CSV file, a workbook, an SQLite file or an SQL URL. "
        "For several domains, a directory or archive with a file named after each.",
    ),
    click.option(
        "--table", metavar="NAME", help="The database's table or sheet, if it has several."
    ),
    click.option(
        "--column",
        "columns",
        metavar="ATTRIBUTE=COLUMN",
        multiple=True,
        help="The column of an attribute named otherwise. An empty COLUMN means no filter.",
    ),
)
"""A decorator that adds the parameters of `open_database` to a command."""


def open_database(
    database: str | None, table: str | None, columns: Sequence[str]
) -> Backend | None:
    """Return the backend that the options describe, or None if `database` is None.

    Raises:
        InputError: If an option is malformed, or the table is invalid.
        BackendError: If the SQL database cannot be read.
    """
    if database is None:
        if table or columns:
            raise InputError("--table and --column need --database")
        return None
    from dihana_dm.backends.database import Database
    from dihana_dm.backends.database.table_archive import is_archive, read_archived_tables
    from dihana_dm.backends.domains import DomainBackends

    path = Path(database)
    if os.path.isdir(database):
        if table or columns:
            raise InputError(f"--table and --column need one file, got the directory {database}")
        return DomainBackends.from_directory(database)
    if is_archive(path) and not (table or columns) and len(read_archived_tables(path)) > 1:
        return DomainBackends.from_directory(database)
    mapping = {}
    for entry in columns:
        attribute, separator, column = map(str.strip, entry.partition("="))
        if not (attribute and separator):
            raise InputError(f"--column must be ATTRIBUTE=COLUMN, got {entry!r}")
        mapping[attribute] = column or None
    return Database(database, table, mapping)
