"""Waiting and clocks that keep the serving tests independent of the machine's speed."""

import asyncio
import selectors
import time
from unittest.mock import patch

from dihana_dm.backends import actions
from dihana_dm.serving.thread_pool import ThreadPool

DEADLINE_SECONDS = 120


def wait_until(predicate):
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not predicate():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class VirtualSelector(selectors.DefaultSelector):
    """Advances `elapsed_seconds` instead of sleeping."""

    elapsed_seconds = 0.0

    def select(self, timeout=None):
        if not (events := super().select(0)):
            self.elapsed_seconds += timeout
        return events


class VirtualTimeLoop(asyncio.SelectorEventLoop):
    """A loop whose clock moves only while every task waits. It runs threads' jobs itself."""

    def __init__(self):
        self.virtual_selector = VirtualSelector()
        super().__init__(self.virtual_selector)

    def time(self):
        return self.virtual_selector.elapsed_seconds

    def run_in_executor(self, executor, function, *arguments):
        async def run_job():
            return function(*arguments)

        return self.create_task(run_job())


def run_in_virtual_time(coroutine):
    """Run `coroutine` as on an infinitely fast machine, and return its result."""
    with asyncio.Runner(loop_factory=VirtualTimeLoop) as runner:
        loop, start_time = runner.get_loop(), time.time()

        def run_function(pool, conversation, timeout, function):
            return loop.run_in_executor(None, function)

        def run_action_thread(*arguments, start_thread=actions._start_thread):
            (future := start_thread(*arguments)).exception()  # waits, so that no time passes
            return future

        with (
            patch.object(actions, "_start_thread", run_action_thread),
            patch.object(ThreadPool, "run_function", run_function),
            patch("time.time", lambda: start_time + loop.time()),
            patch("time.monotonic", loop.time),
        ):
            return runner.run(asyncio.wait_for(coroutine, DEADLINE_SECONDS))
