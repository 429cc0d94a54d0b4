import gzip
import io
import os
import shutil
import tarfile
import threading
import zipfile

import pytest

from dihana_dm import DihanaError, read_corpus
from dihana_dm.corpus import files
from dihana_dm.utils import archives

LINE = '{"id": "%s", "turns": [{"user": "(Hour)", "answer": "(Question:Destination:Nil)"}]}\n'


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "calls/may").mkdir(parents=True)
    (tmp_path / "calls/b.jsonl").write_text(LINE % "b")
    (tmp_path / "calls/a.jsonl").write_text(LINE % "a")
    (tmp_path / "calls/may/c.jsonl").write_text(LINE % "c")
    (tmp_path / "calls/._a.jsonl").write_bytes(b"\x00\x05\x16\x07 macOS metadata")
    (tmp_path / "calls/README.txt").write_text("Our calls.")
    (tmp_path / "calls/a.wav").write_bytes(bytes(5000))
    return tmp_path / "calls"


def create_archive(directory, archive_format):
    return shutil.make_archive(directory.parent / "packed", archive_format, directory)


def read_dialog_ids(path):
    return [dialog.id for dialog in read_corpus(path)]


@pytest.mark.parametrize("archive_format", ["zip", "tar", "gztar", "bztar", "xztar"])
def test_read_corpus_reads_archive_like_directory_without_extracting(directory, archive_format):
    archive = create_archive(directory, archive_format)
    paths_before = sorted(directory.parent.rglob("*"))
    assert read_dialog_ids(archive) == read_dialog_ids(directory) == ["a", "b", "c"]
    assert sorted(directory.parent.rglob("*")) == paths_before


def test_read_corpus_reads_gzip_file(tmp_path):
    (tmp_path / "calls.jsonl.gz").write_bytes(gzip.compress((LINE % "a").encode()))
    assert read_dialog_ids(tmp_path / "calls.jsonl.gz") == ["a"]


def test_read_corpus_opens_nested_archive(directory, tmp_path):
    (tmp_path / "download").mkdir()
    shutil.move(create_archive(directory, "zip"), tmp_path / "download")
    assert read_dialog_ids(tmp_path / "download") == ["a", "b", "c"]
    assert read_dialog_ids(create_archive(tmp_path / "download", "gztar")) == ["a", "b", "c"]


def test_read_corpus_skips_archive_next_to_extracted_files(directory):
    shutil.move(create_archive(directory, "zip"), directory)
    assert read_dialog_ids(directory) == ["a", "b", "c"]


def test_read_corpus_reads_named_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[LINE % "a"]).start()
    assert read_dialog_ids(pipe) == ["a"]


def test_read_corpus_reports_member_and_line_for_invalid_json(directory):
    (directory / "may/c.jsonl").write_text(LINE % "c" + "{")
    with pytest.raises(DihanaError, match=r"packed.zip/may/c.jsonl, line 2: not valid JSON"):
        read_corpus(create_archive(directory, "zip"))


@pytest.mark.parametrize("archive_format", ["zip", "gztar", "bztar", "xztar"])
def test_read_corpus_rejects_truncated_archive(directory, archive_format):
    archive = create_archive(directory, archive_format)
    os.truncate(archive, os.path.getsize(archive) // 2)
    with pytest.raises(DihanaError, match="packed"):
        read_corpus(archive)


@pytest.mark.parametrize("archive_format", ["zip", "gztar"])
@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_MEMBER_BYTES", 50, "jsonl exceeds"),
        ("MAX_TOTAL_BYTES", 200, "the text content exceeds"),
        ("MAX_MEMBERS", 3, "at most 3 files"),
    ],
)
def test_read_corpus_rejects_archive_over_limit(
    directory, monkeypatch, archive_format, limit, value, message
):
    monkeypatch.setattr(archives, limit, value)
    with pytest.raises(DihanaError, match=message):
        read_corpus(create_archive(directory, archive_format))


def test_read_corpus_rejects_oversized_member_from_header(tmp_path):
    header = tarfile.TarInfo("calls.jsonl")
    header.size = 2**32
    (tmp_path / "oversized.tgz").write_bytes(gzip.compress(header.tobuf()))
    with pytest.raises(DihanaError, match=r"calls\.jsonl exceeds 1 GiB"):
        read_corpus(tmp_path / "oversized.tgz")


def test_read_corpus_rejects_oversized_extended_header(tmp_path):
    header = tarfile.TarInfo("header")
    header.type, header.size = tarfile.XHDTYPE, 2**32
    (tmp_path / "oversized.tgz").write_bytes(gzip.compress(header.tobuf()))
    with pytest.raises(DihanaError, match="header exceeds 1 MiB"):
        read_corpus(tmp_path / "oversized.tgz")


def test_read_corpus_rejects_unbounded_zip_compression_method(tmp_path):
    with zipfile.ZipFile(tmp_path / "calls.zip", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("calls.jsonl", LINE % "a")
    with pytest.raises(DihanaError, match="not compressed with Deflate"):
        read_corpus(tmp_path / "calls.zip")


def test_read_corpus_rejects_gzip_over_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MAX_MEMBER_BYTES", 2**20)
    (tmp_path / "oversized.jsonl.gz").write_bytes(gzip.compress(b" " * 2**23))
    with pytest.raises(DihanaError, match=r"exceeds .* uncompressed"):
        read_corpus(tmp_path / "oversized.jsonl.gz")


def test_read_corpus_rejects_member_larger_than_declared(tmp_path):
    with zipfile.ZipFile(tmp_path / "wrong-size.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("calls.jsonl", (LINE % "a") * 10_000)
        archive.filelist[0].file_size = 100
    with pytest.raises(DihanaError, match="the archive cannot be read"):
        read_corpus(tmp_path / "wrong-size.zip")


def test_read_corpus_ignores_symlinks_in_tar(directory, tmp_path):
    with tarfile.open(tmp_path / "links.tar", "w") as tar:
        link = tarfile.TarInfo("link.jsonl")
        link.type, link.linkname = tarfile.SYMTYPE, str(directory / "a.jsonl")
        tar.addfile(link, io.BytesIO())
    with pytest.raises(DihanaError, match="found no corpus file"):
        read_corpus(tmp_path / "links.tar")


def test_read_corpus_rejects_line_over_limit(directory, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_LENGTH", 50)
    with pytest.raises(DihanaError, match="line 1: a line may have at most 50 characters"):
        read_corpus(directory)
