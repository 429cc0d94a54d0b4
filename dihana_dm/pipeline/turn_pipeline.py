"""The sequence of stages in a turn."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from dihana_dm.backends.protocol import EMPTY_LOOKUP, Backend, Lookup, get_name_lists
from dihana_dm.backends.query import query_backend
from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.example import Example, LoggedDialog
from dihana_dm.dialog.field_mask import FieldMask
from dihana_dm.dialog.frozen import freeze_mapping
from dihana_dm.dialog.situation import Situation
from dihana_dm.dialog.turn import TurnLike, UserTurn
from dihana_dm.errors import StateError
from dihana_dm.language.notices import ON_TOPIC, remove_turn_variables
from dihana_dm.language.stated_values import STATED_VALUE_PREFIX, add_stated_values
from dihana_dm.pipeline.answer_values import compute_answer_values
from dihana_dm.pipeline.decision import Decision
from dihana_dm.pipeline.language import Language
from dihana_dm.pipeline.language_match import is_language_mismatch
from dihana_dm.pipeline.model import Model
from dihana_dm.pipeline.offers import create_offer_stage
from dihana_dm.pipeline.state import STATE_FORMAT, State, get_outcome
from dihana_dm.policies.protocol import Memory, Scores, Source
from dihana_dm.selection.candidate import Candidate, CandidateSource
from dihana_dm.selection.rules import Rule
from dihana_dm.selection.selector import ActionSelector
from dihana_dm.tracking.rule_tracker import create_situation, skip_out_of_domain_turn
from dihana_dm.utils.records import get_constructor

if TYPE_CHECKING:
    from datetime import date

    from dihana_dm.language.recognisers.recognition import RecognitionInput
    from dihana_dm.nlu.protocol import Nlu

type StateLike = State | Sequence[Any]
"""A state, or the result of `json.loads` on a stored one."""

_create_state = get_constructor(State)


class TurnPipeline:
    """Runs the stages of a turn, as pure functions of a state.

    Live calls and simulation commit the selected answer. Training, evaluation and the conformance
    check replay logged dialogs in two passes, because one pass of `track_dialog` serves every
    policy's `replay_examples`.

    Every method that takes a state raises `StateError` if that state is damaged, belongs to
    another model, or has ended.

    Args:
        model: The task, the tracker and the policy.
        guarded: Whether the guard filters the policy's answers.
        rules: The application's rules.
        backend: The application's read-only lookup.
        language: The NLU and the NLG.
    """

    def __init__(
        self,
        model: Model,
        *,
        guarded: bool = False,
        rules: Sequence[Rule] = (),
        backend: Backend | None = None,
        language: Language | None = None,
    ) -> None:
        self.model, self.backend, self.language = model, backend, language or Language()
        self._offers = create_offer_stage(model, backend)
        self.selector = ActionSelector(
            model.action_space, guarded, rules, model.trained_on_low_confidence, model.conventions
        )

    def open_call(
        self, defaults: Mapping[str, Any] | None = None, today: date | str | None = None
    ) -> tuple[State, Decision]:
        """Return the first state of a call, and its opening; see `DialogManager.start`."""
        model = self.model
        situation = create_situation(model.task, defaults) if defaults else self._opening_situation
        state = State(STATE_FORMAT, model.key, situation)
        if today is not None:
            from dihana_dm.language.reference_time import TODAY, parse_reference_time

            variables = {TODAY: parse_reference_time(today).isoformat()}
            state = state._replace(nlu_context=freeze_mapping(variables))
        opening = model.task.resolve_answer(state.situation.last)
        candidate = Candidate(
            resolved=opening,
            probability=1.0,
            source=Source.RULE,
            origin=CandidateSource.OPENING,
            reason="the call begins",
        )
        return state, Decision(model, self.language, state, candidate, None)

    def run_turn(self, state: StateLike, turn: TurnLike) -> tuple[State, Decision]:
        """Observe `turn`, select an answer and commit it. Return the new state and the decision."""
        observed_state = self.observe_turn(state, turn)
        decision = self.select_action(observed_state)
        return self.commit_answer(observed_state, decision.answer), decision

    def parse_utterance(
        self, state: StateLike, words: RecognitionInput, confidence: float = 1.0
    ) -> tuple[State, UserTurn]:
        """Run the NLU on `words`. Return the state to observe the turn with, and the turn."""
        from dihana_dm.pipeline.understanding import run_nlu

        state = self._get_open_state(state)
        turn, variables = run_nlu(
            self._nlu, self.model.task, state.situation, state.nlu_context, words, confidence
        )
        if self._offers:
            return self._offers.complete_utterance(state, turn, variables, words, confidence)
        return state._replace(nlu_context=freeze_mapping(dict(variables))), turn

    def observe_turn(self, state: StateLike, turn: TurnLike) -> State:
        """Return `state` after the tracker, the backend and the policy have received `turn`."""
        state, task = self._get_open_state(state), self.model.task
        turn = UserTurn.from_input(turn, task.acts)
        if self._offers:
            return self._offers.observe_turn(state, turn, self._update_policy)
        situation, lookup = self._track_turn(state.situation, turn)
        return self._update_policy(state, situation, lookup)

    def select_action(self, state: StateLike, scores: Scores | None = None) -> Decision:
        """Select the answer to the observed turn, from `scores` or else from the policy's own."""
        state, model = self._get_open_state(state), self.model
        if scores is None:
            scores = model.policy.score(state.situation, state.memory)
        is_unsure = state.situation.register.unsure_mask
        check = partial(self._states_values, state) if is_unsure else None
        correct = self._offers.create_corrector(state) if self._offers else None
        candidate = self.selector.select_action(
            state.situation,
            scores,
            state.attempt_history,
            state.lookup_result.results,
            check,
            correct,
        )
        return Decision(model, self.language, state, candidate, scores)

    def commit_answer(
        self, state: StateLike, answer: str, answer_values: Mapping[str, str] | None = None
    ) -> State:
        """Return `state` after the caller has heard `answer`, whether or not it was selected.

        `answer_values` are the values that it stated. By default they are this turn's own.
        """
        state, task = self._get_open_state(state), self.model.task
        situation, resolved = state.situation, task.resolve_answer(answer)
        variables = remove_turn_variables(state.nlu_context)
        if STATED_VALUE_PREFIX in variables:
            if answer_values is None:
                register, lookup = situation.register, state.lookup_result
                answer_values = compute_answer_values(task, resolved, register, lookup)
            variables = add_stated_values(variables, answer_values, task.attribute_indices)
        offers = self._offers
        return _create_state(
            format=STATE_FORMAT,
            model_key=state.model_key,
            situation=self.model.call_tracker.commit_answer(task, situation, resolved),
            memory=state.memory,
            attempt_history=state.attempt_history.add_attempt(task, situation, resolved),
            nlu_context=variables,
            outcome=get_outcome(task, situation, resolved),
            offer_memory=offers.record_offer(state, resolved) if offers else state.offer_memory,
        )

    def track_dialog(self, dialog: LoggedDialog) -> Iterator[Example]:
        """Track `dialog` from its defaults, committing the logged answers. No policy is called.

        Yields:
            One example for each turn. Its situation does not depend on that turn's own labels.

        Raises:
            InputError: If a turn has a name that the task does not define.
        """
        task, tracker, previous = self.model.task, self.model.call_tracker, self._opening_situation
        if defaults := dialog.defaults:
            if task.options.ignore_unknown_names:
                known_names = {name.casefold() for name in task.attributes}
                defaults = {key: defaults[key] for key in defaults if key.casefold() in known_names}
            previous = create_situation(task, defaults)
        for turn in dialog.turns:
            situation, _ = self._track_turn(previous, turn.user)
            resolved = task.resolve_answer(turn.answer)
            yield Example(situation, resolved.answer, turn.out_of_domain, turn, dialog.today)
            if turn.out_of_domain:
                situation = skip_out_of_domain_turn(previous, turn.user)
            previous = tracker.commit_answer(task, situation, resolved)

    def replay_examples(
        self, examples: Iterable[Example], memory: Memory = None
    ) -> Iterator[State]:
        """Pass the `examples` of one tracked dialog to the fitted policy, starting from `memory`.

        Yields:
            The observed state of each turn, for `select_action`. It has no attempt history,
            because the logged system, not the policy, is responsible for the earlier answers.
        """
        for example in examples:
            tracked_state = State(STATE_FORMAT, self.model.key, example.situation, memory)
            observed_state = self._update_policy(tracked_state, example.situation)
            memory = observed_state.memory
            yield observed_state

    def restore_state(self, state: StateLike) -> State:
        """Return `state` as a `State` of this model, decoding and validating a stored one."""
        if type(state) is State and state.model_key == self.model.key:
            return state
        from dihana_dm.pipeline.state_codec import decode_state

        return decode_state(state, self.model)

    @cached_property
    def _nlu(self) -> Nlu | None:
        nlu = self.language.nlu
        return None if nlu is None else nlu.bind_names(get_name_lists(self.backend))

    @cached_property
    def _opening_situation(self) -> Situation:
        return create_situation(self.model.task)

    def _get_open_state(self, state: StateLike) -> State:
        if type(state) is not State or state.model_key != self.model.key:
            state = self.restore_state(state)
        if state.outcome:
            raise StateError(f"the call has ended ({state.outcome}); start a new one")
        return state

    def _states_values(self, state: State, answer: Answer, fields: FieldMask) -> bool:
        """Return whether the response to `state` with `answer` states the values of `fields`."""
        task, nlg = self.model.task, self.language.nlg
        if nlg is None or nlg.states_details:
            return True
        candidate = Candidate(task.resolve_answer(answer), 1.0, Source.RULE, CandidateSource.POLICY)
        text = (Decision(self.model, self.language, state, candidate, None).text or "").casefold()
        values = task.get_values(state.situation.register)
        return all(values[name].casefold() in text for name in task.get_field_names(fields))

    def _track_turn(self, previous: Situation, turn: UserTurn) -> tuple[Situation, Lookup]:
        task = self.model.task
        situation = self.model.call_tracker.update_state(task, previous, turn)
        if self.backend is None:
            return situation, EMPTY_LOOKUP
        return query_backend(self.backend, task, situation)

    @cached_property
    def _has_language_mismatch(self) -> bool:
        return is_language_mismatch(self.model.task, self.model.policy, self.language)

    def _update_policy(
        self, state: State, situation: Situation, lookup: Lookup = EMPTY_LOOKUP
    ) -> State:
        """Return `state` with `situation`, or with its own if the turn is out of domain."""
        memory, is_out_of_domain = self.model.policy.listen(situation, state.memory)
        if is_out_of_domain and (ON_TOPIC in state.nlu_context or self._has_language_mismatch):
            # The NLU has better evidence, or the policy cannot judge the language.
            without_text = situation._replace(turn=situation.turn._replace(text=""))
            memory, is_out_of_domain = self.model.policy.listen(without_text, state.memory)
        if is_out_of_domain:
            situation = skip_out_of_domain_turn(state.situation, situation.turn)
            lookup = EMPTY_LOOKUP
        return _create_state(
            format=STATE_FORMAT,
            model_key=state.model_key,
            situation=situation,
            memory=memory,
            attempt_history=state.attempt_history,
            nlu_context=state.nlu_context,
            lookup_result=lookup,
            offer_memory=state.offer_memory,
        )
