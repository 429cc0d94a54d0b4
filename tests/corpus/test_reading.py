import json
import shutil

import pytest
from click.testing import CliRunner

from dihana_dm import DihanaError, read_corpus, read_task
from dihana_dm.cli.main import COMMANDS, main

DIALOG = {"id": 7, "turns": [{"user": {"text": "sí"}, "answer": "(Closing:Nil:Nil)"}]}

# The number of dialogs with at least one answer in each public download.
DIALOG_COUNTS = {
    "babi/dialog-babi-task6-dstc2-dev.txt": 500,
    "convlab": 676,
    "convlab/camrest.zip": 676,
    "dihana/dev.csv": 79,
    "dstc2": 200,
    "dstc2/calls.tar.gz": 200,
    "sgd": 256,
    "sgd/dialogues_008.json": 128,
    "sim-M": 725,
    "sim-M/dev.json": 111,
    "sim-R": 2214,
}


@pytest.mark.parametrize(("path", "dialog_count"), DIALOG_COUNTS.items())
def test_read_corpus_detects_public_corpus_format(shared, path, dialog_count):
    assert len(read_corpus(shared / path)) == dialog_count


@pytest.mark.parametrize("archive_format", ["zip", "tar"])
@pytest.mark.parametrize("pattern", ["babi/*-[dk][eb]*.txt", "dihana/dev*", "sgd/*", "sim-M/dev*"])
def test_read_corpus_gives_same_public_corpus_from_archive(
    shared, tmp_path, pattern, archive_format
):
    (directory := tmp_path / "download/project-master").mkdir(parents=True)
    (directory / "README.txt").write_text("About this corpus")
    for file in shared.glob(pattern):
        shutil.copyfile(file, directory / file.name)
    from_archive = read_corpus(
        shutil.make_archive(tmp_path / "packed", archive_format, directory.parent)
    )
    from_directory = read_corpus(directory)
    assert [dialog.turns for dialog in from_archive] == [dialog.turns for dialog in from_directory]
    assert from_archive.task == from_directory.task


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("calls.JSONL", "\ufeff\r\n" + json.dumps(DIALOG) + "\r\n \r\n"),
        ("calls.log", json.dumps(DIALOG)),
        ("calls.json", json.dumps([DIALOG], indent=2)),
        ("calls.json", json.dumps(DIALOG, indent=2)),
        ("calls.jsonl", json.dumps(DIALOG, indent="\t").replace("\n", "\r\n") + "\r\n"),
        ("calls.jsonl", json.dumps(DIALOG, ensure_ascii=False).replace("í", "i\u0301")),
    ],
)
def test_jsonl_reader_accepts_export_variants(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    (dialog,) = read_corpus(tmp_path / name)
    assert (dialog.id, dialog.turns[0].user.text) == ("7", "sí")


def test_read_corpus_requires_format_for_mixed_directory(tmp_path):
    (tmp_path / "a.json").write_text('[{"data_split": "train"}]')
    (tmp_path / "b.csv").write_text("dialog,user,answer\nb,,(Closing:Nil:Nil)")
    with pytest.raises(DihanaError, match=r"convlab \(a.json\), csv \(b.csv\); choose one"):
        read_corpus(tmp_path)
    assert [dialog.id for dialog in read_corpus(tmp_path, format="CSV")] == ["b"]


@pytest.mark.parametrize(
    ("name", "text", "options", "message"),
    [
        ("a.xml", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', {}, "not recognised; with --format"),
        ("a.xlsx", "PK", {}, "the workbook cannot be read"),
        ("a.jsonl", "[" * 100_000, {}, "line 1: not usable JSON"),
        ("a.jsonl", "{}", {"format": "sdg"}, "nearest known one is 'sgd'"),
        ("a.jsonl", json.dumps(DIALOG), {"service": "x"}, "has no services"),
        ("a.jsonl", json.dumps(DIALOG), {"format": "sgd"}, "expected a JSON list of dialogs"),
    ],
)
def test_read_corpus_reports_cause_for_invalid_input(tmp_path, name, text, options, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(DihanaError, match=message):
        read_corpus(tmp_path / name, **options)


@pytest.mark.parametrize("command", COMMANDS)
def test_corpus_command_has_format_and_service_options(command):
    usage, _, options = CliRunner().invoke(main, [command, "--help"]).output.partition("\n")
    assert "CORPUS" not in usage or ("--format" in options and "--service" in options)


def test_read_task_normalizes_case_whitespace_and_unicode(tmp_path):
    text = 'Name\xa0= "cafe\u0301"\r\nattributes = "size"\r\n[Concepts]\r\norder = ["Size"]'
    (tmp_path / "task.toml").write_bytes(text.encode("utf-8-sig"))
    task = read_task(tmp_path / "task.toml")
    assert (task.name, task.concepts) == ("café", {"order": (("size",),)})


def test_read_task_rejects_empty_file(tmp_path):
    (tmp_path / "task.toml").write_text("# to do\n")
    with pytest.raises(DihanaError, match="the task file is empty"):
        read_task(tmp_path / "task.toml")
