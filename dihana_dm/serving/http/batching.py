"""Runs concurrent turns stage by stage.

A whole turn's code and data do not fit in the processor's caches, whereas one stage's do. So each
stage runs for all the turns that have arrived together, before the next stage begins.
"""

import asyncio
from collections import deque
from collections.abc import Generator
from typing import Any

type Stages[Result] = Generator[None, None, Result]
"""A computation that yields after each of its stages."""


def finish_stages[Result](stages: Stages[Result]) -> Result:
    """Run `stages` to the end, and return their result."""
    try:
        while True:
            next(stages)
    except StopIteration as stop:
        result: Result = stop.value
        return result


class StageBatcher:
    """Interleaves the computations that are submitted in one iteration of the event loop."""

    def __init__(self) -> None:
        self._jobs: deque[tuple[Stages[Any], asyncio.Future[Any]]] = deque()

    async def run_stages[Result](self, stages: Stages[Result]) -> Result:
        """Return the result of `stages`, or raise their exception."""
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._jobs.append((stages, future))
        await asyncio.sleep(0)  # the other requests of this iteration join the batch
        while not future.done():
            self._advance_next_job()
        return future.result()

    def _advance_next_job(self) -> None:
        job = stages, future = self._jobs.popleft()
        try:
            next(stages)
        except StopIteration as stop:
            future.set_result(stop.value)
        except Exception as error:
            future.set_exception(error)
        else:
            self._jobs.append(job)
