"""The agent in a real, offline `AgentSession`. Only the vendors and the devices are fakes."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace
from unittest.mock import patch

import pytest

pytest.importorskip("livekit.agents")

from livekit import rtc
from livekit.agents import AgentSession, stt, tts
from livekit.agents.types import DEFAULT_API_CONNECT_OPTIONS, TimedString
from livekit.agents.voice import io, room_io
from serving_fixtures import run_in_virtual_time
from transaction_fixtures import RecordingFunction, create_booking_manager

from dihana_dm.serving.livekit import DialogAgent

SAMPLE_RATE = 16_000
CONFIRM = "(Confirmation:Destination:Destination)"
REQUEST = ("to Granada", 0.5), ("the price from Madrid", 1.0)  # their mean would count as sure
Event = stt.SpeechEventType


class ScriptedSTT(stt.STT):
    def __init__(self):
        super().__init__(capabilities=stt.STTCapabilities(streaming=True, interim_results=True))
        self.events = asyncio.Queue()

    async def _recognize_impl(self, buffer, **options):
        raise AssertionError("this recogniser only streams")

    def stream(self, *, conn_options=DEFAULT_API_CONNECT_OPTIONS, **options):
        return ScriptedStream(stt=self, conn_options=conn_options)

    def emit_event(self, kind, text=None, confidence=0.0, words=None):
        alternatives = (
            [stt.SpeechData("en", text, confidence=confidence, words=words)] if text else []
        )
        self.events.put_nowait(stt.SpeechEvent(kind, alternatives=alternatives))


class ScriptedStream(stt.RecognizeStream):
    async def _run(self):
        while True:
            self._event_ch.send_nowait(await self._stt.events.get())


class FakeTTS(tts.TTS):
    def __init__(self):
        capabilities = tts.TTSCapabilities(streaming=False)
        super().__init__(capabilities=capabilities, sample_rate=SAMPLE_RATE, num_channels=1)

    def synthesize(self, text, *, conn_options=DEFAULT_API_CONNECT_OPTIONS):
        return FakeTTSStream(tts=self, input_text=text, conn_options=conn_options)


class FakeTTSStream(tts.ChunkedStream):
    async def _run(self, emitter):
        emitter.initialize(
            request_id="a", sample_rate=SAMPLE_RATE, num_channels=1, mime_type="audio/pcm"
        )
        emitter.push(b"\1\1" * (SAMPLE_RATE // 10))


class FakeAudioInput(io.AudioInput):
    async def __anext__(self):
        await asyncio.sleep(0.05)
        return rtc.AudioFrame.create(SAMPLE_RATE, 1, SAMPLE_RATE // 20)


class FakeAudioOutput(io.AudioOutput):
    """A prompt plays until the test ends it, or until it is interrupted."""

    def __init__(self):
        super().__init__(label="test", capabilities=io.AudioOutputCapabilities(pause=False))
        self.playing = asyncio.Event()

    async def capture_frame(self, frame):
        await super().capture_frame(frame)
        self.on_playback_started(created_at=0)

    def flush(self):
        super().flush()
        self.playing.set()

    def clear_buffer(self, interrupted=True):
        if self.playing.is_set():
            self.playing.clear()
            self.on_playback_finished(playback_position=0.1, interrupted=interrupted)


class CallHarness:
    def __init__(self, manager, **options):
        self.decisions, self.closed = [], asyncio.Event()
        options = {"phrase": self.record_decision, "silence": None} | options
        self.agent = DialogAgent(manager, **options)
        self.stt, self.audio_output = ScriptedSTT(), FakeAudioOutput()
        turn_handling = {
            "turn_detection": "stt",
            "endpointing": {"min_delay": 0.01},
            "interruption": {"mode": "vad"},
        }
        self.session = AgentSession(
            stt=self.stt,
            tts=FakeTTS(),
            vad=None,
            turn_handling=turn_handling,
            aec_warmup_duration=None,
        )
        self.session.input.audio = FakeAudioInput(label="test")
        self.session.output.audio = self.audio_output
        self.session.on("close", lambda _: self.closed.set())

    def record_decision(self, decision):
        self.decisions.append(decision)
        return str(decision.answer)

    async def finish_playback(self):
        """Play the next prompt to completion."""
        await self.audio_output.playing.wait()
        speech = self.session.current_speech
        self.audio_output.clear_buffer(interrupted=False)
        await speech

    def emit_speech(self, *transcripts):
        self.stt.emit_event(Event.START_OF_SPEECH)
        self.stt.emit_event(Event.INTERIM_TRANSCRIPT, "to Bilbao", 1.0)
        for transcript in transcripts:
            self.stt.emit_event(Event.FINAL_TRANSCRIPT, *transcript)
        self.stt.emit_event(Event.END_OF_SPEECH)

    async def send_speech(self, *transcripts):
        decision_count = len(self.decisions)
        self.emit_speech(*transcripts)
        while len(self.decisions) == decision_count:
            await asyncio.sleep(0.01)
        return self.decisions[-1]


@asynccontextmanager
async def start_call(manager, **options):
    harness = CallHarness(manager, **options)
    async with harness.session:
        await harness.session.start(harness.agent, record=False)
        yield harness


def run_async(async_test):
    """Wrap `async_test`, which takes the `wizard_manager` fixture, as a synchronous test."""

    def run_test(wizard_manager):
        run_in_virtual_time(async_test(wizard_manager))

    return run_test


@run_async
async def test_agent_closes_session_after_complete_call(wizard_manager):
    async with start_call(wizard_manager) as harness:
        for transcripts in REQUEST, [("yes", 0.9)], [("no thanks", 0.9)]:
            await harness.finish_playback()
            await harness.send_speech(*transcripts)
        await harness.audio_output.playing.wait()
        assert not harness.closed.is_set()
        await harness.finish_playback()
        await harness.closed.wait()
    kinds = [decision.answer.acts[-1].kind for decision in harness.decisions]
    assert kinds == ["Opening", "Confirmation", "New-Query", "Closing"]
    history = [(m.role, m.text_content) for m in harness.session.history.messages()]
    assert {("user", "to Granada the price from Madrid"), ("assistant", CONFIRM)} <= set(history)
    assert harness.agent.conversation.state.outcome == "completed"


@run_async
async def test_agent_keeps_word_confidences_and_treats_zero_as_unreported(wizard_manager):
    words = [TimedString("to", confidence=0.9), TimedString("Granada", confidence=0.3)]
    async with start_call(wizard_manager) as harness:
        await harness.finish_playback()
        decision = await harness.send_speech(
            ("to Granada", 0.9, words), ("the price from Madrid", 0.0)
        )
    assert decision.turn.attributes == {"Origin": ("Madrid", 1), "Destination": ("Granada", 0.3)}


@run_async
async def test_agent_does_not_commit_interrupted_prompt(wizard_manager):
    async with start_call(wizard_manager) as harness:
        await harness.finish_playback()
        assert (await harness.send_speech(*REQUEST)).answer == CONFIRM
        await harness.audio_output.playing.wait()
        assert (await harness.send_speech(("yes", 0.9))).answer == CONFIRM
        await harness.finish_playback()
        assert "(Answer" in (await harness.send_speech(("yes", 0.9))).answer


@run_async
async def test_agent_reprompts_then_transfers_silent_caller(wizard_manager):
    async with start_call(wizard_manager, silence=0.05) as harness:
        await asyncio.sleep(0.2)
        assert len(harness.decisions) == 1  # silence counts only once the prompt is over
        for _ in range(wizard_manager.task.failure_limit + 2):
            await harness.finish_playback()
        await harness.closed.wait()
    assert all("No-Input" in decision.turn.acts for decision in harness.decisions[1:])
    assert harness.agent.conversation.state.outcome == "transferred"


@run_async
async def test_understand_hook_receives_spoken_and_typed_turns(wizard_manager):
    def parse_destination(text, confidence):
        return f"(Destination={text}@{confidence})"

    async with start_call(wizard_manager, understand=parse_destination) as harness:
        await harness.finish_playback()
        await harness.send_speech(("Ithaca", 0.3))
        await harness.agent.on_text(harness.session, room_io.TextInputEvent("Troy", None, None))
    destinations = [decision.turn.attributes["Destination"] for decision in harness.decisions[1:]]
    assert destinations == [("Ithaca", 0.3), ("Troy", 1.0)]


def test_agent_uses_manager_stages(custom_manager):
    async def run_call():
        async with start_call(custom_manager, phrase=None) as harness:
            await harness.finish_playback()
            harness.emit_speech(("take me to Ithaca", 0.9))
            await harness.finish_playback()
        return [message.text_content for message in harness.session.history.messages()]

    transcript = run_in_virtual_time(run_call())
    # LiveKit orders the history by timestamps, some of which are from the real clock.
    assert set(transcript) == {"destination=None", "take me to Ithaca", "destination=ITHACA"}


@run_async
async def test_word_without_confidence_keeps_other_words_confidences(wizard_manager):
    words = [TimedString("to"), TimedString("Granada", confidence=0.3)]
    async with start_call(wizard_manager) as harness:
        await harness.finish_playback()
        decision = await harness.send_speech(("to Granada", 0.9, words))
    assert decision.turn.attributes == {"Destination": ("Granada", 0.3)}


@run_async
async def test_agent_accepts_keys_of_linked_participant_only(wizard_manager):
    room, caller = rtc.Room(), SimpleNamespace(identity="caller")
    harness = CallHarness(wizard_manager)
    # A connected room needs a server, so only the room's event emitter is real.
    fake_room_io = SimpleNamespace(room=room, linked_participant=caller)
    with patch.object(AgentSession, "room_io", fake_room_io):
        await harness.session.start(harness.agent, record=False)
        await harness.finish_playback()
    async with harness.session:
        await harness.send_speech(*REQUEST)
        await harness.finish_playback()
        room.emit("sip_dtmf_received", rtc.SipDTMF(2, "2", SimpleNamespace(identity="observer")))
        room.emit("sip_dtmf_received", rtc.SipDTMF(1, "1", caller))
        await harness.finish_playback()
    assert harness.decisions[2].turn.acts == {"Affirmation": 1.0}
    assert "(Answer" in harness.decisions[2].answer


@run_async
async def test_key_interrupts_prompt_and_forms_number(wizard_manager):
    async with start_call(wizard_manager, understand=lambda text, _: f"(Class={text})") as harness:
        await harness.audio_output.playing.wait()
        for key in "12#":
            harness.agent.press_key(key)
        while len(harness.decisions) == 1:
            await asyncio.sleep(0.01)
    assert harness.decisions[1].values["Class"] == "12"


@run_async
async def test_agent_repeats_prompt_after_noise_or_backchannel(wizard_manager):
    async with start_call(wizard_manager) as harness:
        await harness.finish_playback()
        await harness.send_speech(*REQUEST)
        await harness.audio_output.playing.wait()
        await harness.session.interrupt()
        await harness.audio_output.playing.wait()
        first_repetition = harness.session.current_speech
        harness.emit_speech(("uh huh", 0.9))
        await first_repetition
        await harness.finish_playback()
        assert len(harness.decisions) == 2
        assert "(Answer" in (await harness.send_speech(("yes", 0.9))).answer


@run_async
async def test_agent_executes_action_and_transfers_after_playback(wizard_manager):
    async def transfer_call(conversation):
        outcomes.append(conversation.state.outcome)

    manager, outcomes = create_booking_manager(function := RecordingFunction()), []
    options = {"understand": lambda transcript, confidence: transcript, "transfer": transfer_call}
    async with start_call(manager, **options) as harness:
        for text in "(Book)(Place=Roma)(Time=20:00)", "(Affirmation)", "(Transfer)":
            await harness.finish_playback()
            await harness.send_speech((text, 1.0))
        await harness.audio_output.playing.wait()
        assert outcomes == []
        await harness.finish_playback()
        await harness.closed.wait()
    assert harness.decisions[2].answer == "(Answer:Book:Nil)"
    assert (len(function.values), outcomes) == (1, ["transferred"])
