"""Inference of the roles of level-1 labels, from their names or else from their contexts."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from dihana_dm.corpus.corpus import Dialog
from dihana_dm.dialog import roles
from dihana_dm.dialog.answer import NIL, Act
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.turn import AFFIRMATION, NEGATION

_COMMON_LABELS = {
    Role.FULFILS: "answer offer inform informcount recommend notifysuccess book apicall",
    Role.REJECTS: "rejection reject nooffer nobook notifyfailure canthelp negate",
    Role.CLOSES: "closing close bye goodbye",
    Role.CONFIRMS: "confirmation confirm explconf implconf",
    Role.ASKS: "question request ask select",
    Role.INVITES: "newquery reqmore offerintent offerbook",
    Role.CLARIFIES: "notunderstood repeat cantunderstand fallback",
    Role.TRANSFERS: "transfer handoff",
    Role.OPENS: "opening welcomemsg",
    Role.IDLES: "waiting undefined acceptance greet greeting welcome",
}
_ROLE_BY_LABEL: dict[str, str] = {
    name: role for role, names in _COMMON_LABELS.items() for name in names.split()
}
_MIN_CLOSING_VOTES = 5
_MIN_CLOSING_SHARE = 0.9


def infer_roles(
    dialogs: Sequence[Dialog], training_masks: Sequence[Sequence[bool]]
) -> dict[str, str]:
    """Infer a role for each non-standard level-1 label.

    Args:
        dialogs: The training dialogs.
        training_masks: For each turn of each dialog, whether it may be used.

    Returns:
        The role of each label, sorted by label.
    """
    standard = {kind.casefold() for kind in roles.STANDARD_ROLES}
    spellings: dict[str, str] = {}
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for dialog, training_mask in zip(dialogs, training_masks, strict=True):
        for turn_index, turn in enumerate(dialog.turns):
            for act in turn.answer.acts if training_mask[turn_index] else ():
                if (folded := act.kind.casefold()) not in standard:
                    kind = spellings.setdefault(folded, act.kind)
                    votes[kind][
                        _infer_role_from_context(act, dialog, turn_index, training_mask)
                    ] += 1
    return {kind: _select_role(kind, votes[kind]) for kind in sorted(votes)}


def _infer_role_from_context(
    act: Act, dialog: Dialog, turn_index: int, training_mask: Sequence[bool]
) -> str:
    """Return the role that the adjacent user turns suggest for this occurrence of `act`."""
    if turn_index + 1 == len(dialog.turns):
        return Role.CLOSES if act.topic == NIL else Role.FULFILS
    if act.topic == NIL or not training_mask[turn_index + 1]:
        return Role.IDLES
    reply = dialog.turns[turn_index + 1].user
    if act.topic in dialog.turns[turn_index].user.concepts:
        return Role.FULFILS
    if act.topic in dialog.turns[turn_index].user.attributes and {AFFIRMATION, NEGATION} & set(
        reply.acts
    ):
        return Role.CONFIRMS
    return Role.ASKS if act.topic in reply.attributes else Role.FULFILS


def _select_role(kind: str, votes: Counter[str]) -> str:
    if role := _ROLE_BY_LABEL.get(re.sub(r"[\W_]", "", kind.casefold())):
        return role
    role, count = votes.most_common(1)[0]
    # A closing label ends live calls, so that role needs strong evidence.
    has_weak_evidence = count < max(_MIN_CLOSING_VOTES, _MIN_CLOSING_SHARE * votes.total())
    return Role.IDLES if role == Role.CLOSES and has_weak_evidence else role
