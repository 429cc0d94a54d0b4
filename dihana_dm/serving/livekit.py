"""A LiveKit agent that needs no LLM."""

import asyncio
import logging
from collections.abc import AsyncIterable
from contextlib import suppress
from typing import Any

from dihana_dm.errors import import_optional
from dihana_dm.manager.conversation import Conversation
from dihana_dm.manager.dialog_manager import DialogManager
from dihana_dm.serving import voice_session
from dihana_dm.serving.settings import DEFAULT_TIMEOUT

import_optional("livekit.agents", "livekit")

from livekit import agents, rtc  # noqa: E402
from livekit.agents import llm, stt  # noqa: E402
from livekit.agents.voice import SpeechHandle, room_io  # noqa: E402

_logger = logging.getLogger(__name__)


class DialogAgent(agents.Agent):
    """One call. It speaks the opening, answers each turn, and closes the session with the call.

    Args:
        call: a manager, or a conversation that one has started.
        understand: maps a transcript and its confidence to a turn; overrides the manager's NLU.
        phrase: maps a decision to text; overrides the manager's NLG.
        transfer: hands the conversation to a person, after the caller has been told so.
        silence: the seconds of silence that produce a No-Input turn. None disables the timeout.
        timeout: the seconds after which a turn that waits for the backend fails.
        options: keyword arguments of `Agent`, such as `stt` and `tts`.

    Raises:
        InputError: if the manager generates no text and `phrase` is None, or if `timeout` is
            not positive.
    """

    def __init__(
        self,
        call: DialogManager | Conversation,
        *,
        understand: voice_session.UnderstandHook | None = None,
        phrase: voice_session.PhraseHook | None = None,
        transfer: voice_session.TransferHook | None = None,
        silence: float | None = voice_session.DEFAULT_SILENCE_TIMEOUT,
        timeout: float = DEFAULT_TIMEOUT,
        **options: Any,
    ) -> None:
        super().__init__(instructions="", llm=None, **options)
        self._voice_session = voice_session.VoiceSession(
            call, understand, phrase, transfer, timeout
        )
        self.conversation = self._voice_session.conversation
        self._silence_timeout, self._confidences = silence, voice_session.WordConfidences()
        self._speech: SpeechHandle | None = None
        self._timer: asyncio.Task[None] | None = None
        self._room_io: room_io.RoomIO | None = None
        self._transfer: asyncio.Task[None] | None = None
        self._has_transcript = False

    async def on_enter(self) -> None:
        """Subscribe to the user's state and keypad, and speak the opening."""
        self.session.on("user_state_changed", self._handle_user_state)
        with suppress(RuntimeError):  # the session has no room
            self._room_io = self.session.room_io
            self._room_io.room.on("sip_dtmf_received", self._handle_dtmf)
        self._speak_text(self._voice_session.generate_opening())

    async def on_exit(self) -> None:
        """Unsubscribe, and cancel the silence timer."""
        self.session.off("user_state_changed", self._handle_user_state)
        if self._room_io:
            self._room_io.room.off("sip_dtmf_received", self._handle_dtmf)
        self._speech = None
        self._cancel_timer()

    async def stt_node(
        self, audio: AsyncIterable[rtc.AudioFrame], model_settings: agents.ModelSettings
    ) -> AsyncIterable[stt.SpeechEvent]:
        """Yield the default node's events for `audio`, recording each transcript's confidence."""
        # LiveKit reports the mean over a turn's transcripts, which would hide a low confidence.
        async for event in agents.Agent.default.stt_node(self, audio, model_settings):
            if event.type == stt.SpeechEventType.FINAL_TRANSCRIPT and event.alternatives:
                self._confidences.add_transcript(
                    event.alternatives[0].text, _get_confidence(event.alternatives[0])
                )
            if any(alternative.text.strip() for alternative in event.alternatives):
                self._has_transcript = True
            yield event

    async def on_user_turn_completed(
        self, turn_ctx: llm.ChatContext, new_message: llm.ChatMessage
    ) -> None:
        """Answer the spoken turn in `new_message`. `turn_ctx` is unused."""
        if text := (new_message.text_content or "").strip():
            self.session.history.insert(new_message)  # LiveKit does so only for an LLM's turns
        await self._process_turn(
            self._confidences.score_words(text, new_message.transcript_confidence or 1.0)
        )

    async def on_text(
        self, session: agents.AgentSession[Any], event: room_io.TextInputEvent
    ) -> None:
        """Answer the text of `event` in `session`. Pass this as the room's `text_input_cb`."""
        if not self.conversation.done:
            await session.interrupt()
            session.history.add_message(role="user", content=event.text)
            await self._process_turn([(event.text, 1.0)])

    def press_key(self, key: str) -> None:
        """Take the keypad `key`, such as "1" or "#". A SIP caller's keys arrive by themselves."""
        if not self.conversation.done:
            if self._speech and not self._speech.done():
                self._speech.interrupt(force=True)
            self._voice_session.add_key(key)
            self._restart_timer()

    def _handle_dtmf(self, event: rtc.SipDTMF) -> None:
        caller = self._room_io.linked_participant if self._room_io else None
        if caller and event.participant and event.participant.identity == caller.identity:
            self.press_key(event.digit)

    async def _process_turn(self, scored_words: voice_session.ScoredWords) -> None:
        if self.conversation.done:
            return
        self._cancel_timer()
        self._has_transcript = False
        if self._speech and self._speech.interrupted:
            self._voice_session.handle_barge_in()
        if self._speech and not self._speech.done():
            self._voice_session.handle_early_reply()
        try:
            text = await self._voice_session.process_utterance(scored_words)
        except Exception:  # the state is unchanged, so the caller can retry
            _logger.exception("the turn failed")
            self._restart_timer()
        else:
            self._speak_text(text)

    def _speak_text(self, text: str) -> None:
        if self.conversation.done:
            self._speech = self.session.say(text, allow_interruptions=False)
            if self._voice_session.is_transfer_due:
                self._transfer = asyncio.create_task(self._transfer_call(self._speech))
            else:
                self.session.shutdown(drain=True)
        else:
            self._speech = self.session.say(text)
            self._speech.add_done_callback(lambda _: self._restart_timer())

    async def _transfer_call(self, speech: SpeechHandle) -> None:
        session = self.session
        await speech
        await self._voice_session.transfer_call()
        session.shutdown(drain=True)

    def _handle_user_state(self, event: agents.UserStateChangedEvent) -> None:
        # "away" cannot replace the timer: it fires once, and a silent caller is prompted again.
        if event.new_state != "away":
            self._restart_timer()

    def _restart_timer(self) -> None:
        """Restart the timer that ends a keypad entry, a false barge-in or a silence."""
        self._cancel_timer()
        if not (self._speech and self._speech.done()) or self.session.user_state == "speaking":
            return
        if (seconds := self._voice_session.keypad.timeout) is None:
            is_noise = self._speech.interrupted and not self._has_transcript
            is_idle = not self._voice_session.is_response_due
            seconds = (
                voice_session.FALSE_BARGE_IN_TIMEOUT
                if is_noise and is_idle
                else self._silence_timeout
            )
        if seconds is not None:
            self._timer = asyncio.create_task(self._process_timeout(seconds))

    def _cancel_timer(self) -> None:
        if self._timer and self._timer is not asyncio.current_task():
            self._timer.cancel()

    async def _process_timeout(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
        await self._process_turn([])


def _get_confidence(speech_data: stt.SpeechData) -> voice_session.Confidence:
    """Return each word's confidence, or else the transcript's. A value of 0 means unreported."""
    default = speech_data.confidence or None
    return [(str(word), word.confidence or default) for word in speech_data.words or ()] or default
