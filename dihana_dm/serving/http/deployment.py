"""Replacing the served model without a restart."""

import asyncio
import logging
import os
from collections.abc import Callable
from time import monotonic
from typing import Any

from dihana_dm.errors import StateError
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.pipeline.state import State
from dihana_dm.utils.files import StrPath

POLL_SECONDS = 0.5

_logger = logging.getLogger(__name__)


class Deployment:
    """The manager that starts new calls, and the replaced ones that calls in progress may need.

    Args:
        manager: The first manager.
        ttl: The seconds after which a conversation expires. A replaced manager that no call has
            used for so long is released.
        watcher: The source of new managers, if any.

    Attributes:
        manager: The manager that starts new calls.
        reload_count: How often it has been replaced.
        reload_failed: Whether the latest model file was refused.
    """

    def __init__(
        self, manager: DialogManager, ttl: float, watcher: ModelWatcher | None = None
    ) -> None:
        self.manager, self._ttl, self._watcher = manager, ttl, watcher
        self.reload_count, self.reload_failed = 0, False
        self._last_use_by_manager: dict[DialogManager, float] = {}

    def replace_manager(self, manager: DialogManager) -> None:
        """Start new calls with `manager`. Call this in the server's event loop."""
        self._last_use_by_manager[self.manager] = monotonic()
        self.manager, self.reload_failed = manager, False
        self.reload_count += 1

    async def restore_state(self, data: Any) -> tuple[DialogManager, State]:
        """Return the newest manager that can continue the stored state `data`, and that state.

        Raises:
            StateError: If no manager can.
        """
        try:
            return self._find_manager(data)
        except StateError:
            if not self._watcher:
                raise
        # Another worker may have begun the call on a model that this one has yet to load.
        await self._watcher.deploy_changed_file(self)
        return self._find_manager(data)

    def _find_manager(self, data: Any) -> tuple[DialogManager, State]:
        try:
            return self.manager, self.manager.pipeline.restore_state(data)
        except StateError:
            for manager in reversed(self._last_use_by_manager):
                try:
                    state = manager.pipeline.restore_state(data)
                except StateError:
                    continue
                self._last_use_by_manager[manager] = monotonic()
                return manager, state
            raise

    def release_unused_managers(self) -> None:
        """Forget each replaced manager whose calls have all ended or expired."""
        cutoff, entries = monotonic() - self._ttl, self._last_use_by_manager.items()
        self._last_use_by_manager = {manager: time for manager, time in entries if time > cutoff}


class ModelWatcher:
    """Deploys a model file whenever it changes.

    Args:
        path: The model file. Create the watcher before the file is first loaded.
        load_manager: Returns the manager for the file's current content.
    """

    def __init__(self, path: StrPath, load_manager: Callable[[], DialogManager]) -> None:
        self._path, self._load_manager = path, load_manager
        self._signature, self._lock = self._read_signature(), asyncio.Lock()

    async def watch_file(self, deployment: Deployment) -> None:
        """Give each new valid model to `deployment`, until this coroutine is cancelled."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await self.deploy_changed_file(deployment)

    async def deploy_changed_file(self, deployment: Deployment) -> None:
        """Give the file's model to `deployment` if it is new and valid, or else log the cause."""
        async with self._lock:
            if (signature := self._read_signature()) == self._signature:
                return
            self._signature = signature
            try:
                manager = await asyncio.to_thread(lambda: warm_up_manager(self._load_manager()))
            except Exception as error:  # the application's own loader may raise anything
                deployment.reload_failed = True
                _logger.error("the previous model keeps serving: %s", error)
            else:
                deployment.replace_manager(manager)
                _logger.warning("now serving the new model in %s", self._path)

    def _read_signature(self) -> tuple[int, ...] | None:
        try:
            status = os.stat(self._path)
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def warm_up_manager(manager: DialogManager) -> DialogManager:
    """Return `manager` with its lazy stages loaded, so that no call waits for them.

    Raises:
        DihanaError: If a stage is damaged.
    """
    state, opening = manager.pipeline.open_call()
    _ = opening.text
    if manager.pipeline.language.nlu is not None:
        manager.understand(state, "hello")
    return manager
