"""Return trips, for grammars that declare `round-trip`.

The register holds one leg at a time. The other leg's day and hours wait in variables, so
"out on Friday, back on Sunday" is still known when the caller asks about the return leg.
"""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

from dihana_dm.dialog.register import is_same_value
from dihana_dm.dialog.turn import AFFIRMATION, ANY, Value
from dihana_dm.nlu.interpretation import Mention
from dihana_dm.nlu.interpretation.utterance import DOUBT
from dihana_dm.nlu.resolvers.assignment import Assignments
from dihana_dm.nlu.resolvers.values import find_first_date, resolve_values

LEG_KEY = "leg"
"""The variable whose value is "back" while the register holds the return leg."""
_OTHER_LEG_PREFIX = "other "


class TripUpdate(NamedTuple):
    """A turn's attribute values, and the changes to the variables. An empty entry is deleted."""

    values: dict[str, Value]
    variables: dict[str, str]


class RoundTripResolver:
    """Resolves one turn's values in the light of the leg that the register holds.

    Args:
        attributes: The origin, the destination, and the attributes that each leg has of its own.
        current_values: The register's values.
        variables: The conversation's variables.
        now: The date, or the datetime, of the call.
    """

    def __init__(
        self,
        attributes: Sequence[str],
        current_values: Mapping[str, str],
        variables: Mapping[str, str],
        now: date,
    ) -> None:
        self._origin, self._destination, *self._leg_attributes = attributes
        self._current_values, self._variables, self._now = current_values, variables, now
        self._is_returning = variables.get(LEG_KEY) == "back"
        self._other_leg = {
            name: variables.get(_OTHER_LEG_PREFIX + name, "") for name in self._leg_attributes
        }

    def resolve_values(self, assignments: Assignments, has_answered: bool) -> TripUpdate:
        """Return what `assignments` change. `has_answered` is whether any request was fulfilled."""
        current_values, now = self._current_values, self._now
        other_date = find_first_date(self._other_leg)
        earliest_date = other_date if self._is_returning else None
        values = resolve_values(assignments.values, current_values, now, earliest_date)
        all_mentions, legs = assignments.values | assignments.return_values, assignments.legs
        names_only_leg = not all_mentions and assignments.activations.keys() <= {AFFIRMATION}
        if "both" in legs and has_answered and names_only_leg:
            legs = {"back": legs["both"]}
        if "back" in legs:
            is_new_trip = self._destination in values and not self._is_endpoint(
                values[self._destination].value
            )
            return_values = resolve_values(assignments.return_values, current_values, now)
            has_two_dates = _find_date(values) and _find_date(return_values)
            if (
                not (has_answered or (other_date and names_only_leg))
                or is_new_trip
                or has_two_dates
            ):
                return self._store_return_leg(values, assignments.return_values)
            if not self._is_returning:
                outward_date = find_first_date(current_values)
                return self._swap_legs(
                    resolve_values(all_mentions, {}, now, outward_date), legs["back"]
                )
            values = resolve_values(all_mentions, current_values, now, earliest_date)
        elif (
            "out" in legs
            and self._is_returning
            and values.keys().isdisjoint((self._origin, self._destination))
        ):
            return self._swap_legs(values, legs["out"])
        return self._update_current_leg(values)

    def _store_return_leg(
        self, values: dict[str, Value], mentions: Mapping[str, Mention]
    ) -> TripUpdate:
        outward_date = _find_date(values) or find_first_date(self._current_values)
        return_values = resolve_values(mentions, {}, self._now, outward_date)
        if self._destination not in values and self._destination not in self._current_values:
            return self._update_current_leg(return_values | values)  # it is the only trip
        destination = return_values.get(self._destination)
        if (
            destination
            and self._destination not in values
            and not self._is_endpoint(destination.value)
        ):
            # "I want to go back to Madrid" may name no return leg, so it is confirmed, not dropped.
            values = values | {
                self._destination: Value(destination.value, min(destination.confidence, DOUBT))
            }
        update = self._update_current_leg(values)
        for name in return_values.keys() & self._other_leg.keys():
            update.variables[_OTHER_LEG_PREFIX + name] = return_values[name].value
        return update

    def _swap_legs(self, given_values: dict[str, Value], confidence: float) -> TripUpdate:
        current_values, origin, destination = self._current_values, self._origin, self._destination
        restored = dict(self._other_leg)
        if _find_date(given_values):
            restored = {
                name: "" if find_first_date({name: text}) else text
                for name, text in restored.items()
            }
        restored |= {
            origin: current_values.get(destination, ""),
            destination: current_values.get(origin, ""),
        }
        values = {
            name: Value(text or ANY, confidence)
            for name, text in restored.items()
            if text or name in current_values
        } | given_values
        endpoints = [
            values[name].value if name in values else ANY for name in (origin, destination)
        ]
        if is_same_value(*endpoints):  # "the return from home"
            implied_name = destination if origin in given_values else origin
            values[implied_name] = Value(current_values.get(implied_name, ANY), confidence)
        variables = {
            _OTHER_LEG_PREFIX + name: current_values.get(name, "") for name in self._leg_attributes
        }
        return TripUpdate(values, variables | self._toggle_leg())

    def _update_current_leg(self, values: dict[str, Value]) -> TripUpdate:
        names = (self._origin, self._destination)
        origin, destination = (values[name].value if name in values else None for name in names)
        current_origin, current_destination = (self._current_values.get(name, "") for name in names)
        if is_same_value(origin, current_destination) and is_same_value(
            destination, current_origin
        ):
            return TripUpdate(values, self._toggle_leg())
        # The two endpoints must differ, so the one that was not just named is asked for again.
        if origin is None and is_same_value(destination, current_origin):
            values = values | {self._origin: Value(ANY)}
        elif destination is None and is_same_value(origin, current_destination):
            values = values | {self._destination: Value(ANY)}
        if (
            current_destination
            and destination
            and not is_same_value(destination, current_destination)
        ):
            trip_keys = [key for key in self._variables if key.startswith(_OTHER_LEG_PREFIX)]
            return TripUpdate(values, dict.fromkeys([LEG_KEY, *trip_keys], ""))
        return TripUpdate(values, {})

    def _toggle_leg(self) -> dict[str, str]:
        return {LEG_KEY: "" if self._is_returning else "back"}

    def _is_endpoint(self, value: str) -> bool:
        names = (self._origin, self._destination)
        return any(is_same_value(self._current_values.get(name), value) for name in names)


def _find_date(values: Mapping[str, Value]) -> date | None:
    return find_first_date({name: each.value for name, each in values.items()})
