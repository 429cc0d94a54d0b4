"""Roles of level-1 labels, which let corpora with different label names share one set of rules."""

from enum import StrEnum


class Role(StrEnum):
    """The function of a level-1 label. An answer's primary role is the earliest of its acts'."""

    FULFILS = "fulfils"
    REJECTS = "rejects"
    TRANSFERS = "transfers"
    CLOSES = "closes"
    CONFIRMS = "confirms"
    ASKS = "asks"
    INVITES = "invites"
    CLARIFIES = "clarifies"
    OPENS = "opens"
    IDLES = "idles"


ROLES = tuple(Role)

# The paper's level-1 labels, and Transfer. Every task defines them.
STANDARD_ROLES: dict[str, str] = {
    "Answer": Role.FULFILS,
    "Rejection": Role.REJECTS,
    "Transfer": Role.TRANSFERS,
    "Closing": Role.CLOSES,
    "Confirmation": Role.CONFIRMS,
    "Question": Role.ASKS,
    "New-Query": Role.INVITES,
    "Not-Understood": Role.CLARIFIES,
    "Opening": Role.OPENS,
    "Waiting": Role.IDLES,
    "Undefined": Role.IDLES,
    "Acceptance": Role.IDLES,
}

# The names of the coherence rules: each role except IDLES, and three that apply to any role.
PROGRESS = "progress"
EMPTY = "empty"
FINISHED = "finished"
RULES = (*(role for role in Role if role is not Role.IDLES), PROGRESS, EMPTY, FINISHED)
