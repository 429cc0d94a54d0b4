"""Checks the README and docs/. A page's code blocks run in order, in one temporary directory.

- A block with `title="NAME"` after its language is written to the file NAME, and is not run.
- A `python` block is executed. Use `py` for a fragment, which is only compiled.
- In a `console` block, each `$ dihana-dm` command runs with the `> ` lines as its input, and must
  print the lines that follow it. `...` matches any text.
- In an `sh` block, the options of each `dihana-dm` command are parsed, and nothing runs.
- A `toml` or `json` block is parsed.
"""

import doctest
import importlib
import json
import re
import runpy
import shlex
import sys
import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import click
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

from dihana_dm.cli.main import main
from dihana_dm.corpus.transcripts.reading import read_transcripts
from dihana_dm.errors import MissingExtraError

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
MANUAL_PAGES = sorted((ROOT / "docs").glob("*.md"))
PAGES = [README, ROOT / "CHANGELOG.md", *MANUAL_PAGES]
PARSERS = {"toml": tomllib.loads, "json": json.loads, "py": lambda code: compile(code, "", "exec")}


class CodeBlock(NamedTuple):
    language: str
    file_name: str | None
    line: int
    code: str


def read_source(path):
    return path.read_text(encoding="utf-8")


def get_relative_path(path):
    return path.relative_to(ROOT).as_posix()


@cache
def parse_page(page):
    return MarkdownIt().enable("table").parse(read_source(page))


def iter_code_blocks(page):
    for token in parse_page(page):
        if token.type == "fence":
            language, file_name = re.fullmatch(r'(\w*)(?: title="(.+)")?', token.info).groups()
            yield CodeBlock(language, file_name, line=token.map[0] + 1, code=token.content)


def iter_links(page):
    for token in parse_page(page):
        for child in token.children or ():
            if child.type in ("link_open", "image"):
                yield child.attrs.get("href") or child.attrs["src"]


def find_anchors(page):
    tokens = parse_page(page)
    headings = (tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def iter_command_arguments(script):
    for line in script.replace("\\\n", " ").splitlines():
        for command in re.findall(r"(?:^|&& |\| )(?:\w+=\S+ )*dihana-dm ([^&|<>;]*)", line):
            yield shlex.split(command, comments=True)


def replay_transcript(transcript):
    for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", transcript, re.MULTILINE):
        program, *arguments = shlex.split(command, comments=True)
        assert program == "dihana-dm", "use an sh block for other programs"
        assert arguments[0] not in ("label", "serve"), "use an sh block for a server"
        user_input = "".join(re.findall(r"^> (.*\n)", expected, re.MULTILINE))
        result = CliRunner().invoke(main, arguments, input=user_input, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        pattern = ".*".join(map(re.escape, expected.split("...")))
        if expected and not re.fullmatch(pattern, result.output, re.DOTALL):
            assert result.output == expected


@pytest.fixture
def page_directory(tmp_path, monkeypatch):
    """The working directory, with the clone's corpora. Modules imported from it are unloaded."""
    (tmp_path / "corpora").symlink_to(ROOT / "corpora")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)


@pytest.mark.parametrize("page", PAGES, ids=get_relative_path)
def test_page_examples_run(page, page_directory):
    namespace = {"__name__": "docs"}
    for block in iter_code_blocks(page):
        if block.language in PARSERS:
            PARSERS[block.language](block.code)
        if block.file_name:
            (page_directory / block.file_name).write_text(block.code, encoding="utf-8")
            if block.language == "python":  # another test may have imported a module of this name
                sys.modules.pop(Path(block.file_name).stem, None)
                importlib.invalidate_caches()
        elif block.language == "python":
            try:  # the padding makes a traceback show the page's line number
                exec(compile("\n" * block.line + block.code, page, "exec"), namespace)
            except MissingExtraError as error:
                pytest.skip(str(error))
        elif block.language == "console":
            replay_transcript(block.code)
        elif block.language == "sh":
            for name, *arguments in iter_command_arguments(block.code):
                context = click.Context(main)
                _, command, _ = main.resolve_command(context, [name])
                command.make_context(name, arguments, parent=context)


def test_tutorial_transcripts_are_readable(tmp_path):
    blocks = {block.file_name: block for block in iter_code_blocks(ROOT / "docs/tutorial.md")}
    path = tmp_path / "transcripts.csv"
    path.write_text(blocks[path.name].code, encoding="utf-8")
    (transcript,) = read_transcripts(path)
    assert len(transcript.turns) == 2


@pytest.mark.parametrize("page", PAGES, ids=get_relative_path)
def test_page_links_resolve(page):
    broken_links = []
    for link in iter_links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if link.startswith(("http:", "https:")):
            continue
        if not target.exists() or (anchor and anchor not in find_anchors(target)):
            broken_links.append(link)
    assert broken_links == []


def test_readme_lists_every_page():
    assert {get_relative_path(page) for page in MANUAL_PAGES} - set(iter_links(README)) == set()


def test_source_cites_existing_pages():
    sources = (path for name in ("dihana_dm", "examples") for path in (ROOT / name).rglob("*.py"))
    cited = {name for path in sources for name in re.findall(r"docs/\S+\.md", read_source(path))}
    assert cited - {get_relative_path(page) for page in MANUAL_PAGES} == set()


@pytest.mark.parametrize("file_name", ["api.md", "cli.md"])
def test_reference_page_is_current(file_name):
    builders = runpy.run_path(ROOT / "scripts/generate_reference.py")["PAGE_BUILDERS"]
    is_current = read_source(ROOT / "docs" / file_name) == builders[file_name]()
    assert is_current, "run: python scripts/generate_reference.py"


@pytest.mark.parametrize(
    "source",
    [path for path in (ROOT / "dihana_dm").rglob("*.py") if ">>> " in read_source(path)],
    ids=get_relative_path,
)
def test_docstring_examples_pass(source):
    module = (
        get_relative_path(source).removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    )
    assert doctest.testmod(importlib.import_module(module)).failed == 0
