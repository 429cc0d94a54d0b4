"""A progress bar on standard error, shown only on a terminal and after a delay."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Event, Lock, Thread

DISPLAY_DELAY_SECONDS = 1.0
"""The delay before a bar appears."""
_REFRESH_INTERVAL_SECONDS = 0.2
_display_lock = Lock()


@dataclass
class ProgressCounter:
    """The number of completed items, which the work increments and the display thread reads."""

    completed: int = 0


def track_progress[Item](
    items: Iterable[Item], description: str, total: int | None = None
) -> Iterator[Item]:
    """Yield `items`, counting them in the bar of `show_progress(description, total)`."""
    with show_progress(description, total) as counter:
        for item in items:
            yield item
            counter.completed += 1


@contextmanager
def show_progress(description: str, total: int | None = None) -> Iterator[ProgressCounter]:
    """Show a transient progress bar during the block, unless another bar is active.

    Args:
        description: The text next to the bar.
        total: The number of items, if it is known.

    Yields:
        The counter that the bar displays.
    """
    counter = ProgressCounter()
    if not _is_interactive() or not _display_lock.acquire(blocking=False):
        yield counter
        return
    finished = Event()
    thread = Thread(target=_render_bar, args=(description, total, counter, finished), daemon=True)
    thread.start()
    try:
        yield counter
    finally:
        finished.set()
        thread.join()
        _display_lock.release()


def _render_bar(
    description: str, total: int | None, counter: ProgressCounter, finished: Event
) -> None:
    if finished.wait(DISPLAY_DELAY_SECONDS):
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[count_text]}"),
        TimeElapsedColumn(),
        console=Console(file=sys.stderr),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task_id = bar.add_task(description, total=total, count_text="")
    with bar:
        while not finished.wait(_REFRESH_INTERVAL_SECONDS):
            completed = counter.completed
            count_text = f"{completed:,}" if completed else ""
            if total:
                count_text = f"{completed:,} of {total:,}"
            bar.update(task_id, completed=completed, count_text=count_text, refresh=True)


def _is_interactive() -> bool:
    if not (sys.stderr and sys.stderr.isatty()):
        return False
    from multiprocessing import parent_process

    return parent_process() is None  # worker processes share the terminal of their parent
