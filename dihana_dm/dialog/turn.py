"""User turns: the output of an NLU component, and its validation."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from numbers import Real
from sys import intern
from typing import Any, NamedTuple

from dihana_dm.dialog import notation
from dihana_dm.dialog.frozen import EMPTY_MAPPING, FrozenDict, freeze_mapping
from dihana_dm.errors import InputError
from dihana_dm.utils.validation import format_value, validate_keys

AFFIRMATION = "Affirmation"
NEGATION = "Negation"
NOT_UNDERSTOOD = "Not-Understood"
CLOSING = "Closing"
NO_INPUT = "No-Input"
RESTART = "Restart"
TRANSFER = "Transfer"
PAPER_ACTS = (AFFIRMATION, NEGATION, NOT_UNDERSTOOD)
RESERVED_ACTS = (*PAPER_ACTS, CLOSING, NO_INPUT, RESTART, TRANSFER)
_RESERVED_ACT_BY_LOWERCASE = {act.lower(): act for act in RESERVED_ACTS}

ANY = "*"
"""The value that clears an attribute: "any train will do" is `(Train-Type=*)`."""

MAX_TEXT_LENGTH = 10_000
MAX_ITEMS = 1_000
MAX_HYPOTHESES = 100

ContextValue = str | float | bool | None


class Value(NamedTuple):
    """The value of an attribute, with its confidence in [0, 1]."""

    value: str
    confidence: float = 1.0


class ScoredTurn(NamedTuple):
    """One hypothesis of an n-best list. Its `score`, in [0, 1], caps its items' confidences."""

    turn: UserTurn
    score: float


class Transcript(NamedTuple):
    """One entry of a speech recogniser's n-best list, with its probability."""

    text: str
    score: float


class _UserTurnFields(NamedTuple):
    concepts: FrozenDict[float] = EMPTY_MAPPING
    attributes: FrozenDict[Value] = EMPTY_MAPPING
    acts: FrozenDict[float] = EMPTY_MAPPING
    text: str = ""
    context: FrozenDict[ContextValue] = EMPTY_MAPPING
    hypotheses: tuple[ScoredTurn, ...] = ()
    transcripts: tuple[Transcript, ...] = ()


class UserTurn(_UserTurnFields):
    """An immutable, validated user turn.

    >>> turn = UserTurn(concepts={"Hour": 0.9}, attributes={"Destination": "Granada"})
    >>> turn == UserTurn.from_notation("(Hour@0.9)(Destination=Granada)")
    True

    Args:
        concepts: The confidence of each concept, or concept names, which get confidence 1.
        attributes: The value of each attribute, as a text, a `(value, confidence)` pair, or a
            mapping with those keys.
        acts: The user acts, in the same forms as `concepts`.
        text: The transcript of the utterance.
        context: Scalar features from the application or the backend.
        hypotheses: The n-best list: `(turn, score)` pairs, or turns in JSON form with a `score`.
            A turn without items of its own takes those of the best-scored hypothesis.
        transcripts: The recogniser's n-best list, if `hypotheses` do not carry its texts:
            `(text, score)` pairs, or mappings with those keys.

    Raises:
        InputError: If an argument has the wrong type or exceeds a limit in docs/limits.md,
            or if a confidence is not in [0, 1].
    """

    __slots__ = ()

    def __new__(
        cls,
        concepts: Mapping[str, float] | Iterable[str] | None = None,
        attributes: Mapping[str, Any] | None = None,
        acts: Mapping[str, float] | Iterable[str] | None = None,
        text: str | None = None,
        context: Mapping[str, ContextValue] | None = None,
        hypotheses: Sequence[Any] | None = None,
        transcripts: Sequence[Any] | None = None,
    ) -> UserTurn:
        turn = _UserTurnFields.__new__(
            cls,
            concepts=EMPTY_MAPPING
            if concepts is None
            else _validate_confidences(concepts, "concepts"),
            attributes=EMPTY_MAPPING if attributes is None else _validate_attributes(attributes),
            acts=EMPTY_MAPPING if acts is None else _validate_acts(acts),
            text="" if text is None else validate_text(text, "text"),
            context=EMPTY_MAPPING if context is None else _validate_context(context),
            hypotheses=_validate_hypotheses(hypotheses) if hypotheses else (),
            transcripts=_validate_transcripts(transcripts) if transcripts else (),
        )
        if hypotheses and not turn.has_items:
            from dihana_dm.dialog.hypotheses import complete_turn

            return complete_turn(turn)
        return turn

    @classmethod
    def from_notation(cls, source: str, acts: Collection[str] = ()) -> UserTurn:
        """Parse the turn notation.

        Args:
            source: Items such as `(Affirmation)(Destination=Granada@0.4)`.
            acts: The task's own acts, which the notation does not distinguish from concepts.

        Returns:
            A turn without text or context.

        Raises:
            InputError: If `source` is malformed or too long.
        """
        concepts, attributes, parsed_acts = {}, {}, {}
        for name, value, confidence in notation.parse_items(source):
            if value:
                attributes[name] = Value(value, confidence)
            elif name in acts or name.lower() in _RESERVED_ACT_BY_LOWERCASE:
                parsed_acts[_RESERVED_ACT_BY_LOWERCASE.get(name.lower(), name)] = confidence
            else:
                concepts[name] = confidence
        # The parser has validated the items, so the constructor's validation is skipped.
        return _UserTurnFields.__new__(
            cls,
            concepts=freeze_mapping(concepts),
            attributes=freeze_mapping(attributes),
            acts=freeze_mapping(parsed_acts),
        )

    @classmethod
    def from_json(cls, data: object) -> UserTurn:
        """Return the turn for `data`, a mapping of constructor arguments, or raise `InputError`."""
        return cls(**validate_keys(data, cls._fields, "a user turn"))

    @classmethod
    def from_input(cls, turn: TurnLike, acts: Collection[str] = ()) -> UserTurn:
        """Convert `turn` with `from_notation(turn, acts)` or `from_json`, unless it is a turn."""
        if isinstance(turn, UserTurn):
            return turn
        return cls.from_notation(turn, acts) if isinstance(turn, str) else cls.from_json(turn)

    @property
    def has_items(self) -> bool:
        """Whether the turn has at least one concept, attribute or act."""
        return bool(self.concepts or self.attributes or self.acts)

    def __replace__(self, /, **changes: Any) -> UserTurn:
        """Implement `copy.replace`, validating the result as the constructor does."""
        if "hypotheses" in changes:
            return UserTurn(**self._asdict() | changes)
        # Items that `changes` removes must not return from the hypotheses.
        turn = UserTurn(**self._asdict() | changes | {"hypotheses": None})
        return turn._replace(hypotheses=self.hypotheses)

    def with_context(self, context: Mapping[str, ContextValue]) -> UserTurn:
        """Return a copy with `context` merged into its context, or raise `InputError`."""
        # `_replace` does not revalidate the other fields, which matters on every backend query.
        return self._replace(context=_validate_context({**self.context, **context}))

    def to_json(self) -> dict[str, Any]:
        """Return the non-empty fields as JSON values, which `from_json` accepts."""
        data = {
            "text": self.text,
            "concepts": dict(self.concepts),
            "attributes": {name: value._asdict() for name, value in self.attributes.items()},
            "acts": dict(self.acts),
            "context": dict(self.context),
            "hypotheses": [turn.to_json() | {"score": score} for turn, score in self.hypotheses],
            "transcripts": [transcript._asdict() for transcript in self.transcripts],
        }
        return {key: value for key, value in data.items() if value}

    def __str__(self) -> str:
        """Return the notation, which omits the text and the context."""
        confidences = (*self.acts.items(), *self.concepts.items())
        items = [(name, "", confidence) for name, confidence in confidences]
        items += [(name, item.value, item.confidence) for name, item in self.attributes.items()]
        return notation.format_items(items)


TurnLike = UserTurn | str | Mapping[str, Any]
NO_TURN = UserTurn()


def validate_text(text: object, description: str) -> str:
    """Return the string `text`. Raise `InputError` about `description` if it is invalid."""
    if not isinstance(text, str):
        raise InputError(f"{description} must be a string, not {format_value(text)}")
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(
            f"{description} may have at most {MAX_TEXT_LENGTH:,} characters, got {len(text):,}"
        )
    return text


def validate_confidence(confidence: Any, name: str) -> float:
    """Return the `confidence` of the item `name` as a float. None is converted to 1.

    Raises:
        InputError: If `confidence` is not a number in [0, 1].
    """
    if type(confidence) is not float and isinstance(confidence, bool | str):
        raise notation.create_confidence_error(confidence, name)
    if confidence is None or confidence == 1:
        return 1.0
    if isinstance(confidence, float | Real) and not confidence < 0 and confidence <= 1:
        return float(confidence)
    raise notation.create_confidence_error(confidence, name)


def validate_value(data: Any, name: str) -> Value:
    """Validate the value of an attribute.

    Args:
        data: A string or number, a `(value, confidence)` tuple, or a mapping with those two keys.
        name: The name of the attribute in error messages.

    Returns:
        The value as stripped text, with confidence 1 unless `data` has one.

    Raises:
        InputError: If the value is empty or not a scalar, or the confidence is invalid.
    """
    value, confidence = data, None
    if isinstance(data, dict | Mapping):
        data = validate_keys(data, Value._fields, f"attribute {name!r}")
        value, confidence = data.get("value"), data.get("confidence")
    elif isinstance(data, tuple) and len(data) == 2:
        value, confidence = data
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        value = str(value)
    if not isinstance(value, str) or not (value := value.strip()):
        raise InputError(f"attribute {name!r} needs a value in text, not {format_value(value)}")
    return Value(intern(validate_text(value, name)), validate_confidence(confidence, name))


def _validate_items(items: object, description: str) -> list[tuple[str, Any]]:
    if not isinstance(items, dict | Mapping):
        raise InputError(
            f"{description} must be an object with names as keys, not {format_value(items)}"
        )
    if len(items) > MAX_ITEMS:
        raise InputError(f"a turn may have at most {MAX_ITEMS:,} {description}, got {len(items):,}")
    for name in items:
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"{format_value(name)} in {description} is not a name")
    # Interning saves memory, because a large corpus repeats a few names millions of times.
    return [(intern(name.strip()), item) for name, item in items.items()]


def _validate_confidences(items: object, description: str) -> FrozenDict[float]:
    if isinstance(items, list | tuple | set) and all(isinstance(name, str) for name in items):
        items = dict.fromkeys(items)
    return freeze_mapping(
        {
            name: validate_confidence(item, name)
            for name, item in _validate_items(items, description)
        }
    )


def _validate_acts(items: object) -> FrozenDict[float]:
    acts = _validate_confidences(items, "acts").items()
    return freeze_mapping(
        {_RESERVED_ACT_BY_LOWERCASE.get(name.lower(), name): score for name, score in acts}
    )


def _validate_attributes(items: object) -> FrozenDict[Value]:
    return freeze_mapping(
        {name: validate_value(item, name) for name, item in _validate_items(items, "attributes")}
    )


def _validate_context(items: object) -> FrozenDict[ContextValue]:
    context = dict(_validate_items(items, "context"))
    for name, value in context.items():
        is_finite = isinstance(value, float) and math.isfinite(value)
        if not (is_finite or isinstance(value, str | int | None)):
            raise InputError(
                f"context {name!r} must be text, a finite number, true, false or null, "
                f"not {format_value(value)}"
            )
    return freeze_mapping(context)


def _validate_n_best_list(entries: object, name: str, entry_kind: str) -> Sequence[object]:
    if not isinstance(entries, list | tuple) or len(entries) > MAX_HYPOTHESES:
        raise InputError(
            f"{name} must be a list of at most {MAX_HYPOTHESES} {entry_kind}, "
            f"got {format_value(entries)}"
        )
    return entries


def _validate_transcripts(transcripts: object) -> tuple[Transcript, ...]:
    entries = _validate_n_best_list(transcripts, "transcripts", "texts with scores")
    return tuple(map(_validate_transcript, entries))


def _validate_transcript(data: object) -> Transcript:
    if isinstance(data, tuple) and len(data) == 2:
        text, score = data
    else:
        fields = validate_keys(data, Transcript._fields, "a transcript")
        text, score = fields.get("text"), fields.get("score")
    return Transcript(
        validate_text(text, "a transcript's text"), validate_confidence(score, "a transcript")
    )


def _validate_hypotheses(hypotheses: object) -> tuple[ScoredTurn, ...]:
    entries = _validate_n_best_list(hypotheses, "hypotheses", "turns")
    return tuple(map(_validate_hypothesis, entries))


def _validate_hypothesis(data: object) -> ScoredTurn:
    if isinstance(data, tuple) and len(data) == 2:
        turn, score = UserTurn.from_input(data[0]), data[1]
    else:
        keys = {*UserTurn._fields, "score"} - {"hypotheses", "transcripts"}
        fields = dict(validate_keys(data, keys, "a hypothesis"))
        score = fields.pop("score", None)
        turn = UserTurn(**fields)
    if turn.hypotheses:
        raise InputError("a hypothesis must not have hypotheses of its own")
    return ScoredTurn(turn, validate_confidence(score, "a hypothesis"))
