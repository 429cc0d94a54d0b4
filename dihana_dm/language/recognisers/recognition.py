"""The result of a speech recogniser: an n-best list of texts, words and slots."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from dihana_dm.dialog.task import Task
from dihana_dm.dialog.turn import (
    AFFIRMATION,
    CLOSING,
    MAX_HYPOTHESES,
    MAX_TEXT_LENGTH,
    NEGATION,
    NO_INPUT,
    ScoredTurn,
    UserTurn,
    Value,
    validate_confidence,
    validate_text,
)
from dihana_dm.dialog.words import words
from dihana_dm.errors import InputError
from dihana_dm.tracking.one_best import merge_hypotheses
from dihana_dm.utils.validation import format_value

MAX_BYTES = 1_000_000
UNRECOGNISED = "[unrecognised]"
"""The text of a turn in which the caller spoke and no word was recognised."""

type NameMap = Mapping[str, str]
"""The task's name for each of a recogniser's item names."""

_CONVENTIONAL_ACT_NAMES = {"affirm": AFFIRMATION, "deny": NEGATION, "goodbye": CLOSING}
_REPLY_ACTS = {"yes": AFFIRMATION, "true": AFFIRMATION, "no": NEGATION, "false": NEGATION}
_DATE_WORDS, _TIME_WORDS = ("date", "day", "fecha", "dia"), ("hour", "time", "hora")
_HYPOTHESIS_KEYS = frozenset(("text", "confidence", "words"))


class Slot(NamedTuple):
    """An item that the recogniser itself extracted. A concept or an act has no value.

    Attributes:
        name: The item's name, or "" for a meaning that is plain text.
        value, confidence: Its value and its confidence.
        date, time: The parts of a timestamp. The attribute's name decides which one is its value,
            and the other goes to the matching attribute, as from Departure-Date to Departure-Hour.
        is_date_stated: Whether the caller is known to have said the `date` of a `time`.
    """

    name: str
    value: str = ""
    confidence: float = 1.0
    date: str = ""
    time: str = ""
    is_date_stated: bool = False


class Hypothesis(NamedTuple):
    """One entry of an n-best list.

    Attributes:
        text: The transcript.
        confidence: The confidence of the whole hypothesis.
        words: The transcript as `(word, confidence)` pairs, if each word has a confidence.
        slots: The items that the recogniser extracted.
    """

    text: str = ""
    confidence: float = 1.0
    words: Sequence[tuple[str, float]] = ()
    slots: Sequence[Slot] = ()

    def turn(self, task: Task, also: Collection[str] = ()) -> UserTurn:
        """Return the slots that `task` defines, matched in any letter case and hyphenation.

        Args:
            task: The task that defines the items.
            also: Further names to accept as attributes.
        """
        if not self.slots:
            return UserTurn(text=self.text)
        item_names = {_normalize_name(name): name for name in (*task.known_acts, *task.concepts)}
        item_names = _CONVENTIONAL_ACT_NAMES | item_names
        attribute_names = {_normalize_name(name): name for name in (*also, *task.attributes)}
        items, attributes = {}, {}
        parts = (part for slot in self.slots for part in _split_timestamp(slot, attribute_names))
        for slot in parts:
            key, confidence = _normalize_name(slot.name), min(slot.confidence, self.confidence)
            # The name of an item may be the element's text, as in <intent>price</intent>.
            item_name = item_names.get(key) or item_names.get(_normalize_name(slot.value))
            if not key and slot.value.lower() in _REPLY_ACTS:
                items[_REPLY_ACTS[slot.value.lower()]] = confidence
            elif slot.value and key in attribute_names:
                attributes[attribute_names[key]] = Value(slot.value, confidence)
            elif item_name and slot.value.lower() != "false":
                items[item_name] = confidence
        concepts = {name: items.pop(name) for name in task.concepts if name in items}
        return UserTurn(concepts=concepts, attributes=attributes, acts=items, text=self.text)


@dataclass(frozen=True)
class Recognition:
    """An n-best list.

    Args:
        hypotheses: Its entries. With none, the caller was silent.

    Raises:
        InputError: If there are more than `MAX_HYPOTHESES`.
    """

    hypotheses: Sequence[Hypothesis]

    def __post_init__(self) -> None:
        if (count := len(self.hypotheses)) > MAX_HYPOTHESES:
            raise InputError(f"a turn may have at most {MAX_HYPOTHESES} hypotheses, got {count:,}")

    @staticmethod
    def from_input(source: RecognitionInput, confidence: float = 1.0) -> Recognition:
        """Convert `source`, in any form that `hear` accepts, capping its scores at `confidence`.

        Raises:
            InputError: If `source` has another form, or a confidence is not from 0 to 1.
        """
        confidence = validate_confidence(confidence, "the utterance")
        if isinstance(source, str):
            return Recognition([Hypothesis(validate_text(source, "the words"), confidence)])
        if isinstance(source, Recognition):
            hypotheses = source.hypotheses
        elif isinstance(source, list | tuple) and not isinstance(source, Hypothesis):
            hypotheses = [_validate_hypothesis(entry) for entry in source]
        else:
            hypotheses = [_validate_hypothesis(source)]
        return Recognition(
            [entry._replace(confidence=min(entry.confidence, confidence)) for entry in hypotheses]
        )

    def get_text_confidence(self, text: str, default: float) -> float:
        """Return the confidence of `text`, capped by that of each word, or else `default`."""
        confidences = (
            min([each.confidence, *(score for _, score in each.words)])
            for each in self.hypotheses
            if each.text == text
        )
        return max(confidences, default=default)

    def rank_hypotheses(self) -> Recognition:
        """Return the hypotheses that have text or slots, the most confident first.

        To bound the parsing time, those after the first `MAX_TEXT_LENGTH` characters are dropped.

        Raises:
            InputError: If the slots of one hypothesis have more characters than that.
        """
        if (
            len(self.hypotheses) == 1
            and (only := self.hypotheses[0]).text.strip()
            and not only.slots
        ):
            return self
        nonempty = (entry for entry in self.hypotheses if entry.text.strip() or entry.slots)
        ranked: list[Hypothesis] = []
        total_length = 0
        for entry in sorted(nonempty, key=lambda entry: -entry.confidence):
            if (slot_length := sum(len(slot.value) for slot in entry.slots)) > MAX_TEXT_LENGTH:
                raise InputError(
                    f"a hypothesis's values may have at most {MAX_TEXT_LENGTH:,} characters, "
                    f"got {slot_length:,}"
                )
            total_length += len(entry.text) + slot_length
            if total_length > MAX_TEXT_LENGTH and ranked:
                break
            ranked.append(entry)
        return Recognition(ranked)

    def turn(self, task: Task) -> UserTurn:
        """Return the recogniser's own items that `task` defines, as one turn. No NLU is used."""
        if not (hypotheses := self.rank_hypotheses().hypotheses):
            return UserTurn(acts=[NO_INPUT])
        turn = merge_hypotheses(
            [ScoredTurn(entry.turn(task), entry.confidence) for entry in hypotheses]
        )
        return turn if turn.has_items or turn.text else turn._replace(text=UNRECOGNISED)


type RecognitionInput = str | Hypothesis | Recognition | Mapping[str, Any] | Sequence[Any]


def _validate_hypothesis(source: object) -> Hypothesis:
    """Convert a text, a `(text, confidence)` pair, or `{"text" or "words", "confidence"}`."""
    if isinstance(source, Mapping) and source.keys() <= _HYPOTHESIS_KEYS:
        source = Hypothesis(**source)
    elif isinstance(source, str):
        source = Hypothesis(source)
    elif not isinstance(source, Hypothesis):
        source = Hypothesis(*_validate_scored_text(source))
    if not isinstance(source.words, list | tuple):
        raise InputError(
            f"words must be (word, confidence) pairs, got {format_value(source.words)}"
        )
    scored_words = [_validate_scored_text(word) for word in source.words]
    joined_words = validate_text(" ".join(word for word, _ in scored_words), "the words")
    text, confidence = _validate_scored_text((source.text or joined_words, source.confidence))
    return Hypothesis(text, confidence, scored_words, source.slots)


def _validate_scored_text(pair: object) -> tuple[str, float]:
    if not (isinstance(pair, list | tuple) and len(pair) == 2):
        raise InputError(f"expected words, or words and their confidence, got {format_value(pair)}")
    text = validate_text(pair[0], "the words")
    return text, validate_confidence(pair[1], text[:80])


def _split_timestamp(slot: Slot, attribute_keys: Collection[str]) -> list[Slot]:
    """Return a slot for the date and one for the time of `slot`, or else `slot` itself."""
    tokens = words(slot.name) if slot.date or slot.time else []
    date_word = next((word for word in _DATE_WORDS if word in tokens), None)
    own_word = date_word or next((word for word in _TIME_WORDS if word in tokens), None)
    if own_word is None:
        return [slot]
    has_date = date_word or slot.is_date_stated or not slot.time
    parts = []
    for value, type_words in (slot.date if has_date else "", _DATE_WORDS), (slot.time, _TIME_WORDS):
        candidates = [own_word] if own_word in type_words else type_words
        keys = (
            "".join(word if each == own_word else each for each in tokens) for word in candidates
        )
        if value and (key := next((key for key in keys if key in attribute_keys), None)):
            parts.append(Slot(key, value, slot.confidence))
    return parts


def _normalize_name(name: str) -> str:
    return "".join(words(name))
