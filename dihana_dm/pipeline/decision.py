"""The result of one turn."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from dihana_dm.dialog.action import Action
from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.constraints import split_exclusions
from dihana_dm.dialog.turn import UserTurn
from dihana_dm.language.notices import NOTICE
from dihana_dm.pipeline.answer_values import compute_answer_values
from dihana_dm.pipeline.language import Language
from dihana_dm.pipeline.model import Model
from dihana_dm.pipeline.state import State, get_outcome
from dihana_dm.policies.protocol import Scores
from dihana_dm.selection.candidate import Candidate
from dihana_dm.tracking.distribution import get_belief
from dihana_dm.utils.records import get_constructor

if TYPE_CHECKING:
    from dihana_dm.nlg.protocol import NlgContext

MAX_ALTERNATIVES = 4
_JSON_KEYS = "answer", "text", "probability", "source", "register", "values", "done", "outcome"


class Alternative(NamedTuple):
    """An answer that was not selected, and the policy's probability for it."""

    answer: Answer
    probability: float


class Decision:
    """The selected answer. Its text, alternatives and explanation are computed when they are read.

    Args:
        model: The model that answered.
        language: The language of `text`.
        state: The state that was answered.
        candidate: The selected answer, with its source and the rejected candidates.
        scores: The policy's scores, or None for the opening.
    """

    __slots__ = ("_language", "_model", "_state", "candidate", "scores")

    def __init__(
        self,
        model: Model,
        language: Language,
        state: State,
        candidate: Candidate,
        scores: Scores | None,
    ) -> None:
        self._model, self._language, self._state = model, language, state
        self.candidate, self.scores = candidate, scores

    @property
    def answer(self) -> Answer:
        """The answer in the notation, with its `acts` and its class `label`."""
        return self.candidate.resolved.answer

    @property
    def text(self) -> str | None:
        """The answer in words, or None if the manager has no NLG."""
        if (nlg := self._language.nlg) is None:
            return None
        state = self._state
        context = _get_context_constructor()(
            task=self._model.task,
            situation=state.situation,
            lookup=state.lookup_result,
            variables=state.nlu_context,
            answer_values=self.answer_values,
        )
        sentences = state.nlu_context.get(NOTICE), nlg.generate_text(self.answer, context)
        return " ".join(filter(None, sentences))

    @property
    def answer_values(self) -> dict[str, str]:
        """The values that the answer states, from the register and the backend's result."""
        state = self._state
        return compute_answer_values(
            self._model.task, self.candidate.resolved, state.situation.register, state.lookup_result
        )

    @property
    def action(self) -> Action | None:
        """The action that the answer requests, with the status `"pending"`, or reports."""
        return None

    @property
    def probability(self) -> float:
        """The policy's probability for the answer, or 1 if a rule selected it."""
        return min(self.candidate.probability, 1.0)

    @property
    def source(self) -> str:
        """`"table"`, `"classifier"`, `"network"`, `"rule"` or `"fallback"`."""
        return str(self.candidate.source)

    @property
    def seen(self) -> bool:
        """Whether the situation, the paper's (DR, S), occurred in training."""
        return self._state.situation.state_key in self._model.seen_state_keys

    @property
    def register(self) -> str:
        """The answered register, one digit for each field: 0 absent, 1 sure, 2 unsure."""
        return self._state.situation.register.code

    @property
    def values(self) -> dict[str, str]:
        """The value of each filled attribute in every domain, except `exclusions`."""
        register = self._state.situation.full_register
        values, _ = split_exclusions(self._model.task.get_values(register))
        return values

    @property
    def exclusions(self) -> dict[str, tuple[str, ...]]:
        """The values that the caller has ruled out, for each attribute that has no value."""
        _, exclusions = split_exclusions(
            self._model.task.get_values(self._state.situation.full_register)
        )
        return exclusions

    @property
    def domain(self) -> str | None:
        """The active domain, or None if the task has none or the caller has not named one."""
        return self._state.situation.domain or None

    @property
    def belief(self) -> dict[str, dict[str, float]]:
        """The probability of each possible value of each attribute, likeliest first."""
        situation = self._state.situation
        return get_belief(self._model.task, situation._replace(register=situation.full_register))

    @property
    def results(self) -> Any:
        """The backend's results for this turn, or None without a backend."""
        return self._state.lookup_result.results

    @property
    def turn(self) -> UserTurn:
        """The normalised user turn with the backend's context. This is the turn to log."""
        return self._state.situation.turn

    @property
    def event(self) -> str:
        """The classification of the user turn, such as `"ordinary"` or `"out-of-domain"`."""
        return str(self._state.situation.event)

    @property
    def outcome(self) -> str | None:
        """None while the call continues, then `"completed"`, `"transferred"` or `"gave-up"`."""
        outcome = get_outcome(self._model.task, self._state.situation, self.candidate.resolved)
        return outcome and outcome.value

    @property
    def done(self) -> bool:
        """Whether this answer ends the call."""
        return self.outcome is not None

    @property
    def alternatives(self) -> list[Alternative]:
        """The policy's likeliest other answers, including those that the guard would reject."""
        if self.scores is None:
            return []
        labels, probabilities = self.scores.labels, self.scores.probabilities
        alternatives = []
        for index in (-probabilities).argsort(kind="stable")[: MAX_ALTERNATIVES + 1].tolist():
            resolved = self._model.action_space.complete_answer(
                labels[index], self._state.situation
            )
            probability = min(probabilities.item(index), 1.0)
            if probability > 0 and resolved.answer.label != self.answer.label:
                alternatives.append(Alternative(resolved.answer, probability))
        return alternatives[:MAX_ALTERNATIVES]

    def explain(self) -> str:
        """Return the reasons for the answer, in a few lines."""
        from dihana_dm.pipeline.explanation import format_explanation

        return format_explanation(
            self._model, self._state.situation, self.candidate, self.scores, self.alternatives
        )

    def to_json(self) -> dict[str, Any]:
        """Return the decision as plain data, without `results`, which need not be JSON."""
        alternatives = [alternative._asdict() for alternative in self.alternatives]
        return {key: getattr(self, key) for key in _JSON_KEYS} | {"alternatives": alternatives}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Decision) and self.to_json() == other.to_json()

    def __repr__(self) -> str:
        return f"<Decision {self.answer} from {self.source}, probability {self.probability:.2f}>"


@cache
def _get_context_constructor() -> Callable[..., NlgContext]:
    from dihana_dm.nlg.protocol import NlgContext  # a model that gives only labels never needs it

    return get_constructor(NlgContext)
