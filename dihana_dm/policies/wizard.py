"""The rule-based strategy of Griol et al., for any task. It needs no corpus.

The strategy always has a default answer: an explicit Confirmation of the first unsure field, else
a Question for a missing field, else the Answer. It often also allows a mixed confirmation, which
reads back the whole query. The paper leaves that choice to the human operator. Here it is sampled
deterministically from the seed and the situation.
"""

from collections.abc import Mapping
from hashlib import blake2b

import numpy as np

from dihana_dm.answers.builder import AnswerBuilder
from dihana_dm.dialog.example import Dialogs
from dihana_dm.dialog.field_mask import (
    get_field_indices,
    get_lowest_bit,
    has_multiple_bits,
    merge_masks,
)
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Event, Situation
from dihana_dm.dialog.task import Task
from dihana_dm.policies.protocol import Data, Memory, Policy, Scores, Source
from dihana_dm.utils.parameters import Configurable

_LOW_CONFIDENCE = 0.4  # below it, a value is probably wrong
_HIGH_CONFIDENCE = 0.9  # from it, a value may go unconfirmed

# Probabilities of selecting the mixed confirmation.
_VERY_LOW_RATE, _LOW_RATE, _HIGH_RATE, _VERY_HIGH_RATE = 0.15, 0.3, 0.75, 0.97

_ONE_ANSWER_PROBABILITIES, _TWO_ANSWER_PROBABILITIES = np.ones(1), np.full(2, 0.5)


class Wizard(Configurable, Policy):
    """Follows the strategy.

    Args:
        seed: Determines the choices between the default answer and the mixed confirmation.
    """

    name = "wizard"
    learns = False
    default_tracker = "register"

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, task: Task, dialogs: Dialogs) -> None:
        """Bind the policy to `task`. `dialogs` is unused."""
        self._task, self._answer_builder = task, AnswerBuilder(task)

    def score(self, situation: Situation, memory: Memory) -> Scores:
        """Return the answers allowed in `situation`, equally likely, with the sampled one first."""
        builder, register = self._answer_builder, situation.register
        default_answer = next(builder.generate_candidates(situation))
        allows_mixed = situation.event == Event.ORDINARY and (
            register.unsure_mask
            or situation.mentioned_mask & register.filled_mask & ~register.default_mask
        )
        mixed_answer = builder.build_mixed_confirmation(register) if allows_mixed else None
        if mixed_answer is None:
            return Scores((default_answer,), _ONE_ANSWER_PROBABILITIES, Source.RULE)
        default_role = self._task.resolve_answer(default_answer).primary_role
        answers = default_answer, mixed_answer
        if self._sample_uniform(situation) < self._get_mixed_rate(situation, default_role):
            answers = mixed_answer, default_answer
        return Scores(answers, _TWO_ANSWER_PROBABILITIES, Source.RULE)

    def to_data(self) -> Data:
        """Return the seed, which is the only parameter."""
        return {"seed": self.seed}

    def restore(self, task: Task, data: Data) -> None:
        """Load `data`, the result of `to_data`, and bind the policy to `task`."""
        self.seed = int(data["seed"])
        self.fit(task, ())

    def _get_mixed_rate(self, situation: Situation, default_role: str) -> float:
        """Return the probability that the mixed confirmation replaces the default answer."""
        register = situation.register
        if self._task.default_concept and not register.filled_mask & self._task.concept_mask:
            return 0.0  # there is no query to read back
        if default_role == Role.CONFIRMS:
            return _get_mixed_rate_when_unsure(situation)
        filled_indices = get_field_indices(register.filled_mask)
        if all(register.confidences[index] == 1 for index in filled_indices):
            return _VERY_LOW_RATE  # typed input, or a recogniser without confidences
        if default_role == Role.ASKS:
            return _LOW_RATE
        return self._get_mixed_rate_before_fulfilment(situation)

    def _get_mixed_rate_before_fulfilment(self, situation: Situation) -> float:
        """Return a high rate unless the only unconfirmed field is expected and has high confidence.

        A recogniser makes high-confidence errors and does not report deletions. An expected field
        is a concept after an Answer, a corrected field, or a requested one.
        """
        updated_mask = situation.added_mask | situation.changed_mask
        if not updated_mask:
            return _LOW_RATE
        register, pending = situation.register, self._task.resolve_answer(situation.pending_answer)
        unconfirmed_mask = register.filled_mask & ~pending.confirmed_mask & ~updated_mask
        if has_multiple_bits(updated_mask) or any(
            register.confidences[index] < 1 for index in get_field_indices(unconfirmed_mask)
        ):
            return _VERY_HIGH_RATE
        expected_mask = pending.confirmed_mask | merge_masks(pending.question_masks)
        if pending.primary_role == Role.FULFILS:
            expected_mask = self._task.concept_mask
        is_confident = register.confidences[updated_mask.bit_length() - 1] >= _HIGH_CONFIDENCE
        return _LOW_RATE if is_confident and updated_mask & expected_mask else _VERY_HIGH_RATE

    def _sample_uniform(self, situation: Situation) -> float:
        """Return a number in [0, 1) that, unlike `hash`, is the same in every process."""
        digest = blake2b(_format_sampling_key(self.seed, situation).encode(), digest_size=4)
        return int.from_bytes(digest.digest(), "big") / 2**32


def _get_mixed_rate_when_unsure(situation: Situation) -> float:
    """Return 0 for a probably wrong field, since denying a summary does not identify the error."""
    register = situation.register
    field_bit = get_lowest_bit(register.unsure_mask)
    confidence = register.confidences[field_bit.bit_length() - 1]
    if confidence >= _LOW_CONFIDENCE or field_bit & register.default_mask:
        # After a bare Affirmation the strategy must answer, so this may be the last confirmation.
        return _HIGH_RATE if has_multiple_bits(register.unsure_mask) else _VERY_HIGH_RATE
    # After a denied summary, another one is useful only if a value was corrected.
    return _HIGH_RATE if not confidence and situation.changed_mask & ~register.unsure_mask else 0.0


def _format_sampling_key(seed: int, situation: Situation) -> str:
    """Return the text to hash. Its format is frozen: it determines a saved wizard's answers."""
    turn = situation.turn
    attributes = ", ".join(
        f"{name!a}: Value(value={item.value!a}, confidence={item.confidence})"
        for name, item in turn.attributes.items()
    )
    return (
        f"({seed}, {situation.register.values!a}, {str(situation.last)!a}, "
        f"{_format_confidences(turn.concepts)}, {{{attributes}}}, {_format_confidences(turn.acts)})"
    )


def _format_confidences(confidences: Mapping[str, float]) -> str:
    return ascii({str(name): confidence for name, confidence in confidences.items()})
