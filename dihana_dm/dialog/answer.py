"""System answers: sequences of three-level dialog acts, and their two-level class labels."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from dihana_dm.errors import InputError
from dihana_dm.utils.validation import format_value

NIL = "Nil"
MAX_LENGTH = 20_000
COUNT = "count"
"""The name under which the number of results is stated."""

_CACHE_SIZE = 32_768  # Each pass over a corpus with more distinct answers parses them again.
# The last group matches text that is not an act, so that it is reported and not skipped.
_ACT_PATTERN = re.compile(r"\(([^():,]+):([^():,]+):([^():]+)\)|(\S.*)", re.DOTALL)
_LABEL_ACT_PATTERN = re.compile(r"\(([^():,]+):([^():,]+)\)")


class Act(NamedTuple):
    """One system dialog act. `str(act)` is its notation, `(kind:topic:details)`."""

    kind: str
    """Level 1, such as `Confirmation`."""
    topic: str = NIL
    """Level 2, such as `Departure-Hour`."""
    details: tuple[str, ...] = ()
    """Level 3, such as `("Origin", "Destination")`. It is empty for `Nil`."""

    @property
    def label(self) -> str:
        """The first two levels, `(kind:topic)`."""
        return f"({self.kind}:{self.topic})"

    @property
    def states_count(self) -> bool:
        """Whether the act states the number of results, as `Inform-Count` does."""
        return self.kind.casefold().endswith(COUNT) or self.topic.casefold() == COUNT

    def __str__(self) -> str:
        return f"({self.kind}:{self.topic}:{','.join(self.details) or NIL})"


class ActionLabel(str):
    """The class of an answer: its distinct two-level acts, sorted. Instances are cached.

    >>> [act.topic for act in ActionLabel("(Answer:Price)(New-Query:Nil)").acts]
    ['Price', 'Nil']

    Args:
        text: One or more acts of the form `(kind:topic)`.

    Raises:
        InputError: If `text` has another form.
    """

    acts: tuple[Act, ...]
    """The acts in the order of the string, with empty `details`."""

    def __new__(cls, text: str) -> ActionLabel:
        return _parse_label(text)

    @staticmethod
    def from_acts(acts: Iterable[Act]) -> ActionLabel:
        """Return the label of `acts`, which ignores their order, duplicates and details."""
        return _parse_label("".join(sorted({act.label for act in acts})))

    def __reduce__(self) -> tuple[type[ActionLabel], tuple[str]]:
        return ActionLabel, (str(self),)


class Answer(str):
    """A parsed system answer that equals its normalized notation. Instances are cached.

    >>> answer = Answer("(New-Query:Nil:Nil) (Answer:Price:Price,Class)")
    >>> answer.acts[1].details
    ('Price', 'Class')
    >>> answer.label
    '(Answer:Price)(New-Query:Nil)'

    Args:
        text: One or more acts of the form `(kind:topic:detail,detail)`.

    Raises:
        InputError: If `text` is not a string, is malformed or has over 20,000 characters.
    """

    acts: tuple[Act, ...]
    """The acts, in the order in which they are said."""
    label: ActionLabel
    """The class of the answer: its first two levels, independent of the order of the acts."""

    def __new__(cls, text: str) -> Answer:
        if not isinstance(text, str):
            raise InputError(f"an answer must be text, not {format_value(text)}")
        return _parse_answer(text)

    @staticmethod
    def from_acts(acts: Iterable[Act]) -> Answer:
        """Return the answer that consists of `acts`, in the same order."""
        return _parse_answer("".join(map(str, acts)))

    def __reduce__(self) -> tuple[type[Answer], tuple[str]]:
        return Answer, (str(self),)


@lru_cache(maxsize=_CACHE_SIZE)
def _parse_label(text: str) -> ActionLabel:
    acts = tuple(Act(kind, topic) for kind, topic in _LABEL_ACT_PATTERN.findall(text))
    if not acts or "".join(act.label for act in acts) != text:
        raise InputError(
            f"an action label must consist of (kind:topic) acts, got {format_value(text)}"
        )
    label = str.__new__(ActionLabel, text)
    label.acts = acts
    return label


@lru_cache(maxsize=_CACHE_SIZE)
def _parse_answer(text: str) -> Answer:
    if len(text) > MAX_LENGTH:
        raise InputError(f"an answer may have at most {MAX_LENGTH:,} characters, got {len(text):,}")
    acts = []
    for kind, topic, details, _ in _ACT_PATTERN.findall(text) or [("", "", "", "")]:
        kind, topic, *names = (name.strip() for name in (kind, topic, *details.split(",")))
        if not all((kind, topic, *names)):
            raise InputError(
                f"malformed answer label {format_value(text)}: write each act with three levels, "
                "as in (Question:Destination:Nil)"
            )
        detail_names = tuple(name for name in names if name.title() != NIL)
        acts.append(Act(kind, NIL if topic.title() == NIL else topic, detail_names))
    answer = str.__new__(Answer, "".join(map(str, acts)))
    answer.acts = tuple(acts)
    answer.label = ActionLabel.from_acts(acts)
    return answer


OPENING = Answer("(Opening:Nil:Nil)")
FALLBACK = Answer("(Not-Understood:Nil:Nil)")
