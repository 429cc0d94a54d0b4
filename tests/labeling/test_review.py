from contextlib import closing

import pytest
from labeling_fixtures import write_served_log

from dihana_dm import read_corpus
from dihana_dm.errors import InputError
from dihana_dm.labeling.calls import UtteranceId, read_calls
from dihana_dm.labeling.edits import Member, NameGroup, ReviewCall
from dihana_dm.labeling.labels import Span
from dihana_dm.labeling.review import rank_calls
from dihana_dm.labeling.review_session import ReviewSession


@pytest.fixture
def calls(tmp_path):
    return read_calls(write_served_log(tmp_path / "log.jsonl"))


def test_rank_calls_puts_likeliest_failures_first(calls):
    ranked = [(each.call.transcript.id, set(each.signals)) for each in rank_calls(calls, [])]
    assert ranked == [
        ("looping", {("not understood", 1), ("not understood", 2), ("loop", 2), ("hang-up", 2)}),
        ("transferred", {("transfer", 0)}),
        ("abandoned", {("hang-up", 0)}),
        ("corrected", {("correction", 2)}),
        ("unsure", {("low confidence", 1)}),
        ("fine", set()),
    ]


def test_rank_calls_flags_situations_absent_from_corpus(calls):
    [ranked] = rank_calls([calls[2]], [calls[0].logged])
    assert [each.turn_index for each in ranked.signals if each.kind == "unseen situation"] == [2, 3]


def test_undo_leaves_edits_of_another_log(tmp_path, calls):
    with closing(ReviewSession(calls[:1], tmp_path / "out.jsonl")) as session:
        session.apply_edit(ReviewCall(calls[0].key, 1))
        assert session.can_undo
    with (
        closing(ReviewSession(calls[1:], tmp_path / "out.jsonl")) as session,
        pytest.raises(InputError, match="no edit of these calls"),
    ):
        session.undo_edit(session.journal.revision)


def test_corrected_call_ends_at_corrected_answer_without_its_words(tmp_path, calls):
    key = calls[-1].key
    with closing(ReviewSession(calls, tmp_path / "out.jsonl")) as session:
        session.apply_edit(NameGroup((Member(UtteranceId(key, 2), (Span(3, 9, "date"),)),), ()))
        session.apply_edit(NameGroup((Member(UtteranceId(key, 3)),), ("Confirmation:date",)))
        session.apply_edit(ReviewCall(key, 3))
        session.apply_edit(ReviewCall(calls[0].key, 0))
        session.write_corpus()
    [dialog] = read_corpus(tmp_path / "out.jsonl")
    first, corrected = dialog.turns
    assert first == calls[-1].logged.turns[0]
    assert str(corrected.user) == "(date=2027-01-08)"
    assert (corrected.answer, corrected.answer_text) == ("(Confirmation:date:date)", "")
