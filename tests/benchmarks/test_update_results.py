import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_tables import print_table
from update_results import ROOT_DIRECTORY, SECTION_PATTERN, find_sections

PAGE = """Introduction
<!-- lines: count_lines.py "$DATA/a corpus.txt" -->
old lines
<!-- end -->
Method
<!-- peer: count_lines.py $RASA -->
old peer
<!-- end -->
<!-- absent: count_lines.py $DATA/absent.txt -->
old absent
<!-- end -->
<!-- broken: count_lines.py -->
old broken
<!-- end -->
"""


@pytest.fixture
def page_path(tmp_path):
    (tmp_path / "count_lines.py").write_text(
        "import sys; print('| µ \\\\1 |', len(open(sys.argv[1]).readlines()), '|')", "utf-8"
    )
    (tmp_path / "a corpus.txt").write_text("a\nb\nc\n")
    (tmp_path / "page.md").write_text(PAGE)
    return tmp_path / "page.md"


def run_update(page_path, *sections):
    options = "--page", page_path.name, "--scripts", ".", "--data", "."
    command = [sys.executable, ROOT_DIRECTORY / "benchmarks/update_results.py", *options, *sections]
    return subprocess.run(command, cwd=page_path.parent, capture_output=True, text=True)


def test_update_replaces_only_the_named_section(page_path):
    for _ in range(2):
        assert run_update(page_path, "lines").returncode == 0
    body = find_sections(page_path)["lines"]["body"]
    assert body.startswith('\n| µ \\1 | 3 |\n\n<sub>`count_lines.py "$DATA/a corpus.txt"`, ')
    assert page_path.read_text("utf-8") == PAGE.replace("old lines\n", body)


def test_update_names_and_keeps_sections_that_cannot_run(page_path):
    result = run_update(page_path)
    assert result.stdout.splitlines() == [
        "lines: updated",
        "peer: unchanged, as it needs --rasa",
        f"absent: unchanged, as {page_path.parent}/absent.txt does not exist",
        "broken: unchanged, as its script exited with 1",
    ]
    assert result.returncode == 1
    assert page_path.read_text("utf-8").endswith(PAGE[PAGE.index("Method") :])


def test_update_rejects_an_unknown_section(page_path):
    assert "one of lines, peer, absent, broken, got 'typo'" in run_update(page_path, "typo").stderr
    assert page_path.read_text() == PAGE


def test_results_page_sections_have_unique_names_and_existing_scripts():
    page_path = ROOT_DIRECTORY / "docs/results.md"
    text, sections = page_path.read_text("utf-8"), find_sections(page_path)
    assert "<!--" not in SECTION_PATTERN.sub("", text)
    assert text.count("<!-- end -->") == len(sections) > 0
    for section in sections.values():
        assert Path(ROOT_DIRECTORY, "benchmarks", shlex.split(section["command"])[0]).is_file()


def test_print_table_formats_cells_by_type(capsys):
    print_table(["name", "count", "%", "note"], [["a|b", 1234, 56.78, None]])
    assert capsys.readouterr().out == (
        "| name | count | % | note |\n|---|--:|--:|--:|\n| a\\|b | 1,234 | 56.8 |  |\n\n"
    )
