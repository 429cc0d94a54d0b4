"""The behaviour that differs between a declared task and a task inferred from a corpus."""

from typing import NamedTuple


class TaskOptions(NamedTuple):
    """Switches that the stages read from `Task.options`. The defaults are for a declared task."""

    ignore_unknown_names: bool = False
    """Whether a name that the task does not define is ignored. Otherwise it is an error."""
    require_sure_reply: bool = True
    """Whether a yes or no below the threshold leaves a pending confirmation unresolved."""
    repair_denied_summary: bool = True
    """Whether the guard overrides the policy to locate the error in a denied summary."""


DECLARED_TASK_OPTIONS = TaskOptions()
# An inferred task reproduces a logged system: its vocabulary is only a sample, and the logged
# handling of confirmations is what the policy learns.
INFERRED_TASK_OPTIONS = TaskOptions(
    ignore_unknown_names=True, require_sure_reply=False, repair_denied_summary=False
)
