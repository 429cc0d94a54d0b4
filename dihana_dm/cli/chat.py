"""`dihana-dm chat`."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from copy import replace
from datetime import date, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from dihana_dm.cli.runtime_loader import (
    add_runtime_options,
    get_default_overrides,
    load_runtime_manager,
)
from dihana_dm.errors import DihanaError, InputError

if TYPE_CHECKING:
    from dihana_dm.corpus.appender import CorpusAppender
    from dihana_dm.pipeline.decision import Decision

_PROMPT = "> "


@click.command("chat")
@add_runtime_options
@click.option(
    "--today",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="YYYY-MM-DD",
    help='The reference date for expressions such as "tomorrow".',
)
@click.option("--explain", is_flag=True, help="Show the register and the reasons for each answer.")
@click.option(
    "--log", "log_path", metavar="FILE", help="Append the call to this JSON Lines corpus."
)
def run_chat(
    today: datetime | None, explain: bool, log_path: str | None, **manager_options: Any
) -> None:
    """Run one call. Type text, or notation such as (Hour)(Destination=Granada@0.4).

    An empty line is silence, and Ctrl+D ends the call. With no MODEL it runs the bundled railway
    line. A transaction without a function is a dry run.
    """
    from dihana_dm.corpus.appender import CorpusAppender

    # The log is opened first, so that an invalid path is reported before the call starts.
    appender = None if log_path is None else CorpusAppender(log_path)
    reference_date = today.date() if today else None
    manager = load_runtime_manager(**manager_options, today=reference_date)
    if missing_names := manager.find_missing_actions():
        for name in missing_names:
            click.echo(f"[dry run] {name} has no function, so it is not executed.")
        dry_runs = {name: partial(_print_dry_run, name) for name in missing_names}
        manager = manager.with_actions({**manager.actions, **dry_runs})
    defaults = get_default_overrides(manager)
    conversation = manager.start(defaults, reference_date)
    with _record_decisions(appender, defaults, reference_date) as decisions:
        _print_decision(conversation.opening, explain=False)
        for line_number, line in enumerate(_read_lines(), 1):
            process_line = conversation.respond if line.startswith("(") else conversation.hear
            try:
                decision = process_line(line)
            except DihanaError as error:
                if not sys.stdin.isatty():
                    raise InputError(f"input line {line_number}: {error}") from error
                click.echo(f"Error: {error}", err=True)
                continue
            decisions.append(decision)
            _print_decision(decision, explain)
            if decision.done:
                break


def _print_dry_run(name: str, values: dict[str, str], idempotency_key: str) -> None:
    arguments = ", ".join(f"{key}={value}" for key, value in values.items())
    click.echo(f"[dry run] {name}({arguments}) was not executed. The answer assumes a success.")


def _read_lines() -> Iterator[str]:
    """Yield the input lines. Piped lines are echoed, so that the output is a full transcript."""
    if not sys.stdin.isatty():
        for line in click.open_file("-", encoding="utf-8-sig", errors="replace"):
            click.echo(_PROMPT + line.strip())
            yield line.strip()
        return
    with suppress(ImportError):
        import readline  # noqa: F401  (enables line editing and history in `input`)
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            yield input(_PROMPT).strip()
    click.echo()


def _print_decision(decision: Decision, explain: bool) -> None:
    click.echo(decision.text or decision.answer)
    for message in getattr(decision, "messages", ()):  # those of a Rasa project
        if buttons := message.get("buttons"):
            click.echo(" ".join(f"[{button.get('title')}]" for button in buttons))
    for line in decision.explain().splitlines() if explain else ():
        click.secho(f"    {line}", dim=True)


@contextmanager
def _record_decisions(
    appender: CorpusAppender | None, defaults: Mapping[str, Any], today: date | None
) -> Iterator[list[Decision]]:
    """Yield a list of decisions, which `appender` writes as one call even after an error."""
    from dihana_dm.corpus.readers.jsonl import encode_dialog
    from dihana_dm.manager.call_recording import build_empty_dialog, build_logged_turn

    dialog_id = f"chat-{datetime.now():%Y%m%d-%H%M%S}-{os.urandom(2).hex()}"
    dialog = build_empty_dialog(dialog_id, defaults, today)
    decisions: list[Decision] = []
    try:
        yield decisions
    finally:
        if appender and decisions:
            turns = tuple(map(build_logged_turn, decisions))
            appender.append_lines(encode_dialog(replace(dialog, turns=turns)))
