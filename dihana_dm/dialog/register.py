"""The dialog register: the current value and confidence of each field."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from dihana_dm.dialog.field_mask import FieldMask, get_field_indices, merge_masks
from dihana_dm.utils.records import get_constructor

ACTIVE_CONCEPT = ""
"""The value of a concept that is active."""

FieldUpdate = tuple[int, str, float]
"""A field index, the new value and its confidence."""


class Register(NamedTuple):
    """An immutable value and confidence for each field: the concepts, then the attributes."""

    values: tuple[str | None, ...]
    """One for each of `Task.fields`. An empty field has None."""
    confidences: tuple[float, ...]
    """One for each field, from 0 to 1."""
    filled_mask: FieldMask
    """The fields whose value is not None."""
    unsure_mask: FieldMask
    """The filled fields whose confidence is below the threshold."""
    default_mask: FieldMask
    """The filled fields that the user did not provide: defaults, and a follow-up's concept."""

    @staticmethod
    def create_empty(size: int) -> Register:
        """Return a register with `size` unfilled fields."""
        return Register(
            values=(None,) * size,
            confidences=(0.0,) * size,
            filled_mask=0,
            unsure_mask=0,
            default_mask=0,
        )

    @property
    def code(self) -> str:
        """One digit for each field: 0 if unfilled, 1 if sure, 2 if unsure."""
        return _format_code(self.filled_mask, self.unsure_mask, len(self.values))

    @property
    def denied_mask(self) -> FieldMask:
        """The user-provided fields with confidence 0, which is the result of `deny_fields`."""
        unsure_mask = self.unsure_mask & ~self.default_mask
        return unsure_mask and merge_masks(
            1 << index for index in get_field_indices(unsure_mask) if not self.confidences[index]
        )

    def update_fields(
        self, updates: Iterable[FieldUpdate], threshold: float, is_default: bool = False
    ) -> Register:
        """Set the values of fields.

        A different value replaces the old one. A repeated value gets the confidence
        `1 - (1 - old) * (1 - new)`.

        Args:
            updates: The fields to set.
            threshold: The confidence below which a field is unsure.
            is_default: Whether the values are defaults, and not from the user.

        Returns:
            The updated register.
        """
        values, confidences = list(self.values), list(self.confidences)
        unsure_mask, updated_mask = self.unsure_mask, 0
        for index, value, confidence in updates:
            if values[index] is not None and is_same_value(values[index], value):
                confidence += (1 - confidence) * confidences[index]
            values[index], confidences[index] = value, confidence
            field = 1 << index
            updated_mask |= field
            unsure_mask = unsure_mask | field if confidence < threshold else unsure_mask & ~field
        filled_mask = self.filled_mask | updated_mask
        default_mask = self.default_mask & ~updated_mask | (updated_mask if is_default else 0)
        return _create_register(
            tuple(values), tuple(confidences), filled_mask, unsure_mask, default_mask
        )

    def activate_concepts(self, concepts: FieldMask, is_default: bool = False) -> Register:
        """Return a copy with `concepts` active and sure, and as defaults if `is_default`."""
        if not concepts:
            return self
        updates = [(index, ACTIVE_CONCEPT, 1.0) for index in get_field_indices(concepts)]
        return self.update_fields(updates, 1.0, is_default)

    def confirm_fields(self, fields: FieldMask) -> Register:
        """Return a copy in which the filled `fields` have confidence 1 and are not defaults."""
        return self._set_confidence(fields, 1.0, self.unsure_mask & ~fields)

    def deny_fields(self, fields: FieldMask) -> Register:
        """Return a copy in which the filled `fields` have confidence 0 and are not defaults."""
        return self._set_confidence(fields, 0.0, self.unsure_mask | fields & self.filled_mask)

    def clear_fields(self, fields: FieldMask) -> Register:
        """Return a copy in which `fields` are unfilled."""
        if not fields & self.filled_mask:
            return self
        values, confidences = list(self.values), list(self.confidences)
        for index in get_field_indices(fields):
            values[index], confidences[index] = None, 0.0
        return _create_register(
            tuple(values),
            tuple(confidences),
            self.filled_mask & ~fields,
            self.unsure_mask & ~fields,
            self.default_mask & ~fields,
        )

    def copy_fields(self, source: Register, fields: FieldMask) -> Register:
        """Return a copy in which `fields` are as they are in `source`, filled or not."""
        values, confidences = list(self.values), list(self.confidences)
        for index in get_field_indices(fields):
            values[index], confidences[index] = source.values[index], source.confidences[index]
        return _create_register(
            values=tuple(values),
            confidences=tuple(confidences),
            filled_mask=self.filled_mask & ~fields | source.filled_mask & fields,
            unsure_mask=self.unsure_mask & ~fields | source.unsure_mask & fields,
            default_mask=self.default_mask & ~fields | source.default_mask & fields,
        )

    def _set_confidence(
        self, fields: FieldMask, confidence: float, unsure_mask: FieldMask
    ) -> Register:
        if not fields:
            return self
        confidences = list(self.confidences)
        for index in get_field_indices(fields & self.filled_mask):
            confidences[index] = confidence
        default_mask = self.default_mask & ~fields
        return _create_register(
            self.values, tuple(confidences), self.filled_mask, unsure_mask, default_mask
        )


_create_register = get_constructor(Register)


def is_same_value(old_value: str | None, new_value: str) -> bool:
    """Return whether `old_value` is not None and equals `new_value`, ignoring letter case."""
    return old_value is not None and (
        old_value == new_value or old_value.casefold() == new_value.casefold()
    )


@lru_cache(maxsize=8192)
def _format_code(filled_mask: FieldMask, unsure_mask: FieldMask, size: int) -> str:
    digits = ["0"] * size
    for index in get_field_indices(filled_mask):
        digits[index] = "2" if unsure_mask >> index & 1 else "1"
    return "".join(digits)
