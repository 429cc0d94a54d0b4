"""Statistics that show how near simulated dialogs are to real ones."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from dihana_dm.corpus.corpus import Dialog
from dihana_dm.errors import InputError
from dihana_dm.simulation.items import ItemKind, iter_items


class DialogStatistics(NamedTuple):
    """The user's side of some dialogs."""

    turns_per_call: float
    items_per_turn: float
    act_shares: dict[str, float]
    """The share of the items that are concepts, attributes, and each named act."""

    def compute_act_distance(self, other: DialogStatistics) -> float:
        """Return the total variation distance to the act shares of `other`, from 0 to 1."""
        shares, other_shares = self.act_shares, other.act_shares
        names = shares | other_shares
        return sum(abs(shares.get(name, 0) - other_shares.get(name, 0)) for name in names) / 2


def compute_dialog_statistics(dialogs: Sequence[Dialog]) -> DialogStatistics:
    """Return the statistics of `dialogs`.

    Raises:
        InputError: If `dialogs` has no turn.
    """
    turns = [turn.user for dialog in dialogs for turn in dialog.turns]
    if not turns:
        raise InputError("dialogs must contain at least one turn, got none")
    counts = Counter(
        item.name if item.kind is ItemKind.ACT else str(item.kind)
        for turn in turns
        for item, _ in iter_items(turn)
    )
    return DialogStatistics(
        turns_per_call=len(turns) / len(dialogs),
        items_per_turn=counts.total() / len(turns),
        act_shares={name: count / counts.total() for name, count in counts.most_common()},
    )
