"""The framework-independent part of the Pipecat and LiveKit adapters."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from inspect import isawaitable

from dihana_dm.dialog.action import ActionStatus
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.turn import NO_INPUT, TurnLike, UserTurn
from dihana_dm.dialog.words import words
from dihana_dm.errors import InputError
from dihana_dm.manager.conversation import Conversation
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.pipeline.decision import Decision
from dihana_dm.pipeline.state import Outcome, State
from dihana_dm.pipeline.transactions.pipeline import get_requested_action
from dihana_dm.serving.backchannels import is_backchannel
from dihana_dm.serving.keypad import KeypadBuffer
from dihana_dm.serving.settings import DEFAULT_TIMEOUT
from dihana_dm.serving.thread_pool import ThreadPool, validate_timeout

DEFAULT_SILENCE_TIMEOUT = 7.0
FALSE_BARGE_IN_TIMEOUT = 0.8
"""The seconds without a transcript after which an interruption counts as noise."""

_logger = logging.getLogger(__name__)
_threads = ThreadPool()

type ScoredWords = Sequence[tuple[str, float]]
type Confidence = float | Sequence[tuple[str, float | None]] | None
"""A transcript's confidence, or each word's, or None if the recogniser reports none."""
type UnderstandHook = Callable[[str, float], TurnLike | Awaitable[TurnLike]]
"""Maps a transcript and its lowest word confidence to a user turn."""
type PhraseHook = Callable[[Decision], str]
"""Maps a decision to the text to synthesize."""
type TransferHook = Callable[[Conversation], Awaitable[object] | object]
"""Hands the call to a person, after the caller has been told so."""


class WordConfidences:
    """The latest confidence of each word, which frameworks discard when they join transcripts."""

    def __init__(self) -> None:
        self._scores: dict[str, float] = {}

    def __bool__(self) -> bool:
        return bool(self._scores)

    def add_transcript(self, transcript: str, confidence: Confidence) -> None:
        """Record the `confidence` of the words in `transcript`. None counts as 1."""
        scored = confidence if isinstance(confidence, Sequence) else [(transcript, confidence)]
        reported = sorted(
            ((min(float(score), 1.0), text) for text, score in scored if score is not None),
            reverse=True,  # so that a repeated word keeps its lowest score
        )
        # The vendor's word list may spell numbers and names differently from its transcript.
        lowest_score = min((score for score, _ in reported), default=1.0)
        self._scores |= dict.fromkeys(words(transcript), lowest_score)
        self._scores |= {word: score for score, text in reported for word in words(text)}

    def score_words(self, text: str, default: float) -> ScoredWords:
        """Return each token of `text` with its recorded confidence, or else `default`."""
        return [
            (token, min((self._scores.get(word, default) for word in words(token)), default=1.0))
            for token in text.split()
        ]


class VoiceSession:
    """One spoken call. An answer is committed unless `handle_barge_in` follows it.

    Args:
        call: a manager, or a conversation that one has started.
        understand: replaces the manager's NLU for this call.
        phrase: replaces the manager's NLG for this call.
        transfer: hands the call to a person.
        timeout: the seconds for which a turn waits for the manager and its backend.

    Raises:
        InputError: if the manager generates no text and `phrase` is None, or if `timeout` is
            not positive.
    """

    def __init__(
        self,
        call: DialogManager | Conversation,
        understand: UnderstandHook | None = None,
        phrase: PhraseHook | None = None,
        transfer: TransferHook | None = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> None:
        self.conversation = call.start() if isinstance(call, DialogManager) else call
        if phrase is None and self.conversation.opening.text is None:
            raise InputError(
                "the manager has no phrases: give it phrases= or nlg=, or pass phrase= here"
            )
        self._understand_hook, self._phrase_hook = understand, phrase
        self._committed_state = self._uncommitted_state = self.conversation.state
        self._last_text, self._was_interrupted = "", False
        self._pending_words: list[tuple[str, float]] = []
        self._pending_reply: UserTurn | None = None
        self._turn_lock = asyncio.Lock()
        self._transfer_hook, self._timeout = transfer, validate_timeout(timeout)
        self._execution: asyncio.Task[None] | None = None
        self.keypad = KeypadBuffer()

    @property
    def is_processing(self) -> bool:
        """Whether `process_utterance` is running."""
        return self._turn_lock.locked()

    @property
    def is_response_due(self) -> bool:
        """Whether an answer was interrupted, or an utterance has no answer yet."""
        has_input = self._pending_words or self._pending_reply or self.is_processing
        transactions = self.conversation.state.transactions
        has_result = transactions.requested or transactions.is_result_unreported
        return self._was_interrupted or bool(has_input or has_result)

    @property
    def is_transfer_due(self) -> bool:
        """Whether the call has ended with a transfer, and there is a hook to carry it out."""
        is_transferred = self.conversation.state.outcome == Outcome.TRANSFERRED
        return is_transferred and self._transfer_hook is not None

    async def transfer_call(self) -> None:
        """Run the transfer hook, and log its error, if any. Call this after the last answer."""
        assert self._transfer_hook, "is_transfer_due must be true"
        try:
            # A worker thread keeps a blocking hook from stalling other calls' audio.
            result = await asyncio.to_thread(self._transfer_hook, self.conversation)
            if isawaitable(result):
                await result
        except Exception:
            _logger.exception("the transfer hook failed")

    def generate_opening(self) -> str:
        """Return the text that opens the call."""
        return self._generate_text(self.conversation.opening)

    def handle_barge_in(self) -> None:
        """Roll back the last answer, which the caller interrupted, unless it ended the call."""
        if not self.conversation.done:
            self.conversation.state, self._was_interrupted = self._uncommitted_state, True

    def handle_early_reply(self) -> None:
        """Roll back a read-back that has not finished playing, so that no yes can apply to it."""
        if self.conversation.state.transactions.read_back:
            self.conversation.state = self._uncommitted_state

    def handle_false_barge_in(self) -> None:
        """Accept a reply to a confirmation that only a noise interrupted.

        A task with transactions is excluded: its caller must hear the whole read-back.
        """
        task = self.conversation.pipeline.model.task
        is_confirmation = self._get_pending_roles()[:1] == (Role.CONFIRMS,)
        if self._was_interrupted and is_confirmation and not task.transactions:
            self.conversation.state = self._uncommitted_state = self._committed_state

    def add_key(self, key: str) -> None:
        """Buffer the keypad `key`. Call `process_utterance` after `keypad.timeout` seconds."""
        expects_reply = not {Role.CONFIRMS, Role.INVITES}.isdisjoint(self._get_pending_roles())
        self.keypad.add_key(key, expects_reply)

    async def process_utterance(self, scored_words: ScoredWords) -> str:
        """Return the text that answers `scored_words` and any buffered keys. Neither is silence.

        An answer that a noise or a backchannel interrupted is repeated. If the coroutine is
        cancelled, its words are prepended to the next utterance.

        Raises:
            DihanaError: if the turn is invalid or exceeds the timeout. The state is unchanged.
        """
        self._pending_words += scored_words
        precedes_answer = self.is_processing
        async with self._turn_lock:
            if self._execution:  # its turn may have been cancelled
                await asyncio.shield(self._execution)
            if precedes_answer:
                self.handle_early_reply()
            scored_words, self._pending_words = self._pending_words, []
            entry = self.keypad.pop_entry()
            reply = entry if isinstance(entry, UserTurn) else self._pending_reply
            self._pending_reply = None
            if entry and isinstance(entry, str):
                scored_words.append((entry, 1.0))
            transcript = " ".join(word for word, _ in scored_words)
            if self._was_interrupted and reply is None and is_backchannel(transcript):
                if not scored_words:
                    self.handle_false_barge_in()
                self.conversation.state, self._was_interrupted = self._committed_state, False
                return self._last_text
            try:
                turn = reply or await self._build_turn_override(scored_words)
                # A worker thread keeps a blocking backend from stalling the audio.
                observed_state, decision = await _threads.run_function(
                    self, self._timeout, partial(self._make_decision, scored_words, turn)
                )
            except asyncio.CancelledError:
                self._pending_words[:0], self._pending_reply = scored_words, reply
                raise
            pipeline = self.conversation.pipeline
            if decision.action and decision.action.status == ActionStatus.PENDING:
                requesting_state = pipeline.commit_answer(observed_state, decision.answer)
                observed_state, decision = await self._execute_action(requesting_state)
            text = self._generate_text(decision)
            self._committed_state = pipeline.commit_answer(observed_state, decision.answer)
            self.conversation.state, self._uncommitted_state = self._committed_state, observed_state
            self._was_interrupted = False
            return text

    async def _execute_action(self, state: State) -> tuple[State, Decision]:
        """Execute the action that `state` requests. Return the state with its result and report.

        A barge-in or a cancellation cannot undo an action, so its result is recorded regardless,
        and is reported in the next turn if this one is not heard.
        """
        pipeline, action = get_requested_action(self.conversation.pipeline, state)

        def set_state(new_state: State) -> None:
            self.conversation.state = self._committed_state = self._uncommitted_state = new_state
            self._was_interrupted = False

        async def record_execution() -> None:
            assert self.conversation.executor, "a manager with transactions provides an executor"
            finished_action = await self.conversation.executor.execute_action_async(action)
            set_state(pipeline.record_result(state, finished_action))

        set_state(state)
        self._execution = asyncio.create_task(record_execution())
        await asyncio.shield(self._execution)
        return self.conversation.state, pipeline.report_result(self.conversation.state)

    def _get_pending_roles(self) -> tuple[str, ...]:
        task = self.conversation.pipeline.model.task
        return task.resolve_answer(self._committed_state.situation.pending_answer).roles

    async def _build_turn_override(self, scored_words: ScoredWords) -> TurnLike | None:
        """Return the turn for silence or from the hook, or None to use the manager's NLU."""
        if not scored_words:
            return UserTurn(acts=[NO_INPUT])
        if self._understand_hook is None:
            return None
        transcript = " ".join(word for word, _ in scored_words)
        turn = self._understand_hook(transcript, min(score for _, score in scored_words))
        return await turn if isawaitable(turn) else turn

    def _make_decision(
        self, scored_words: ScoredWords, turn: TurnLike | None
    ) -> tuple[State, Decision]:
        pipeline, state = self.conversation.pipeline, self.conversation.state
        if turn is None:
            state, turn = pipeline.parse_utterance(state, {"words": scored_words})
        observed_state = pipeline.observe_turn(state, turn)
        return observed_state, pipeline.select_action(observed_state)

    def _generate_text(self, decision: Decision) -> str:
        self._last_text = self._phrase_hook(decision) if self._phrase_hook else decision.text or ""
        return self._last_text
