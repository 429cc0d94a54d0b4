"""A second task, from a task file to a chat. In this directory:

dihana-dm simulate --app clinic:wizard --calls 400 -o calls.jsonl
dihana-dm train calls.jsonl --task task.toml -o clinic.dm
dihana-dm chat clinic.dm --app clinic:trained
"""

from pathlib import Path
from typing import ClassVar

from dihana_dm import DialogManager, Lookup
from dihana_dm.language.dates import as_date
from dihana_dm.language.hours import Hours, clock

TASK = Path(__file__).with_name("task.toml")
FEES = {"dentist": 45, "optician": 25, "physiotherapist": 38}
AVAILABLE_HOURS = {"dentist": [9, 11, 16], "optician": [10, 15], "physiotherapist": [8, 12, 17, 18]}


class Diary:
    """The clinic's database. There are no appointments at weekends."""

    names: ClassVar = {
        "specialists": {name: name for name in FEES}
        | {"teeth": "dentist", "eyes": "optician", "physio": "physiotherapist"}
    }

    def __call__(self, concepts, values):
        """Return the available appointment times and the fee for the attribute `values`."""
        specialist, day = values.get("Specialist"), as_date(values.get("Day"))
        minutes = [60 * hour for hour in AVAILABLE_HOURS.get(specialist, ())]
        if requested := Hours.parse(values.get("Time", "")):
            tolerance = 60 * (
                requested.start == requested.end
            )  # an exact time matches within an hour
            start, end = (requested.start or 0) - tolerance, (requested.end or 24 * 60) + tolerance
            minutes = [minute for minute in minutes if start <= minute <= end]
        available = [clock(minute) for minute in minutes] if day and day.weekday() < 5 else []
        return Lookup(available, facts={"fee": FEES.get(specialist)})


def wizard():
    """Return a manager that needs no corpus, to simulate the first training calls."""
    return DialogManager(TASK, "wizard", backend=Diary())


def trained(model):
    """Return the manager saved at the path `model`, with the clinic's backend."""
    return DialogManager.load(model, backend=Diary())
