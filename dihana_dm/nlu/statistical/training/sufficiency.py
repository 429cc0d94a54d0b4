"""Reports what the logs lack for learning an NLU."""

from collections import Counter
from collections.abc import Sequence

from dihana_dm.dialog.task import Task
from dihana_dm.errors import InputError
from dihana_dm.nlu.statistical.training.examples import TrainingExample
from dihana_dm.nlu.statistical.value_types import infer_attribute_format

MIN_DIALOGS_PER_ITEM = 5
_MAX_LISTED_NAMES = 8


def check_examples(task: Task, examples: Sequence[TrainingExample]) -> list[str]:
    """Return a message for each kind of data that `examples` have too little of.

    Raises:
        InputError: If they come from fewer than `task.min_dialog_count` dialogs, or none of them
            has an item.
    """
    dialog_count = len({example.dialog_index for example in examples})
    if dialog_count < task.min_dialog_count:
        raise InputError(
            f"learning an NLU needs the caller's words, in each turn's user.text, in at least "
            f"{task.min_dialog_count} dialogs, but {dialog_count} have any"
        )
    pairs = {
        (example.dialog_index, name)
        for example in examples
        for name in (*example.turn.acts, *example.turn.concepts, *example.turn.attributes)
    }
    if not pairs:
        raise InputError("learning an NLU needs acts, concepts or attributes, but no turn has one")
    counts = Counter(name for _, name in pairs)
    required_attributes = {name for groups in task.concepts.values() for g in groups for name in g}
    # A schema also lists fields that only the system states, and those need no example.
    expected = [
        name for name in task.fields if name in required_attributes or task.concepts.get(name)
    ]
    messages = []
    if missing := [name for name in dict.fromkeys(expected) if not counts[name]]:
        messages.append(
            f"no logged turn with text has {_join_names(missing)}, so the NLU cannot recognise "
            f"{'them' if len(missing) > 1 else 'it'}"
        )
    if rare := [f"{name} ({n})" for name, n in sorted(counts.items()) if n < MIN_DIALOGS_PER_ITEM]:
        messages.append(
            f"fewer than {MIN_DIALOGS_PER_ITEM} dialogs have text for {_join_names(rare)}, so the "
            "NLU will often miss them; log more calls that have them"
        )
    if all(example.context.today is None for example in examples) and _has_dates(examples):
        messages.append(
            'the dialogs have dates but no "today", so relative dates such as "tomorrow" '
            "cannot be matched to the logged values; add the date of each call"
        )
    return messages


def _has_dates(examples: Sequence[TrainingExample]) -> bool:
    values = {value for example in examples for value, _ in example.turn.attributes.values()}
    return any(infer_attribute_format([value]).type == "date" for value in values)


def _join_names(names: Sequence[str]) -> str:
    remainder = len(names) - _MAX_LISTED_NAMES
    return ", ".join(names[:_MAX_LISTED_NAMES]) + (
        f" and {remainder} more" if remainder > 0 else ""
    )
