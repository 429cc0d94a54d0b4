"""Read-only connections to an SQL database, and URLs that hold no password."""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Engine, QueuePool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from dihana_dm.backends.database.cells import compute_key, format_cell
from dihana_dm.errors import BackendError, InputError, MissingExtraError

PASSWORD_VARIABLE = "DIHANA_DM_DATABASE_PASSWORD"
KEY_FUNCTION = "dihana_key"
"""`compute_key` as an SQLite function, because SQLite's `lower` converts only ASCII letters."""

_SECRET_PARAMETER = re.compile(r"pass(?!file)|pwd|secret|token|odbc_connect", re.IGNORECASE)
_TIMEOUT_SECONDS = 5


def parse_url(source: str | Path) -> URL:
    """Return the URL `source`, or the URL of the SQLite file `source`, with an absolute path.

    Raises:
        InputError: If `source` is not a URL. The message omits it, as it may hold a password.
    """
    try:
        url = (
            URL.create("sqlite", database=str(source))
            if isinstance(source, Path)
            else make_url(source)
        )
    except ArgumentError, ValueError:
        raise InputError("the database URL must be like postgresql://user@host:port/name") from None
    if "@" in (url.host or ""):
        raise InputError("the database URL has more than one @; write %40 for an @ in a password")
    if url.get_backend_name() == "sqlite":
        return url.set(database=os.path.abspath(url.database or ""))
    if url.drivername in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    return url


def format_url(url: URL) -> str:
    """Return `url` without its password and other secret parameters."""
    secrets = [name for name in url.query if _SECRET_PARAMETER.search(name)]
    return url.difference_update_query(secrets)._replace(password=None).render_as_string()


def create_read_only_engine(url: URL) -> Engine:
    """Return a connection pool for `url`. `PASSWORD_VARIABLE` supplies a missing password.

    Raises:
        InputError: If the SQLite file does not exist, or the dialect is unknown.
        MissingExtraError: If the driver is not installed.
    """
    if url.get_backend_name() == "sqlite":
        if not (path := Path(url.database or "")).is_file():
            raise InputError(f"{path}: No such file")
        return create_engine(
            "sqlite://", creator=lambda: _open_sqlite(path), poolclass=QueuePool, pool_use_lifo=True
        )
    if url.password is None and (password := os.environ.get(PASSWORD_VARIABLE)):
        url = url.set(password=password)
    if url.get_backend_name() == "postgresql":
        options = f"-c default_transaction_read_only=on -c statement_timeout={_TIMEOUT_SECONDS}s"
        defaults = {"connect_timeout": str(_TIMEOUT_SECONDS), "options": options}
        url = url.set(query={**defaults, **url.query})
    try:
        # Without autocommit, each lookup would need two more round trips to the server.
        return create_engine(url, isolation_level="AUTOCOMMIT", hide_parameters=True)
    except ImportError as error:
        raise MissingExtraError(f"{format_url(url)}: install its driver, {error.name}") from error
    except ArgumentError as error:
        raise InputError(f"{format_url(url)}: {error}") from error


def fetch_data_version(engine: Engine) -> object:
    """Return a value that equals an earlier result only if the data of `engine` is unchanged.

    Only SQLite can tell, and only within one connection.
    """
    if engine.name != "sqlite":
        return object()
    with engine.connect() as connection:
        connection_id = connection.info.setdefault("id", object())
        return connection_id, connection.exec_driver_sql("PRAGMA data_version").scalar()


@contextmanager
def translate_sql_errors(location: str) -> Iterator[None]:
    """Convert the errors of SQLAlchemy and of drivers to a `BackendError` about `location`."""
    try:
        yield
    except SQLAlchemyError as error:
        cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
        hint = f"; set {PASSWORD_VARIABLE}" if "password" in cause else ""
        raise BackendError(f"{location}: the database cannot be read: {cause}{hint}") from error


def _open_sqlite(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(
        f"{path.as_uri()}?mode=ro", timeout=_TIMEOUT_SECONDS, uri=True, check_same_thread=False
    )
    connection.create_function(
        KEY_FUNCTION, 1, lambda cell: compute_key(format_cell(cell)), deterministic=True
    )
    return connection
