"""The entry point: imports the requested command, and maps `DihanaError` to exit status 2."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from dihana_dm.errors import DihanaError

# The command NAME is the function `run_NAME` in the module NAME of this package.
COMMANDS = (
    "label",
    "evaluate",
    "train",
    "phrases",
    "check",
    "convert",
    "augment",
    "simulate",
    "optimize",
    "test",
    "chat",
    "serve",
)


class _InputException(click.ClickException):
    exit_code = 2


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"dihana_dm.cli.{cmd_name}")
        command: click.Command = getattr(module, f"run_{cmd_name}")
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DihanaError as error:
            from dihana_dm.utils.terminal import escape_control_codes

            raise _InputException(escape_control_codes(str(error))) from error


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="dihana-dm", prog_name="dihana-dm")
def main() -> None:
    """A dialog manager that learns from logged calls what to say next."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe's encoding may not cover the corpus
        sys.stdout.reconfigure(errors="backslashreplace")
