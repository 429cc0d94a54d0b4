"""Stores that persist conversations between turns."""

import os

from dihana_dm.errors import InputError, import_optional
from dihana_dm.serving.stores.protocol import Store
from dihana_dm.serving.stores.sqlite import SqliteStore
from dihana_dm.utils.files import StrPath


def open_store(address: StrPath, ttl: float) -> Store:
    """Return the store at `address`, a Redis URL or an SQLite file.

    A conversation expires `ttl` seconds after its last turn.

    Raises:
        InputError: if `address` has an unsupported scheme or is not a writable path.
        StoreError: if the store cannot be opened.
    """
    scheme, is_url, _ = os.fspath(address).partition("://")
    if not is_url:
        return SqliteStore(address, ttl)
    if scheme not in ("redis", "rediss", "unix"):
        raise InputError(f"store must be a file or a redis:// URL, got a {scheme}:// URL")
    import_optional("redis", "redis")
    from dihana_dm.serving.stores.redis import RedisStore

    return RedisStore(os.fspath(address), ttl)
