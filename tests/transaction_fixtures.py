"""A small booking task, and a recording action function."""

import runpy
from pathlib import Path

from dihana_dm import DialogManager
from dihana_dm.dialog.task_data import task_from_data

BOOKING_TASK = task_from_data(
    {
        "attributes": ["Place", "Time", "Seats", "Day", "Area", "Phone"],
        "acts": ["Request-Alts", "Thanks"],
        "concepts": {"Book": ["Place", "Time"], "Phone": []},
        "transactions": {"Book": {"optional": [], "defaults": {"Seats": 2, "Day": "today"}}},
    }
)
TODAY = "2027-01-06"
REQUEST, YES = "(Book)(Place=Roma)(Time=20:00)", "(Affirmation)"
ARGUMENTS = {"Place": "Roma", "Time": "20:00", "Seats": "2", "Day": TODAY}


class RecordingFunction:
    """Returns or raises each of `outcomes` in turn, and then returns None."""

    def __init__(self, *outcomes):
        self.outcomes, self.values, self.keys = list(outcomes), [], []

    def __call__(self, values, idempotency_key):
        self.values.append(values)
        self.keys.append(idempotency_key)
        outcome = self.outcomes.pop(0) if self.outcomes else None
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome


def create_booking_manager(function, **options):
    return DialogManager(BOOKING_TASK, "wizard", actions={"Book": function}, **options)


def get_kinds(answer):
    return list(dict.fromkeys(act.kind for act in answer.acts))


def load_benchmark(name):
    return runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / f"{name}.py"))
