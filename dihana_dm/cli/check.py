"""`dihana-dm check`."""

import json
import os
import sys

import click

from dihana_dm.cli import options
from dihana_dm.errors import InputError


@click.command("check")
@click.argument("corpora", metavar="CORPUS...", nargs=-1, required=True)
@options.task
@click.option(
    "--write-task", "-o", "task_path", metavar="FILE", help="Write the task to a new TOML file."
)
@click.option("--all", "show_all", is_flag=True, help="List every finding and every turn.")
@options.as_json
@options.corpus_format
@options.service
def run_check(
    corpora: tuple[str, ...],
    task: str | None,
    task_path: str | None,
    show_all: bool,
    as_json: bool,
    format: str | None,
    service: str | None,
) -> None:
    """Describe a corpus, and find its likely faults.

    The exit status is 0 if it can be trained on, regardless of findings, and 2 if not.
    """
    from dihana_dm.corpus.reading import load_corpus
    from dihana_dm.dialog.task_file import write_task
    from dihana_dm.utils.progress import show_progress
    from dihana_dm.validation.check import check
    from dihana_dm.validation.report import format_report

    if task_path and os.path.isfile(task_path) and os.path.getsize(task_path):
        raise InputError(
            f"{task_path}: the file exists, and may hold your edits; --write-task needs a new path"
        )
    corpus = load_corpus(corpora, format, service)
    with show_progress("Checking"):
        findings = check(corpus, task)
    if task_path:
        write_task(findings.task, task_path, corpus.files)
    if as_json:
        click.echo(json.dumps(findings.to_json(), indent=2))
    else:
        click.echo(format_report(findings, show_all, styled=sys.stdout.isatty()))
    if task_path:
        click.echo(f"Wrote {task_path}; edit it, and pass it with --task.", err=True)
