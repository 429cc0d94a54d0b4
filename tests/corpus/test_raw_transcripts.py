import json
import zipfile

import pytest

from dihana_dm import read_corpus
from dihana_dm.corpus.transcripts.reading import MAX_TURN_COUNT, read_transcripts
from dihana_dm.errors import InputError

EXPECTED_TURNS = [
    (("A table for two", "At what time?"), ("At 8, in the café", "Done: it is booked.")),
    (("Goodbye", "Bye"),),
]
ROWS = [
    ("a", "Agent", "Hello"),
    ("a", "Caller", "A table"),
    ("b", "Caller", "Goodbye"),
    ("a", "Caller", "for two"),
    ("a", "Agent", "At what time?"),
    ("b", "Agent", "Bye"),
    ("a", "Caller", "At 8, in the café"),
    ("a", "Agent", "Done: it is booked."),
    ("a", "Caller", "Thanks"),
]
CHATS = [
    [
        {"role": "system", "content": "You book tables."},
        {"role": "user", "content": [{"type": "text", "text": "A table for two"}]},
        {"role": "assistant", "content": "At what time?"},
        {"role": "user", "content": "At 8,\nin the café"},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": "ok"},
        {"role": "assistant", "content": "Done: it is booked."},
    ],
    [{"role": "user", "content": "Goodbye"}, {"role": "assistant", "content": "Bye"}],
]
LINES = ["Caller: A table for two", "Agent: At what time?", "Caller: At 8,\nin the café"]
LINES += ["Agent: Done: it is booked."]
SECOND_CALL = "Caller: Goodbye\nAgent: Bye\n"


def format_table(header, separator):
    return (
        header + "\n" + "".join(f'{separator.join(row[:2])}{separator}"{row[2]}"\n' for row in ROWS)
    )


def format_lines(entries):
    return "".join(json.dumps(entry) + "\n" for entry in entries)


FILES = {
    "plain.csv": format_table("dialog,speaker,text", ","),
    "titled.csv": "Calls of May\n\n" + format_table("Call ID;Role;Utterance", ";"),
    "id.tsv": format_table("id\tspeaker\tmessage", "\t"),
    "rows.jsonl": format_lines({"conversation_id": a, "Speaker": b, "text": c} for a, b, c in ROWS),
    "chats.jsonl": format_lines({"messages": chat} for chat in CHATS),
    "lists.jsonl": format_lines(CHATS),
    "chats.json": json.dumps([{"messages": chat} for chat in CHATS], indent=2),
    "blank.txt": "\n".join(LINES) + "\n\n" + SECOND_CALL,
    "spaced.txt": "\n\n".join(LINES) + "\n\n\n" + SECOND_CALL.replace("\n", "\n\n"),
    "headings.txt": "Call 1\n" + "\n".join(LINES) + "\nCall 2\nTopic: none\n" + SECOND_CALL,
    "timed.txt": "\r\n".join(f"[10:02:03] {line}" for line in LINES)
    + "\r\n-----\r\n**CUSTOMER:** Goodbye\r\nAgent 2 (Ana): Bye",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("name", FILES)
def test_read_transcripts_gives_same_turns_for_every_format(tmp_path, name, encoding):
    (tmp_path / name).write_bytes(FILES[name].encode(encoding))
    assert [each.turns for each in read_transcripts(tmp_path / name)] == EXPECTED_TURNS


def test_read_transcripts_reads_workbook_with_dates_and_turn_numbers(tmp_path):
    workbook = pytest.importorskip("openpyxl").Workbook()
    workbook.active.append(["Call", "Turn", "Timestamp", "Speaker", "Text"])
    for number, (call, speaker, text) in reversed(list(enumerate(ROWS))):
        workbook.active.append([call, number, "2027/1/6 10:00", speaker, text])
    workbook.save(tmp_path / "calls.xlsx")
    transcripts = read_transcripts(tmp_path / "calls.xlsx")
    assert [each.turns for each in transcripts] == EXPECTED_TURNS
    assert {each.today for each in transcripts} == {"2027-01-06"}


def test_read_transcripts_reads_archive_and_reports_other_files(tmp_path, caplog):
    with zipfile.ZipFile(tmp_path / "calls.zip", "w") as archive:
        archive.writestr("1.txt", "\n".join(LINES))
        archive.writestr("2.txt", SECOND_CALL)
        archive.writestr("notes.txt", "Exported in May.")
    assert [each.turns for each in read_transcripts(tmp_path / "calls.zip")] == EXPECTED_TURNS
    assert "notes.txt" in caplog.text


def test_read_transcripts_accepts_unknown_speaker_only_if_declared(tmp_path):
    (path := tmp_path / "call.txt").write_text("Caller: Goodbye\nMaria: Bye\n")
    with pytest.raises(InputError, match=r"call.txt, line 2: the speaker 'Maria' .* --agent"):
        read_transcripts(path)
    assert read_transcripts(path, agents=["maria"])[0].turns == EXPECTED_TURNS[1]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", "dialog,text\n1,hi\n", "line 1: the header has no column 'speaker'"),
        ("a.jsonl", '{"role": "user", "content": "a"}\n{"role":\n', "line 2: not valid JSON"),
        ("a.jsonl", '{"messages": [1]}\n', "a message must be an object"),
        ("a.txt", "", "no line starts with a speaker"),
        ("a.txt", "Caller: hello\n", "no call in which the agent answers"),
        ("a.txt", f"Caller: {'a' * 10_001}\nAgent: b", "line 1: the text may have at most"),
        ("a.txt", SECOND_CALL * (MAX_TURN_COUNT + 1), "at most 1,000 turns"),
    ],
    ids=range(7),
)
def test_read_transcripts_names_cause_of_bad_input(tmp_path, name, content, expected):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=expected):
        read_transcripts(tmp_path / name)


@pytest.mark.parametrize("name", ["plain.csv", "chats.jsonl", "blank.txt"])
def test_read_corpus_points_to_label_for_transcripts(tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    with pytest.raises(InputError, match=f"no labels.*dihana-dm label .*{name} -o"):
        read_corpus(tmp_path / name)


def read_dates(tmp_path, *cells):
    rows = (
        f'{index},"{cell}",{speaker},Hello\n'
        for index, cell in enumerate(cells)
        for speaker in ("Caller.", "Agent")
    )
    (path := tmp_path / "calls.csv").write_text("call,date,speaker,text\n" + "".join(rows))
    return [transcript.today for transcript in read_transcripts(path)]


@pytest.mark.parametrize(
    "cells",
    [
        ("2027-01-16T09:30:00Z", "20270203"),
        ("16/01/2027 09:30", "3/2/27"),
        ("01/16/2027", "02/03/2027"),
        ("16.01.2027", "03.02.2027"),
        ("January 16th, 2027", "3-Feb-27"),
        ("16 de enero de 2027", "Wed, 3 Feb 2027 10:00"),
        ("46403", "46421.5"),
        ("1800100000", "1801650000000"),
    ],
)
def test_read_transcripts_reads_each_date_spelling(tmp_path, cells):
    assert read_dates(tmp_path, *cells, "00:03") == ["2027-01-16", "2027-02-03", None]


@pytest.mark.parametrize("cells", [("03/02/2027",), ("13/01/2027", "01/13/2027"), ("2027-02-30",)])
def test_read_transcripts_rejects_ambiguous_or_impossible_date(tmp_path, cells):
    with pytest.raises(InputError, match=r"calls.csv, call .*write the dates as YYYY-MM-DD"):
        read_dates(tmp_path, *cells)
