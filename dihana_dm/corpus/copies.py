"""Detection of dialogs that are copies of one call."""

from collections.abc import Hashable, Iterable

from dihana_dm.corpus.corpus import Dialog

_MIN_DISTINCTIVE_TURNS = 3


def find_originals(dialogs: Iterable[Dialog]) -> list[int]:
    """Return, for each of `dialogs`, the index of its first copy, which may be its own.

    Copies have the same user turns and answers. Different calls can have those too if they are
    short or have no text, so such copies must also share their id or, without one, their line.
    """
    first_indices: dict[Hashable, int] = {}
    return [
        first_indices.setdefault(_build_key(dialog), index) for index, dialog in enumerate(dialogs)
    ]


def _build_key(dialog: Dialog) -> Hashable:
    content = tuple((str(turn.user), turn.user.text, turn.answer) for turn in dialog.turns)
    is_distinctive = sum(bool(turn.user.text) for turn in dialog.turns) >= _MIN_DISTINCTIVE_TURNS
    return content, None if is_distinctive else dialog.id or dialog.line
