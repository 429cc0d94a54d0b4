"""Retrains in the background, so that an edit never waits long for it."""

import logging
from threading import Condition, Thread

from dihana_dm.labeling.edits import AcceptedLabels
from dihana_dm.labeling.labeler import Labeler, Snapshot


class TrainingThread:
    """Keeps a snapshot of `labeler` up to date, starting from `accepted`.

    Attributes:
        snapshot: The latest result, which may lag a few edits behind.
    """

    def __init__(self, labeler: Labeler, accepted: AcceptedLabels) -> None:
        self._labeler, self._condition = labeler, Condition()
        self._requested: AcceptedLabels | None = accepted
        self._trained = accepted
        self.snapshot: Snapshot = labeler.train_snapshot(accepted)
        Thread(target=self._run_training, daemon=True).start()

    def request_training(self, accepted: AcceptedLabels) -> None:
        """Train on `accepted` next, instead of any request that has not started."""
        with self._condition:
            self._requested = accepted
            self._condition.notify_all()

    def wait_for_training(self, timeout: float | None) -> bool:
        """Return whether `snapshot` reflects the latest request within `timeout` seconds."""
        with self._condition:
            return self._condition.wait_for(lambda: self._trained is self._requested, timeout)

    def close(self) -> None:
        """End the thread after its current training."""
        with self._condition:
            self._requested = None
            self._condition.notify_all()

    def _run_training(self) -> None:
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._trained is not self._requested)
                if (accepted := self._requested) is None:
                    return
            try:
                self.snapshot = self._labeler.train_snapshot(accepted)
            except Exception:  # edits must still be saved, with the previous proposals
                logging.getLogger(__name__).exception("the proposals were not updated")
            with self._condition:
                self._trained = accepted
                self._condition.notify_all()
