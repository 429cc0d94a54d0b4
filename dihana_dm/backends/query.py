"""The read-only query stage of a turn."""

from dihana_dm.backends.protocol import Backend, Lookup
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.task import Task


def query_backend(backend: Backend, task: Task, situation: Situation) -> tuple[Situation, Lookup]:
    """Query `backend` with the concepts and values of `situation`.

    Returns:
        The situation with the backend's context added to its turn, and the backend's result.

    Raises:
        TypeError: If the backend returns neither a `Lookup` nor `(results, context)`.
    """
    register = situation.register
    # With no active concept the last one is queried, because its answer may be repeated.
    concept_mask = register.filled_mask & task.concept_mask or situation.last_concept_mask
    result = backend(task.get_field_names(concept_mask), task.get_values(register))
    if not (isinstance(result, tuple) and len(result) in (2, 3)):
        raise TypeError(f"a backend must return (results, context), got {type(result).__name__}")
    lookup = result if type(result) is Lookup else Lookup(*result)
    if lookup.context:
        situation = situation._replace(turn=situation.turn.with_context(lookup.context))
    return situation, lookup
