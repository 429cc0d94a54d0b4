"""Builds the application of `serve`. Worker processes share this module's heavy imports."""

from functools import partial
from typing import Any

from fastapi import FastAPI

from dihana_dm.cli import runtime_loader
from dihana_dm.serving.app import create_app
from dihana_dm.serving.http.deployment import ModelWatcher, warm_up_manager
from dihana_dm.serving.http.shared_memory import SharedMemory


def load_app(
    shared_memory: SharedMemory | None,
    token: str | None,
    store: str,
    ttl: int,
    log: str | None,
    timeout: float,
    rate_limit: int | None,
    **manager_options: Any,
) -> FastAPI:
    """Return the application for the manager that `manager_options` name.

    Those are the arguments of `load_runtime_manager`, and the others are those of `create_app`.
    The errors of both functions propagate.
    """
    load_manager = partial(runtime_loader.load_runtime_manager, **manager_options)
    model_path = manager_options["model"]
    watcher = ModelWatcher(model_path, load_manager) if model_path else None
    manager = warm_up_manager(load_manager())
    return create_app(
        manager,
        store,
        ttl=ttl,
        token=token,
        log=log,
        defaults=runtime_loader.get_default_overrides(manager),
        timeout=timeout,
        rate_limit=rate_limit,
        watcher=watcher,
        shared_memory=shared_memory,
    )
