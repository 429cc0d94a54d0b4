"""Training on one fold, and scoring of the decisions on its test turns."""

import math
from collections.abc import Container, Iterator, Sequence
from functools import cache, partial
from sys import intern
from typing import NamedTuple

import numpy as np

from dihana_dm.answers.action_space import get_action_label
from dihana_dm.answers.coherence import find_violated_rule
from dihana_dm.answers.strategy import follows_strategy
from dihana_dm.backends.protocol import Backend
from dihana_dm.dialog.answer import ActionLabel, Answer
from dihana_dm.dialog.example import Dialogs, Example, iter_labeled_examples
from dihana_dm.dialog.resolved_answer import ResolvedAnswer
from dihana_dm.dialog.roles import Role
from dihana_dm.dialog.situation import Situation, StateKey
from dihana_dm.dialog.task import Task
from dihana_dm.evaluation.folds import Fold
from dihana_dm.evaluation.goal_measures import compute_goal_probability, matches_state
from dihana_dm.evaluation.records import (
    ANSWER_DTYPE,
    TURN_DTYPE,
    AnswerRecord,
    ParsedTurn,
    PolicyAnswers,
    Records,
    TurnRecord,
)
from dihana_dm.evaluation.text_input import ParsedFold, TextInput
from dihana_dm.pipeline.language import Language
from dihana_dm.pipeline.model import Model
from dihana_dm.pipeline.offers import has_tables
from dihana_dm.pipeline.state import State
from dihana_dm.pipeline.turn_pipeline import TurnPipeline
from dihana_dm.policies.protocol import OutOfDomainScorer, Policy, Scores
from dihana_dm.selection.candidate import Candidate
from dihana_dm.tracking.protocol import Tracker
from dihana_dm.training.model_training import train_model


class FoldReference(NamedTuple):
    """The policy-independent records of a fold's test turns."""

    turns: Records
    """Records of `TURN_DTYPE`."""
    answers: Records
    """The logged answers, as `ANSWER_DTYPE`."""
    parsed_turns: Sequence[ParsedTurn]


class _TestTurn(NamedTuple):
    example: Example
    state: State
    """The state after the policy observed the turn."""
    scores: Scores
    domain_score: float
    fell_back: bool
    tracked_situation: Situation
    """The tracker's output, even if the policy found the turn out of domain."""


class FoldEvaluator(NamedTuple):
    """Evaluates policies on one fold."""

    task: Task
    examples: Dialogs
    """The whole corpus, replayed with `task` and `tracker`."""
    fold: Fold
    tracker: Tracker
    parsed: ParsedFold | None = None
    """The test dialogs as the NLU understood them, if the input is text."""

    def parse_text(self, text_input: TextInput) -> FoldEvaluator:
        """Return an evaluator whose policies get the test turns through the NLU of `text_input`."""
        training_dialogs, test_masks = self.build_training_dialogs(), self.fold.test_masks
        parsed = text_input.parse_dialogs(
            self.task, self.tracker, training_dialogs, self.examples, test_masks
        )
        return self._replace(parsed=parsed)

    def query_database(self, backend: Backend | None) -> FoldEvaluator:
        """Return an evaluator whose turns have the match counts of `backend`, if it has any.

        As in `DialogManager.fit`, they are left out if they contradict the training dialogs.
        """
        if not has_tables(backend):
            return self
        from dihana_dm.training.match_features import add_match_features

        training_dialogs = self.build_training_dialogs()
        if add_match_features(self.task, training_dialogs, backend) is training_dialogs:
            return self
        add_features = partial(add_match_features, self.task, database=backend, min_agreement=0)
        if parsed := self.parsed:
            dialogs = add_features([*parsed.examples.values()])
            parsed = parsed._replace(examples=dict(zip(parsed.examples, dialogs, strict=True)))
        return self._replace(examples=add_features(self.examples), parsed=parsed)

    def build_reference(self, seen_keys: Container[StateKey] | None = None) -> FoldReference:
        """Return the records of the test turns and of their logged answers.

        `seen_keys` are the situations that count as seen: by default those of the training turns.
        """
        if seen_keys is None:
            training_examples = iter_labeled_examples(self.build_training_dialogs())
            seen_keys = {situation.state_key for situation, _ in training_examples}
        get_primary_act = cache(self._find_primary_act)
        turns, answers = [], []
        for dialog_index, test_mask in self.fold.test_masks.items():
            for turn_index, example in enumerate(self.examples[dialog_index]):
                if test_mask[turn_index]:
                    situation = example.situation
                    turn = TurnRecord(
                        dialog=dialog_index,
                        turn=turn_index,
                        seen=situation.state_key in seen_keys,
                        out_of_domain=example.out_of_domain,
                        ignored=len(situation.ignored_names),
                        fold=self.fold.fold_index,
                        register=intern(situation.register.code),
                        primary_act=get_primary_act(_get_logged_answer(example)),
                    )
                    turns.append(turn)
                    answers.append(self._score_logged_answer(example))
        return FoldReference(
            turns=np.array(turns, TURN_DTYPE),
            answers=np.array(answers, ANSWER_DTYPE),
            parsed_turns=self.parsed.turns if self.parsed else (),
        )

    def evaluate_policy(self, policy: Policy, max_explanations: int = 0) -> PolicyAnswers:
        """Fit a policy on the training turns, and score its decision on each test turn.

        Args:
            policy: An unfitted policy, which is fitted in place.
            max_explanations: How many of the first incorrect decisions keep their explanation.

        Returns:
            The records of the answers, as configured and without the guard.
        """
        model = train_model(self.task, policy, self.build_training_dialogs(), self.tracker)
        return self.evaluate_model(model, policy.guarded, max_explanations)

    def evaluate_model(
        self, model: Model, guarded: bool, max_explanations: int, language: Language | None = None
    ) -> PolicyAnswers:
        """Return the records of `evaluate_policy` for a fitted `model` and its `language`."""
        unguarded_pipeline = TurnPipeline(model, language=language)
        guarded_pipeline = TurnPipeline(model, guarded=True, language=language)
        as_given, unguarded, explanation_count = [], [], 0
        for turn in self._replay_test_turns(unguarded_pipeline):
            decision = unguarded_pipeline.select_action(turn.state, turn.scores)
            unguarded.append(record := self._score_candidate(turn, decision.candidate))
            if guarded:
                unguarded_candidate = decision.candidate
                decision = guarded_pipeline.select_action(turn.state, turn.scores)
                if decision.candidate != unguarded_candidate:
                    record = self._score_candidate(turn, decision.candidate)
            if not record.exact and explanation_count < max_explanations:
                explanation_count += 1
                record = record._replace(explanation=decision.explain())
            as_given.append(self._add_goal_scores(turn, record))
        return PolicyAnswers(
            as_given=np.array(as_given, ANSWER_DTYPE),
            unguarded=np.array(unguarded, ANSWER_DTYPE),
            guarded=guarded,
        )

    def build_training_dialogs(self) -> Dialogs:
        """Return the training dialogs. A test turn in one stays as history, without its labels."""
        examples, test_masks = self.examples, self.fold.test_masks
        return [
            [
                Example(example.situation, answer=None) if is_test else example
                for example, is_test in zip(examples[index], test_masks[index], strict=True)
            ]
            if index in test_masks
            else examples[index]
            for index in self.fold.training_indices
        ]

    def _replay_test_turns(self, pipeline: TurnPipeline) -> Iterator[_TestTurn]:
        policy = pipeline.model.policy
        has_ood_turns = any(example.out_of_domain for dialog in self.examples for example in dialog)
        scorer = policy if has_ood_turns and isinstance(policy, OutOfDomainScorer) else None
        for dialog_index, test_mask in self.fold.test_masks.items():
            examples, previous_memory = self.examples[dialog_index], None
            inputs = self.parsed.examples[dialog_index] if self.parsed else examples
            states = pipeline.replay_examples(inputs)
            for example, tracked, state, is_test in zip(
                examples, inputs, states, test_mask, strict=True
            ):
                if is_test:
                    score = (
                        scorer.domain_score(tracked.situation, previous_memory) if scorer else None
                    )
                    yield _TestTurn(
                        example=example,
                        state=state,
                        scores=policy.score(state.situation, state.memory),
                        domain_score=math.nan if score is None else score,
                        fell_back=state.situation is not tracked.situation,
                        tracked_situation=tracked.situation,
                    )
                previous_memory = state.memory

    def _score_candidate(self, turn: _TestTurn, candidate: Candidate) -> AnswerRecord:
        answer, expected = candidate.resolved.answer, _get_logged_answer(turn.example).label
        is_exact = answer.label == expected
        is_in_strategy, is_correct = self._check_answer(turn.example, candidate.resolved)
        return AnswerRecord(
            answer=answer,
            probability=candidate.probability,
            fell_back=turn.fell_back,
            exact=is_exact,
            top3=is_exact or expected in _find_runner_up_labels(turn.scores, answer.label),
            strategy=is_in_strategy,
            correct=is_correct,
            source=candidate.source,
            predicted_act_count=len(answer.label.acts),
            expected_act_count=len(expected.acts),
            matched_act_count=len(set(answer.label.acts).intersection(expected.acts)),
            domain_score=turn.domain_score,
        )

    def _add_goal_scores(self, turn: _TestTurn, record: AnswerRecord) -> AnswerRecord:
        logged_turn, situation = turn.example.logged_turn, turn.tracked_situation
        if logged_turn is None or logged_turn.state is None:
            return record
        return record._replace(
            goal_exact=matches_state(self.task, situation, logged_turn.state),
            goal_probability=compute_goal_probability(situation),
        )

    def _score_logged_answer(self, example: Example) -> AnswerRecord:
        answer = _get_logged_answer(example)
        is_in_strategy, is_correct = self._check_answer(example, self.task.resolve_answer(answer))
        return AnswerRecord(
            answer=answer,
            probability=1,
            fell_back=example.out_of_domain,
            exact=True,
            top3=True,
            strategy=is_in_strategy,
            correct=is_correct,
            source="corpus",
            predicted_act_count=(act_count := len(answer.label.acts)),
            expected_act_count=act_count,
            matched_act_count=act_count,
        )

    def _check_answer(self, example: Example, answer: ResolvedAnswer) -> tuple[bool, bool]:
        """Return whether `answer` follows the strategy, and whether it is correct."""
        if example.out_of_domain:
            return (answer.primary_role == Role.CLARIFIES,) * 2
        if follows_strategy(self.task, example.situation, answer):
            return True, True
        return False, find_violated_rule(self.task, example.situation, answer) is None

    def _find_primary_act(self, answer: Answer) -> str:
        resolved, roles = self.task.resolve_answer(answer), self.task.all_roles
        return min(
            act.kind
            for act in resolved.answer.acts
            if roles.get(act.kind, Role.IDLES) == resolved.primary_role
        )


def _get_logged_answer(example: Example) -> Answer:
    assert example.answer is not None, "answers are hidden only in the training dialogs"
    return example.answer


def _find_runner_up_labels(scores: Scores, selected_label: str) -> list[ActionLabel]:
    """Return the two most probable labels other than `selected_label`."""
    top_indices = (-scores.probabilities).argsort(kind="stable")[:3].tolist()
    labels = (get_action_label(scores.labels[index]) for index in top_indices)
    return [label for label in labels if label != selected_label][:2]
