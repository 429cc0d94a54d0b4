"""The processor in real pipelines, with Pipecat's own aggregator, TTS base and output transport."""

import asyncio

import pytest

pytest.importorskip("pipecat")

from pipecat.audio.dtmf.types import KeypadEntry
from pipecat.frames import frames
from pipecat.pipeline.pipeline import Pipeline
from pipecat.processors.aggregators.dtmf_aggregator import DTMFAggregator
from pipecat.processors.aggregators.llm_context import LLMContext
from pipecat.processors.aggregators.llm_response_universal import (
    LLMContextAggregatorPair,
    LLMUserAggregatorParams,
)
from pipecat.services.settings import TTSSettings
from pipecat.services.tts_service import TTSService
from pipecat.tests.utils import SleepFrame, run_test
from pipecat.transports.base_output import BaseOutputTransport
from pipecat.transports.base_transport import TransportParams
from pipecat.turns.user_start import ExternalUserTurnStartStrategy
from pipecat.turns.user_stop import EagerUserTurnStopStrategy, ExternalUserTurnStopStrategy
from pipecat.turns.user_turn_strategies import UserTurnStrategies
from serving_fixtures import run_in_virtual_time
from transaction_fixtures import RecordingFunction, create_booking_manager

from dihana_dm.serving.pipecat import DialogProcessor

OPENING, NOT_UNDERSTOOD = "(Opening:Nil:Nil)", "(Not-Understood:Nil:Nil)"
CONFIRM = "(Confirmation:Destination:Destination)"
REQUEST = ("to Granada", 0.4), ("the price from Madrid", 0.9)


class FakeTTS(TTSService):
    def __init__(self, seconds):
        settings = TTSSettings(model=None, voice=None, language=None)
        super().__init__(push_start_frame=True, push_stop_frames=True, settings=settings)
        self.seconds = seconds

    async def run_tts(self, text, context_id):
        yield frames.TTSAudioRawFrame(
            b"\1\1" * int(self.sample_rate * self.seconds),
            self.sample_rate,
            1,
            context_id=context_id,
        )


class FakeOutputTransport(BaseOutputTransport):
    def __init__(self):
        super().__init__(TransportParams(audio_out_enabled=True, audio_out_end_silence_secs=0))

    async def start(self, frame):
        await super().start(frame)
        await self.set_transport_ready(frame)

    async def write_audio_frame(self, frame):
        await asyncio.sleep(frame.num_frames / frame.sample_rate)
        return True


class CallHarness:
    def __init__(self, manager, **options):
        self.decisions = []
        options = {"confidence": lambda frame: frame.result, "silence": None} | options
        self.processor = DialogProcessor(manager, phrase=self.record_decision, **options)

    def record_decision(self, decision):
        self.decisions.append(decision)
        return decision.answer

    def send_frames(
        self,
        input_frames,
        stop=None,
        listener=True,
        prompt_seconds=0,
        dtmf=False,
        segmented=False,
        **options,
    ):
        strategies = UserTurnStrategies(
            start=[ExternalUserTurnStartStrategy()],
            stop=[stop or ExternalUserTurnStopStrategy(timeout=0.05)],
        )
        user = LLMContextAggregatorPair(
            LLMContext(), user_params=LLMUserAggregatorParams(user_turn_strategies=strategies)
        ).user()

        @user.event_handler("on_after_process_frame")
        async def write_segment(aggregator, frame):
            if segmented and isinstance(frame, frames.TranscriptionFrame):
                await aggregator.push_aggregation()

        leading_processors = [DTMFAggregator(timeout=0.1)] * dtmf + [
            self.processor.listener
        ] * listener
        trailing_processors = (
            [FakeTTS(prompt_seconds), FakeOutputTransport()] if prompt_seconds else []
        )
        return run_processor(
            Pipeline([*leading_processors, user, self.processor, *trailing_processors]),
            input_frames,
            **options,
        )

    @property
    def answers(self):
        return [decision.answer for decision in self.decisions]


def run_processor(processor, input_frames, **options):
    test = run_test(processor, frames_to_send=input_frames, start_timeout=20, **options)
    return run_in_virtual_time(test)


def build_transcription(text, confidence=None, kind=frames.TranscriptionFrame):
    return kind(text, "caller", "", result=confidence)


def build_turn(*parts, pause_seconds=0.3):
    return [
        frames.ProposedUserStartedSpeakingFrame(),
        SleepFrame(0.05),
        *(build_transcription(*part) for part in parts),
        frames.ProposedUserStoppedSpeakingFrame(),
        SleepFrame(pause_seconds),
    ]


def get_spoken_texts(received):
    return [frame.text for frame in received if isinstance(frame, frames.TTSSpeakFrame)]


def test_processor_ends_pipeline_after_complete_call(wizard_manager):
    harness = CallHarness(wizard_manager)
    input_frames = [
        *build_turn(*REQUEST),
        *build_turn(["yes"]),
        *build_turn(["no thanks"], pause_seconds=0),
    ]
    downstream_frames, _ = harness.send_frames(input_frames, send_end_frame=False)
    assert get_spoken_texts(downstream_frames) == harness.answers
    assert [a.acts[-1].kind for a in harness.answers] == [
        "Opening",
        "Confirmation",
        "New-Query",
        "Closing",
    ]
    attributes = harness.decisions[1].turn.attributes
    assert attributes == {"Origin": ("Madrid", 0.9), "Destination": ("Granada", 0.4)}
    assert [f.reason for f in downstream_frames if isinstance(f, frames.EndFrame)] == ["completed"]


def test_processor_speaks_phrases_without_aggregator(wizard_manager):
    processor = DialogProcessor(wizard_manager, confidence=lambda frame: frame.result)
    input_frames = [
        frames.UserStartedSpeakingFrame(),
        build_transcription("to Bilbao", 1.0, frames.InterimTranscriptionFrame),
        build_transcription(*REQUEST[0]),
        SleepFrame(0.6),
        frames.UserStoppedSpeakingFrame(),
        build_transcription(*REQUEST[1]),
        SleepFrame(0.8),
    ]
    conversation = wizard_manager.start()
    expected = [conversation.opening.text, conversation.hear({"words": REQUEST}).text]
    assert get_spoken_texts(run_processor(processor, input_frames)[0]) == expected


@pytest.mark.parametrize("final", ["to Vigo", "to Granada"])
def test_processor_ignores_speculative_turns(wizard_manager, final):
    harness = CallHarness(wizard_manager)
    input_frames = [
        frames.ProposedUserStartedSpeakingFrame(),
        SleepFrame(0.05),
        build_transcription("to Bilbao", 0.4, frames.InterimTranscriptionFrame),
        build_transcription("to Vigo", 0.4, frames.EagerTranscriptionFrame),
        SleepFrame(0.15),
        *build_turn((final, 0.4), pause_seconds=0.8)[2:],
    ]
    downstream_frames, _ = harness.send_frames(input_frames, stop=EagerUserTurnStopStrategy())
    assert any(getattr(frame, "speculation", False) for frame in downstream_frames)
    assert [decision.turn.text for decision in harness.decisions] == ["", final]
    assert harness.processor.conversation.state.situation.register.confidences[6] == 0.4


@pytest.mark.parametrize(("prompt_seconds", "expected"), [(0.1, "(Answer"), (2.5, CONFIRM)])
def test_processor_does_not_commit_interrupted_prompt(wizard_manager, prompt_seconds, expected):
    harness = CallHarness(wizard_manager)
    harness.send_frames(
        [SleepFrame(0.4), *build_turn(*REQUEST, pause_seconds=1), *build_turn(["yes"])],
        prompt_seconds=prompt_seconds,
    )
    assert harness.answers[1] == CONFIRM
    assert expected in harness.answers[2]


def test_processor_reprompts_then_transfers_silent_caller(wizard_manager):
    harness = CallHarness(wizard_manager, silence=0.05)
    downstream_frames, _ = harness.send_frames([], prompt_seconds=0.1, send_end_frame=False)
    assert (harness.answers[:2], harness.answers[4:]) == (
        [OPENING, NOT_UNDERSTOOD],
        ["(Transfer:Nil:Nil)"],
    )
    assert "No-Input" in harness.decisions[1].turn.acts
    assert (
        sum(isinstance(frame, frames.BotStoppedSpeakingFrame) for frame in downstream_frames) == 5
    )


def test_understand_hook_failure_does_not_end_call(wizard_manager):
    async def parse_destination(text, confidence):
        return f"(Price)(Origin=Madrid)(Destination={text.split()[1]}@{confidence})"

    harness = CallHarness(wizard_manager, understand=parse_destination)
    _, upstream_frames = harness.send_frames(
        [*build_turn(("mumble", 0.9)), *build_turn(("to", 0.9), ("Ithaca", 0.3))]
    )
    assert sum(isinstance(frame, frames.ErrorFrame) for frame in upstream_frames) == 1
    assert harness.decisions[1].turn.attributes["Destination"] == ("Ithaca", 0.3)


def test_missing_listener_reports_error_and_marks_values_unsure(wizard_manager):
    harness = CallHarness(wizard_manager)
    _, upstream_frames = harness.send_frames(build_turn(*REQUEST), listener=False)
    assert any(".listener" in getattr(frame, "error", "") for frame in upstream_frames)
    assert harness.decisions[1].register[5:7] == "22"


def test_processor_defers_greeting_and_answers_typed_text(wizard_manager):
    harness = CallHarness(wizard_manager, greet=False)
    harness.send_frames([SleepFrame(0.1)])
    assert harness.answers == []
    harness, message = (
        CallHarness(wizard_manager, greet=False),
        {"role": "user", "content": "to Vigo"},
    )
    typed = frames.LLMMessagesAppendFrame([message], run_llm=True)
    pause = SleepFrame(0.2)
    harness.send_frames([frames.LLMRunFrame(), pause, typed, pause, frames.LLMRunFrame(), pause])
    assert [decision.turn.text for decision in harness.decisions] == ["", "to Vigo"]


def test_processor_uses_manager_stages(custom_manager):
    input_frames = [build_transcription("take me to Ithaca"), SleepFrame(1)]
    downstream_frames, _ = run_processor(DialogProcessor(custom_manager), input_frames)
    assert get_spoken_texts(downstream_frames) == ["destination=None", "destination=ITHACA"]


def build_keys(keys):
    return [*(frames.InputDTMFFrame(KeypadEntry(key)) for key in keys), SleepFrame(0.4)]


BOT_STARTS = frames.BotStartedSpeakingFrame


def build_cough(pause_seconds):
    return build_turn(pause_seconds=pause_seconds)


def test_backchannel_repeats_interrupted_answer(wizard_manager):
    harness = CallHarness(wizard_manager)
    request = build_turn(("the price from Madrid to Granada", 0.9))
    downstream_frames, _ = harness.send_frames([*request, BOT_STARTS(), *build_turn(["Mm-hm."])])
    _, answer = harness.answers
    assert "(Answer" in answer
    assert get_spoken_texts(downstream_frames) == [OPENING, answer, answer]


@pytest.mark.parametrize(("pause_seconds", "prompt_count"), [(0.3, 1), (1.4, 2)])
def test_yes_after_cough_during_confirmation_is_accepted(
    wizard_manager, pause_seconds, prompt_count
):
    harness = CallHarness(wizard_manager)
    downstream_frames, _ = harness.send_frames(
        [*build_turn(*REQUEST), BOT_STARTS(), *build_cough(pause_seconds), *build_turn(["yes"])],
        stop=ExternalUserTurnStopStrategy(timeout=0.05, wait_for_transcript=False),
    )
    *prompts, answer = get_spoken_texts(downstream_frames)
    assert prompts == [OPENING, *[CONFIRM] * prompt_count]
    assert "(Answer" in answer


def test_confidence_hook_failure_marks_values_unsure(wizard_manager):
    harness = CallHarness(wizard_manager, confidence=lambda frame: frame.result.channel)
    _, upstream_frames = harness.send_frames(build_turn(*REQUEST))
    assert any("confidence hook" in getattr(frame, "error", "") for frame in upstream_frames)
    assert harness.decisions[1].register[5:7] == "22"


def test_turn_written_in_segments_is_answered_once(wizard_manager):
    harness = CallHarness(wizard_manager)
    input_frames = build_turn(*REQUEST, pause_seconds=0.5)
    input_frames.insert(3, SleepFrame(0.3))
    downstream_frames, _ = harness.send_frames(input_frames, segmented=True)
    assert sum(isinstance(f, frames.LLMContextUserTurnFrame) for f in downstream_frames) == 2
    assert harness.answers == [OPENING, CONFIRM]
    assert harness.decisions[1].turn.text == "to Granada the price from Madrid"


@pytest.mark.parametrize("dtmf", [False, True])
@pytest.mark.parametrize(("key", "act"), [("1", "Affirmation"), ("2", "Negation")])
def test_key_replies_to_confirmation(wizard_manager, key, act, dtmf):
    harness = CallHarness(wizard_manager)
    harness.send_frames([*build_turn(*REQUEST), *build_keys(key)], dtmf=dtmf)
    assert [dict(decision.turn.acts) for decision in harness.decisions[2:]] == [{act: 1.0}]


def test_keys_form_one_number(wizard_manager):
    harness = CallHarness(wizard_manager, understand=lambda text, _: f"(Order-Number={text})")
    harness.send_frames([SleepFrame(0.1), *build_keys("9*12#")])
    assert [decision.values.get("Order-Number") for decision in harness.decisions] == [None, "12"]


def test_key_during_confirmation_confirms_nothing(wizard_manager):
    harness = CallHarness(wizard_manager)
    harness.send_frames([*build_turn(*REQUEST), BOT_STARTS(), SleepFrame(0.05), *build_keys("1")])
    assert harness.answers == [OPENING, CONFIRM, CONFIRM]


def test_processor_executes_action_and_runs_transfer_hook():
    manager, outcomes = create_booking_manager(function := RecordingFunction()), []
    harness = CallHarness(
        manager,
        understand=lambda transcript, confidence: transcript,
        transfer=lambda conversation: outcomes.append(conversation.state.outcome),
    )
    texts = "(Book)(Place=Roma)(Time=20:00)", "(Affirmation)", "(Transfer)"
    turns = [frame for text in texts for frame in build_turn((text, 1.0), pause_seconds=0.6)]
    harness.send_frames([SleepFrame(0.3), *turns], prompt_seconds=0.02)
    assert harness.answers[2:] == ["(Answer:Book:Nil)", "(Transfer:Nil:Nil)"]
    assert (len(function.values), outcomes) == (1, ["transferred"])
