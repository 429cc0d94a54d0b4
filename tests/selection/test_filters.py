import copy

import numpy as np
import pytest

from dihana_dm import Answer
from dihana_dm.answers.action_space import ActionSpace
from dihana_dm.policies.protocol import Scores, Source
from dihana_dm.selection.candidate import CandidateSource, ViolationKind
from dihana_dm.selection.selector import ActionSelector

ANSWERS = (
    "(Answer:Price:Price)",
    "(Closing:Nil:Nil)",
    "(Confirmation:Destination:Destination)",
    "(Question:Destination:Nil)",
)


@pytest.fixture
def space(task):
    return ActionSpace(task, map(Answer, ANSWERS))


@pytest.mark.parametrize(
    ("turn", "trained_on_low_confidence", "expected"),
    [
        ("(Price)(Origin=Vigo)", True, [False, False, False, True]),
        ("(Price)(Origin=Vigo)(Destination=Soria)", True, [True, False, True, False]),
        ("(Price)(Origin=Vigo)(Destination=Soria@0.2)", True, [False, False, True, True]),
        ("(Price)(Origin=Vigo)(Destination=Soria@0.2)", False, [False, False, True, False]),
    ],
)
def test_action_mask_matches_selection(
    manager, replay_exchanges, space, turn, trained_on_low_confidence, expected
):
    selector = ActionSelector(space, True, trained_on_low_confidence=trained_on_low_confidence)
    situation = replay_exchanges(manager, turn).situation
    selections = [
        selector.select_action(situation, Scores(space.labels, one_hot, Source.TABLE))
        for one_hot in np.eye(len(ANSWERS))
    ]
    assert selector.compute_action_mask(situation).tolist() == expected
    assert [selection.origin is CandidateSource.POLICY for selection in selections] == expected


def test_unconfirmed_field_restricts_later_candidates_to_confirmations(
    manager, replay_exchanges, space
):
    situation = replay_exchanges(manager, "(Price)(Origin=Vigo)(Destination=Soria@0.2)").situation
    scores = Scores(space.labels, np.array([0.5, 0.1, 0.1, 0.3]), Source.TABLE)
    selection = ActionSelector(space, guarded=True).select_action(situation, scores)
    assert selection.resolved.answer == "(Confirmation:Destination:Destination)"
    (rejected,) = selection.rejected_candidates
    assert rejected.violation.kind is ViolationKind.UNCONFIRMED_FIELDS


@pytest.mark.parametrize(
    ("turn", "expected"), [("(Price)(Origin=Vigo)", False), ("(Affirmation)", True)]
)
def test_guard_never_closes_after_request(manager, replay_exchanges, task, turn, expected):
    space = ActionSpace(copy.replace(task, enforce=()), [Answer("(Closing:Nil:Nil)")])
    situation = replay_exchanges(manager, turn).situation
    assert ActionSelector(space, guarded=True).compute_action_mask(situation).tolist() == [expected]
