"""Decides whether a manager's turns need a thread, which costs about as much as the turn."""

from dihana_dm.backends.database import Database
from dihana_dm.backends.domains import DomainBackends
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.policies.registry import RASA_POLICY
from dihana_dm.railway import Timetable


def can_block(manager: DialogManager) -> bool:
    """Return whether `manager` has a backend, and runs anything but built-in code on memory."""
    if manager.policy.name == RASA_POLICY and manager.actions:
        return True  # a Rasa project's read-only actions run within the turn
    if manager.backend is None:
        return False
    language = manager.pipeline.language
    stages = language.nlu, manager.pipeline.model.tracker, manager.policy, language.nlg
    has_custom_stage = any(
        stage is not None and not type(stage).__module__.startswith("dihana_dm.")
        for stage in stages
    )
    return has_custom_stage or bool(manager.rules) or not _is_in_memory(manager.backend)


def _is_in_memory(backend: object) -> bool:
    # The exact types, because a subclass may do anything.
    if type(backend) is DomainBackends:
        return all(map(_is_in_memory, backend.backends.values()))
    return type(backend) is Timetable or (type(backend) is Database and backend.is_in_memory)
