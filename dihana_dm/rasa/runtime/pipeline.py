"""The stages of a turn, for an imported project."""

from collections.abc import Iterable, Mapping
from copy import replace
from datetime import date
from typing import Any, NoReturn, override

from dihana_dm.backends.actions import ActionExecutor, ActionFunction
from dihana_dm.dialog.action import Action, ActionStatus, TransactionState
from dihana_dm.dialog.example import Example
from dihana_dm.dialog.frozen import freeze_mapping
from dihana_dm.dialog.turn import AFFIRMATION, NEGATION, TurnLike, UserTurn
from dihana_dm.errors import InputError, StateError
from dihana_dm.language.recognisers.recognition import Recognition, RecognitionInput
from dihana_dm.language.reference_time import get_reference_time
from dihana_dm.pipeline.decision import Decision
from dihana_dm.pipeline.model import Model
from dihana_dm.pipeline.state import State
from dihana_dm.pipeline.transactions import approval
from dihana_dm.pipeline.transactions.pipeline import TransactionPipeline
from dihana_dm.pipeline.turn_pipeline import StateLike, TurnPipeline
from dihana_dm.policies.protocol import Memory, Scores, Source
from dihana_dm.rasa.core.tracker import create_tracker
from dihana_dm.rasa.domain import (
    FALLBACK_ACTIONS,
    FALLBACK_INTENT,
    Message,
    format_slot_value,
)
from dihana_dm.rasa.policy import NO_CORPUS_MESSAGE, RasaPolicy
from dihana_dm.rasa.runtime.decision import StoryDecision, build_answer
from dihana_dm.rasa.runtime.session import Request, Session, decode_session, encode_session
from dihana_dm.rasa.runtime.turn_context import TurnContext
from dihana_dm.rasa.runtime.turn_runner import TurnRunner
from dihana_dm.rasa.runtime.user_turns import convert_turn, is_sure_yes, parse_recognition
from dihana_dm.selection.candidate import FALLBACK_SOURCE, Candidate, CandidateSource
from dihana_dm.utils.validation import format_value, suggest_name


class StoryPipeline(TransactionPipeline):
    """Answers by a project's forms, rules and stories, under safety rule 1.

    `observe_turn` runs the turn's actions, among them the read-only functions of `actions`, as
    another pipeline queries its backend. An irreversible action is only requested.

    Raises:
        InputError: If `actions` has a function for an unknown action, or there are application
            rules or a backend.
    """

    def __init__(
        self, model: Model, actions: Mapping[str, ActionFunction], timeout: float, **options: Any
    ) -> None:
        if options.get("rules") or options.get("backend") is not None:
            raise InputError("a model of a Rasa project takes actions=, but no rules or backend")
        TurnPipeline.__init__(self, model, **options)  # the runner replaces the transaction gate
        assert isinstance(model.policy, RasaPolicy), "the manager selects the pipeline by policy"
        self._policy, self._predictor = model.policy, model.policy.predictor
        self.executor = ActionExecutor(actions, timeout)
        custom_actions = self._predictor.domain.custom_actions
        for name in self.executor.functions.keys() - set(custom_actions):
            raise InputError(
                f"actions has {format_value(name)}, which is not a custom action of the project"
                f"{suggest_name(str(name), custom_actions)}"
            )

    @override
    def open_call(
        self, defaults: Mapping[str, Any] | None = None, today: date | str | None = None
    ) -> tuple[State, Decision]:
        state, _ = super().open_call(None, today)
        domain = self._predictor.domain
        session = Session(create_tracker(domain))
        for name, value in (defaults or {}).items():
            if name not in domain.slots:
                suggestion = suggest_name(name, domain.slots)
                raise InputError(f"defaults has the unknown slot {format_value(name)}{suggestion}")
            session.tracker.set_slot(name, text := format_slot_value(value))
            session.defaults |= {name: text} if text else {}
        TurnRunner(TurnContext(self._predictor, session, Message(), self.executor)).open_call()
        state = state._replace(memory=encode_session(session))
        return state, self._create_story_decision(state, None)

    @override
    def parse_utterance(
        self, state: StateLike, words: RecognitionInput, confidence: float = 1.0
    ) -> tuple[State, UserTurn]:
        state = self._get_open_state(state)
        session, recognition = self._load_session(state), Recognition.from_input(words, confidence)
        today = get_reference_time(state.nlu_context)
        return state, parse_recognition(self._policy, session, recognition, today)

    @override
    def observe_turn(self, state: StateLike, turn: TurnLike) -> State:
        state = self._get_open_state(state)
        if action := state.transactions.requested:
            # Whoever had to execute it may have done so before it crashed.
            unknown = action._replace(status=ActionStatus.UNKNOWN, error="no result was recorded")
            state = self.record_result(state, unknown)
        task, before = self.model.task, state.transactions
        turn, session = UserTurn.from_input(turn), self._load_session(state)
        unheard_messages = session.messages if before.is_result_unreported else []
        message = convert_turn(task, self._predictor, turn)
        read_back = before.read_back if is_sure_yes(task, self._predictor, turn, message) else None
        runner = TurnRunner(
            TurnContext(self._predictor, session, message, self.executor, before.history),
            Request(read_back.name, dict(read_back.arguments)) if read_back else None,
        )
        runner.answer_message(next((a for a in (NEGATION, AFFIRMATION) if a in turn.acts), None))
        session.messages[:0] = unheard_messages
        return state._replace(
            situation=state.situation._replace(turn=turn),
            memory=encode_session(session),
            transactions=before._replace(
                read_back=None, approved=read_back if runner.requested else None
            ),
        )

    @override
    def select_action(self, state: StateLike, scores: Scores | None = None) -> Decision:
        state = self._get_open_state(state)
        return self._create_story_decision(state, state.transactions.approved)

    @override
    def commit_answer(
        self, state: StateLike, answer: str, answer_values: Mapping[str, str] | None = None
    ) -> State:
        state = self._get_open_state(state)
        before, session = state.transactions, self._load_session(state)
        if answer != (own_answer := build_answer(session)):
            raise InputError(
                f"a model of a Rasa project can commit only its own answer {own_answer}, "
                f"got {format_value(answer)}"
            )
        transactions = TransactionState(
            call_key=before.call_key,
            read_back=_create_action(before, session.read_back) if session.read_back else None,
            requested=before.approved,
            history=before.history,
        )
        situation = state.situation._replace(last=own_answer, pending_answer=own_answer)
        return state._replace(situation=situation, transactions=transactions)

    @override
    def record_result(self, state: State, action: Action) -> State:
        before, session = state.transactions, self._load_session(state)
        if not before.requested or before.requested.idempotency_key != action.idempotency_key:
            raise StateError(f"the state does not request this action of {action.name}")
        history = (*before.history, action)
        earlier = replace(session)  # the turn's actions before the request
        context = TurnContext(self._predictor, session, Message(), self.executor, history)
        runner = TurnRunner(context)
        runner.report_result(action)
        session.messages[:0], session.reasons[:0] = earlier.messages, earlier.reasons
        session.actions[:0] = earlier.actions[:-1]
        transactions = TransactionState(before.call_key, history=history, is_result_unreported=True)
        return state._replace(memory=encode_session(session), transactions=transactions)

    @override
    def report_result(self, state: State) -> Decision:
        return self._create_story_decision(state, state.transactions.history[-1])

    @override
    def replay_examples(self, examples: Iterable[Example], memory: Memory = None) -> NoReturn:
        raise InputError(NO_CORPUS_MESSAGE)

    def _load_session(self, state: State) -> Session:
        if not isinstance(state.memory, str):
            raise StateError("the conversation's state is damaged: it has no memory")
        return decode_session(state.memory)

    def _create_story_decision(self, state: State, action: Action | None) -> Decision:
        session = self._load_session(state)
        is_fallback = FALLBACK_INTENT in state.situation.turn.concepts or any(
            name in FALLBACK_ACTIONS for name in session.actions
        )
        candidate = Candidate(
            resolved=self.model.task.resolve_answer(build_answer(session)),
            probability=1.0,
            source=FALLBACK_SOURCE if is_fallback else Source.RULE,
            origin=CandidateSource.POLICY,
        )
        decision = StoryDecision(self.model, self.language, state, candidate, None)
        decision.set_turn(session, action)
        return decision


def _create_action(transactions: TransactionState, request: Request) -> Action:
    """Return the action for `request`. A newly approved repeat of a success has a new key."""
    arguments = freeze_mapping(request.arguments)
    statuses = approval.get_statuses(transactions, request.action, arguments)
    call_key = f"{transactions.call_key}/{statuses.count(ActionStatus.SUCCEEDED)}"
    return approval.create_action(
        transactions._replace(call_key=call_key), request.action, arguments
    )
