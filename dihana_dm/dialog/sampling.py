"""A bounded sample of a large corpus that keeps its rare labels and values."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence

from dihana_dm.dialog.example import Dialogs, Example, LoggedDialog, LoggedTurn

MIN_DIALOGS_PER_LABEL = 30
MIN_DIALOGS_PER_VALUE = 5
MAX_CATEGORY_COUNT = 100
"""An attribute with more distinct values is a name or a date, whose values are no labels."""


class DialogSample(list[Sequence[Example]]):
    """The replayed `examples` of a sample, with the `logged_dialogs` of the whole corpus."""

    def __init__(self, examples: Dialogs, logged_dialogs: Sequence[LoggedDialog]) -> None:
        super().__init__(examples)
        self.logged_dialogs = logged_dialogs


def sample_dialogs[Dialog](
    dialogs: Sequence[Dialog],
    sample_size: int,
    list_labels: Callable[[Dialog], set[Hashable]],
    list_values: Callable[[Dialog], set[tuple[str, str]]],
) -> list[Dialog]:
    """Return `sample_size` evenly spaced `dialogs`, and others with what is rare in those.

    Args:
        dialogs: The dialogs, whose order the result keeps.
        sample_size: The number of evenly spaced dialogs.
        list_labels: Returns the labels of a dialog. The result has each label in
            `MIN_DIALOGS_PER_LABEL` dialogs, or in all that have it.
        list_values: Returns its attribute-value pairs. The same holds with `MIN_DIALOGS_PER_VALUE`
            for the attributes that have at most `MAX_CATEGORY_COUNT` values in `dialogs`.
    """
    if len(dialogs) <= sample_size:
        return list(dialogs)
    label_counts, value_counts = Counter[Hashable](), Counter[tuple[str, str]]()
    categories = _find_categories(map(list_values, dialogs))
    selected: dict[int, Dialog] = {}

    def select_dialog(index: int, dialog: Dialog) -> None:
        selected[index] = dialog
        label_counts.update(list_labels(dialog))
        value_counts.update(list_values(dialog) & categories)

    for index in (step * len(dialogs) // sample_size for step in range(sample_size)):
        select_dialog(index, dialogs[index])
    for index, dialog in enumerate(dialogs):
        if index not in selected and (
            any(label_counts[label] < MIN_DIALOGS_PER_LABEL for label in list_labels(dialog))
            or any(
                value_counts[x] < MIN_DIALOGS_PER_VALUE for x in list_values(dialog) & categories
            )
        ):
            select_dialog(index, dialog)
    return [selected[index] for index in sorted(selected)]


def list_logged_turns(dialogs: Dialogs) -> Iterable[Sequence[LoggedTurn]]:
    """Return the training turns of each dialog: of the whole corpus, if `dialogs` is a sample."""
    if isinstance(dialogs, DialogSample):
        return (dialog.turns for dialog in dialogs.logged_dialogs)
    return ([each.logged_turn for each in dialog if each.logged_turn] for dialog in dialogs)


def _find_categories(pair_sets: Iterable[set[tuple[str, str]]]) -> set[tuple[str, str]]:
    """Return the attribute-value pairs of the attributes that have few distinct values."""
    pairs: set[tuple[str, str]] = set()
    for pair_set in pair_sets:
        pairs |= pair_set
    value_counts = Counter(name for name, _ in pairs)
    return {(name, value) for name, value in pairs if value_counts[name] <= MAX_CATEGORY_COUNT}
