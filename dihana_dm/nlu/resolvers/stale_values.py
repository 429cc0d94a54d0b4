"""Withdraws the values that a turn makes stale, as a grammar's `lapses:` declarations say."""

from collections.abc import Collection, Mapping

from dihana_dm.dialog.register import is_same_value
from dihana_dm.dialog.turn import ANY, Value
from dihana_dm.language.dates import as_date
from dihana_dm.language.hours import Hours
from dihana_dm.nlu.resolvers.assignment import Groups


class StaleValueResolver:
    """Finds the attributes whose values no longer apply.

    Args:
        lapses: For each attribute, the items and groups whose change makes it stale.
        groups: The attributes of each group.
    """

    def __init__(self, lapses: Mapping[str, Collection[str]], groups: Groups) -> None:
        self._groups = groups
        self._causes = {
            name: {item for cause in causes for item in groups.get(cause, [cause])}
            for name, causes in lapses.items()
        }

    def resolve_values(
        self,
        values: Mapping[str, Value],
        concepts: Collection[str],
        current_values: Mapping[str, str],
        *,
        follows_answer: bool,
        is_correction: bool,
    ) -> dict[str, Value]:
        """Return the changes that the turn implies for attributes that it does not name.

        After an answer, a new day withdraws an hour window. An exact hour, or a window whose day
        is only being corrected, is restated instead, so that the next answer reads it back. A
        correction that replaces a value withdraws no other value.

        Args:
            values: The turn's own values.
            concepts: The turn's concepts.
            current_values: The register's values.
            follows_answer: Whether the pending answer fulfilled a request.
            is_correction: Whether the turn corrects that request.
        """
        changed_names = {
            name
            for name, new in values.items()
            if not is_same_value(current_values.get(name), new.value)
        }
        changes = {}
        if follows_answer and any(as_date(values[name].value) for name in changed_names):
            for name, text in current_values.items():
                if hours := Hours.parse(text):
                    changes[name] = Value(
                        text if is_correction or hours.start == hours.end else ANY
                    )
        if is_correction:  # replacing one value of a request makes no other value stale
            changed_names -= current_values.keys()
        stale_names = [
            name
            for name, causes in self._causes.items()
            if follows_answer and not causes.isdisjoint([*changed_names, *concepts])
        ]
        for names in self._groups.values():  # a day to arrive replaces a day to leave
            if any(as_date(values[name].value) for name in names if name in values):
                stale_names += names
        return changes | {name: Value(ANY) for name in stale_names if name in current_values}
