"""A person's edits, and the accepted labels that a sequence of them produces."""

from collections.abc import Iterable
from copy import replace
from dataclasses import dataclass, field

import msgspec

from dihana_dm.corpus.transcripts.records import Speaker
from dihana_dm.labeling.calls import UtteranceId
from dihana_dm.labeling.labels import Span


class _Record(msgspec.Struct, tag_field="edit", omit_defaults=True, forbid_unknown_fields=True):
    pass


class Member(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """An utterance of a group.

    Attributes:
        id: The utterance.
        spans: Its values. With None, they stay as they were.
        items: Its own items, which split it off. With None, it gets those of the group.
        was_correct: In a spot check, whether its proposal was accepted unchanged.
    """

    id: UtteranceId
    spans: tuple[Span, ...] | None = None
    items: tuple[str, ...] | None = None
    was_correct: bool | None = None


class NameGroup(_Record, tag="name"):
    """Gives `items` to `members`. An existing name merges them, and a subset splits a group."""

    members: tuple[Member, ...]
    items: tuple[str, ...] = ()


class RenameGroup(_Record, tag="rename"):
    """Replaces the accepted `old_items` of `speaker` by `items`, which merges equal groups."""

    speaker: Speaker
    old_items: tuple[str, ...]
    items: tuple[str, ...]


class ReviewCall(_Record, tag="review"):
    """Adds the first `turn_count` turns of a served call to the corpus. Zero dismisses it."""

    call_key: str
    turn_count: int


class Undo(_Record, tag="undo"):
    """Cancels the latest edit that is in effect."""


type Edit = NameGroup | RenameGroup | ReviewCall


@dataclass
class AcceptedLabels:
    """What a person has decided. A model's proposals never enter it.

    Attributes:
        items: The items of each accepted utterance.
        spans: The values of each utterance whose values were accepted too.
        spot_checks: The result of each utterance in a spot check, oldest first.
        turn_counts: For each reviewed call, the number of its turns that enter the corpus.
        edit_count: The number of edits in effect.
    """

    items: dict[UtteranceId, tuple[str, ...]] = field(default_factory=dict)
    spans: dict[UtteranceId, tuple[Span, ...]] = field(default_factory=dict)
    spot_checks: tuple[bool, ...] = ()
    turn_counts: dict[str, int] = field(default_factory=dict)
    edit_count: int = 0

    def apply_edits(self, edits: Iterable[Edit]) -> AcceptedLabels:
        """Return a copy with `edits` applied, so that other threads can keep reading this one."""
        result = replace(
            self, items=dict(self.items), spans=dict(self.spans), turn_counts=dict(self.turn_counts)
        )
        for edit in edits:
            result._apply_edit(edit)
        return result

    def _apply_edit(self, edit: Edit) -> None:
        self.edit_count += 1
        match edit:
            case NameGroup():
                for member in edit.members:
                    self.items[member.id] = edit.items if member.items is None else member.items
                    if member.spans is not None:
                        self.spans[member.id] = member.spans
                    if member.was_correct is not None:
                        self.spot_checks += (member.was_correct,)
            case RenameGroup():
                self.items |= {
                    key: edit.items
                    for key, items in self.items.items()
                    if items == edit.old_items and key.speaker is edit.speaker
                }
            case ReviewCall():
                self.turn_counts[edit.call_key] = edit.turn_count
