import pickle

import pytest

from dihana_dm import Answer, DihanaError
from dihana_dm.answers.action_space import ActionSpace, get_action_label

CLOSING = Answer("(Closing:Nil:Nil)")
CONFIRMATION = Answer("(Confirmation:Price:Destination,Train-Type)")


@pytest.fixture
def situation(manager, replay_exchanges):
    return replay_exchanges(manager, "(Price)(Origin=Vigo)(Destination=Soria)").situation


def test_indices_follow_order_of_canonical_answers(task):
    space = ActionSpace(task, [CONFIRMATION, CLOSING])
    assert space.indices == {"(Confirmation:Price)": 0, "(Closing:Nil)": 1}


@pytest.mark.parametrize(
    ("summary_labels", "expected"),
    [
        ([], "(Confirmation:Price:Destination)"),
        ([CONFIRMATION.label], "(Confirmation:Price:Destination,Origin)"),
    ],
)
def test_complete_answer_confirms_filled_fields(task, situation, summary_labels, expected):
    space = ActionSpace(task, [CONFIRMATION], summary_labels)
    assert space.complete_answer("(Confirmation:Price)", situation).answer == expected
    restored = pickle.loads(pickle.dumps(space))
    assert restored.complete_answer(CONFIRMATION.label, situation).answer == expected


def test_complete_answer_does_not_turn_empty_attribute_into_concept(task, situation):
    answer = Answer("(Confirmation:Origin:Origin)(Confirmation:Train-Type:Train-Type)")
    completed = ActionSpace(task, [answer]).complete_answer(answer.label, situation)
    assert completed.confirmed_mask & task.concept_mask == 0


def test_complete_answer_keeps_full_answer_and_rejects_unknown_label(task, situation):
    space = ActionSpace(task, [CONFIRMATION])
    assert space.complete_answer(CONFIRMATION, situation).answer == CONFIRMATION
    with pytest.raises(DihanaError, match="Closing"):
        space.complete_answer(CLOSING.label, situation)


@pytest.mark.parametrize("action", [CLOSING, str(CLOSING), CLOSING.label, "(Closing:Nil)"])
def test_get_action_label_accepts_labels_and_answers(action):
    assert get_action_label(action).acts == CLOSING.acts
