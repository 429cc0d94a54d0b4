"""Sets of register fields as bit masks, in which bit i is the field with index i.

`a & b` is the intersection, `a | b` the union and `a & ~b` the difference. Masks are immutable and
JSON-serializable, and these operations are fast enough to run many times per turn.
"""

from collections.abc import Iterable
from functools import lru_cache

FieldMask = int


def merge_masks(masks: Iterable[FieldMask]) -> FieldMask:
    """Return the union of `masks`."""
    union = 0
    for mask in masks:
        union |= mask
    return union


def get_lowest_bit(mask: FieldMask) -> FieldMask:
    """Return the mask of the first field in `mask`, or 0 if it is empty."""
    return mask & -mask


def has_multiple_bits(mask: FieldMask) -> bool:
    """Return whether `mask` contains more than one field."""
    return mask.bit_count() > 1


@lru_cache(maxsize=8192)
def get_field_indices(mask: FieldMask) -> tuple[int, ...]:
    """Return the indices of the fields in the non-negative `mask`, in ascending order."""
    indices = []
    while mask:
        lowest_bit = get_lowest_bit(mask)
        indices.append(lowest_bit.bit_length() - 1)
        mask ^= lowest_bit
    return tuple(indices)
