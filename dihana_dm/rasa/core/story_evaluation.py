"""Scores test stories by the method of `rasa test core`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from dihana_dm.errors import InputError
from dihana_dm.rasa.core.events import ActionRun, Event, Story
from dihana_dm.rasa.core.predictor import Predictor
from dihana_dm.rasa.core.story_graph import (
    MAX_PATHS,
    expand_alternatives,
    index_blocks,
    iter_explicit_events,
)
from dihana_dm.rasa.core.tracker import create_tracker
from dihana_dm.rasa.domain import LISTEN


class ActionResult(NamedTuple):
    """The `expected` action of a test story, and the `predicted` one."""

    expected: str
    predicted: str


class StoryResult(NamedTuple):
    """The `actions` of one path through the test story `source`."""

    source: str
    actions: list[ActionResult]

    @property
    def is_correct(self) -> bool:
        """Whether every action was predicted."""
        return all(action.expected == action.predicted for action in self.actions)


def evaluate_stories(predictor: Predictor, stories: Iterable[Story]) -> list[StoryResult]:
    """Return the result of `predictor` on each path through `stories`.

    Every action counts, including `action_listen`, and is predicted from the story's own history.
    No action runs, so a form is taken to reject a message wherever the story has another action.

    Raises:
        InputError: If the checkpoints give more than `MAX_PATHS` paths.
    """
    return [
        StoryResult(source, _predict_actions(predictor, events))
        for source, events in _iter_paths(stories)
    ]


def _predict_actions(predictor: Predictor, events: Sequence[Event]) -> list[ActionResult]:
    tracker, results = create_tracker(predictor.domain), []
    for event in iter_explicit_events(tracker, (*events, ActionRun(LISTEN))):
        if isinstance(event, ActionRun):
            predicted = predictor.predict_action(tracker).action
            if predicted == tracker.loop != event.name:
                tracker.is_loop_rejected = True
                predicted = predictor.predict_action(tracker).action
            results.append(ActionResult(event.name, predicted))
        tracker.apply_event(predictor.domain, event)
    return results


def _iter_paths(stories: Iterable[Story]) -> Iterator[tuple[str, tuple[Event, ...]]]:
    blocks = index_blocks(stories)
    stack: list[tuple[tuple[str, ...], tuple[Event, ...]]] = [(("",), ())]
    link_count = 0
    while stack:
        checkpoints, prefix = stack.pop()
        for _, block in blocks.get(checkpoints[-1], ()):
            # A cycle is followed once.
            exits = {each.name for each in block.exits}.intersection(blocks).difference(checkpoints)
            for events in expand_alternatives(block.steps, block.source):
                if not exits:
                    yield block.source, prefix + events
                stack += [((*checkpoints, name), prefix + events) for name in sorted(exits)]
                if (link_count := link_count + len(exits)) > MAX_PATHS:
                    raise InputError(f"{block.source}: more than {MAX_PATHS:,} paths lead here")
