"""The choice of a tracker for a policy and a corpus."""

from collections.abc import Iterable

from dihana_dm.dialog.example import LoggedDialog
from dihana_dm.policies.protocol import Policy
from dihana_dm.tracking.protocol import TRACKER_REGISTRY, Tracker


def select_tracker(tracker: object, policy: Policy, dialogs: Iterable[LoggedDialog]) -> Tracker:
    """Return `tracker`, a name or an object, or if it is None the default for the arguments.

    The default is the `default_tracker` of `policy` if it has one, else "learned" if `dialogs`
    have annotated states, else "belief".

    Raises:
        InputError: If `tracker` is neither a registered name nor a tracker.
    """
    if tracker is None:
        tracker = getattr(policy, "default_tracker", None)
    if tracker is None:
        has_states = any(turn.state is not None for dialog in dialogs for turn in dialog.turns)
        tracker = "learned" if has_states else "belief"
    return TRACKER_REGISTRY.resolve_component(tracker)
