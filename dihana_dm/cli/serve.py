"""`dihana-dm serve`."""

import sys
from contextlib import suppress
from functools import partial
from typing import Any

import click

from dihana_dm.cli import runtime_loader
from dihana_dm.errors import InputError, import_optional
from dihana_dm.serving.settings import (
    DEFAULT_RATE_LIMIT,
    DEFAULT_STORE,
    DEFAULT_TIMEOUT,
    DEFAULT_TTL,
    MEMORY_STORE,
    TOKEN_VARIABLE,
)

_MAX_WORKERS = 256
_MAX_TTL = 365 * 24 * 3600


@click.command("serve", context_settings={"show_default": True})
@runtime_loader.add_runtime_options
@click.option("--host", default="127.0.0.1", help="A non-loopback address requires a token.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, help="0 selects a free port.")
@click.option(
    "--token",
    envvar=TOKEN_VARIABLE,
    show_envvar=True,
    help="The bearer token that clients must send.",
)
@click.option(
    "--store",
    metavar="FILE|URL",
    default=DEFAULT_STORE,
    envvar="DIHANA_DM_STORE",
    show_envvar=True,
    help="An SQLite file, or a redis:// URL for several servers.",
)
@click.option(
    "--ttl",
    metavar="SECONDS",
    type=click.IntRange(1, _MAX_TTL),
    default=DEFAULT_TTL,
    help="The time from a conversation's last turn to its expiry.",
)
@click.option("--log", metavar="FILE.jsonl", help="Add every call to this corpus.")
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.FloatRange(0, min_open=True),
    default=DEFAULT_TIMEOUT,
    help="The longest time that a turn waits for the backend.",
)
@click.option(
    "--rate-limit",
    metavar="N",
    type=click.IntRange(1),
    show_default=f"{DEFAULT_RATE_LIMIT}, except for loopback",
    help="The requests a second from each client address.",
)
@click.option(
    "--workers",
    metavar="N",
    type=click.IntRange(1, _MAX_WORKERS),
    default=1,
    help="The number of processes that answer, at most one for each core.",
)
def run_serve(host: str, port: int, workers: int, **options: Any) -> None:
    """Answer calls over HTTP, with a page to try them at /. MODEL is reloaded when it changes."""
    if workers > 1 and sys.platform == "win32":
        raise InputError(f"--workers must be 1 on Windows, which cannot fork; got {workers}")
    if workers > 1 and options["store"] == MEMORY_STORE:
        raise InputError(
            f"--workers {workers} needs a file or a Redis URL as --store, because processes cannot "
            f"share {MEMORY_STORE!r}"
        )
    for module in "fastapi", "fastapi_offline", "msgspec", "prometheus_client", "uvicorn":
        import_optional(module, "serve")
    from dihana_dm.cli.app_loader import load_app
    from dihana_dm.serving.http import server
    from dihana_dm.serving.http.supervisor import Supervisor

    with (
        server.create_listener(host, port, has_token=bool(options["token"])) as listener,
        suppress(KeyboardInterrupt),
    ):
        if workers == 1:
            server.run_server(load_app(None, **options), listener, _print_url)
        else:
            Supervisor(partial(load_app, **options), listener, workers).run_workers(_print_url)


def _print_url(url: str) -> None:
    click.echo(f"Serving on {url} (API: {url}/docs)")
