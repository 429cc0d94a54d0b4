"""The session logic that both voice adapters share."""

import asyncio
import copy
import runpy
import threading
from pathlib import Path

import numpy as np
import pytest
from serving_fixtures import DEADLINE_SECONDS, run_in_virtual_time

from dihana_dm import DialogManager, DihanaError, read_task
from dihana_dm.serving.backchannels import is_backchannel
from dihana_dm.serving.voice_session import VoiceSession, WordConfidences


def parse_notation(text, confidence):
    return text


def replay_turns(session, *turns):
    """Return the response to each of `turns`, where None is a barge-in and "" is silence."""

    async def run_turns():
        return [
            session.handle_barge_in()
            if turn is None
            else await session.process_utterance([(turn, 1.0)] if turn else [])
            for turn in turns
        ]

    return asyncio.run(run_turns())


def get_register_digit(session, field):
    return session.conversation.state.situation.register.code[
        session.conversation.pipeline.model.task.fields.index(field)
    ]


@pytest.mark.parametrize(
    ("intervening_turns", "expected"), [([], "1"), ([None], "2"), ([None, ""], "1")]
)
def test_affirmation_confirms_only_uninterrupted_answer(
    wizard_manager, intervening_turns, expected
):
    session = VoiceSession(wizard_manager, parse_notation)
    request = "(Price)(Origin=Madrid)(Destination=Granada@0.4)"
    replay_turns(
        session, request, "(Negation)(Destination=Vigo@0.4)", *intervening_turns, "(Affirmation)"
    )
    assert get_register_digit(session, "Destination") == expected


def test_answer_is_repeated_once_after_false_barge_in(wizard_manager):
    session = VoiceSession(wizard_manager, parse_notation, lambda decision: decision.answer)
    answer, _, repeated, following = replay_turns(
        session, "(Price)(Origin=Madrid)(Destination=Vigo)", None, "", ""
    )
    assert ("(Answer" in answer, repeated, following) == (True, answer, "(Not-Understood:Nil:Nil)")


def test_cancelled_utterance_is_prepended_to_next(wizard_manager):
    async def parse_slowly(text, confidence):
        await asyncio.sleep(0.05)
        return text

    async def run_turns():
        first = asyncio.create_task(session.process_utterance([("(Origin=Madrid)", 1.0)]))
        await asyncio.sleep(0.01)
        first.cancel()
        await session.process_utterance([("(Destination=Vigo)", 1.0)])

    session = VoiceSession(wizard_manager, parse_slowly)
    run_in_virtual_time(run_turns())
    assert (get_register_digit(session, "Origin"), get_register_digit(session, "Destination")) == (
        "1",
        "1",
    )


def test_hanging_backend_times_out_and_leaves_state_unchanged():
    release_event = threading.Event()
    manager = DialogManager(
        "dihana", "wizard", backend=lambda *_: release_event.wait(DEADLINE_SECONDS)
    )
    session = VoiceSession(manager, parse_notation, timeout=0.01)
    opening_state = session.conversation.state
    with pytest.raises(DihanaError, match=r"timeout of 0\.01 s"):
        replay_turns(session, "(Hour)")
    assert (session.conversation.state, session.is_processing) == (opening_state, False)
    release_event.set()


def test_voice_session_rejects_manager_without_nlg():
    with pytest.raises(DihanaError, match="no phrases"):
        VoiceSession(DialogManager(copy.replace(read_task("dihana"), languages={}), "wizard"))


def test_word_confidences_follow_their_transcript():
    confidences = WordConfidences()
    confidences.add_transcript("From Madrid,", 0.9)
    confidences.add_transcript(
        "to Vigo at 5.", [("to", 1.0001), ("vigo", 0.6), ("at", 0.8), ("five", 0.3)]
    )
    confidences.add_transcript("please", None)
    assert confidences.score_words("From Madrid, to Vigo at 5. please now", 0.1) == [
        *[("From", 0.9), ("Madrid,", 0.9), ("to", 1.0), ("Vigo", 0.6), ("at", 0.8), ("5.", 0.3)],
        *[("please", 1.0), ("now", 0.1)],
    ]


def test_spoken_example_confirms_low_confidence_word(wizard_manager):
    """Scored word pieces replace the audio, so that no speech model is needed."""
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "spoken.py"))
    prefix = [(piece, 0.99) for piece in (" the", " price", " from", " Madrid", " to")]
    for confidence, kind in (0.9, "New-Query"), (0.8, "Confirmation"):  # 0.81 and 0.64, around 0.7
        pieces = [*prefix, (" Gran", confidence), ("ada", confidence), ("?", 0.1)]
        (decision,) = example["converse"](wizard_manager.start(), [pieces], example["join_pieces"])
        assert decision.answer.acts[-1].kind == kind
    noise = example["add_noise"](np.ones(50_000), 20) - 1
    assert noise.std() == pytest.approx(0.1, rel=0.02)


@pytest.mark.parametrize("text", ["Mm-hmm.", "oh, I see", "uh-huh, okay", "[cough]", "ajá, vale"])
def test_is_backchannel_accepts_acknowledgements(text):
    assert is_backchannel(text)


@pytest.mark.parametrize("text", ["yes", "uh-uh no", "huh?", "okay, to Vigo", "I", "(Negation)"])
def test_is_backchannel_rejects_replies(text):
    assert not is_backchannel(text)
