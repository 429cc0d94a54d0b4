"""Trains the policy under test, replays test dialogs through it, and records its outputs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dihana_dm.corpus.corpus import Dialog, Turn
from dihana_dm.corpus.reading import DEFAULT_CORPUS, CorpusLike, load_corpus
from dihana_dm.dialog.answer import Answer
from dihana_dm.dialog.example import Dialogs, Example
from dihana_dm.dialog.situation import Event, Situation
from dihana_dm.dialog.task import Task
from dihana_dm.dialog.task_file import read_task
from dihana_dm.dialog.turn import RESERVED_ACTS, UserTurn
from dihana_dm.pipeline.model import Model
from dihana_dm.pipeline.turn_pipeline import TurnPipeline
from dihana_dm.policies.protocol import Memory, Policy, Probabilities
from dihana_dm.policies.registry import create_policy
from dihana_dm.training.replay import replay_dialogs
from dihana_dm.training.task_inference import infer_task
from dihana_dm.utils.files import StrPath

_DEFAULT_DIALOG_COUNT = 50
_MAX_HELD_OUT_DIALOGS = 10

type Situations = Sequence[Situation]
"""The situations of one dialog, in order."""


@dataclass(frozen=True, kw_only=True)
class PolicyOutput:
    """The results of `listen` and `score` for one turn. Equality is bitwise, so NaN equals NaN."""

    labels: tuple[str, ...]
    probabilities: Probabilities
    source: str
    memory: Memory
    out_of_domain: bool

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PolicyOutput) and self._get_key() == other._get_key()

    def _get_key(self) -> tuple[object, ...]:
        scores = self.labels, self.probabilities.tobytes(), self.source
        return *scores, self.memory, self.out_of_domain


@dataclass(kw_only=True)
class PolicyUnderTest:
    """An unfitted policy, with the data that the checks run on."""

    prototype: Policy
    task: Task
    training_dialogs: Dialogs
    test_dialogs: Sequence[Situations]
    """Two training dialogs, the held-out ones, and a synthetic one of edge cases."""

    @classmethod
    def from_arguments(
        cls, policy: object, corpus: CorpusLike | None, task: Task | StrPath | None
    ) -> PolicyUnderTest:
        """Return the harness for `check_policy`. Raises `InputError` for an invalid argument."""
        if corpus is None:
            corpus = load_corpus(DEFAULT_CORPUS)[:_DEFAULT_DIALOG_COUNT]
        corpus = load_corpus(corpus)
        task = read_task(task or corpus.task or infer_task(corpus))
        *dialogs, edge_cases = replay_dialogs(task, [*corpus, _build_edge_case_dialog(task)])
        training_count = len(dialogs) - min(len(dialogs) // 5, _MAX_HELD_OUT_DIALOGS)
        training_dialogs = dialogs[:training_count]
        test_dialogs = [*training_dialogs[:2], *dialogs[training_count:], edge_cases]
        return cls(
            prototype=create_policy(policy),
            task=task,
            training_dialogs=training_dialogs,
            test_dialogs=[[example.situation for example in dialog] for dialog in test_dialogs],
        )

    @cached_property
    def fitted_policy(self) -> Policy:
        """A copy of the prototype, fitted to the training dialogs."""
        return self.fit_policy(self.training_dialogs)

    @cached_property
    def expected_outputs(self) -> list[PolicyOutput]:
        """The outputs of `fitted_policy` on the test dialogs."""
        return self.run_dialogs(self.fitted_policy, self.test_dialogs)

    def fit_policy(self, dialogs: Dialogs) -> Policy:
        """Return a new copy of the prototype, fitted to `dialogs`."""
        policy = create_policy(self.prototype)
        policy.fit(self.task, dialogs)
        return policy

    def run_turn(self, policy: Policy, situation: Situation, memory: Memory) -> PolicyOutput:
        """Return the output of `policy` for `situation`, given the previous turn's `memory`.

        Raises:
            AssertionError: The probabilities are not a numpy array.
        """
        pipeline = TurnPipeline(Model(task=self.task, policy=policy))
        (state,) = pipeline.replay_examples([Example(situation, None)], memory)
        scores = policy.score(state.situation, state.memory)
        if not isinstance(scores.probabilities, np.ndarray):
            raise AssertionError(
                f"probabilities must be a numpy array, got {type(scores.probabilities).__name__}"
            )
        return PolicyOutput(
            labels=tuple(scores.labels),
            probabilities=scores.probabilities.copy(),
            source=scores.source,
            memory=state.memory,
            out_of_domain=state.situation.event == Event.OUT_OF_DOMAIN,
        )

    def run_dialogs(self, policy: Policy, dialogs: Iterable[Situations]) -> list[PolicyOutput]:
        """Return the output of `policy` for each turn of `dialogs`, in one flat list."""
        outputs = []
        for dialog in dialogs:
            memory = None
            for situation in dialog:
                outputs.append(output := self.run_turn(policy, situation, memory))
                memory = output.memory
        return outputs


def _build_edge_case_dialog(task: Task) -> Dialog:
    """Return a dialog whose turns and answers are valid, but absent from any real corpus."""
    turns = [
        UserTurn(
            concepts=dict.fromkeys(task.concepts, 0.0),
            attributes=dict.fromkeys(task.attributes, ("?", 0.0)),
        ),
        UserTurn(),
        UserTurn(text="xyzzy plugh", context={"unseen name": 1}),
        *(UserTurn(acts={act: confidence}) for act in RESERVED_ACTS for confidence in (0.01, 1)),
    ]
    answer = Answer("(Waiting:Nil:Nil)(Undefined:Nil:Nil)(Acceptance:Nil:Nil)")
    return Dialog(tuple(Turn(turn, answer) for turn in turns))
