"""`Decision.explain` gives the cause of an answer before the evidence for it."""

import pytest

from dihana_dm import Answer, Dialog, DialogManager, Turn, UserTurn

CONFIRMATION = "(Confirmation:Destination:Destination)"


@pytest.mark.parametrize(
    ("frames", "answer", "expected"),
    [
        (
            "(Price)(Origin=Soria)(Destination=Vigo@0.4)",
            CONFIRMATION,
            "Destination was heard at 0.40, below the threshold of 0.70",
        ),
        (
            "(Price)(Destination=Vigo)",
            "(Confirmation:Origin:Origin)",
            "Origin is only assumed to be Valencia",
        ),
        (
            "(Price)(Origin=Soria)",
            "(Question:Destination:Nil)",
            "the caller has not given Destination for Price",
        ),
        (
            "(Price)(Origin=Soria)(Destination=Vigo)",
            "(Answer:Price:Nil)",
            "the request is for Price, and the caller gave Origin and Destination",
        ),
        ("(Closing)", "(Closing:Nil:Nil)", "the caller has no further request"),
    ],
)
def test_explain_states_cause_before_evidence(frames, answer, expected):
    dialog = Dialog((Turn(UserTurn.from_notation(frames), Answer(answer)),))
    manager = DialogManager("dihana", "nb", nlu=False, nlg=False).fit([dialog] * 3)
    _, cause, evidence, *_ = manager.start().respond(frames).explain().splitlines()
    assert cause == f"Why: {expected}"
    assert evidence.startswith("Evidence: the situation was seen 3 times in training")


def test_explain_lists_runner_up_values():
    call = DialogManager("dihana", "wizard", language="en", tracker="belief").start()
    decision = call.hear([("the price to Soria", 0.5), ("the price to Segovia", 0.4)])
    assert "Belief: Destination is Soria (0.50) or Segovia (0.40)" in decision.explain()
