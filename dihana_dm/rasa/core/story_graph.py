"""Follows stories through their `or` steps and checkpoints."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, product
from math import prod
from typing import NamedTuple

from dihana_dm.errors import InputError
from dihana_dm.rasa.core.events import (
    ActionRun,
    Alternatives,
    Checkpoint,
    Event,
    SlotSet,
    Step,
    Story,
)
from dihana_dm.rasa.core.tracker import Snapshot, Tracker, create_tracker
from dihana_dm.rasa.domain import LISTEN, Domain, Message

MAX_PATHS = 10_000
"""Limit on the paths through one rule or one test story."""
_MAX_VARIANTS = 32
"""Beyond this number of paths to one step, a path must differ in its latest snapshot."""
_START = Checkpoint("")


class Block(NamedTuple):
    """The steps between checkpoints. A block without `exits` ends its conversation."""

    source: str
    entries: tuple[Checkpoint, ...]
    steps: tuple[Step, ...]
    exits: tuple[Checkpoint, ...]


class Observation(NamedTuple):
    """The story `source` runs `action` after `snapshots`."""

    snapshots: tuple[Snapshot, ...]
    action: str
    source: str


def expand_alternatives(steps: Sequence[Step], source: str) -> list[tuple[Event, ...]]:
    """Return each path through the `or` steps of `steps`, without checkpoints.

    Raises:
        InputError: If there are more than `MAX_PATHS`. The message cites `source`.
    """
    options = [_list_options(step) for step in steps if not isinstance(step, Checkpoint)]
    if (path_count := prod(map(len, options))) > MAX_PATHS:
        raise InputError(f"{source} may have at most {MAX_PATHS:,} paths, got {path_count:,}")
    return [tuple(chain.from_iterable(path)) for path in product(*options)]


def index_blocks(stories: Iterable[Story]) -> dict[str, list[tuple[Checkpoint, Block]]]:
    """Return the blocks of `stories` by entry checkpoint. The name "" starts a conversation."""
    blocks = defaultdict(list)
    for story in stories:
        for block in _split_story(story):
            for entry in block.entries:
                blocks[entry.name].append((entry, block))
    return blocks


def replay_stories(domain: Domain, stories: Iterable[Story]) -> Iterator[Observation]:
    """Yield every action of `stories` with its history, in time that is linear in their steps."""
    blocks = index_blocks(stories)
    filters: dict[str, _VariantFilter] = defaultdict(lambda: _VariantFilter(domain))
    queue = deque([(_START.name, create_tracker(domain))])
    while queue:
        name, entry_tracker = queue.popleft()
        for entry, block in blocks.get(name, ()):
            if not meets_checkpoint_condition(entry, entry_tracker):
                continue
            trackers = [entry_tracker]
            is_last = not any(checkpoint.name in blocks for checkpoint in block.exits)
            for step in (*block.steps, *[ActionRun(LISTEN)] * is_last):
                step_filter, next_trackers = _VariantFilter(domain), []
                for tracker, events in product(trackers, _list_options(step)):
                    tracker = tracker.copy_tracker()
                    for event in iter_explicit_events(tracker, events):
                        if isinstance(event, ActionRun):
                            snapshots = tracker.get_snapshots(domain)
                            yield Observation(snapshots, event.name, block.source)
                        tracker.apply_event(domain, event)
                    if step_filter.admit_tracker(tracker):
                        next_trackers.append(tracker)
                trackers = next_trackers
            for checkpoint, tracker in product(block.exits, trackers):
                if filters[checkpoint.name].admit_tracker(tracker):
                    queue.append((checkpoint.name, tracker))


def iter_explicit_events(tracker: Tracker, events: Iterable[Event]) -> Iterator[Event]:
    """Yield `events`, with one `action_listen` before each message; apply each to `tracker`."""
    for event in events:
        if isinstance(event, Message) and tracker.action != LISTEN:
            yield ActionRun(LISTEN)
        if not (event == ActionRun(LISTEN) and tracker.action == LISTEN):
            yield event


def meets_checkpoint_condition(checkpoint: Checkpoint, tracker: Tracker) -> bool:
    """Return whether the slots of `tracker` have the values that `checkpoint` requires."""
    return all(
        tracker.slots.get(event.name) == event.value
        for event in checkpoint.condition
        if isinstance(event, SlotSet)
    )


class _VariantFilter:
    """Bounds the paths that are followed, which `or` steps and cycles would multiply."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._seen_keys: set[tuple[Snapshot, ...]] = set()

    def admit_tracker(self, tracker: Tracker) -> bool:
        snapshots = tracker.get_snapshots(self._domain)
        key = snapshots if len(self._seen_keys) < 2 * _MAX_VARIANTS else snapshots[-1:]
        if key in self._seen_keys:
            return False
        self._seen_keys |= {key, snapshots[-1:]}
        return True


def _list_options(step: Step) -> Sequence[tuple[Event, ...]]:
    if isinstance(step, Alternatives):
        return step.options
    return [()] if isinstance(step, Checkpoint) else [(step,)]


def _split_story(story: Story) -> Iterator[Block]:
    entries: list[Checkpoint] = []
    steps: list[Step] = []
    exits: list[Checkpoint] = []
    for step in story.steps:
        if isinstance(step, Checkpoint):
            (exits if steps else entries).append(step)
            continue
        if exits:
            yield Block(story.source, tuple(entries or [_START]), tuple(steps), tuple(exits))
            entries, steps, exits = exits, [], []
        steps.append(step)
    if steps:
        yield Block(story.source, tuple(entries or [_START]), tuple(steps), tuple(exits))
