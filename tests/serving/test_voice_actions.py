"""Actions and transfers in `VoiceSession`. The adapters' own tests cover their frameworks."""

import asyncio

from serving_fixtures import run_in_virtual_time
from transaction_fixtures import (
    ARGUMENTS,
    REQUEST,
    TODAY,
    YES,
    RecordingFunction,
    create_booking_manager,
)

from dihana_dm.serving.voice_session import VoiceSession

SUCCESS = "(Answer:Book:Nil)"


def create_session(function):
    async def understand(transcript, confidence):
        # A worker thread can finish before it is awaited, so this is what lets turns overlap.
        await asyncio.sleep(0)
        return transcript

    return VoiceSession(
        create_booking_manager(function).start(today=TODAY),
        understand=understand,
        phrase=lambda decision: decision.answer,
    )


def send_text(session, text):
    return session.process_utterance([(text, 1.0)])


def test_interrupted_read_back_is_repeated_before_the_action():
    async def run_call():
        read_back = await send_text(session, REQUEST)
        session.handle_barge_in()
        assert await send_text(session, YES) == read_back
        assert function.values == []
        assert await send_text(session, YES) == SUCCESS

    session = create_session(function := RecordingFunction())
    asyncio.run(run_call())
    assert function.values == [ARGUMENTS]


def test_yes_spoken_before_the_read_back_executes_nothing():
    async def run_call():
        return await asyncio.gather(send_text(session, REQUEST), send_text(session, YES))

    session = create_session(function := RecordingFunction())
    first_answer, second_answer = asyncio.run(run_call())
    assert first_answer.acts[0].kind == second_answer.acts[0].kind == "Confirmation"
    assert function.values == []


def test_interrupted_result_is_reported_again_without_a_second_execution():
    async def run_call():
        await send_text(session, REQUEST)
        await send_text(session, YES)
        session.handle_barge_in()
        return await send_text(session, YES + "(Book)")

    session = create_session(function := RecordingFunction())
    assert asyncio.run(run_call()) == SUCCESS
    assert function.values == [ARGUMENTS]


def test_cancelled_turn_finishes_its_action_and_reports_it_next():
    async def book(values, idempotency_key):
        has_started.set()
        await asyncio.sleep(0.05)
        bookings.append(values)

    async def run_call():
        await send_text(session, REQUEST)
        turn = asyncio.create_task(send_text(session, YES))
        await has_started.wait()
        turn.cancel()
        await asyncio.wait([turn])
        assert session.is_response_due
        return await send_text(session, YES)

    session, has_started, bookings = create_session(book), asyncio.Event(), []
    assert run_in_virtual_time(run_call()) == SUCCESS
    assert bookings == [ARGUMENTS]
