from types import SimpleNamespace

import pytest

from dihana_dm import Answer
from dihana_dm.dialog.turn import UserTurn
from dihana_dm.policies.protocol import Source
from dihana_dm.selection.candidate import Candidate, CandidateSource
from dihana_dm.selection.filters import check_premature_closing
from dihana_dm.tracking.rule_tracker import create_situation


@pytest.mark.parametrize(
    ("acts", "is_rejected"),
    [(["Affirmation"], True), (["Affirmation", "Closing"], False), (["Negation"], False)],
)
def test_closing_after_invitation_is_rejected_for_bare_affirmation(task, acts, is_rejected):
    situation = create_situation(task)._replace(
        pending_answer=Answer("(New-Query:Nil:Nil)"), turn=UserTurn(acts=acts)
    )
    closing = task.resolve_answer("(Closing:Nil:Nil)")
    candidate = Candidate(closing, 1.0, Source.TABLE, CandidateSource.POLICY)
    context = SimpleNamespace(task=task, situation=situation)
    assert bool(check_premature_closing(candidate, context)) == is_rejected
