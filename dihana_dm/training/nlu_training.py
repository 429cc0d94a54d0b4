"""Whether a corpus can teach an NLU, and what it lacks."""

from collections.abc import Sequence

from dihana_dm.dialog.example import Dialogs, iter_labeled_examples
from dihana_dm.dialog.task import Task
from dihana_dm.nlu.combined_nlu import CombinedNlu
from dihana_dm.nlu.protocol import Nlu
from dihana_dm.nlu.statistical.statistical_nlu import StatisticalNlu

_SAMPLE_SIZE = 200


def can_learn_nlu(task: Task, examples: Dialogs) -> bool:
    """Return whether enough dialogs of `examples` have the caller's words beside their items.

    A large corpus is judged by evenly spaced dialogs.
    """
    stride = max(1, len(examples) // _SAMPLE_SIZE)
    dialog_count = sum(
        any(
            situation.turn.text and situation.turn.has_items
            for situation, _ in iter_labeled_examples([examples[index]])
        )
        for index in range(0, len(examples), stride)
    )
    return dialog_count * stride >= task.min_dialog_count


def list_nlu_warnings(nlu: Nlu | None) -> Sequence[str]:
    """Return a message for each kind of text that the corpus lacked when `nlu` was built."""
    if nlu is None:
        return [
            "the logs have too little of the caller's words (user.text) and the task has no "
            "grammar, so the model takes only the notation, such as (Affirmation), not sentences"
        ]
    if isinstance(nlu, CombinedNlu):
        nlu = nlu.statistical
    return nlu.warnings if isinstance(nlu, StatisticalNlu) else ()
