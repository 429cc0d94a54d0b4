"""Logged dialogs as training examples."""

from collections.abc import Hashable, Iterable, Sequence
from typing import overload

from dihana_dm.corpus.corpus import Corpus, Dialog
from dihana_dm.dialog.example import Dialogs, Example
from dihana_dm.dialog.sampling import sample_dialogs
from dihana_dm.dialog.task import Task
from dihana_dm.errors import InputError
from dihana_dm.pipeline.model import Model
from dihana_dm.pipeline.turn_pipeline import TurnPipeline
from dihana_dm.policies.wizard import Wizard
from dihana_dm.tracking.protocol import DEFAULT_TRACKER, TRACKER_REGISTRY

MAX_CACHED_TURNS = 300_000
"""An example takes about 800 bytes, so a larger corpus is replayed on each pass instead."""
MAX_SAMPLED_TURNS = 200_000
"""The size of the sample of a larger corpus, without the dialogs that it keeps for a rare label."""


def sample_corpus(corpus: Corpus) -> Corpus:
    """Return `corpus`, or a sample if it has more than `MAX_SAMPLED_TURNS` turns.

    The sample has every answer, act, concept and attribute; see `sample_dialogs`.
    """
    if (turn_count := corpus.turn_count) <= MAX_SAMPLED_TURNS:
        return corpus
    sample_size = max(1, len(corpus) * MAX_SAMPLED_TURNS // turn_count)
    dialogs = sample_dialogs(corpus, sample_size, _list_labels, _list_values)
    return Corpus(dialogs, corpus.name, corpus.task)


def replay_dialogs(
    task: Task, dialogs: Iterable[Dialog], tracker: object = DEFAULT_TRACKER
) -> list[list[Example]]:
    """Track each dialog with its logged answers.

    Args:
        task: The task that defines the fields.
        dialogs: The logged dialogs.
        tracker: A tracker, or its name.

    Returns:
        For each dialog, one example for each turn.

    Raises:
        InputError: If a turn does not fit the task. The message names its file and line.
    """
    pipeline = _create_pipeline(task, tracker)
    return [_replay_dialog(pipeline, dialog) for dialog in dialogs]


def build_training_examples(
    task: Task, corpus: Corpus, tracker: object = DEFAULT_TRACKER
) -> Dialogs:
    """Return `replay_dialogs(task, corpus, tracker)`, computed lazily if the corpus is large."""
    if corpus.turn_count <= MAX_CACHED_TURNS:
        return replay_dialogs(task, corpus, tracker)
    return _LazyExamples(_create_pipeline(task, tracker), corpus)


class _LazyExamples(Sequence[Sequence[Example]]):
    def __init__(self, pipeline: TurnPipeline, corpus: Corpus) -> None:
        self._pipeline, self._corpus = pipeline, corpus

    def __len__(self) -> int:
        return len(self._corpus)

    @overload
    def __getitem__(self, index: int) -> Sequence[Example]: ...
    @overload
    def __getitem__(self, index: slice) -> Dialogs: ...
    def __getitem__(self, index: int | slice) -> Sequence[Example] | Dialogs:
        if isinstance(index, slice):
            model = self._pipeline.model
            return build_training_examples(model.task, self._corpus[index], model.tracker)
        return _replay_dialog(self._pipeline, self._corpus[index])


def _list_labels(dialog: Dialog) -> set[Hashable]:
    labels: set[Hashable] = set(dialog.defaults)
    for turn in dialog.turns:
        user, answer = turn.user, turn.answer
        if not turn.out_of_domain:
            labels.update(user.acts, user.concepts, user.attributes, answer.acts, [answer.label])
    return labels


def _list_values(dialog: Dialog) -> set[tuple[str, str]]:
    return {(name, x.value) for turn in dialog.turns for name, x in turn.user.attributes.items()}


def _create_pipeline(task: Task, tracker: object) -> TurnPipeline:
    # Tracking never calls the policy, so the one that needs no training fills the position.
    return TurnPipeline(
        Model(task=task, policy=Wizard(), tracker=TRACKER_REGISTRY.resolve_component(tracker))
    )


def _replay_dialog(pipeline: TurnPipeline, dialog: Dialog) -> list[Example]:
    examples: list[Example] = []
    try:
        examples.extend(pipeline.track_dialog(dialog))
    except InputError as error:
        raise InputError(f"{dialog.format_location(len(examples))}: {error}") from error
    return examples
