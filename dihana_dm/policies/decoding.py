"""The choice of the measure that a policy's answers maximize."""

from collections.abc import Sequence
from typing import Any

from dihana_dm.errors import InputError

DECODINGS = ("exact", "f1")


def validate_decoding(decoding: str) -> None:
    """Raise `InputError` unless `decoding` is one of `DECODINGS`."""
    if decoding not in DECODINGS:
        raise InputError(f"decoding must be one of {', '.join(DECODINGS)}, got {decoding!r}")


def set_decoding(policies: Sequence[Any], decoding: str | None) -> None:
    """Set `decoding`, unless it is None, on each of the unfitted `policies` that has the setting.

    Raises:
        InputError: `decoding` is unknown, or is "f1" and none of `policies` has the setting.
    """
    if decoding is None:
        return
    validate_decoding(decoding)
    configurable = [policy for policy in policies if hasattr(policy, "decoding")]
    if decoding != "exact" and not configurable:
        raise InputError(
            f"decoding={decoding!r} needs a policy that composes answers, such as blend; "
            f"got {', '.join(policy.name for policy in policies)}"
        )
    for policy in configurable:
        policy.decoding = decoding
