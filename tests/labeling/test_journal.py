import os

import pytest

from dihana_dm.errors import InputError
from dihana_dm.labeling.edits import ReviewCall, Undo
from dihana_dm.labeling.journal import Journal

EDITS = [ReviewCall("a", 1), ReviewCall("ñ", 2), ReviewCall("c", 3)]


def write_records(path, records):
    journal = Journal(path)
    for record in records:
        journal.append_record(record)
    journal.close()
    return journal.edits


def test_journal_restores_edits_and_undo_from_private_file(tmp_path):
    write_records(path := tmp_path / "edits", [*EDITS, Undo(), Undo(), EDITS[2]])
    assert write_records(path, []) == [EDITS[0], EDITS[2]]
    assert path.stat().st_mode & 0o077 == 0


def test_journal_recovers_from_write_interrupted_at_any_byte(tmp_path):
    write_records(path := tmp_path / "edits", EDITS[:1])
    size = path.stat().st_size
    write_records(path, EDITS[1:2])
    content = path.read_bytes()
    for length in range(size, len(content)):
        path.write_bytes(content[:length])
        write_records(path, EDITS[2:])
        assert write_records(path, []) == (EDITS if length == len(content) - 1 else EDITS[::2])


def test_journal_is_unchanged_after_failed_write(tmp_path, monkeypatch):
    def fail_sync(_):
        raise OSError(28, "No space left on device")

    journal = Journal(path := tmp_path / "edits")
    content = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail_sync)
    with pytest.raises(InputError, match="No space"):
        journal.append_record(EDITS[0])
    journal.close()
    assert (journal.edits, path.read_bytes()) == ([], content)


def test_journal_refuses_second_writer(tmp_path):
    journal = Journal(tmp_path / "edits")
    with pytest.raises(InputError, match="has it open"):
        Journal(tmp_path / "edits")
    journal.close()


@pytest.mark.parametrize("content", ["notes", '{"label_edits": 2, "today": "2027-01-06"}\n'])
def test_journal_leaves_foreign_file_unchanged(tmp_path, content):
    (path := tmp_path / "edits").write_text(content)
    with pytest.raises(InputError, match="line 1: not a label edit"):
        Journal(path)
    assert path.read_text() == content
