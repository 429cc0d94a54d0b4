"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, Literal

import click

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def combine_options(*decorators: Decorator) -> Decorator:
    """Return one decorator that adds the parameters of `decorators`, in that order."""

    def add_options(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return add_options


def _resolve_jobs(ctx: click.Context, param: click.Parameter, jobs: int | None) -> int | str:
    return "auto" if jobs is None else jobs


def _resolve_stage(
    ctx: click.Context, param: click.Parameter, name: str | None
) -> str | Literal[False] | None:
    return False if name == "none" else name


stages = combine_options(
    click.option(
        "--nlu",
        metavar="NAME",
        callback=_resolve_stage,
        help="The NLU, or 'none'. By default the task's grammar, or else learned.",
    ),
    click.option(
        "--tracker",
        metavar="NAME",
        help="register, belief or learned. By default the policy and the corpus decide.",
    ),
    click.option(
        "--nlg",
        metavar="NAME",
        callback=_resolve_stage,
        help="The NLG, or 'none'. By default the task's phrases, or else induced.",
    ),
)
task = click.option(
    "--task",
    metavar="TASK",
    help="'dihana' or a TOML file. By default the corpus's own task, or an inferred one.",
)
seed = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="Random seed."
)
decoding = click.option(
    "--decoding",
    type=click.Choice(["exact", "f1"]),
    help="Whether blend's answers maximize %exact (the default) or act F1.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
corpus_format = click.option(
    "--format",
    metavar="NAME",
    help="The corpus's format, such as jsonl, csv, multiwoz or sgd. By default it is detected.",
)
service = click.option(
    "--service",
    metavar="NAME",
    help="Keep one service of a Schema-Guided corpus, or one domain of MultiWOZ or ConvLab.",
)
jobs = click.option(
    "--jobs",
    "-j",
    type=int,
    metavar="N",
    callback=_resolve_jobs,
    help="The process count; -1 is one per core. By default all cores, for long runs only.",
)
dask = click.option("--dask", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
