from contextlib import closing
from statistics import mean

import pytest
from labeling_fixtures import TABLE_PATH, read_labelled_dialogs, write_transcripts

from dihana_dm import Database, read_corpus, write_corpus
from dihana_dm.corpus.transcripts.records import Speaker
from dihana_dm.errors import InputError
from dihana_dm.labeling import labeler
from dihana_dm.labeling.calls import UtteranceId, read_calls
from dihana_dm.labeling.edits import Member, NameGroup, RenameGroup
from dihana_dm.labeling.labels import Span
from dihana_dm.labeling.session import StaleRevisionError
from dihana_dm.labeling.transcript_session import TranscriptSession
from dihana_dm.training.task_inference import infer_task


def open_session(directory, dialogs):
    calls = read_calls(write_transcripts(directory / "calls.csv", dialogs))
    return closing(TranscriptSession(calls, directory / "out.jsonl", database=Database(TABLE_PATH)))


@pytest.fixture
def session(tmp_path):
    with open_session(tmp_path, read_labelled_dialogs()[:6]) as session:
        yield session


def get_id(session, call_index, position):
    return UtteranceId(list(session.calls)[call_index], position)


def name_first_turn(session):
    session.apply_edit(NameGroup((Member(get_id(session, 0, 0)),), ("FindRestaurant",)))
    session.apply_edit(NameGroup((Member(get_id(session, 0, 1)),), ("Offer:FindRestaurant",)))


def get_items(turn, speaker):
    if speaker is Speaker.CALLER:
        return tuple(sorted((*turn.user.acts, *turn.user.concepts)))
    items = {f"{act.kind}:{act.topic}".removesuffix(":Nil") for act in turn.answer.acts}
    return tuple(sorted(items))


def test_session_labels_most_turns_from_few_questions(tmp_path, monkeypatch):
    monkeypatch.setattr(labeler, "SAMPLE_TURN_COUNT", 250)  # the rest is labelled on export
    dialogs = read_labelled_dialogs()[:70]
    with open_session(tmp_path, dialogs) as session:
        dialog_by_key = dict(zip(session.calls, dialogs, strict=True))
        for _ in range(40):
            members = []
            for key in session.select_question().members:
                turn = dialog_by_key[key.call_key].turns[key.position // 2]
                members.append(Member(key, items=get_items(turn, key.speaker)))
            session.apply_edit(NameGroup(tuple(members)))
            session.trainer.wait_for_training(None)
        session.write_corpus()
        assert len(session.labeler.pool.calls) < len(dialogs) * 0.7
    corpus = read_corpus(tmp_path / "out.jsonl")
    pairs = list(zip(corpus.turns(), dialogs.turns(), strict=True))
    assert len(session.accepted.items) < len(pairs) / 2
    for speaker in Speaker:
        matches = (get_items(a, speaker) == get_items(b, speaker) for a, b in pairs)
        assert mean(matches) > 0.9
    assert {"date", "time"} <= {*corpus[1].turns[4].service_call.arguments}
    assert list(infer_task(corpus).transactions) == ["ReserveTable"]


def test_member_with_own_items_is_split_off_and_counted_in_spot_checks(session):
    caller_id, agent_id = get_id(session, 0, 0), get_id(session, 0, 1)
    members = (
        Member(caller_id, was_correct=True),
        Member(agent_id, items=("closing",), was_correct=False),
    )
    session.apply_edit(NameGroup(members, ("FindRestaurant",)))
    assert session.accepted.items == {caller_id: ("FindRestaurant",), agent_id: ("Closing",)}
    assert session.accepted.spot_checks == (True, False)
    with pytest.raises(InputError, match="at least one act"):
        session.apply_edit(NameGroup((Member(agent_id, items=()),)))


def test_session_proposes_database_names_and_entities_before_any_edit(session):
    def get_values(*index):
        return {span.name: span.value for span in session.get_label(get_id(session, *index)).spans}

    assert get_values(0, 0) == {"cuisine": "Spanish", "area": "Old Town"}
    assert get_values(1, 5) == {
        "restaurant_name": "Osteria Verde",
        "date": "2026-09-15",
        "time": "21:30",
    }


def test_marked_value_is_completed_and_spreads_to_similar_utterances(session):
    key = get_id(session, 1, 5)  # "A table for 2 at Osteria Verde on ..."
    spans = (Span(12, 13, "party_size"), *session.get_label(key).spans)
    session.apply_edit(NameGroup((Member(key, spans),), ("Confirmation",)))
    session.trainer.wait_for_training(None)
    assert session.get_label(key).spans[0] == Span(12, 13, "party_size", "2")
    assert session.get_label(get_id(session, 2, 5)).spans[0] == Span(12, 13, "party_size", "5")


def test_rename_merges_groups_and_undo_separates_them(session):
    for position, item in (1, "Question:day"), (3, "Question:date"):
        session.apply_edit(NameGroup((Member(get_id(session, 1, position)),), (item,)))
    session.apply_edit(RenameGroup(Speaker.AGENT, ("Question:day",), ("question:DATE",)))
    assert set(session.accepted.items.values()) == {("Question:date",)}
    with pytest.raises(StaleRevisionError):
        session.undo_edit(session.journal.revision - 1)
    session.undo_edit(session.journal.revision)
    assert set(session.accepted.items.values()) == {("Question:day",), ("Question:date",)}


@pytest.mark.parametrize(
    ("position", "spans"),
    [
        (99, None),
        (0, (Span(0, 999, "a"),)),
        (0, (Span(0, 4, "a"), Span(2, 6, "b"))),
        (0, (Span(0, 2, ""),)),
    ],
)
def test_invalid_edit_is_not_stored(session, position, spans):
    with pytest.raises(InputError):
        session.apply_edit(NameGroup((Member(get_id(session, 0, position), spans),), ("a",)))
    assert session.journal.revision == 0


def test_edits_apply_after_calls_are_added_and_reordered(tmp_path):
    dialogs = read_labelled_dialogs()
    with open_session(tmp_path, dialogs[:3]) as session:
        name_first_turn(session)
    with open_session(tmp_path, dialogs[5::-1]) as session:
        assert session.has_unwritten_edits
        assert session.accepted.items[get_id(session, 5, 0)] == ("FindRestaurant",)


def test_write_corpus_keeps_other_dialogs_and_never_duplicates(session):
    others = read_labelled_dialogs()[5:8]  # the first is also a transcript
    write_corpus(others, session.output)
    with pytest.raises(InputError, match="label at least one group"):
        session.write_corpus()
    name_first_turn(session)
    session.write_corpus()
    session.write_corpus()
    corpus = read_corpus(session.output)
    assert (corpus[:3], len(corpus)) == (others, 8)


def test_session_refuses_transcripts_as_output(tmp_path):
    path = write_transcripts(tmp_path / "calls.csv", read_labelled_dialogs()[:2])
    with pytest.raises(InputError, match="also an input"):
        TranscriptSession(read_calls(path), path)


@pytest.mark.parametrize(
    "text", ["Caller: a\nAgent: b", "Caller: ?\nAgent: ...", "Caller: 2\nAgent: 2"]
)
@pytest.mark.parametrize("caller_items", [(), ("Book",)])
def test_session_labels_transcript_of_one_turn(tmp_path, text, caller_items):
    (source := tmp_path / "call.txt").write_text(text)
    with closing(TranscriptSession(read_calls(source), tmp_path / "out.jsonl")) as session:
        while question := session.select_question():
            [key] = question.members
            session.suggest_items(question)
            items = caller_items if key.speaker is Speaker.CALLER else ("Closing",)
            session.apply_edit(NameGroup((Member(key, (Span(0, 1, "size"),)),), items))
            session.trainer.wait_for_training(None)
        [turn] = session.write_corpus().turns()
    assert (tuple(turn.user.concepts), turn.answer) == (caller_items, "(Closing:Nil:Nil)")
