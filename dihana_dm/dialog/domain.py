"""Domains. A name belongs to the domain that it starts with: `hotel.area` belongs to `hotel`."""

from collections.abc import Mapping
from typing import NamedTuple

from dihana_dm.dialog.frozen import EMPTY_MAPPING

SEPARATOR = "."


class Domain(NamedTuple):
    """The settings of one domain of a task.

    Attributes:
        default_concept: The concept that a caller means who enters the domain with values alone.
        carry_over: For each attribute, the attributes of other domains whose value it can take,
            in order of preference.
    """

    default_concept: str | None = None
    carry_over: Mapping[str, tuple[str, ...]] = EMPTY_MAPPING


def get_prefix(name: str) -> str:
    """Return the part of `name` before its first dot, or all of it."""
    return name.partition(SEPARATOR)[0]


def get_local_name(name: str) -> str:
    """Return the part of `name` after its first dot, or all of it."""
    return name.partition(SEPARATOR)[2] or name
