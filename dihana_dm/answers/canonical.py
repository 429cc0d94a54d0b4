"""Training statistics that determine how each action label is completed to a full answer."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from dihana_dm.dialog.answer import Act, Answer
from dihana_dm.dialog.field_mask import FieldMask, has_multiple_bits
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.task import Task


class AnswerUsage(NamedTuple):
    """A training answer, with the masks of the register that it responded to."""

    answer: Answer
    filled_mask: FieldMask
    default_mask: FieldMask


def select_canonical_answers(task: Task, usage_counts: Mapping[AnswerUsage, int]) -> list[Answer]:
    """Select one answer for each action label.

    Args:
        task: The task of the answers.
        usage_counts: The number of training turns with each usage.

    Returns:
        The most frequent answer of each label. Its confirmation acts have the details that occur
        in at least half of the label's turns.
    """
    counts_by_label: dict[str, Counter[Answer]] = defaultdict(Counter)
    for usage, count in sorted(usage_counts.items()):
        counts_by_label[usage.answer.label][usage.answer] += count
    return [_build_canonical_answer(task, counts) for counts in counts_by_label.values()]


def find_summary_labels(task: Task, usage_counts: Mapping[AnswerUsage, int]) -> list[str]:
    """Find the labels that act as summaries.

    Args:
        task: The task of the answers.
        usage_counts: The number of training turns with each usage.

    Returns:
        The sorted labels that, in most of their turns, confirm several fields including every
        attribute that the user provided.
    """
    margins: Counter[str] = Counter()
    for usage, count in usage_counts.items():
        confirmed_mask = task.resolve_answer(usage.answer).confirmed_mask
        omitted_mask = (
            usage.filled_mask & ~usage.default_mask & ~task.concept_mask & ~confirmed_mask
        )
        is_summary = has_multiple_bits(confirmed_mask & usage.filled_mask) and not omitted_mask
        margins[usage.answer.label] += count if is_summary else -count
    return sorted(label for label, margin in margins.items() if margin > 0)


def _build_canonical_answer(task: Task, answer_counts: Counter[Answer]) -> Answer:
    ranked_answers, turn_count = answer_counts.most_common(), answer_counts.total()
    detail_counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for answer, count in ranked_answers:
        for act in answer.acts:
            detail_counts[act.kind, act.topic].update(dict.fromkeys(act.details, count))

    def select_details(act: Act) -> Act:
        if task.all_roles.get(act.kind) != Role.CONFIRMS:
            return act
        counts = detail_counts[act.kind, act.topic]
        details = tuple(name for name, count in counts.items() if 2 * count >= turn_count)
        return act._replace(details=details)

    most_frequent_answer, _ = ranked_answers[0]
    return Answer.from_acts(dict.fromkeys(map(select_details, most_frequent_answer.acts)))
