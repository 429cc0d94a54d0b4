"""The members that the NLU, the tracker and the NLG have in common."""

from typing import Any, Protocol

from dihana_dm.dialog.example import Dialogs
from dihana_dm.dialog.task import Task

type StageData = dict[str, Any]
"""What a model file can store: JSON, with numpy arrays and bytes allowed at any depth."""


class Stage(Protocol):
    """A replaceable stage of the turn pipeline. The defaults suit a stage without parameters.

    Threads share a stage, so only `fit` and `restore` may modify it.

    Attributes:
        name: The registered name, by which a saved model finds the stage again.
        learns: Whether `fit` is called. A stage that learns is copied before it is fitted.
    """

    name: str = ""
    learns: bool = False

    def fit(self, task: Task, dialogs: Dialogs) -> None:
        """Learn the stage's parameters for `task` from the replayed `dialogs`, in place."""
        return None

    def to_data(self) -> StageData:
        """Return the parameters that `restore` needs."""
        return {}

    def restore(self, task: Task, data: StageData) -> None:
        """Set the parameters for `task` from `data`, a result of `to_data`."""
        return None
