"""Rules, compiled to one pattern sequence for each action that they predict."""

from collections.abc import Iterable, Iterator, Sequence
from copy import replace

from msgspec import Struct

from dihana_dm.rasa.core.events import ActionRun, Event, LoopSet, SlotSet, Story
from dihana_dm.rasa.core.story_graph import expand_alternatives
from dihana_dm.rasa.core.tracker import Snapshot, compute_entity_features, compute_slot_feature
from dihana_dm.rasa.domain import LISTEN, Domain, Message

_NO_LOOP = ""


class Pattern(Struct, frozen=True, omit_defaults=True):
    """Constraints on a `Snapshot`. None matches anything, except that a None slot must be unset."""

    action: str | None = None
    intent: str | None = None
    entities: tuple[str, ...] = ()
    slots: dict[str, str | None] = {}
    loop: str | None = None

    def matches_snapshot(self, snapshot: Snapshot) -> bool:
        """Return whether `snapshot` meets every constraint."""
        slots = dict(snapshot.slots)
        return (
            self.action in (None, snapshot.action)
            and self.intent in (None, snapshot.intent)
            and self.loop in (None, snapshot.loop or _NO_LOOP)
            and all(name in snapshot.entities for name in self.entities)
            and all(slots.get(name) == feature for name, feature in self.slots.items())
        )


class RuleStep(Struct, frozen=True, omit_defaults=True):
    """Predicts `action` if the latest snapshots match `patterns`.

    Attributes:
        patterns: One for each snapshot, oldest first.
        action: The prediction.
        source: The name, file and line of the rule.
        message_count: The number of messages that the conversation must have, or 0 for any.
    """

    patterns: tuple[Pattern, ...]
    action: str
    source: str
    message_count: int = 0

    @property
    def specificity(self) -> tuple[int, int, int]:
        """The sort key by which the most specific of several matching rules is selected."""
        constraint_count = sum(
            len(pattern.entities) + len(pattern.slots) + (pattern.loop is not None)
            for pattern in self.patterns
        )
        return self.message_count, len(self.patterns), constraint_count

    def matches_history(self, snapshots: Sequence[Snapshot], message_count: int) -> bool:
        """Return whether it applies after `snapshots`, which include `message_count` messages."""
        pairs = zip(reversed(self.patterns), reversed(snapshots), strict=False)
        return (
            self.message_count in (0, message_count)
            and len(snapshots) >= len(self.patterns)
            and all(pattern.matches_snapshot(snapshot) for pattern, snapshot in pairs)
        )


def compile_rules(domain: Domain, rules: Iterable[Story]) -> list[RuleStep]:
    """Return the steps of `rules` for `domain`, the most specific first."""
    steps = [
        step
        for rule in rules
        for events in expand_alternatives((*rule.condition, *rule.steps), rule.source)
        for step in _compile_events(domain, rule, events)
    ]
    return sorted(steps, key=lambda step: step.specificity, reverse=True)


def _compile_events(domain: Domain, rule: Story, events: Sequence[Event]) -> Iterator[RuleStep]:
    patterns: list[Pattern] = []
    current, message_count = Pattern(), 0
    final_events = [ActionRun(LISTEN)] if rule.waits_for_user else []
    for event in (*events, *final_events):
        match event:
            case SlotSet(name, value):
                if (slot := domain.slots.get(name)) and slot.is_featurized:
                    feature = compute_slot_feature(slot, value)
                    current = replace(current, slots=current.slots | {name: feature})
            case LoopSet(name):
                current = replace(current, loop=name or _NO_LOOP)
            case _:
                name = event.name if isinstance(event, ActionRun) else LISTEN
                if name == current.action == LISTEN and isinstance(event, ActionRun):
                    continue
                if (current.action and name != LISTEN) or current.action not in (None, LISTEN):
                    count = message_count if rule.is_conversation_start else 0
                    yield RuleStep((*patterns, current), name, rule.source, count)
                if current.action:  # a condition is matched only together with the first step
                    patterns.append(current)
                current = replace(current, action=name, intent=None, entities=())
                if isinstance(event, Message):
                    entities = compute_entity_features(domain, event)
                    current = replace(current, intent=event.intent, entities=entities)
                    message_count += 1
