"""The learned belief tracker."""

from typing import override

from dihana_dm.dialog.belief import STATISTIC_COUNT, ValueEvidence
from dihana_dm.dialog.example import Dialogs
from dihana_dm.dialog.field_mask import FieldMask, merge_masks
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.stage import StageData
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import AFFIRMATION, ANY, NEGATION, UserTurn
from dihana_dm.tracking.belief_tracker import UPDATING_EVENTS, BeliefTracker, get_prior_situation
from dihana_dm.tracking.distribution import store_distributions
from dihana_dm.tracking.learned.evidence import (
    EncodedField,
    Statistics,
    collect_heard_values,
    encode_turn,
)
from dihana_dm.tracking.learned.lexicon import Cue, Lexicon, Speech
from dihana_dm.tracking.learned.network import FIRST_VALUE_ID, Batch, RankingNetwork
from dihana_dm.tracking.learned.resets import Reset, apply_resets, infer_resets

MIN_UNCERTAIN_TURNS = 50
"""With fewer annotated turns of uncertain input, no network is trained, and the rules apply."""
_SETTLED_STATISTICS = tuple(
    Statistics._make([1.0] * STATISTIC_COUNT)._replace(denied=0.0, rejected=0.0)
)


class LearnedTracker(BeliefTracker):
    """Ranks each field's candidate values with a network that is trained on annotated states.

    The rules of `BeliefTracker` decide where the network has no say: input of a kind that training
    lacked, such as typed text, a withdrawal, and a sure yes or no to an explicit confirmation.
    """

    name = "learned"
    learns = True

    def __init__(self) -> None:
        self._data: StageData = {}
        self._resets: list[Reset] = []

    @override
    def fit(self, task: Task, dialogs: Dialogs) -> None:
        turns = [
            example.situation.turn
            for dialog in dialogs
            for example in dialog
            if example.logged_turn and example.logged_turn.state is not None
        ]
        needs_n_best = sum(map(_has_n_best_list, turns)) >= MIN_UNCERTAIN_TURNS
        usable_turns = [turn for turn in turns if _is_uncertain(turn, needs_n_best)]
        data: StageData = {"resets": infer_resets(task, dialogs)}
        if sum(bool(turn.attributes) for turn in usable_turns) >= MIN_UNCERTAIN_TURNS:
            from dihana_dm.tracking.learned.training import train_tracker  # it needs scipy

            trained = train_tracker(task, dialogs)
            data |= {
                "needs_n_best": needs_n_best,
                "values": trained.lexicon.values,
                "cues": trained.lexicon.cues,
                "frequent_values": trained.frequent_values,
                "network": trained.network._asdict(),
            }
        self.restore(task, data)

    @override
    def to_data(self) -> StageData:
        return self._data

    @override
    def restore(self, task: Task, data: StageData) -> None:
        self._data = data
        self._resets = list(map(Reset._make, data.get("resets", ())))
        if "network" in data:
            self._needs_n_best: bool = data["needs_n_best"]
            self._lexicon = Lexicon(map(tuple, data["values"]), map(Cue._make, data["cues"]))
            frequent_values = enumerate(map(tuple, data["frequent_values"]), FIRST_VALUE_ID)
            self._value_ids = {value: value_id for value_id, value in frequent_values}
            self._network = RankingNetwork(**data["network"])

    @override
    def update_state(self, task: Task, situation: Situation, turn: UserTurn) -> Situation:
        if self._resets and turn.concepts:
            situation = apply_resets(task, self._resets, situation, turn)
        updated = super().update_state(task, situation, turn)
        if "network" not in self._data:
            return updated
        previous, turn = get_prior_situation(task, situation, turn), updated.turn
        if updated.event not in UPDATING_EVENTS:
            return updated._replace(evidence=previous.evidence)
        uses_network = _is_uncertain(turn, self._needs_n_best)
        speech = Speech.from_turn(turn) if uses_network else Speech([], {})
        heard = collect_heard_values(task, self._lexicon, updated, speech)
        fields = encode_turn(task, updated, heard, previous.evidence, previous.register.values)
        settled_mask = _find_settled_fields(task, previous, updated, uses_network)
        open_fields = [field for field in fields if not settled_mask >> field.field_index & 1]
        evidence = [item for field in open_fields for item in field.evidence]
        for field in fields:
            if settled_mask >> field.field_index & 1:
                evidence += _settle_evidence(field, updated)
        if uses_network:
            updated = self._apply_network(task, previous, updated, open_fields)
        return updated._replace(evidence=tuple(evidence))

    def _apply_network(
        self, task: Task, previous: Situation, updated: Situation, fields: list[EncodedField]
    ) -> Situation:
        confidences = previous.register.confidences
        fields = [field for field in fields if field.is_heard or confidences[field.field_index] < 1]
        if not fields:
            return updated
        batch = Batch.from_fields(fields, self._value_ids)
        probabilities = self._network.compute_activations(batch).probabilities.tolist()
        distributions, filled_mask = {}, 0
        for field, (no_value, *masses) in zip(fields, probabilities, strict=True):
            values = [item.value for item in field.evidence]
            is_filled = max(masses) > no_value
            if is_filled or not previous.register.default_mask >> field.field_index & 1:
                distributions[field.field_index] = dict(zip(values, masses, strict=False))
                filled_mask |= is_filled << field.field_index
        base = previous._replace(runner_ups=updated.runner_ups)
        return store_distributions(task, base, updated, distributions, filled_mask)


def _has_n_best_list(turn: UserTurn) -> bool:
    return len(turn.hypotheses) > 1 or len(turn.transcripts) > 1


def _is_uncertain(turn: UserTurn, needs_n_best: bool) -> bool:
    if needs_n_best:
        return _has_n_best_list(turn)
    return any(value.confidence < 1 for value in turn.attributes.values())


def _find_settled_fields(
    task: Task, previous: Situation, updated: Situation, uses_network: bool
) -> FieldMask:
    """Return the fields for which the result of the rules stands."""
    turn, pending = updated.turn, task.resolve_answer(updated.pending_answer)
    settled_mask = updated.promoted_mask | merge_masks(
        1 << task.attribute_indices[name]
        for name, (value, confidence) in turn.attributes.items()
        if value == ANY or (confidence == 1 and not uses_network)
    )
    reply_confidence = max(turn.acts.get(AFFIRMATION, 0), turn.acts.get(NEGATION, 0))
    if pending.primary_role == Role.CONFIRMS and reply_confidence >= task.threshold:
        read_back_mask = pending.confirmed_mask & previous.register.filled_mask
        settled_mask |= read_back_mask & ~updated.mentioned_mask
    return settled_mask


def _settle_evidence(field: EncodedField, updated: Situation) -> list[ValueEvidence]:
    """Return the candidates of `field` that agree with the belief that the rules gave it."""
    index, register = field.field_index, updated.register
    if (value := register.values[index]) and register.confidences[index] == 1:
        return [ValueEvidence(index, value, _SETTLED_STATISTICS)]
    possible_values = {value} | {
        item.value for item in updated.runner_ups if item.field_index == index and item.probability
    }
    return [item for item in field.evidence if item.value in possible_values]
