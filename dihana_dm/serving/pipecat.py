"""A Pipecat frame processor that replaces the LLM service."""

import asyncio
import re
from collections.abc import Callable
from contextlib import suppress

from dihana_dm.errors import import_optional
from dihana_dm.manager.conversation import Conversation
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.serving import voice_session
from dihana_dm.serving.settings import DEFAULT_TIMEOUT

import_optional("pipecat", "pipecat")

from pipecat.frames import frames  # noqa: E402
from pipecat.processors.aggregators.llm_context import LLMContext  # noqa: E402
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor  # noqa: E402

ConfidenceHook = Callable[[frames.TranscriptionFrame], voice_session.Confidence]

_END_OF_TURN_SECONDS = 0.5
"""Without a user aggregator, a turn ends this long after the last transcription or speech."""
_LAST_SEGMENT_SECONDS = 0.05
"""A user aggregator writes a turn's last segment just after it reports the end of the turn."""
_KEYPAD_TRANSCRIPT = re.compile(r"DTMF: [\d*#]+")
"""What a `DTMFAggregator` writes for keys that have already arrived as frames."""
_MAX_SPEECH_SECONDS = 15
_MISSING_LISTENER_MESSAGE = "confidence= requires the .listener processor directly after the STT"


class DialogProcessor(FrameProcessor):
    """Runs one call: speaks the opening, answers each turn, and then ends the pipeline.

    Args:
        call: a manager, or a conversation that one has started.
        confidence: reads the confidence from the vendor's `frame.result`. A user
            aggregator consumes transcriptions, so put `listener` in front of it.
        understand: maps a transcript and its confidence to a turn; overrides the manager's NLU.
        phrase: maps a decision to text; overrides the manager's NLG.
        transfer: hands the conversation to a person, after the caller has been told so.
        silence: the seconds of silence that produce a No-Input turn. None disables the timeout.
        timeout: the seconds after which a turn that waits for the backend fails.
        greet: whether to speak the opening at startup, rather than on the first `LLMRunFrame`.

    Raises:
        InputError: if the manager generates no text and `phrase` is None, or if `timeout` is
            not positive.
    """

    def __init__(
        self,
        call: DialogManager | Conversation,
        *,
        confidence: ConfidenceHook | None = None,
        understand: voice_session.UnderstandHook | None = None,
        phrase: voice_session.PhraseHook | None = None,
        transfer: voice_session.TransferHook | None = None,
        silence: float | None = voice_session.DEFAULT_SILENCE_TIMEOUT,
        timeout: float = DEFAULT_TIMEOUT,
        greet: bool = True,
    ) -> None:
        super().__init__()
        self._voice_session = voice_session.VoiceSession(
            call, understand, phrase, transfer, timeout
        )
        self.conversation = self._voice_session.conversation
        self.listener = _ConfidenceListener(confidence)
        self._silence_timeout, self._greet = silence, greet
        self._transcripts: list[str] = []
        self._end_of_turn_seconds = _END_OF_TURN_SECONDS
        self._processed_message_count = 0
        self._speech_ended = asyncio.Event()
        self._has_spoken = self._has_audio = self._is_bot_speaking = self._is_user_speaking = False
        self._timer: asyncio.Task[None] | None = None

    async def process_frame(self, frame: frames.Frame, direction: FrameDirection) -> None:
        """Handle `frame`, and forward it in `direction` unless it is an LLM context."""
        await super().process_frame(frame, direction)
        if not isinstance(frame, frames.LLMContextFrame):
            await self.push_frame(frame, direction)
        match frame:
            case frames.StartFrame() if self._greet:
                await self._speak_opening()
            case frames.LLMRunFrame():
                await self._speak_opening()
            case frames.LLMContextUserTurnFrame(speculation=False):
                self._processed_message_count += 1
                self._end_of_turn_seconds = _LAST_SEGMENT_SECONDS
                self._add_transcript(frame.text)
            case frames.LLMContextFrame(speculation=False) if not self._transcripts:
                await self._process_text_messages(frame.context)
            case frames.TranscriptionFrame() if frame.text.strip():
                await self.listener.record_transcription(frame, self)
                self._add_transcript(frame.text)
            case frames.InputDTMFFrame() if not self.conversation.done:
                if self._is_bot_speaking:
                    self._handle_interruption()
                    await self.broadcast_interruption()  # type: ignore[no-untyped-call]
                self._voice_session.add_key(frame.button.value)
                self._restart_timer()
            case frames.InterruptionFrame():
                self._handle_interruption()
                if not self._voice_session.is_processing:
                    self._restart_timer()
            case frames.BotStartedSpeakingFrame():
                self._has_audio = self._is_bot_speaking = True
                if self._get_response_delay() is None:
                    self._cancel_timer()
            case frames.BotStoppedSpeakingFrame():
                self._speech_ended.set()
                self._is_bot_speaking = False
                if not self._voice_session.is_processing:
                    self._restart_timer()
            case frames.UserStartedSpeakingFrame():
                if not (self._transcripts or self._is_user_speaking):
                    self._voice_session.handle_false_barge_in()  # the last turn had no words
                self._is_user_speaking = True
                self._cancel_timer()
            case frames.UserStoppedSpeakingFrame():
                self._is_user_speaking = False
                self._restart_timer()
            case frames.EndFrame() | frames.CancelFrame():
                self._cancel_timer()

    def _add_transcript(self, text: str) -> None:
        if text := _KEYPAD_TRANSCRIPT.sub("", text).strip():
            self._transcripts.append(text)
            self._restart_timer()

    def _handle_interruption(self) -> None:
        if self._is_bot_speaking:
            self._voice_session.handle_barge_in()
        self._is_bot_speaking = False

    async def _speak_opening(self) -> None:
        if not self._has_spoken:
            await self._speak_text(self._voice_session.generate_opening())

    async def _process_speech(self, text: str) -> None:
        lacks_scores = bool(text and self.listener.hook and not self.listener.confidences)
        if lacks_scores:
            await self.push_error(_MISSING_LISTENER_MESSAGE)
        await self._process_turn(
            self.listener.confidences.score_words(text, 0.0 if lacks_scores else 1.0)
        )

    async def _process_text_messages(self, context: LLMContext) -> None:
        """Answer the user messages in `context` that were added as text rather than speech."""
        messages = (message for message in context.messages if isinstance(message, dict))
        user_contents = [
            message.get("content") for message in messages if message["role"] == "user"
        ]
        new_contents, self._processed_message_count = (
            user_contents[self._processed_message_count :],
            len(user_contents),
        )
        if not self._has_spoken:  # the initial messages are a prompt for an LLM
            await self._speak_opening()
        elif scored_texts := [(text, 1.0) for text in new_contents if isinstance(text, str)]:
            await self._process_turn(scored_texts)

    async def _process_turn(self, scored_words: voice_session.ScoredWords) -> None:
        if self.conversation.done:
            return
        self._cancel_timer()
        if self._is_bot_speaking:
            self._voice_session.handle_early_reply()
        try:
            text = await self._voice_session.process_utterance(scored_words)
        except Exception as error:  # the state is unchanged, so the caller can retry
            await self.push_error(f"the turn failed: {error}", error)
            self._restart_timer()
        else:
            await self._speak_text(text)

    async def _speak_text(self, text: str) -> None:
        outcome = self.conversation.state.outcome
        speech = frames.TTSSpeakFrame(text)
        speech.interruptible = outcome is None
        self._has_spoken, self._is_bot_speaking = True, self._has_audio
        self._restart_timer()
        await self.push_frame(speech)
        if self._voice_session.is_transfer_due:
            self._speech_ended.clear()
            self.create_task(self._transfer_call())
        elif outcome:
            await self.push_frame(frames.EndWorkerFrame(reason=outcome))

    async def _transfer_call(self) -> None:
        with suppress(TimeoutError):  # a failed synthesis must not prevent the transfer
            await asyncio.wait_for(self._speech_ended.wait(), _MAX_SPEECH_SECONDS * self._has_audio)
        await self._voice_session.transfer_call()
        await self.push_frame(frames.EndWorkerFrame(reason=self.conversation.state.outcome))

    def _get_response_delay(self) -> float | None:
        """Return the seconds to wait for more input, or None if nothing needs a response."""
        if (keypad_timeout := self._voice_session.keypad.timeout) is not None:
            return keypad_timeout
        if self._transcripts:
            return self._end_of_turn_seconds
        return voice_session.FALSE_BARGE_IN_TIMEOUT if self._voice_session.is_response_due else None

    def _restart_timer(self) -> None:
        """Restart the response timer if a response is due, and otherwise the silence timer."""
        self._cancel_timer()
        if (seconds := self._get_response_delay()) is None and self._has_spoken:
            seconds = self._silence_timeout
        if seconds is not None and not (self._is_user_speaking or self.conversation.done):
            self._timer = self.create_task(self._process_timeout(seconds))

    def _cancel_timer(self) -> None:
        if self._timer and self._timer is not asyncio.current_task():
            self._timer.cancel()

    async def _process_timeout(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        text, self._transcripts = " ".join(self._transcripts), []
        await self._process_speech(text)


class _ConfidenceListener(FrameProcessor):
    """Forwards every frame, and records the confidence of each final transcription."""

    def __init__(self, hook: ConfidenceHook | None) -> None:
        super().__init__()
        self.hook, self.confidences = hook, voice_session.WordConfidences()

    async def record_transcription(
        self, frame: frames.TranscriptionFrame, reporter: FrameProcessor
    ) -> None:
        """Record the confidence of `frame`. If the hook fails, it is 0, and `reporter` says so."""
        try:
            has_score = self.hook and not _KEYPAD_TRANSCRIPT.fullmatch(frame.text)
            confidence = self.hook(frame) if self.hook and has_score else None
            self.confidences.add_transcript(frame.text, confidence)
        except Exception as error:
            self.confidences.add_transcript(frame.text, 0.0)
            await reporter.push_error(f"the confidence hook failed: {error!r}", error)

    async def process_frame(self, frame: frames.Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        if isinstance(frame, frames.TranscriptionFrame):
            await self.record_transcription(frame, self)
        await self.push_frame(frame, direction)
