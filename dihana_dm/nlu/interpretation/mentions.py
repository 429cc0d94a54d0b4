"""What an NLU passes to the interpretation stages, and what it gets back."""

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

HINTS = frozenset({"also", "cue", "done", "leg", "otherwise", "remark", "unsupported", "weak"})
"""Mention names that steer the reading of a turn and are no item of the task."""
NO_ITEM = ""
"""The name of a mention whose words are understood and mean nothing."""


class Polarity(Enum):
    """How the caller means a mention."""

    POSITIVE = auto()
    NEGATED = auto()
    """The value is wrong, as in "not Monday"."""
    EXCEPTED = auto()
    """Every other value is acceptable, as in "any day but Monday"."""
    DISCARDED = auto()
    """The mention was retracted, or was not about the task."""


@dataclass(eq=False, slots=True)
class Mention:
    """One item that an NLU found in the tokens `[start:end]`.

    Attributes:
        name: A concept, an act, an attribute, a group of attributes, a hint or `NO_ITEM`.
        value: True for a concept or an act. For an attribute, its text, the parts of a date or a
            time, or None to withdraw it.
        start: Index of the first token.
        end: Index after the last token.
        confidence: The probability that the mention is right.
        polarity: How the caller means it.
        is_weak: Whether the mention counts only if no other gives its attribute a value.
    """

    name: str
    value: Any
    start: int
    end: int
    confidence: float = 1.0
    polarity: Polarity = Polarity.POSITIVE
    is_weak: bool = False

    @property
    def is_attribute(self) -> bool:
        """Whether the mention sets or withdraws an attribute."""
        return self.value is not True and self.name != NO_ITEM and self.name not in HINTS

    @property
    def has_value(self) -> bool:
        """Whether the mention sets an attribute."""
        return self.value is not None and self.is_attribute


@dataclass(slots=True, kw_only=True)
class DialogContext:
    """What the interpretation stages know about the task and the conversation.

    Attributes:
        concepts: The task's concepts.
        kinds: The group of each attribute that shares its values with others, such as `Place`
            for `Origin`. Any other name is its own kind.
        required_kinds: The kinds that some concept cannot be answered without.
        find_named_attributes: Returns the attributes that a noun such as "day" names.
        known_words: The task's vocabulary. Such a word lowers no confidence.
        asked_attributes: The attributes that the pending answer asks for.
        unsure_attributes: The attributes whose values are not yet confirmed.
        is_confirming: Whether the pending answer asks the caller to confirm values.
        is_inviting: Whether the pending answer asks "anything else?".
        is_opening: Whether the pending answer opens the call.
        find_holder: Returns the attribute of a mention's kind that holds its value, if any does.
    """

    concepts: Container[str] = ()
    kinds: Mapping[str, str] = field(default_factory=dict)
    required_kinds: Container[str] = ()
    find_named_attributes: Callable[[str], Collection[str]] = lambda _: ()
    known_words: Container[str] = ()
    asked_attributes: Collection[str] = ()
    unsure_attributes: Container[str] = ()
    is_confirming: bool = False
    is_inviting: bool = False
    is_opening: bool = False
    find_holder: Callable[[Mention], str | None] = lambda _: None

    def get_kind(self, mention: Mention) -> str:
        """Return the group of the attribute that `mention` names, or else that name."""
        return self.kinds.get(mention.name, mention.name)


@dataclass(slots=True)
class Interpretation:
    """The result of `interpret_mentions`.

    Attributes:
        mentions: The mentions that still count, in the order spoken.
        unsupported_wishes: The caller's words for each wish that no attribute can hold.
        is_correction: Whether the caller corrected or rejected something.
    """

    mentions: list[Mention]
    unsupported_wishes: Sequence[str] = ()
    is_correction: bool = False
