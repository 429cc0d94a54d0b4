"""Which files of a directory are read, and how a sorted or rounded sheet is read."""

import gzip
import json
import zipfile

import pytest
from openpyxl import Workbook

from dihana_dm import DihanaError, read_corpus, write_corpus

ANSWER = "(Closing:Nil:Nil)"


def encode_dialog(name):
    return json.dumps({"id": name, "turns": [{"user": "(Hour)", "answer": ANSWER}]}).encode()


def read_ids(path):
    return sorted(dialog.id for dialog in read_corpus(path))


def test_read_corpus_reads_every_corpus_file_and_names_the_rest(tmp_path, caplog):
    (tmp_path / "a.jsonl").write_bytes(encode_dialog("a"))
    (tmp_path / "a.jsonl.1").write_bytes(encode_dialog("b"))
    (tmp_path / "a.jsonl.2.gz").write_bytes(gzip.compress(encode_dialog("c")))
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(encode_dialog("d")))
    (tmp_path / "e.txt").write_text(f"dialog\tuser\tanswer\ne\t\t{ANSWER}", "utf-16")
    workbook = Workbook()
    for sheet, name in (workbook.active, "f"), (workbook.create_sheet(), "g"):
        sheet.append(["Dialog", "User", "Answer"])
        sheet.append([name, "(Hour)", ANSWER])
    workbook.save(tmp_path / "f.xlsx")
    (tmp_path / "a.jsonl.bak").write_bytes(encode_dialog("old"))
    (tmp_path / "prices.csv").write_text("name,price\nx,1")
    assert read_ids(tmp_path) == list("abcdefg")
    assert caplog.messages == [f"{tmp_path}: not read as a corpus: 'a.jsonl.bak', 'prices.csv'"]


def test_read_corpus_reads_extracted_or_converted_file_once(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(encode_dialog("a"))
    write_corpus(read_corpus(tmp_path), tmp_path / "a.csv")
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as archive:
        archive.writestr("logs/a.jsonl", encode_dialog("a"))
    assert read_ids(tmp_path) == ["a"]


def read_sheet(tmp_path, names, numbers):
    rows = zip(names, numbers, "cab", strict=True)
    lines = (f"{name};{number};({concept});{ANSWER}" for name, number, concept in rows)
    (tmp_path / "a.csv").write_text("\n".join(["dialog;turn;user;answer", *lines]))
    return read_corpus(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "numbers",
    [
        ["3.0", "1.0", "2.0"],
        ["3,00", "1,00", "2,00"],
        ["3", "1", ""],
        ["3", "", "2"],
        ["", "0", "1"],
        ["t10", "t1", "t9"],
        ["1,001", "999", "1,000"],
        ["1.001", "999", "1 000"],
        ["3.000", "1.000", "2.000"],
    ],
)
def test_turn_column_orders_sorted_sheet(tmp_path, numbers):
    (dialog,) = read_sheet(tmp_path, "111", numbers)
    assert [str(turn.user) for turn in dialog.turns] == ["(a)", "(b)", "(c)"]


@pytest.mark.parametrize("numbers", [["3", "", ""], ["30", "", "20"]])
def test_ambiguous_blank_turn_number_is_refused(tmp_path, numbers):
    with pytest.raises(DihanaError, match="line 3: the column 'turn' has no number"):
        read_sheet(tmp_path, "111", numbers)


@pytest.mark.parametrize("name", ["2.02701E+13", "2,02701E+13", "2E+13", "2.02701e13"])
def test_rounded_dialog_id_is_refused(tmp_path, name):
    with pytest.raises(DihanaError, match=r"line 2: the dialog .* was rounded by a spreadsheet"):
        read_sheet(tmp_path, [name] * 3, "123")
