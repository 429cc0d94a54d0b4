"""Builds a user turn from interpreted mentions, by applying the resolvers in order."""

from collections.abc import Collection, Mapping, Sequence
from datetime import date

from dihana_dm.dialog.frozen import EMPTY_MAPPING
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import ANY, NEGATION, RESTART, UserTurn, Value
from dihana_dm.language.notices import NOTICE
from dihana_dm.language.reference_time import TODAY
from dihana_dm.nlu.interpretation import Interpretation, Polarity
from dihana_dm.nlu.protocol import NluContext
from dihana_dm.nlu.resolvers.acts import resolve_activations
from dihana_dm.nlu.resolvers.assignment import Assignments, Groups, assign_mentions
from dihana_dm.nlu.resolvers.context import is_invitation, list_required_attributes
from dihana_dm.nlu.resolvers.exclusions import resolve_exclusion
from dihana_dm.nlu.resolvers.months import apply_remembered_month, remember_month
from dihana_dm.nlu.resolvers.order import add_order_steps
from dihana_dm.nlu.resolvers.round_trip import RoundTripResolver
from dihana_dm.nlu.resolvers.stale_values import StaleValueResolver
from dihana_dm.nlu.resolvers.values import resolve_value, resolve_values


class TurnResolver:
    """Resolves mentions to canonical values in the context of the conversation.

    Args:
        groups: The attributes of each group.
        lapses: For each attribute, the items whose change makes it stale.
        order: The attributes that hold a list position.
        round_trip: The origin, the destination and the attributes of a leg, if trips have legs.
    """

    def __init__(
        self,
        groups: Groups = EMPTY_MAPPING,
        lapses: Mapping[str, Collection[str]] = EMPTY_MAPPING,
        order: Sequence[str] = (),
        round_trip: Sequence[str] | None = None,
    ) -> None:
        self._groups, self._order, self._round_trip = groups, order, round_trip
        self._stale_value_resolver = StaleValueResolver(lapses, groups)

    def resolve_turn(
        self, interpretation: Interpretation, text: str, context: NluContext
    ) -> tuple[UserTurn, dict[str, str]]:
        """Return the turn for `interpretation` of `text`, and the conversation's new variables."""
        task, situation, now = context.task, context.situation, context.reference_time
        assignments = assign_mentions(interpretation.mentions, self._groups, task, situation)
        variables, register = dict(context.variables), situation.register
        variables.pop(NOTICE, None)
        has_answered = bool(situation.last_concept_mask)
        if assignments.activations.get(RESTART, 0) >= task.threshold:
            variables = {TODAY: variables.get(TODAY, "")}
            register, has_answered = situation.initial_register, False
        current_values = task.get_values(register)
        apply_remembered_month(assignments.values, variables)
        add_order_steps(assignments.values, self._order, current_values)
        if self._round_trip:
            resolver = RoundTripResolver(self._round_trip, current_values, variables, now)
            update = resolver.resolve_values(assignments, has_answered)
            values, variables = update.values, variables | update.variables
        else:
            values = resolve_values(
                assignments.values | assignments.return_values, current_values, now
            )
        values |= _resolve_negated_values(assignments, values, current_values, task, now)
        month_variables = remember_month(assignments.values, values, now)

        pending = task.resolve_answer(situation.pending_answer)
        activations = resolve_activations(
            assignments, bool(values), task.concepts, is_invitation(pending)
        )
        concepts = {name: score for name, score in activations.items() if name in task.concepts}
        acts = {name: score for name, score in activations.items() if name not in task.concepts}
        implied_values = self._stale_value_resolver.resolve_values(
            values,
            concepts,
            current_values,
            follows_answer=Role.FULFILS in pending.roles,
            is_correction=interpretation.is_correction or NEGATION in acts,
        )
        values = implied_values | values
        changes = {
            name: new for name, new in values.items() if new.value != ANY or name in current_values
        }
        turn_context = {}
        if not (activations or values) and (month_variables or "remark" in assignments.hints):
            remark = "which-day" if month_variables else assignments.hints["remark"].value
            turn_context["remark"] = str(remark)
        turn = UserTurn(
            concepts=concepts,
            attributes=changes or values,
            acts=acts,
            text=text,
            context=turn_context,
        )
        return turn, {name: text for name, text in (variables | month_variables).items() if text}


def _resolve_negated_values(
    assignments: Assignments,
    values: Mapping[str, Value],
    current_values: Mapping[str, str],
    task: Task,
    now: date,
) -> dict[str, Value]:
    """Return the changes that negated mentions make. A value given beside them stands."""
    changes = {}
    for name, mentions in assignments.negated_values.items():
        resolved = (resolve_value(name, mention.value, current_values, now) for mention in mentions)
        negated_values = list(filter(None, resolved))
        if name in values and values[name].value != ANY:
            if values[name].value in negated_values:  # "next week, but not on Monday"
                changes[name] = Value(ANY)
        elif negated_values:
            is_exception = name in values or any(m.polarity is Polarity.EXCEPTED for m in mentions)
            is_required = name in list_required_attributes(task)
            text = resolve_exclusion(
                negated_values, current_values.get(name), is_exception, is_required
            )
            changes[name] = Value(text, round(min(mention.confidence for mention in mentions), 6))
    return changes
