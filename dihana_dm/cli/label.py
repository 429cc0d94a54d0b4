"""`dihana-dm label`."""

import signal
from contextlib import closing, suppress
from pathlib import Path

import click

from dihana_dm.cli import options
from dihana_dm.cli.database_options import add_database_options, open_database
from dihana_dm.errors import InputError, import_optional
from dihana_dm.serving.settings import TOKEN_VARIABLE


@click.command("label")
@click.argument("source", metavar="TRANSCRIPTS")
@click.option("-o", "--output", metavar="CORPUS", required=True, help="The .jsonl file to extend.")
@add_database_options
@options.task
@click.option("--caller", "callers", metavar="NAME", multiple=True, help="A caller's speaker name.")
@click.option("--agent", "agents", metavar="NAME", multiple=True, help="An agent's speaker name.")
@click.option(
    "--language",
    type=click.Choice(["en", "es"], case_sensitive=False),
    default="en",
    show_default=True,
    help="The language of dates, times and numbers.",
)
@click.option("--tests", metavar="FILE", help="Where review adds tests. By default beside CORPUS.")
@click.option("--host", default="127.0.0.1", help="A non-loopback address requires a token.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8001,
    show_default=True,
    help="0 selects a free port.",
)
@click.option("--token", envvar=TOKEN_VARIABLE, show_envvar=True, help="The page's bearer token.")
def run_label(
    source: str,
    output: str,
    database: str | None,
    table: str | None,
    columns: tuple[str, ...],
    task: str | None,
    callers: tuple[str, ...],
    agents: tuple[str, ...],
    language: str,
    tests: str | None,
    host: str,
    port: int,
    token: str | None,
) -> None:
    """Label raw transcripts, or review a served log, on a local page."""
    for module in "fastapi", "uvicorn":
        import_optional(module, "serve")
    from dihana_dm.backends.database import Database
    from dihana_dm.dialog.task_file import read_task
    from dihana_dm.labeling.calls import read_calls
    from dihana_dm.labeling.review_session import ReviewSession
    from dihana_dm.labeling.transcript_session import TranscriptSession
    from dihana_dm.serving.http import server
    from dihana_dm.serving.labeling.app import create_labeling_app

    if Path(source).resolve() in Path(output).resolve().parents:
        raise InputError(f"{output}: the corpus must be outside the directory {source}")
    backend = open_database(database, table, columns)
    if not isinstance(backend, Database | None):
        raise InputError(
            f"--database must be one table for labelling, got the directory {database}"
        )
    with server.create_listener(host, port, has_token=bool(token)) as listener:
        calls = read_calls(source, callers, agents)
        is_review = calls[0].logged is not None
        session = (ReviewSession if is_review else TranscriptSession)(
            calls,
            output,
            database=backend,
            task=read_task(task) if task else None,
            language=language,
        )
        with closing(session):
            app = create_labeling_app(
                session, tests or Path(output).with_suffix(".tests.toml"), token
            )
            action = "Review" if is_review else "Label"
            # `kill` and `docker stop` must write the corpus, as Ctrl+C does.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with suppress(KeyboardInterrupt):
                server.run_server(
                    app,
                    listener,
                    lambda url: click.echo(f"{action} {len(calls):,} calls at {url} (Ctrl+C ends)"),
                )
            if session.has_unwritten_edits:
                click.echo(f"Writing {output}...", err=True)
                try:
                    click.echo(f"{output}: {len(session.write_corpus()):,} dialogs")
                except InputError as error:
                    raise InputError(f"{error}; the edits are in {session.journal.path}") from error
