import csv
import unicodedata

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from dihana_dm import Answer, Corpus, Dialog, DihanaError, Turn, UserTurn, read_corpus
from dihana_dm.cli.main import main
from dihana_dm.corpus.writing import write_corpus

CLEAN = """\
dialog,user,answer,text
1,(Hour)(Destination=Cádiz@0.4),"(Confirmation:Destination:Origin,Destination)","a Cádiz, sí"
1,(Affirmation),(Question:Date:Nil),sí
2,,(Not-Understood:Nil:Nil),
"""
EXPECTED = Corpus(
    [
        Dialog(
            (
                Turn(
                    UserTurn(["Hour"], {"Destination": ("Cádiz", 0.4)}, text="a Cádiz, sí"),
                    Answer("(Confirmation:Destination:Origin,Destination)"),
                ),
                Turn(UserTurn(acts=["Affirmation"], text="sí"), Answer("(Question:Date:Nil)")),
            ),
            "1",
        ),
        Dialog((Turn(UserTurn(), Answer("(Not-Understood:Nil:Nil)")),), "2"),
    ]
)
HEADER, FIRST, SECOND, THIRD = CLEAN.splitlines(keepends=True)


def format_table(separator):
    return "".join(separator.join(row) + "\n" for row in csv.reader(CLEAN.splitlines()))


@pytest.fixture
def read_table(tmp_path):
    def read_table(text, encoding="utf-8", name="calls.csv"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_corpus(tmp_path / name)

    return read_table


EXPORT_VARIANTS = {
    "clean": CLEAN,
    "Excel's CSV UTF-8": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "Spanish Excel": "sep=;\n" + format_table(";").replace("0.4", "0,4"),
    "tabs": format_table("\t"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "a title": "Calls of May,,,\n,,,\n" + CLEAN,
    "a title in brackets": "[Confidential] Calls of May\n" + CLEAN,
    "irregular header": CLEAN.replace(HEADER, '"Dialogue ID", User ,ANSWER,Text,\n'),
    "empty rows and comments": HEADER + FIRST + ",,,\n\n# checked\n---,---\n" + SECOND + THIRD,
    "two exports joined": HEADER + FIRST + SECOND + HEADER + THIRD,
    "merged cells": HEADER + FIRST + SECOND[1:] + THIRD,
    "overlapping calls": HEADER + FIRST + THIRD + SECOND,
    "sorted, with turn numbers": f"turn,{HEADER}10,{SECOND}9,{FIRST}1,{THIRD}",
    "another column": f"notes,{HEADER}x,{FIRST},{SECOND},{THIRD}",
    "short rows": CLEAN.removesuffix(",\n"),
}


@pytest.mark.parametrize("text", EXPORT_VARIANTS.values(), ids=EXPORT_VARIANTS)
def test_csv_reader_accepts_export_variants(read_table, text):
    assert read_table(text) == EXPECTED


def test_csv_reader_detects_format_from_header(read_table):
    assert read_table(format_table("\t"), name="export.txt") == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("answer", "anser"), "line 1: the header has no column 'answer'"),
        (CLEAN.replace("text", "user"), "line 1: two columns are named 'user'"),
        (CLEAN.replace('"', ""), "line 2: the row has more cells than the header"),
        (CLEAN.replace(",sí\n", ',"sí\n'), 'line 3: .* look for a " that is unclosed'),
        (CLEAN.replace("(Question:Date:Nil)", ""), "line 3: the row has no answer"),
        (CLEAN.replace("(Question:Date:Nil)", "Question"), "line 3: malformed answer"),
        (CLEAN.replace("0.4", "40"), "line 2: the confidence of 'Destination'"),
        (HEADER + FIRST[1:], "line 2: the first row needs a name"),
        (f"turn,{HEADER}1,{FIRST}1,{SECOND}", "line 3: line 2 is turn 1 of this dialog too"),
        (f"group,{HEADER}a,{FIRST}b,{SECOND}", "line 3: dialog 1 is in two groups"),
        (HEADER, "the corpus is empty"),
        ("", "the corpus is empty"),
    ],
)
def test_csv_reader_reports_line_of_error(read_table, text, message):
    with pytest.raises(DihanaError, match=f"calls.csv(, |: ){message}"):
        read_table(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_csv_reader_reads_excel_encoding(read_table, encoding):
    assert read_table(CLEAN, encoding) == read_table(CLEAN, "utf-8")


def test_csv_reader_reports_misspelled_column_in_directory(tmp_path):
    (tmp_path / "april.csv").write_text(CLEAN, "utf-8")
    (tmp_path / "may.csv").write_text(CLEAN.replace("user", "usr"), "utf-8")
    with pytest.raises(DihanaError, match=r"may\.csv, line 1: the header has no column 'user'"):
        read_corpus(tmp_path)


texts = st.text("aé1 '\"=+-@,;#\t\r\n()\\", max_size=8)
names = texts.map(str.strip).filter(bool)
confidences = st.floats(0, 1)
users = st.fixed_dictionaries(
    {
        "concepts": st.dictionaries(st.sampled_from(["Hour", "a b", "=x"]), confidences),
        "attributes": st.dictionaries(names, st.tuples(names, confidences), max_size=2),
        "acts": st.dictionaries(st.sampled_from(["Negation", "Select"]), confidences),
        "text": texts,
        "context": st.dictionaries(
            names, st.none() | st.booleans() | confidences | texts, max_size=2
        ),
    }
).map(lambda fields: UserTurn(**fields))
answers = st.sampled_from(["(Answer:Price:Price,Class)(New-Query:Nil:Nil)", "(=1+1:Nil:Nil)"])
turns = st.builds(Turn, users, answers.map(Answer), texts, st.booleans())
dialogs = st.builds(Dialog, st.lists(turns, min_size=1, max_size=2).map(tuple), names, names)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl"])
@given(st.lists(dialogs, min_size=1, max_size=2, unique_by=lambda dialog: dialog.id))
def test_write_corpus_round_trips(tmp_path_factory, suffix, dialogs):
    path = tmp_path_factory.getbasetemp() / f"round-trip.{suffix}"
    write_corpus(dialogs, path)
    assert list(read_corpus(path)) == dialogs


def test_write_corpus_deduplicates_dialog_ids(tmp_path):
    turns = EXPECTED[1].turns
    write_corpus([Dialog(turns, id) for id in ("", "", "a", "a", "a-4")], tmp_path / "out.csv")
    ids = [dialog.id for dialog in read_corpus(tmp_path / "out.csv")]
    assert ids == ["dialog-1", "dialog-2", "a", "a-4x", "a-4"]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "a;=1", "a\n=1"])
def test_write_corpus_escapes_formulas_for_any_separator(tmp_path, text, separator):
    turn = Turn(UserTurn(text=text), Answer("(Closing:Nil:Nil)"), text)
    write_corpus([Dialog((turn,), text.strip(), text.strip())], tmp_path / "out.csv")
    with open(tmp_path / "out.csv", encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file, delimiter=separator) for cell in row]
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]


def test_convert_command_round_trips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for source, output in ("synthetic-dihana", "a.csv"), ("a.csv", "b.jsonl"):
        assert CliRunner().invoke(main, ["convert", source, "-o", output]).exit_code == 0
    assert read_corpus("b.jsonl") == read_corpus("synthetic-dihana")


@pytest.mark.parametrize(
    ("output", "message"), [("calls.csv", "also an input"), ("out.xlsx", "not as .xlsx")]
)
def test_convert_command_rejects_invalid_output_path(tmp_path, output, message):
    (tmp_path / "calls.csv").write_text(CLEAN, "utf-8")
    result = CliRunner().invoke(main, ["convert", str(tmp_path), "-o", str(tmp_path / output)])
    assert (result.exit_code, message in result.stderr) == (2, True)
    assert [file.read_text("utf-8") for file in tmp_path.iterdir()] == [CLEAN]


def read_dates(tmp_path, *cells):
    rows = (f"{index};;(Closing:Nil:Nil);{cell}" for index, cell in enumerate(cells))
    (tmp_path / "dates.csv").write_text("\n".join(["dialog;user;answer;today", *rows]))
    return [dialog.today for dialog in read_corpus(tmp_path / "dates.csv")]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["01/09/2026", "25/09/2026"], ["2026-09-01", "2026-09-25"]),
        (["9/1/2026", "9/25/2026 2:30 PM"], ["2026-09-01", "2026-09-25T14:30:00"]),
        (["01.09.2026 08:05", "1 Sep 2026"], ["2026-09-01T08:05:00", "2026-09-01"]),
        (["2026/09/01", "46266"], ["2026-09-01", "2026-09-01"]),
    ],
)
def test_today_is_read_as_spreadsheets_spell_it(tmp_path, cells, expected):
    assert read_dates(tmp_path, *cells) == expected


@pytest.mark.parametrize(("cell", "cause"), [("01/09/2026", "ambiguous"), ("soon", "be a date")])
def test_unreadable_today_is_refused_with_its_line(tmp_path, cell, cause):
    with pytest.raises(DihanaError, match=f"line 3: .*{cause}"):
        read_dates(tmp_path, "2026-09-01", cell)
