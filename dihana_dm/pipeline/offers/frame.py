"""A user turn as editable items."""

from collections.abc import Collection, Mapping

from dihana_dm.backends.database.table_file import normalize_column_name
from dihana_dm.dialog.frozen import FrozenDict, freeze_mapping
from dihana_dm.dialog.turn import AFFIRMATION, UserTurn, Value
from dihana_dm.pipeline.offers.schema import TableSchema

POSITION_ATTRIBUTE = "Order-Number"
"""The paper's attribute for "the first one" and "the cheapest"."""
ALTERNATIVE_ACT, SELECTION_ACT = "Request-Alts", "Select"
_ALTERNATIVE_NAMES = ("requestalts", "reqalts", "requestalternative", "requestalternatives")
_SELECTION_NAMES = ("select", "accept")
_AFFIRMATION_NAMES = ("affirmation", "affirmintent")


class Frame:
    """Separates the items about offers, which the task need not define, from the task's own.

    Args:
        schema: The task and its table.
        turn: The user turn.

    Attributes:
        concepts, attributes, acts: The task's items, with names in its letter case.
        alternative: The confidence that the turn asks for another row, or 0.
        selection: The confidence that the turn selects a row, or 0.
        position: The value of `POSITION_ATTRIBUTE`, if any.
        column_values: The values for columns that are not attributes of the task.

    Raises:
        InputError: If `turn` has any other name that the task does not define.
    """

    def __init__(self, schema: TableSchema, turn: UserTurn) -> None:
        self._task = task = schema.task
        self.alternative = _get_confidence(turn.acts | turn.concepts, _ALTERNATIVE_NAMES)
        self.selection = _get_confidence(turn.acts | turn.concepts, _SELECTION_NAMES)
        self.position: Value | None = None
        self.column_values: dict[str, Value] = {}
        attributes = {}
        for name, item in turn.attributes.items():
            if name.casefold() == POSITION_ATTRIBUTE.casefold():
                self.position = item
            elif (cell_name := schema.find_cell_name(name)) and cell_name not in task.attributes:
                self.column_values[cell_name] = item
            else:
                attributes[name] = item
        self._turn, _ = task.normalize_turn(
            turn._replace(
                concepts=_omit_offer_acts(turn.concepts),
                attributes=freeze_mapping(attributes),
                acts=_omit_offer_acts(turn.acts),
            )
        )
        self.concepts, self.acts = dict(self._turn.concepts), dict(self._turn.acts)
        self.attributes = dict(self._turn.attributes)

    @property
    def affirmation(self) -> float:
        """The confidence of a yes, or 0."""
        return _get_confidence(self.acts, _AFFIRMATION_NAMES)

    @property
    def defines_selection(self) -> bool:
        """Whether the task has its own name for the act of selecting a row."""
        names = (*self._task.acts, *self._task.concepts)
        return any(normalize_column_name(name) in _SELECTION_NAMES for name in names)

    def build_turn(self) -> UserTurn:
        """Return the turn, with the task's own names for the acts about offers."""
        concepts, acts = dict(self.concepts), dict(self.acts)
        for names, confidence in (
            (_ALTERNATIVE_NAMES, self.alternative),
            (_SELECTION_NAMES, self.selection),
        ):
            for name in (*self._task.acts, *self._task.concepts) if confidence else ():
                if normalize_column_name(name) in names:
                    (acts if name in self._task.acts else concepts)[name] = confidence
        # An empty turn would count as not understood.
        has_items = concepts or self.attributes or acts
        confidences = [item.confidence for item in self.column_values.values()]
        if not has_items and (confidence := max(self.alternative, self.selection, *confidences)):
            acts[AFFIRMATION] = confidence
        turn = self._turn
        is_edited = self.attributes != turn.attributes or self.concepts != turn.concepts
        return turn._replace(
            concepts=freeze_mapping(concepts),
            attributes=freeze_mapping(self.attributes),
            acts=freeze_mapping(acts),
            # A tracker would prefer the n-best list, which lacks the edits.
            hypotheses=() if is_edited else turn.hypotheses,
        )


def _get_confidence(items: Mapping[str, float], names: Collection[str]) -> float:
    return max((items[name] for name in items if normalize_column_name(name) in names), default=0)


def _omit_offer_acts(items: Mapping[str, float]) -> FrozenDict[float]:
    names = _ALTERNATIVE_NAMES + _SELECTION_NAMES
    return freeze_mapping(
        {key: items[key] for key in items if normalize_column_name(key) not in names}
    )
